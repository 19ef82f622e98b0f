"""Recorded bursts are stretches of what the program really did, stacks included."""

from collections import Counter

import pytest

from support import PROBES, assert_same_text, build, csprof, profgen, run
from support.recorder import FLAGS, SOURCES, profile_of, record, samples

BUILDS = [
    ("clang-22", "-O3", "-march=native", "-ffast-math", "-fomit-frame-pointer"),
    ("gcc", "-O2", "-fomit-frame-pointer", "-fstack-protector-all", "-no-pie"),
]


def bursts_of(found):
    """Joins the samples that share a branch."""
    bursts = []
    for sample in found:
        if bursts and sample.time == bursts[-1][-1].time + 1:
            assert sample.branches[0] == bursts[-1][-1].branches[-1]
            bursts[-1].append(sample)
        else:
            bursts.append([sample])
    return bursts


def true_stacks(steps):
    """The stack after each branch, leaf first."""
    frames, stacks = [], []
    for _, target, sp, return_address in steps:
        while frames and frames[-1][0] < sp:
            frames.pop()
        if return_address:
            frames.append((sp, return_address))
        stacks.append((target, *(address for _, address in reversed(frames))))
    return stacks


def fits(burst, start, branches, stacks):
    at = start
    for sample in burst:
        if branches[at : at + len(sample.branches)] != sample.branches:
            return False
        at += len(sample.branches) - 1
        # The steps do not show the frames of main and its callers.
        if sample.stack[: len(stacks[at])] != stacks[at] or len(sample.stack) < len(stacks[at]) + 3:
            return False
    return True


@pytest.mark.parametrize("flags", BUILDS, ids=lambda flags: flags[0])
def test_no_branch_or_stack_is_invented(flags):
    program = build(SOURCES / "truth.c", *flags[1:], *FLAGS, compiler=flags[0])
    *steps, (start, end) = [
        tuple(map(int, line.split())) for line in record(program.binary).stdout.splitlines()
    ]
    branches, stacks = [step[:2] for step in steps], true_stacks(steps)
    known = {source for source, _ in branches}
    bursts = [burst for burst in bursts_of(samples()) if start < burst[0].time < end]
    # A few start in the loop around the repetitions, which was not stepped.
    inside = [burst for burst in bursts if burst[0].branches[0][0] in known]
    assert len(inside) >= max(25, 0.9 * len(bursts))

    seen = Counter()
    for burst in inside:
        places = [i for i, branch in enumerate(branches) if branch == burst[0].branches[0]]
        place = next((i for i in places if fits(burst, i, branches, stacks)), None)
        assert place is not None, burst
        seen.update(range(place, place + sum(len(sample.branches) - 1 for sample in burst)))

    # No kind of instruction ends bursts: they run across every part of the work but the longjmp.
    gaps = [i for i in range(len(branches) // 5, len(branches) * 4 // 5) if not seen[i]]
    assert not gaps


def test_perf_and_the_peer_read_the_recording():
    source = {
        "chain.c": """
            static volatile int sink;
            __attribute__((noinline)) void leaf(int n) { while (n--) if (n % 3) sink++; }
            __attribute__((noinline)) void left(void) { leaf(60); sink++; }
            __attribute__((noinline)) void right(void) { leaf(20); sink++; }
            int main(void) { for (int i = 0; i < 3000000; i++) left(), right(); }"""
    }
    binary = build(source, *PROBES, "-fomit-frame-pointer", "-no-pie", "-Wl,--build-id").binary
    record(binary)

    build_id = run("readelf", "-n", binary).stdout.split("Build ID: ")[1].split()[0]
    assert f"{build_id} {binary}" in run("perf", "buildid-list", "-i", "perf.data").stdout
    assert "FINISHED_ROUND events" in run("perf", "report", "--stats", "-i", "perf.data").stdout
    script = run("perf", "script", "-i", "perf.data", "-F", "comm,ip,sym", "-G")
    assert not script.stderr
    assert len(script.stdout.splitlines()) == len(samples())
    assert script.stdout.split()[0] == "chain" and " leaf\n" in script.stdout

    # Without stacks, as perf 6.1 prints frames as file offsets and so misleads the peer.
    flags = ["--binary", binary, "--ignore-stack-samples", "--format=text", "-o", "-"]
    text = run("perf", "script", "-i", "perf.data", "-G", "--show-mmap-events", "-F", "ip,brstack")
    with open("perf.txt", "w") as file:
        file.write(text.stdout)
    ours = csprof("gen", "perf.txt", *flags).stdout
    assert "leaf:" in ours
    assert_same_text(ours, profgen("--perfscript=perf.txt", *flags).stdout)

    totals = {
        line.split(" @ ")[1].split(":")[0]: int(line.split(":")[-2])
        for line in profile_of(binary).splitlines()
        if line.startswith("[main") and "@ leaf]" in line
    }
    assert 2.5 < totals["left"] / totals["right"] < 3.5
