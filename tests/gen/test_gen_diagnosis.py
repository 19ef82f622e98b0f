"""Which mappings `csprof gen` takes for a binary, and what it says when a profile is missing."""

import json
import os
import re
import shutil
from dataclasses import replace
from pathlib import Path

import pytest

from support import (
    AARCH64,
    FRAMES,
    LINES,
    PROBES,
    assert_same_text,
    build,
    csprof,
    csprof_error,
    run,
    stairs,
)
from support.perf_files import Event, Mapping, Sample, perf_file
from support.rewritten import subject_built_with

EVENT = Event()
KERNEL = 0xFFFFFFFF81000000


@pytest.fixture
def subject():
    return subject_built_with()


def recording(*processes, event=EVENT):
    """Writes perf.data, with a process for each pair of a mapping and its samples."""
    records = []
    for pid, (mapping, samples) in enumerate(processes, 1):
        records.append(event.mmap(mapping, pid=-1 if mapping.path[0] == "[" else pid))
        records += [event.sample(sample, pid=pid) for sample in samples]
    Path("perf.data").write_bytes(perf_file([event], records))
    return Path("perf.data")


def elsewhere(path, count):
    return Mapping(0x1000, 0x1000, 0, path), [Sample((0x1010,), ((0x1000, 0x1010),))] * count


def test_the_error_lists_the_files_that_have_samples(subject):
    sampled = [elsewhere(f"/bin/\033{n}", n) for n in range(1, 21)]
    message = subject.error(recording(*sampled, *(elsewhere(f"/idle{n}", 0) for n in range(20))))
    assert "The 210 samples fell in:\n" in message and "/idle" not in message
    assert re.findall(r"(\d+)  /bin/\?\1\n", message) == [str(n) for n in range(20, 0, -1)]
    message = subject.error(recording(sampled[0], elsewhere("/idle", 0)))
    assert "Mapped, but without samples: /idle\n" in message


def test_text_without_mmap_lines_is_told_to_add_them(subject):
    assert "--show-mmap-events" in subject.error("".join(s.text() for s in subject.samples))


def test_a_rebuilt_binary_is_refused_though_its_addresses_fit():
    subject = subject_built_with("-no-pie")
    line = replace(subject.mapping, build_id=b"\xab" * 20).line()
    assert "ab" * 20 in subject.error(line + "".join(s.text() for s in subject.samples))


@pytest.mark.more_tools
def test_another_aarch64_build_shows_in_its_ranges():
    ran, rebuilt = (build("calls.c", *PROBES, *AARCH64, level) for level in ("-O2", "-O1"))
    for program in ran, rebuilt:
        messages = csprof("gen", "--binary", program.binary, ran.trace().text, "-o", "out").stderr
        assert ("probably wrong" in messages) == (program is rebuilt)


def test_one_odd_address_is_no_sign_of_another_build():
    at = stairs.addresses()
    branches = [(at["leaf3"], at["leaf2"])] * 2 + [(at["mid1"] + 1, at["leaf0"])]
    Path("perf.txt").write_text(f" {at['leaf2']:x}{Sample((), branches).branch_text()}\n")
    result = csprof("gen", "--binary", stairs.program().binary, "perf.txt", "-o", "out")
    assert "1 addresses fell inside an instruction" in result.stderr


FOLD = """
unsigned fold(unsigned n, unsigned (*f)(unsigned)) {
    unsigned sum = 1;
    while (n--)
        sum = sum % 3 ? sum * 5 + n : f(sum);
    return sum;
}
"""
FOLDER = """
unsigned fold(unsigned, unsigned (*)(unsigned));
unsigned shrink(unsigned x) { while (x % 4 != 1) x = x / 3 + 1; return x; }
int main(void) {
    volatile unsigned n = 0;
    while (n < 2000)
        n++;
    return fold(10 * n, shrink) == 7;
}
"""


def generate_with_library(kind, library_flags, *flags):
    library = build({"fold.c": FOLD}, *library_flags, "-c").binary
    program = build({"folder.c": FOLDER}, *kind, library)
    arguments = [program.trace().data, *flags, "--format=text", "-o", "-"]
    return csprof("gen", "--binary", program.binary, *arguments)


@pytest.mark.parametrize(
    ("kind", "lesser"), [(LINES, ("-O2", *FRAMES)), (PROBES, LINES)], ids=["lines", "probes"]
)
def test_hot_code_that_was_built_without_the_flags_is_reported(kind, lesser):
    assert "which get no profile" in generate_with_library(kind, lesser).stderr
    assert "debug information" not in generate_with_library(kind, kind).stderr


def test_counts_under_a_caller_without_debug_information_are_missed_aloud_or_kept():
    default = generate_with_library(LINES, ("-O2", *FRAMES))
    assert "a caller has no debug information; --precise" in default.stderr
    assert re.search("warning: .* under a caller without debug.*--precise", default.stderr)
    assert re.search(r"^shrink:0:", default.stdout, re.MULTILINE)
    precise = generate_with_library(LINES, ("-O2", *FRAMES), "--precise")
    assert "a caller has no" not in precise.stderr
    assert re.search(r"^shrink:[1-9]", precise.stdout, re.MULTILINE)


def test_in_text_another_program_at_the_link_address_does_not_count():
    subject = subject_built_with("-no-pie")
    text = subject.mapping.line(7) + replace(subject.mapping, path="/bin/other").line(8)
    subject.check(text + "".join(s.text(" 7/7 ") + s.text(" 8/8 ") for s in subject.samples))


