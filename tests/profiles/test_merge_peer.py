"""Seeded profiles and combinations of flags give the output of llvm-profdata merge.

To try more of them: CSPROF_SEEDS=2000 make test ARGS=tests/profiles/test_merge_peer.py
"""

import os
import random
from pathlib import Path

import pytest

from support import assert_same_text, csprof, profdata
from support.profiles import ProfileMaker, write_profile

SEEDS = range(int(os.environ.get("CSPROF_SEEDS", 100)))
FLAT = "--convert-sample-profile-layout=flat"

CONTENT_FLAGS = [
    ["--convert-sample-profile-layout=nest", "--convert-sample-profile-layout=nest", FLAT],
    ["--generate-merged-base-profiles"],
    ["--sample-merge-cold-context"],
    ["--sample-trim-cold-context"],
    [f"--sample-frame-depth-for-cold-context={depth}" for depth in (1, 2, 3)],
    [f"--profile-summary-cold-count={count}" for count in (0, 30, 10**6)],
    [f"--profile-summary-cutoff-cold={cutoff}" for cutoff in (500000, 990001)],
    ["--profile-summary-contextless=0"],
    ["--function=a", "--function=^(main|b)", "--function=1 @ [a-w]+$", "--function=."],
    ["--no-function=^_Z", "--no-function=uniq.[0-9]{2}$"],
    ["--profile-isfs"],
    [f"--fs-discriminator-pass={name}" for name in ("Base", "Pass1", "PassLast")],
    ["--sparse", "-j=3", "--num-threads=1", "--failure-mode=all", "--keep-vtable-symbols"],
]
EXTBINARY_FLAGS = [
    ["--use-md5"],
    ["--compress-all-sections"],
    ["--gen-partial-profile"],
    ["--prof-sym-list=symbols"],
    ["--drop-profile-symbol-list"],
]


def choose_flags(rng, groups):
    return [rng.choice(group) for group in groups if rng.random() < 0.35]


def make_inputs(rng, make, formats):
    Path("old-symbols").write_text("unsampled\nmain\n")
    arguments = []
    for number in range(rng.randint(1, 4)):
        path = write_profile(f"{number}.txt", make())
        if rng.random() < formats:
            profdata("merge", path, "--prof-sym-list=old-symbols", "-o", f"{number}.prof")
            path = f"{number}.prof"
        arguments.append(rng.choice([path, f"--weighted-input={rng.randint(1, 9)},{path}"]))
    return arguments


def choose_case(rng, attributes):
    flags = choose_flags(rng, CONTENT_FLAGS)
    # The peer crashes if it is to merge the cold contexts of a profile that has none.
    flat_contexts = rng.random() < 0.4 or "--sample-merge-cold-context" in flags
    if FLAT in flags and not flat_contexts:
        attributes = attributes[:1]  # The peer takes those of whichever copy it hashes first.
    maker = ProfileMaker(rng.random(), probes=rng.random() < 0.5, attributes=attributes)
    return flags, maker, maker.contexts if flat_contexts else maker.nested


@pytest.mark.parametrize("seed", SEEDS)
def test_text_output(seed):
    rng = random.Random(seed)
    flags, _, make = choose_case(rng, (0, 1, 2, 3))
    flags += choose_flags(rng, [["--split-layout"]])
    arguments = ["--text", *flags, *make_inputs(rng, make, formats=0.25), "-o", "-"]
    expected = profdata("merge", *arguments).stdout
    assert_same_text(csprof("merge", *arguments).stdout, expected, " ".join(arguments))


def describe(path):
    """All that the peer reads from a file. Metadata come in any order, so bytes may differ."""
    sections = profdata("show", "--show-sec-info-only", path).stdout.splitlines()
    return "".join(
        [line.partition("Flags:")[2] + "\n" for line in sections]
        + [profdata("show", "--detailed-summary", "--show-prof-sym-list", path).stdout]
        + [profdata("merge", "--text", path, "-o", "-").stdout]
    )


@pytest.mark.parametrize("seed", SEEDS[: len(SEEDS) // 4])
def test_extbinary_output(seed):
    rng = random.Random(-seed)
    flags, maker, make = choose_case(rng, rng.choice([(0,), (2, 3)]))
    Path("symbols").write_text("zebra\nmain\n")
    arguments = [*flags, *choose_flags(rng, EXTBINARY_FLAGS), *make_inputs(rng, make, formats=0.25)]
    if "--prof-sym-list=symbols" not in arguments:
        arguments.append("--prof-sym-list=symbols")  # The peer cannot show a missing list.
    profdata("merge", *arguments, "-o", "expected")
    csprof("merge", *arguments, "-o", "ours")
    if Path("ours").read_bytes() != Path("expected").read_bytes():
        assert maker.probes or maker.attributes != (0,) or make == maker.contexts, arguments
        assert_same_text(describe("ours"), describe("expected"), " ".join(arguments))


@pytest.mark.parametrize("seed", SEEDS[: len(SEEDS) // 8])
def test_renaming_and_size_limit(seed):
    rng = random.Random(seed)
    Path("renames").write_text("a b\nb a\n# two become one\nwalk main\n_Z3fooi new\n")
    inputs = make_inputs(rng, ProfileMaker(seed).nested, formats=0.25)
    arguments = [rng.choice(["--text", "--binary", "--extbinary"]), "-r", "renames", *inputs]
    profdata("merge", *arguments, "-o", "whole")
    arguments.append(f"--output-size-limit={os.path.getsize('whole') * rng.randint(8, 11) // 10}")
    fits = profdata("merge", *arguments, "-o", "expected", check=False).returncode == 0
    assert (csprof("merge", *arguments, "-o", "ours", check=False).returncode == 0) == fits
    assert not fits or Path("ours").read_bytes() == Path("expected").read_bytes(), arguments
