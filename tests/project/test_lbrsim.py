"""lbrsim makes the input of most tests, so it is checked against perf and the binary itself."""

import re

import pytest

from support import AARCH64, PROBES, build, run

NO_LEAF_FRAMES = (*PROBES, "-momit-leaf-frame-pointer")


def samples(recording):
    """Each sample in the text as (frames, branches)."""
    found = re.findall(r"((?:\t +\w+\n)+)( 0x.*)", recording.text.read_text())
    return [([int(f, 16) for f in frames.split()], branches.split()) for frames, branches in found]


def named_stacks(program, recording):
    """The stacks as tuples of the program's own functions, outermost first."""
    base = int(re.search(rf"\[(\w+)\(.* {program.binary}\n", recording.text.read_text())[1], 16)
    segment = re.search(r"LOAD +\w+ (\w+) .* R E", run("readelf", "-lW", program.binary).stdout)
    bias = base - (int(segment[1], 16) & ~0xFFF)
    symbols = re.findall(r"(\w+) (\w+) T (\w+)", run("llvm-nm-22", "-S", program.binary).stdout)
    names = {
        bias + int(start, 16) + offset: name
        for start, size, name in symbols
        for offset in range(int(size, 16))
        if name != "_start"
    }
    return [tuple(names[f] for f in frames[::-1] if f in names) for frames, _ in samples(recording)]


@pytest.mark.parametrize("cpus", [1, 2, 5])
def test_perf_reads_the_same_samples_as_the_text_holds(cpus):
    recording = build("calls.c", *PROBES).trace(stacks=False, cpus=cpus)
    script = run("perf", "script", "-F", "ip,brstack", "-i", recording.data)
    assert not script.stderr

    def addresses(text):
        return re.findall(r"^ +(\w+) |(0x\w+/0x\w+)/", text, re.MULTILINE)

    assert addresses(script.stdout) == addresses(recording.text.read_text()) != []


def test_a_sample_precedes_its_mapping_in_the_file_and_not_in_time():
    program = build("calls.c", *PROBES)
    dump = run("perf", "report", "-D", "-i", program.trace().data).stdout
    assert "FINISHED_ROUND" in dump
    record = r"(\d+) (0x\w+) \[\w+\]: PERF_RECORD_"
    time, offset, start, size = (
        int(number, 0)
        for number in re.search(
            rf"{record}MMAP2 .*\[(\w+)\((\w+)\).* {program.binary}\n", dump
        ).groups()
    )
    inside = [
        (int(sample_time), int(sample_offset, 16))
        for sample_time, sample_offset, address in re.findall(rf"{record}SAMPLE.*: (0x\w+) ", dump)
        if start <= int(address, 16) < start + size
    ]
    assert all(sample_time > time for sample_time, _ in inside)
    assert any(sample_offset < offset for _, sample_offset in inside)


@pytest.mark.parametrize("style", ["sha1", "md5", "fast"])
def test_build_ids_are_recorded(style):
    program = build("tiny.c", *PROBES, f"-Wl,--build-id={style}")
    build_id = re.search(r"Build ID: (\w+)", run("readelf", "-n", program.binary).stdout)[1]
    listed = run("perf", "buildid-list", "-i", program.trace().data).stdout
    assert re.search(rf"^{build_id} +{program.binary}$", listed, re.MULTILINE)


@pytest.mark.parametrize("target", [(), AARCH64], ids=["x86-64", "aarch64"])
def test_a_frame_pointer_walk_misses_the_caller_of_a_frameless_function(target):
    program = build("tiny.c", *NO_LEAF_FRAMES, *target)
    exact = named_stacks(program, program.trace())
    walked = named_stacks(program, program.trace(stacks="fp"))
    pairs = set(zip(exact, walked, strict=True))
    assert {found for true, found in pairs if true[-1:] == ("step",)} == {("main", "step")}
    assert {true for true, _ in pairs if true[-1:] == ("step",)} == {
        ("main", "grow", "step"),
        ("main", "shrink", "step"),
    }
    # A function is sampled at its entry, before its frame is open, or after its call returns.
    assert {found for true, found in pairs if true == ("main", "grow")} == {
        ("grow",),
        ("main", "grow"),
    }


def test_skid_takes_the_stack_of_a_later_branch():
    program = build("tiny.c", *PROBES)
    window = {"skip": 20000, "limit": 200, "period": 11}
    every = samples(program.trace(skip=20000, limit=2300, period=1))
    exact, late = samples(program.trace(**window)), samples(program.trace(**window, skid=3))
    assert [branches for _, branches in late] == [branches for _, branches in exact]
    assert late != exact
    first = -20001 % 11
    assert exact == every[first::11][:200]
    for number, (frames, _) in enumerate(late):
        assert frames in [stack for stack, _ in every[first + 11 * number :][:4]]


def test_pointer_authentication_marks_only_return_addresses():
    program = build("tiny.c", *PROBES, *AARCH64)
    exact, signed = samples(program.trace()), samples(program.trace(pac=1))
    assert signed != exact
    assert [([f[0], *(a % 2**48 for a in f[1:])], branches) for f, branches in signed] == exact


@pytest.mark.parametrize("option", ["depth=65", "period=0", "stacks=maybe", "colour=red"])
def test_a_bad_option_is_refused(option):
    name, value = option.split("=")
    with pytest.raises(AssertionError, match=f"lbrsim: {name}: "):
        build("tiny.c", *PROBES).trace(**{name: value})
