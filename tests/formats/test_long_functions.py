"""Functions with many entries, which arrive in any order."""

import random
from pathlib import Path

import pytest

from support import assert_same_text, csprof, profdata

SIZE = 3000


def lines(rng):
    return [
        f" {rng.randrange(SIZE)}: {rng.randrange(99)} t{rng.randrange(SIZE)}:{i + 1}\n"
        for i in range(SIZE)
    ]


def assert_merges_as_peer(*arguments):
    arguments = ["merge", "--text", *arguments, "-o", "-"]
    assert_same_text(csprof(*arguments).stdout, profdata(*arguments).stdout, str(arguments))


@pytest.mark.parametrize("form", ["--text", "--extbinary", "--gcc"])
def test_reading_and_merging(form):
    for seed, name in enumerate("ab"):
        Path(f"{name}.txt").write_text("f:1:1\n" + "".join(lines(random.Random(seed))))
        csprof("merge", form, f"{name}.txt", "-o", name)
    ours = csprof("merge", "--text", "a", "b").stdout
    expected = profdata("merge", "--text", "a.txt", "b.txt", "-o", "-").stdout
    assert_same_text(ours.partition("\n")[2], expected.partition("\n")[2], form)


@pytest.mark.parametrize(
    "flags",
    [
        ["--convert-sample-profile-layout=flat"],
        ["--convert-sample-profile-layout=nest"],
        ["--sample-merge-cold-context", "--profile-summary-cold-count=9"],
    ],
)
def test_many_contexts_of_one_function(flags):
    body = lines(random.Random(0))
    Path("in").write_text("".join(f"[c{i}:1 @ f]:1:1\n{line}" for i, line in enumerate(body)))
    assert_merges_as_peer("in", *flags)
    summaries = [tool("show", "in", "--detailed-summary").stdout for tool in (csprof, profdata)]
    assert_same_text(*summaries, "show")


def test_calls_return_to_a_long_caller():
    inlinees = "".join(f" {offset}.1: g:1\n  1: 1\n" for offset in range(SIZE))
    Path("in").write_text(f"f:{SIZE}:1\n" + "".join(lines(random.Random(0))) + inlinees)
    assert_merges_as_peer("in", "--convert-sample-profile-layout=flat")
