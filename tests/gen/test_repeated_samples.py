"""A sample is unwound once however often it comes, and memory is bounded by adding up early."""

import random
from pathlib import Path

import pytest

from support import LINES, PROBES, assert_same_text, build, csprof, profgen, stairs
from support.perf_files import ROUND, Event, Sample, load, perf_pipe
from support.stairs import sample

EVENT = Event()
LOOP, OTHER_LOOP = ("leaf3", "leaf2"), ("leaf3", "leaf3")


@pytest.mark.parametrize("length", [2, 31, 32, 33, 127, 128, 129, 130, 300])
def test_samples_that_differ_in_one_entry_are_told_apart(length):
    """The digest takes four places at a time, and 128 entries before it folds."""
    usual = [LOOP] * length
    places = {0, length // 2, max(length - 2, 0), length - 1}
    variants = [usual, *([*usual[:at], OTHER_LOOP, *usual[at + 1 :]] for at in sorted(places))]
    stacks = [["leaf2", "mid2", "main2"], ["leaf2", "main4"], ["leaf2", "mid2"], ["leaf2"]]
    samples = [sample(stack, *entries) for stack in stacks for entries in variants]
    Path("perf.txt").write_text("".join(text * (1 + i) for i, text in enumerate(samples)))
    flags = ["--binary", stairs.program().binary, "--perfscript=perf.txt", "--skip-symbolization"]
    assert_same_text(csprof("gen", *flags, "-o=-").stdout, profgen(*flags, "-o", "-").stdout)


def long_samples(samples, count):
    """Records that all differ: a real sample, and after its entries those of sixty others."""
    rng = random.Random(1)
    first = EVENT.sample(samples[0])
    size = 24 * len(samples[0].branches)
    entries = [EVENT.sample(other)[-size:] for other in samples]
    assert first.endswith(entries[0])
    filler = samples[0].branches * 60
    starts = [
        EVENT.sample(Sample(s.frames, s.branches + filler))[: -60 * size] for s in samples[:40]
    ]
    for _ in range(count):
        yield rng.choice(starts) + b"".join(rng.choices(entries, k=60)) + ROUND


@pytest.mark.slow
@pytest.mark.parametrize("kind", [PROBES, LINES], ids=["probes", "lines"])
def test_a_journal_that_fills_up_loses_nothing(kind):
    """One thread's journal holds 32 MiB, at four bytes an entry. These have 12 million."""
    program = build("calls.c", *kind)
    mapping, samples = load(program, program.trace(period=101, limit=600))
    samples = [
        s
        for s in samples
        if all(
            mapping.start <= a < mapping.start + mapping.size for pair in s.branches for a in pair
        )
    ]
    records = list(long_samples(samples, 6300))
    common = ["--binary", program.binary, "--precise"]

    def run(command, part, *flags):
        content = perf_pipe([EVENT], [EVENT.mmap(mapping), *part])
        csprof(command, *common, "-", *flags, input=content, text=False)

    shards = [f"{i}.counts" for i in range(3)]
    for i, shard in enumerate(shards):
        run("count", records[i::3], "-o", shard)
    csprof("gen", *common, *shards, "--format=text", "--stats=expected.json", "-o=expected")
    run("gen", records, "-j1", "--format=text", "--stats=ours.json", "-o=ours")
    assert_same_text(Path("ours").read_text(), Path("expected").read_text())
    assert Path("ours").read_text().count("\n") > 50
    assert (
        Path("ours.json").read_text().replace("ours", "expected")
        == Path("expected.json").read_text()
    )
