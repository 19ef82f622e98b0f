"""csprof inspect: what a file holds, and whether it is fit for use."""

import re
from pathlib import Path

import pytest

from support import AARCH64, FRAMES, LINES, PROBES, PROGRAMS, build, csprof, csprof_error, run
from support.perf_files import Event, Mapping, Sample, inspect, load, perf_file, shares


def test_a_recording():
    program = build("tiny.c", *PROBES)
    recording = program.trace()
    mapping, samples = load(program, recording)
    inside = sum(0 <= sample.frames[0] - mapping.start < mapping.size for sample in samples)
    for path, form in (recording.data, "perf.data"), (recording.text, "perf script"):
        report = inspect(path)
        assert (report["kind"], report["format"]) == ("recording", form)
        assert report["samples"] == len(samples) == sum(shares(report).values())
        assert shares(report)[str(program.binary)] == inside
        assert report["branch_stacks"] and report["call_stacks"] and report["fit"]
        text = csprof("inspect", path).stdout
        assert re.search(rf"{100 * inside / len(samples):.1f}% +{inside}  {program.binary}", text)
        assert text.endswith("Fit for use.\n")


def test_a_recording_without_stacks_gets_advice():
    report = inspect(build("tiny.c", *PROBES).trace(stacks=False).data)
    assert report["fit"] and not report["call_stacks"] and "add -g" in report["advice"][0]


def test_a_recording_without_samples_is_unfit():
    Path("perf.data").write_bytes(perf_file([Event()], []))
    report = inspect("perf.data")
    assert (report["samples"], report["fit"]) == (0, False)


def test_names_stay_text():
    event, path = Event(), '/a"\\\x1b[2J\udcff'
    records = [event.mmap(Mapping(4096, 4096, 0, path)), event.sample(Sample((4096,)))]
    Path("perf.data").write_bytes(perf_file([event], records))
    assert shares(inspect("perf.data")) == {'/a"\\\x1b[2J\ufffd': 1}
    assert "\x1b" not in csprof("inspect", "perf.data").stdout


@pytest.mark.more_tools
@pytest.mark.parametrize(
    ("compiler", "flags", "probes", "frame_pointers"),
    [
        (None, PROBES, True, True),
        (None, (*PROBES, *AARCH64), True, True),
        (None, ("-O2", "-g"), False, False),
        (None, ("-O2", "-g", "-fomit-frame-pointer", *AARCH64), False, False),
        ("gcc", ("-O2", "-g"), False, False),
        ("gcc", ("-O2", "-g", *FRAMES), False, True),
    ],
)
def test_a_binary(compiler, flags, probes, frame_pointers):
    binary = build("tiny.c", *flags, "-Wl,--build-id", compiler=compiler).binary
    report = inspect(binary)
    assert report["kind"] == "binary" and report["fit"] and report["debug_info"]
    assert report["architecture"] == ("AArch64" if AARCH64[0] in flags else "x86-64")
    assert (report["probes"], report["frame_pointers"]) == (probes, frame_pointers)
    assert f"Build ID: {report['build_id']}\n" in run("readelf", "-n", binary).stdout
    assert ("-fno-omit-frame-pointer" in csprof("inspect", binary).stdout) != frame_pointers


@pytest.mark.parametrize(("section", "fit"), [(".data", False), (".modinfo", True)])
def test_an_object_file_is_fit_only_as_a_kernel_module(section, fit):
    source = f'char note[] __attribute__((section("{section}"))) = "x"; int f(void) {{ return 1; }}'
    run("gcc", "-g", "-c", "-xc", "-", "-o", "unit.o", input=source)
    assert inspect("unit.o")["fit"] == fit


def test_a_stripped_binary_is_unfit_but_no_error():
    report = inspect(build("tiny.c", "-O2", "-s").binary)
    assert not report["fit"] and not report["debug_info"] and "stripped" in report["advice"][0]


def test_a_stripped_binary_does_not_miss_its_dwz_file():
    Path("link").write_bytes(b"/nowhere/common.debug\0" + b"i" * 20)
    binary = build("tiny.c", "-O2", "-s").binary
    run("llvm-objcopy-22", "--add-section=.gnu_debugaltlink=link", binary, "app")
    assert inspect("app")["stderr"] == ""


def test_a_counts_file():
    program = build("tiny.c", *PROBES, "-Wl,--build-id")
    recording = program.trace().data
    summary = csprof("count", "--binary", program.binary, recording, "--precise", "-o", "c").stderr
    report = inspect("c")
    assert (report["kind"], report["binary"], report["fit"]) == ("counts", "tiny", True)
    assert report["build_id"] == inspect(program.binary)["build_id"]
    assert report["samples"] == inspect(recording)["samples"]
    assert f" {report['used']} used" in summary
    assert all(report[key] for key in ("probes", "branch_stacks", "contexts", "precise"))
    assert re.search(rf"used +{report['used']}\n", csprof("inspect", "c").stdout)
    Path("c").write_bytes(Path("c").read_bytes()[:-1])
    assert "damaged or cut short" in csprof_error("inspect", "c")


PROFILE = """\
main:100:0
 1: 10
 2: step:90
  1: 90
  !CFGChecksum: 1
 !CFGChecksum: {main}
gone:25:0
 1: 25
 !CFGChecksum: 2
"""


def generate(program, *flags):
    csprof("gen", "--binary", program.binary, program.trace().data, "-o", "app.prof", *flags)


def test_stale_and_missing_functions_are_weighed():
    program = build("tiny.c", *PROBES)
    generate(program, "--format=text", "--ignore-stack-samples")
    main = re.search(r"^main:.*?^ !CFGChecksum: (\d+)", Path("app.prof").read_text(), re.M | re.S)
    Path("app.prof").write_text(PROFILE.format(main=main.group(1)))
    report = inspect("app.prof", "--binary", program.binary)
    assert (report["kind"], report["functions"], report["samples"]) == ("profile", 3, 125)
    assert report["stale"] == {"functions": 1, "samples": 90}
    assert report["missing"] == {"functions": 1, "samples": 25}
    assert not report["fit"]
    assert "72.0% of" in csprof("inspect", "app.prof", "--binary", program.binary).stdout


@pytest.mark.parametrize(
    "flags", [[], ["--use-md5"], ["--format=text", "--gen-cs-nested-profile=0"]]
)
def test_a_profile_goes_stale_when_control_flow_changes(flags):
    program = build("tiny.c", *PROBES)
    generate(program, *flags)
    fresh = inspect("app.prof", "--binary", program.binary)
    assert fresh["stale"]["functions"] == fresh["missing"]["functions"] == 0
    assert fresh["fit"] and fresh["probes"] and fresh["contexts"]
    source = (PROGRAMS / "tiny.c").read_text().replace("value /= 7;", "if (value) value /= 7;")
    changed = inspect("app.prof", "--binary", build({"tiny.c": source}, *PROBES).binary)
    assert changed["stale"]["functions"] == 1


def test_a_profile_and_a_binary_of_different_kinds():
    probes, lines = build("tiny.c", *PROBES), build("tiny.c", *LINES)
    generate(probes)
    assert not inspect("app.prof", "--binary", lines.binary)["fit"]
    generate(lines)
    report = inspect("app.prof", "--binary", lines.binary)
    assert report["fit"] and report["stale"]["samples"] == report["missing"]["samples"] == 0


def test_unreadable_files_are_errors():
    Path("empty").touch()
    assert "absent: cannot open" in csprof_error("inspect", "absent")
    assert "empty: the file is empty" in csprof_error("inspect", "empty")
    assert "takes one file" in csprof_error("inspect")
