"""Each allocation of a job fails in turn. The job must give its usual bytes, or say that memory ran
out and leave the old output whole. It may never crash, leak or leave a file behind."""

import os
import re
from pathlib import Path

import pytest

from support import BUILD, LINES, PROBES, ROOT, SANITIZED, build, csprof, run
from support.perf_files import Event, compressed, load, perf_file
from support.plain import Assembly

PROFILES = ROOT / "tests" / "data" / "profiles"
STRIDE = int(os.environ.get("CSPROF_FAIL_EVERY", 1))
OLD = b"the old output\n"
REPORT = re.compile(r"allocations: (\d+), leaked: (-?\d+)\n\Z")
NO_MEMORY = re.compile(r"error: .*(out of memory|Cannot allocate memory)")


def runner(name):
    """A function that runs the program with one allocation failing, or none for 0."""
    program, environment = BUILD / f"failing-{name}", dict(os.environ)
    if not SANITIZED:
        source = Path(__file__).with_name("failing_allocator.c")
        allocator = build(source, "-O1", "-D_GNU_SOURCE", "-fno-builtin", "-shared", "-fPIC")
        program, environment["LD_PRELOAD"] = BUILD / name, str(allocator.binary)

    def run_failing(number, arguments):
        Path("out").write_bytes(OLD)
        failing = {**environment, "FAIL_ALLOCATION": str(number)}
        return csprof(*arguments, program=program, env=failing, check=False)

    return run_failing


def assert_survives_each_failure(*arguments, program="csprof"):
    """The job writes the file `out`."""
    run_failing = runner(program)
    clean = run_failing(0, arguments)
    expected, files = Path("out").read_bytes(), set(os.listdir())
    assert clean.returncode == 0 and expected != OLD, clean.stderr
    faults, refusals = [], 0
    allocations = range(1, int(REPORT.search(clean.stderr)[1]) + 1, STRIDE)
    for number in allocations:
        result = run_failing(number, arguments)
        refusals += bool(result.returncode)
        checks = {
            "another error": not result.returncode or NO_MEMORY.search(result.stderr),
            "wrong output": Path("out").read_bytes() == (OLD if result.returncode else expected),
            "a leak": REPORT.search(result.stderr)[2] == "0",
            "a stray file": set(os.listdir()) == files,
        }
        faults += [
            f"FAIL_ALLOCATION={number}: {fault}\n{result.stderr}"
            for fault, passed in checks.items()
            if not passed
        ]
    assert not faults, "\n".join(faults)
    assert refusals > len(allocations) / 2


def traced(*flags, source="tiny.c", compiler=None, **options):
    program = build(source, *flags, compiler=compiler)
    return program, program.trace(period=997, **options)


def generate(binary, samples, *flags):
    assert_survives_each_failure("gen", "--binary", binary, samples, "-j1", *flags, "-o", "out")


def test_by_probes_with_contexts():
    program, recording = traced(*PROBES)
    generate(program.binary, recording.data)


def test_by_lines_from_text_with_a_compressed_debug_file():
    program, recording = traced(*LINES, stacks=False)
    run("objcopy", "--only-keep-debug", "--compress-debug-sections=zstd", program.binary, "debug")
    run("objcopy", "--strip-debug", "--add-gnu-debuglink=debug", program.binary, "tiny")
    generate("tiny", recording.text)


def test_precise_by_lines_from_a_compressed_recording():
    program, recording = traced(*LINES, stacks="fp")
    mapping, samples = load(program, recording)
    records = compressed([Event().mmap(mapping), *map(Event().sample, samples)], piece=333)
    Path("perf.data").write_bytes(perf_file([Event()], records))
    generate(program.binary, "perf.data", "--precise", "--format=text")


def test_precise_by_probes():
    program, recording = traced(*PROBES, source="awkward.cc")
    generate(program.binary, recording.data, "--precise")


def test_for_gcc():
    flags = ("-O2", "-g", "-gz=zlib")
    program, recording = traced(*flags, source="awkward.cc", compiler="g++", stacks=False)
    generate(program.binary, recording.data, "--format=gcc", "--gcov-version=3")


def test_from_plain_samples():
    code = Assembly(main="call f; back: ret", f="nop; again: dec %eax; jnz again; ret")
    code.record({"again back": 30, "f back": 2, "main": 1})
    generate(code.binary, "perf.data")


def test_writing_a_counts_file():
    program, recording = traced(*PROBES)
    arguments = ("--binary", program.binary, recording.data, "-j1")
    assert_survives_each_failure("count", *arguments, "-o", "out")


def test_reading_counts_files():
    program, recording = traced(*PROBES)
    csprof("count", "--binary", program.binary, recording.data, "-o", "counts")
    generate(program.binary, "counts", "counts")


@pytest.mark.parametrize(
    ("inputs", "flags"),
    [
        (["contexts.txt", "contexts.llvm13"], ["--extbinary", "--compress-all-sections"]),
        (["probes.txt", "probes.llvm13"], ["--text", "--convert-sample-profile-layout=flat"]),
        (["gcc.v2", "gcc.v3"], ["--gcc"]),
    ],
    ids=["contexts", "probes", "gcc"],
)
def test_merging(inputs, flags):
    paths = [PROFILES / name for name in inputs]
    assert_survives_each_failure("merge", *paths, *flags, "-j1", "-o", "out")


def test_a_report_of_recordings():
    program, recording = traced(*PROBES)
    arguments = (recording.data, "--binary", program.binary, "-j1")
    assert_survives_each_failure("report", *arguments, "-o", "out")


def test_the_library():
    program, recording = traced(*PROBES)
    flags = ("--csspgo-preinliner=0", "--gen-cs-nested-profile=0")
    csprof("gen", "--binary", program.binary, recording.data, *flags, "-o", "flat")
    all_contexts, nested = 4, 1
    steps = ("workers", 1, "flags", all_contexts, "generate", program.binary, 1, recording.data)
    steps += ("read", "flat", "merge", "convert", nested, "walk", 0, "write", "out")
    assert_survives_each_failure(*steps, program="test-library")
