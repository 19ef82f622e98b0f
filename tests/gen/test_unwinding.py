"""The rules of virtual unwinding, on samples written by hand, with the peer as a second witness."""

import json
import random
from pathlib import Path

import pytest

from support import LINES, PROBES, assert_same_text, build, csprof, csprof_error, profgen, stairs
from support.stairs import sample

RAW = ("--skip-symbolization", "--use-offset=0", "-o", "-")


def unwind(text, *flags, as_peer=True):
    Path("perf.txt").write_text(text)
    source = ("--binary", stairs.program().binary, "--perfscript=perf.txt", *flags, *RAW)
    ours = csprof("gen", *source, "--stats=stats.json").stdout
    if as_peer:
        assert_same_text(ours, profgen(*source).stdout)
    return stairs.read_counts(ours)


def account():
    return json.loads(Path("stats.json").read_text())["binaries"][0]


LOOP = ("leaf3", "leaf2")
INTO_LEAF = (LOOP, ("mid1", "leaf0"), ("main1", "mid0"))
IN_LEAF = ["leaf2", "mid2", "main2"]


def test_calls_are_undone_and_the_newest_range_is_not_counted():
    assert unwind(sample(IN_LEAF, *INTO_LEAF)) == {
        "main": {"main1->mid0": 1},
        "main:2 @ mid": {"mid0-mid1": 1, "mid1->leaf0": 1},
        "main:2 @ mid:2 @ leaf": {"leaf0-leaf3": 1, "leaf3->leaf2": 1},
    }


def test_a_return_brings_its_callee_back_and_a_tail_call_leaves_no_frame():
    assert unwind(
        sample(["main4"], ("leaf6", "main4"), ("tail2", "leaf0"), ("main3", "tail0"))
    ) == {
        "main": {"main3->tail0": 1},
        "main:4 @ leaf": {"leaf0-leaf6": 1, "leaf6->main4": 1},
        "main:4 @ tail": {"tail0-tail2": 1, "tail2->leaf0": 1},
    }


def test_a_callback_has_no_callers_and_the_trip_loses_no_count():
    branches = [
        ("main3", "tail0"),
        ("library", "main3"),
        ("library", "library"),
        ("leaf6", "library"),
        ("library", "leaf0"),
        ("main2", "library"),
        ("mid5", "main2"),
    ]
    assert unwind(sample(["leaf2", "main4"], *branches)) == {
        "": {"library->main3": 1, "library->leaf0": 1},
        "leaf": {"leaf0-leaf6": 1},
        "main": {"main2-main2": 1, "main3-main3": 1, "main3->tail0": 1},
        "main:2 @ mid": {"mid5->main2": 1},
    }
    assert account()["branch_entries"]["dropped"]["outside_binary"] == 1


def test_after_an_impossible_range_the_sample_goes_on_without_callers():
    assert unwind(sample(IN_LEAF, LOOP, ("main1", "mid0"), ("main1", "main0"))) == {
        "main": {"main0-main1": 1, "main1->main0": 1, "main1->mid0": 1},
        "main:2 @ mid:2 @ leaf": {"leaf3->leaf2": 1},
    }
    assert account()["ranges"] == {
        "total": 2,
        "used": 1,
        "dropped": {"half_outside": 0, "backward": 0, "crosses_branch": 1},
    }


@pytest.mark.parametrize(
    ("flag", "context"),
    [
        ("--compress-recursion=-1", "main:2 @ mid:3 @ mid:2 @ leaf"),
        ("--compress-recursion=0", "main:2 @ mid:3 @ mid:3 @ mid:3 @ mid:2 @ leaf"),
        ("--csprof-max-context-depth=2", "mid:3 @ mid:2 @ leaf"),
        ("--csprof-max-context-depth=0", "leaf"),
    ],
)
def test_recursion_and_depth(flag, context):
    stack = ["leaf2", "mid2", "mid3", "mid3", "mid3", "main2"]
    assert list(unwind(sample(stack, LOOP, LOOP), flag)) == [context]


@pytest.mark.parametrize("leaf", ["leaf0", "leaf1", "leaf5", "leaf6"])
def test_a_sample_in_a_prolog_or_epilog_is_dropped_and_counted(leaf):
    good = sample(IN_LEAF, *INTO_LEAF)
    assert unwind(good) == unwind(good + sample([leaf, "mid2", "main2"], *INTO_LEAF))
    assert account()["samples"]["dropped"]["prolog_or_epilog"] == 1
    assert account()["branch_entries"]["dropped"]["in_dropped_sample"] == 3


def test_a_stack_is_cut_at_an_address_that_follows_no_call():
    assert list(unwind(sample(["leaf2", "mid2", "main1", "main2"], LOOP, LOOP))) == ["mid:2 @ leaf"]
    assert account()["doubts"]["cut_stacks"] == 1


def test_no_range_spans_a_blank_entry():
    blank = ("zero", "zero")
    counts = unwind(sample(None, blank, LOOP, LOOP, blank, LOOP, blank), as_peer=False)
    assert counts == {"": {"leaf2-leaf3": 1, "leaf3->leaf2": 3}}
    assert account()["branch_entries"]["used"] == 3


def test_a_lone_entry_is_a_branch_without_a_range():
    assert unwind(sample(None, LOOP, LOOP) + sample(None, ("mid1", "leaf0"))) == {
        "": {"leaf2-leaf3": 1, "leaf3->leaf2": 2, "mid1->leaf0": 1}
    }
    Path("perf.txt").write_text(sample(None, LOOP) * 3)
    message = csprof_error("gen", "--binary", stairs.program().binary, "perf.txt", "-o", "out")
    assert "no two of their branches enclose a range" in message


def test_sums_saturate_with_a_warning():
    Path("perf.txt").write_text((f"{2**63}\n" + sample(None, LOOP, LOOP)) * 3)
    result = csprof("gen", "--binary", stairs.program().binary, "perf.txt", "--format=text", "-o=-")
    assert f" 3: {2**64 - 1}\n" in result.stdout
    assert result.stderr.count("passed 2^64") == 1


def disturb(text, generator):
    """Drops and swaps entries and frames, and moves addresses out of the program."""
    lines = []
    for line in text.splitlines():
        words = line.split()
        if line.startswith(" 0x") and generator.random() < 0.5:
            at = generator.randrange(1, len(words) - 1)
            source, target, flags = words[at].split("/", 2)
            away = f"{stairs.LIBRARY:#x}"
            words[at : at + 2] = generator.choice(
                [
                    [words[at + 1]],
                    [words[at + 1], words[at]],
                    [f"{away}/{target}/{flags}", words[at + 1]],
                    [f"{source}/{away}/{flags}", words[at + 1]],
                ]
            )
            line = " " + "  ".join(words)
        elif line.startswith("\t") and lines[-1].startswith("\t") and generator.random() < 0.05:
            continue
        lines.append(line)
    return "\n".join(lines) + "\n"


@pytest.mark.parametrize("kind", [PROBES, LINES], ids=["probes", "lines"])
@pytest.mark.parametrize("seed", range(2))
def test_disturbed_samples_unwind_as_in_the_peer(kind, seed):
    program = build("calls.c", *kind)
    Path("perf.txt").write_text(disturb(program.trace().text.read_text(), random.Random(seed)))
    source = ("--binary", program.binary, "--perfscript=perf.txt", *RAW)
    assert_same_text(csprof("gen", *source).stdout, profgen(*source).stdout)
