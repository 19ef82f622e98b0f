"""Links named as the tools that csprof replaces."""

import shutil
from pathlib import Path

import pytest

from support import CSPROF, LINES, PROBES, build, csprof, profdata, profgen, run

REAL = Path(shutil.which("llvm-profdata-22"))
SAMPLES = "main:10:1\n 1: 10\n"
COUNTERS = "f\n1\n1\n5\n"


def link(name, folder="ours", target=CSPROF):
    Path(folder).mkdir(exist_ok=True)
    path = Path(folder, name).absolute()
    path.symlink_to(target)
    return path


def with_path(*folders):
    return {"env": {"PATH": ":".join(str(Path(folder).absolute()) for folder in folders)}}


@pytest.fixture(autouse=True)
def inputs():
    Path("samples").write_text(SAMPLES)
    Path("counters").write_text(COUNTERS)


@pytest.mark.parametrize("name", ["llvm-profgen", "llvm-profgen-22"])
def test_llvm_profgen(name):
    program = build("tiny.c", *PROBES)
    words = ["-binary", program.binary, "-perfscript", program.trace().text, "-format=text", "-o=-"]
    assert csprof(*words, program=link(name)).stdout == profgen(*words).stdout != ""


def test_sample_work_stays_with_csprof():
    tool = link("llvm-profdata")
    Path("flags").write_text("-sample --text")
    for words in (["--sample", "--text"], ["@flags"], ["--text"]):
        result = csprof("merge", "samples", *words, "-o", "-", program=tool, **with_path("ours"))
        assert result.stdout == SAMPLES
    shown = csprof("show", "--sample", "samples", program=tool, **with_path("ours")).stdout
    assert shown == profdata("show", "samples").stdout


@pytest.mark.parametrize(
    ("ours", "real"),
    [
        ("llvm-profdata", "llvm-profdata"),
        ("llvm-profdata-22", "llvm-profdata-22"),
        ("llvm-profdata-22", "llvm-profdata"),
    ],
)
def test_other_work_goes_to_the_real_tool(ours, real):
    tool = link(ours)
    link(real, "real", REAL)
    path = with_path("ours", "ours", "real")
    csprof("merge", "-sparse", "counters", "-o", "samples", program=tool, **path)
    assert "Total functions: 1" in run(REAL, "show", "samples").stdout
    assert "LLVM version" in csprof("--version", program=tool, **path).stdout
    failed = csprof("show", "absent", program=tool, check=False, **path)
    assert failed.returncode == 1
    assert "csprof" not in failed.stderr.replace(str(Path.cwd()), "")


def test_work_is_never_handed_round_in_a_circle():
    tool = link("llvm-profdata")
    Path("copy").mkdir()
    shutil.copy(CSPROF, "copy/llvm-profdata")
    words = ["merge", "counters", "-o", "out"]
    result = csprof(*words, program=tool, check=False, timeout=10, **with_path("copy", "ours"))
    assert result.returncode == 1
    assert "PATH has no other" in result.stderr
    link("llvm-profdata", "real", REAL)
    csprof(*words, program=tool, timeout=10, **with_path("ours", "copy", "real"))
    assert Path("out").exists()


def test_help_works_without_the_real_tool():
    result = csprof("merge", "--help", program=link("llvm-profdata"), **with_path("ours"))
    assert result.stdout == csprof("merge", "--help").stdout


def test_create_gcov():
    program = build("tiny.c", "-O2", "-g", compiler="gcc")
    shutil.copy(program.trace(stacks=False).data, "perf.data")
    gen = ["gen", "--binary", program.binary, "perf.data", "--format=gcc", "-o", "expected"]
    tool = link("create_gcov")
    csprof(f"--binary={program.binary}", program=tool)
    csprof(*gen)
    assert Path("fbdata.afdo").read_bytes() == Path("expected").read_bytes()
    words = ["--profile=perf.data", "--gcov=old", "-gcov_version=1", "--logtostderr", "-use_lbr"]
    csprof("-binary", program.binary, *words, program=tool)
    csprof(*gen, "--gcov-version=1")
    assert Path("old").read_bytes() == Path("expected").read_bytes()


def test_create_llvm_prof():
    program = build("tiny.c", *LINES)
    recording = program.trace(stacks=False)
    words = [f"--binary={program.binary}", f"--profile={recording.data}", "--out=out"]
    expected = profgen(words[0], "--perfscript", recording.text, "--format=text", "-o", "-").stdout
    tool = link("create_llvm_prof")
    csprof(*words, program=tool)
    assert Path("out").read_text() == expected
    csprof(*words, "--format=extbinary", "--prof_sym_list", program=tool)
    assert profdata("show", "out", "--show-prof-sym-list").stdout.endswith("shrink\nstep\n")