def test_a_pid_that_leaves_out_the_mapping_is_blamed(subject):
    assert "check that --pid" in subject.error(subject.recording.text, "--pid=1")


def test_the_account_cannot_replace_the_profile(subject):
    assert "a file of its own" in subject.error(subject.recording.data, "--stats=-")


def test_a_binary_may_be_named_through_a_link_but_not_twice(subject):
    recording((subject.mapping, subject.samples))
    os.symlink(subject.program.binary, "link")
    result = csprof("gen", "--binary=link", "perf.data", "--format=text", "-o", "-")
    assert_same_text(result.stdout, subject.expected)
    twice = ("--binary=link", "--binary", subject.program.binary)
    assert "the same file" in csprof_error("gen", *twice, "perf.data", "-o", "out")


@pytest.mark.parametrize(
    "flags", ["-o perf.data", "-o link", "-o ./app", "-o out --stats=perf.data"]
)
def test_no_output_replaces_an_input(subject, flags):
    before = recording((subject.mapping, subject.samples)).read_bytes()
    shutil.copy(subject.program.binary, "app")
    os.symlink("perf.data", "link")
    assert "would replace" in csprof_error("gen", "--binary=app", "perf.data", *flags.split())
    assert Path("perf.data").read_bytes() == before
    assert Path("app").read_bytes() == subject.program.binary.read_bytes()


def test_without_build_ids_namesakes_are_told_apart_by_their_paths(subject):
    parts = {"a": subject.samples[:200], "b": subject.samples[200:]}
    processes = []
    for folder, samples in parts.items():
        os.mkdir(folder)
        path = Path(shutil.copy(subject.program.binary, folder)).resolve()
        processes.append((replace(subject.mapping, path=str(path)), samples))
    binaries = ("--binary=a/calls", "--binary=b/calls")
    csprof("gen", *binaries, recording(*processes), "--format=text", "-o", "out")
    assert_same_text(Path("out/calls.prof").read_text(), subject.profile_of(parts["a"]))
    assert_same_text(Path("out/calls.2.prof").read_text(), subject.profile_of(parts["b"]))


def test_all_binaries_says_why_a_sampled_file_gets_no_profile(subject):
    os.mkfifo("pipe")
    rebuilt, _ = elsewhere(str(build("tiny.c", *PROBES, "-Wl,--build-id").binary), 0)
    recording(
        (subject.mapping, subject.samples),
        elsewhere(str(build("tiny.c", "-O2", "-s").binary), 51),
        elsewhere(str(Path("pipe").resolve()), 52),
        (replace(rebuilt, build_id=b"\xab" * 20), elsewhere("", 53)[1]),
        (Mapping(KERNEL, 0x1000, KERNEL, "[kernel.kallsyms]_text"), [Sample((KERNEL,))] * 54),
        elsewhere("/hardly/sampled", 1),
    )
    messages = csprof("gen", "--all-binaries", "perf.data", "-o", "out", timeout=60).stderr
    causes = dict(re.findall(r"no profile for (\d+) samples: (.*)", messages))
    expected = {"51": "stripped", "52": "is gone", "53": "ab" * 20, "54": "vmlinux"}
    assert causes.keys() == expected.keys()
    assert all(words in causes[count] for count, words in expected.items())
    assert os.listdir("out") == ["calls.prof"]


@pytest.mark.parametrize(
    ("start", "remedy"), [(None, "kptr_restrict"), (0, "kptr_restrict"), (KERNEL, "-j any,k")]
)
def test_a_kernel_without_samples_gets_the_kernels_remedy(start, remedy):
    relocatable = build({"k.c": "int main(void) { return 0; }"}, *PROBES, "-c").binary
    run("ld.lld-22", f"--image-base={KERNEL:#x}", "-e", "main", relocatable, "-o", "vmlinux")
    processes = [elsewhere("/bin/app", 3)]
    if start is not None:
        processes.append((Mapping(start, 0x10000, start, "[kernel.kallsyms]_text"), []))
    assert remedy in csprof_error("gen", "--binary=vmlinux", recording(*processes), "-o", "out")


@pytest.mark.parametrize(("event_type", "repaired"), [(0, 1), (1, 0)], ids=["perf", "software"])
def test_the_stacks_of_a_software_recording_are_trusted(event_type, repaired):
    at, binary = stairs.addresses(), stairs.program().binary
    segments = run("llvm-readelf-22", "-lW", binary).stdout
    offset = int(re.search(r"LOAD +(\w+) 0x0*500000 ", segments)[1], 16)
    loop = ((at["leaf3"], at["leaf2"]),) * 2
    # A walk of frame pointers would have missed mid, between main's call and the frameless leaf.
    samples = [Sample((at["leaf2"], at["main2"]), loop), Sample((at["leaf2"],), loop)]
    mapping = Mapping(0x500000, 0x1000, offset, str(binary))
    recording((mapping, samples), event=Event(type=event_type))
    result = csprof("gen", "--binary", binary, "perf.data", "--precise", "--stats=s", "-o", "out")
    assert (
        json.loads(Path("s").read_text())["binaries"][0]["doubts"]["callers_restored"] == repaired
    )
    assert ("frame-pointer" in result.stderr) == bool(repaired)
