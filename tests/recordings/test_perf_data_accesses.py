"""Vtable counts from the data accesses in a dump of `perf report -D`."""

import re
from dataclasses import replace
from pathlib import Path

import pytest

from support import LINES, build, csprof, csprof_error, run
from support.peer import assert_profile_is, peer_profile
from support.perf_files import Mapping, load

FLAGS = ("--data-access-perftrace=dump.txt", "--ignore-stack-samples")


def dump(program, mapping, samples, bias=0, pid=7):
    """Each sampled address of the program reads one of its vtables."""
    tables = re.findall(r"^(\w+) [DRVdr] _ZTV", run("nm", program.binary).stdout, re.MULTILINE)
    lines = [f"1 0x8 [0x70]: {mapping.line(pid)}"]
    for i, sample in enumerate(samples):
        if 0 <= sample.frames[0] - mapping.start < mapping.size:
            data = int(tables[i % len(tables)], 16) + 16 + bias
            access = f"{pid}/{pid}: {sample.frames[0]:#x} period: 9 addr: {data:#x}"
            lines.append(f"2 0x78 [0x38]: PERF_RECORD_SAMPLE(IP, 0x2): {access}\n ... thread: a\n")
    return "".join(lines)


def initializer_of(program):
    """The start and the size of the function that sets the global variables."""
    symbols = run("nm", "--print-size", program.binary).stdout
    return [int(field, 16) for field in re.search(r"(\w+) (\w+) t _GLOBAL__sub", symbols).groups()]


@pytest.fixture
def traced():
    """Its samples leave out the static initializer, where the peer can write a count twice."""
    program = build("shapes.cc", *LINES, "-no-pie")
    recording = program.trace(limit=1500)
    mapping, samples = load(program, recording)
    start, size = initializer_of(program)
    return program, recording, mapping, [s for s in samples if not 0 <= s.frames[0] - start < size]


def test_as_the_peer_at_any_load_address(traced):
    program, recording, mapping, samples = traced
    whole = Mapping(0x200000, 0x100000, 0, mapping.path).line(permissions="r--p")
    Path("dump.txt").write_text("1 0x0 [0x70]: " + whole + dump(program, mapping, samples))
    expected = peer_profile(program, recording, *FLAGS)
    assert ": vtables _ZTV" in expected
    assert_profile_is(expected, program, recording.data, *FLAGS)

    far = 1 << 40
    first = dump(program, mapping.moved(far), [sample.moved(far) for sample in samples], far)
    Path("dump.txt").write_text(first + dump(program, mapping, samples, pid=8), newline="\r\n")
    assert_profile_is(expected, program, recording.text, "--pid=7,4242", *FLAGS)


def test_a_count_stands_once_where_an_initializer_was_left_out(traced):
    program, recording, mapping, samples = traced
    at_start = replace(samples[0], frames=[initializer_of(program)[0]])
    Path("dump.txt").write_text(dump(program, mapping, [at_start]))
    command = ["gen", "--binary", program.binary, recording.data, *FLAGS, "--format=text", "-o=-"]
    assert re.findall(r"vtables \w+:(\d+)", csprof(*command).stdout) == ["1"]


def test_bad_dumps(traced):
    program, recording, mapping, samples = traced
    command = ["gen", "--binary", program.binary, recording.data, *FLAGS, "-o", "app.prof"]
    Path("dump.txt").write_text(dump(program, mapping, samples) + "PERF_RECORD_SAMPLE(IP, 0x2): 7")
    assert "dump.txt: 1 records are damaged" in csprof(*command).stderr
    Path("dump.txt").write_text(mapping.line())
    assert "perf record -d" in csprof_error(*command)
