"""`csprof count`: recordings counted apart give the profile of all their samples at once."""

import json
import random
import shutil
from pathlib import Path

import pytest

from support import LINES, PROBES, ROOT, assert_same_text, build, csprof, csprof_error, stairs

KEPT = ROOT / "tests" / "data" / "counts"


def profile(program, *inputs):
    return csprof("gen", "--binary", program.binary, *inputs, "--format=text", "-o", "-").stdout


def count(program, output, *inputs):
    csprof("count", "--binary", program.binary, *inputs, "-o", output)
    return Path(output)


def split(text, parts, generator):
    """Deals out the samples. Every part gets the mappings."""
    lines = text.splitlines(keepends=True)
    texts = ["".join(line for line in lines if "PERF_RECORD_MMAP" in line)] * parts
    pending = ""
    for line in lines:
        pending += line * ("PERF_RECORD_MMAP" not in line)
        if "/0x" in line:
            texts[generator.randrange(parts)] += pending
            pending = ""
    paths = [Path(f"part{number}.txt") for number in range(parts)]
    for path, part in zip(paths, texts, strict=True):
        path.write_text(part)
    return paths


@pytest.mark.parametrize("kind", [PROBES, LINES], ids=["probes", "lines"])
@pytest.mark.parametrize("stacks", [True, False], ids=["cs", "lbr"])
def test_any_split_and_any_order_of_joining_give_the_same_bytes(kind, stacks):
    generator = random.Random(stacks)
    program = build("shapes.cc", *kind)
    recording = program.trace(stacks=stacks)
    pieces = split(recording.text.read_text(), 6, generator)
    for step in range(4):
        generator.shuffle(pieces)
        pieces[:2] = [count(program, f"{step}.counts", *pieces[:2])]
    assert_same_text(
        profile(program, *pieces, "--stats=joined.json"),
        profile(program, recording.data, "--stats=whole.json"),
    )
    assert Path("joined.json").read_text() == Path("whole.json").read_text()
    whole = count(program, "whole.counts", recording.data, "--threads=3").read_bytes()
    assert count(program, "joined.counts", *pieces, "--threads=1").read_bytes() == whole
    assert len(whole) < recording.data.stat().st_size / 10


def test_a_shard_without_samples_of_the_binary_joins_too():
    program, other = build("calls.c", *PROBES), build("tiny.c", *PROBES)
    result = csprof("count", "--binary", program.binary, other.trace().data, "-o", "other.counts")
    assert "warning" in result.stderr and "none of its" in result.stderr
    assert "none of its" in csprof_error("gen", "--binary", program.binary, "other.counts", "-o=p")
    own = count(program, "own.counts", program.trace(stacks=False).data)
    assert profile(program, "other.counts", own, "other.counts") == profile(program, own)


@pytest.mark.parametrize("link", ["-Wl,--build-id", "-Wl,--build-id=none"])
def test_counts_of_another_build_are_refused(link):
    program, rebuilt = build("tiny.c", *PROBES, link), build("tiny.c", *PROBES, link, "-O1")
    counts = count(program, "a.counts", program.trace().data)
    message = csprof_error("gen", "--binary", rebuilt.binary, counts, "-o", "out")
    assert "a.counts: it holds the counts of tiny with id" in message
    shutil.copy(program.binary, "renamed")
    assert "main" in csprof("gen", "--binary=renamed", counts, "--format=text", "-o=-").stdout


@pytest.mark.parametrize(
    "flag",
    [
        "--precise=1",
        "--ignore-stack-samples=1",
        "--use-dwarf-correlation=1",
        "--compress-recursion=2",
        "--csprof-max-context-depth=1",
        "--csprof-max-unsymbolized-context-depth=1",
    ],
)
def test_the_options_that_shaped_the_counts_must_be_given_again(flag):
    program = build("calls.c", *PROBES)
    samples = program.trace().data
    counts = count(program, "a.counts", samples, flag)
    assert f"counted with {flag}" in csprof_error("gen", "--binary", program.binary, counts, "-o=p")
    assert_same_text(profile(program, counts, flag), profile(program, samples, flag))


@pytest.mark.parametrize("kind", [PROBES, LINES], ids=["probes", "lines"])
def test_counts_for_gcc(kind):
    program = build("calls.c", *kind)
    samples = program.trace().data
    gen = ["gen", "--binary", program.binary, "--format=gcc", "-o=-"]
    assert "csprof count --format=gcc" in csprof_error(*gen, count(program, "llvm.counts", samples))
    counts = count(program, "gcc.counts", samples, "--format=gcc")
    assert csprof(*gen, counts, text=False).stdout == csprof(*gen, samples, text=False).stdout


def test_a_choice_of_processes_is_not_ignored_in_silence():
    program = build("tiny.c", *PROBES)
    counts = count(program, "a.counts", program.trace().data)
    gen = ["gen", "--binary", program.binary, counts, counts, "-o=p"]
    assert "taken whole" not in csprof(*gen).stderr
    assert csprof(*gen, "--comm=other").stderr.count("taken whole") == 1


def test_counts_with_and_without_contexts_do_not_join():
    program = build("tiny.c", *PROBES)
    flat = count(program, "flat.counts", program.trace(stacks=False).data)
    message = csprof_error("gen", "--binary", program.binary, program.trace().data, flat, "-o=p")
    assert "flat.counts: its samples have no call stacks" in message


def test_damage_and_newer_versions_are_refused():
    program = build("tiny.c", *PROBES)
    good = count(program, "good.counts", program.trace().data).read_bytes()

    def message(content):
        Path("bad.counts").write_bytes(content)
        return csprof_error("gen", "--binary", program.binary, "bad.counts", "-o", "out")

    assert "version 2 of the counts format" in message(good[:8] + b"\2" + good[9:])
    for at in range(9, len(good), 37):
        assert "bad.counts: offset" in message(good[:at])
        assert "checksum" in message(good[:at] + bytes([good[at] ^ 4]) + good[at + 1 :])


def test_a_file_of_version_1_still_opens_whole():
    flags = ("--skip-symbolization", "--use-offset=0", "--stats=stats.json", "-o", "-")
    result = csprof("gen", "--binary", stairs.program().binary, KEPT / "version-1.counts", *flags)
    assert stairs.read_counts(result.stdout) == {
        "main": {"main1->mid0": 5},
        "main:2 @ mid": {"mid0-mid1": 5, "mid1->leaf0": 5},
        "main:2 @ mid:2 @ leaf": {"leaf0-leaf3": 5, "leaf3->leaf2": 5},
    }
    samples = json.loads(Path("stats.json").read_text())["binaries"][0]["samples"]
    assert (samples["total"], samples["dropped"]["prolog_or_epilog"]) == (6, 1)


def test_a_file_that_needs_nothing_newer_is_written_as_the_first_release_wrote_it():
    kept = KEPT / "release-0.1.0.counts"
    assert count(stairs.program(), "again.counts", kept).read_bytes() == kept.read_bytes()
