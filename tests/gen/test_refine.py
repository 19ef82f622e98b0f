"""The pre-inliner, trimming and nesting, on profiles that are written for the purpose.

To try more seeds: CSPROF_SEEDS=2000 make test ARGS=tests/gen/test_refine.py
"""

import os
import random
from pathlib import Path

import pytest

from support import LINES, PROBES, assert_same_text, build, csprof, profgen
from support.profiles import ProfileMaker, parse_profile, write_profile

SEEDS = range(int(os.environ.get("CSPROF_SEEDS", 40)))
FUNCTIONS = ["main", "ping", "pong", "pick", "clamp", "digits", "next_random", "__tls_init"]
FLAGS = [
    ["--csspgo-preinliner=0", "--sort-profiled-scc-member=0", "--csspgo-replay-preinline"],
    ["--use-context-cost-for-preinliner=0"],
    [f"--sample-profile-hot-inline-threshold={size}" for size in (0, 1, 10)],
    [f"--sample-profile-cold-inline-threshold={size}" for size in (3, 45, 500)],
    [f"--sample-profile-inline-growth-limit={factor}" for factor in (0, 2, 4)],
    [f"--sample-profile-inline-limit-min={size}" for size in (0, 6, 300)],
    [f"--profile-summary-cold-count={count}" for count in (0, 40, 10**5, 2 * 10**6)],
    ["--csprof-merge-cold-context=0", "--csprof-merge-cold-context=1"],
    ["--csprof-max-cold-context-depth=2"],
    ["--trim-cold-profile"],
    ["--gen-cs-nested-profile=0", "--generate-merged-base-profiles"],
    ["--mark-all-context-preinlined"],
]


def arguments_for(path, *flags, kind=LINES):
    binary = build("calls.c", *kind).binary
    return ["--binary", binary, "--llvm-sample-profile", path, "--format=text", *flags, "-o", "-"]


def has_repeat(context):
    callers = context[1:].split(" @ ")[:-1]
    return any(
        callers[start : start + size] == callers[start + size : start + 2 * size]
        for start in range(len(callers))
        for size in range(1, len(callers) - start)
    )


@pytest.mark.parametrize("seed", SEEDS)
def test_same_as_peer(seed):
    rng = random.Random(seed)
    kind = rng.choice([LINES, PROBES])
    maker = ProfileMaker(seed, kind == PROBES, attributes=(0, 0, 1, 2), names=FUNCTIONS)
    profile = maker.contexts(rng.choice([20, 300])) if seed % 8 else maker.nested()
    # The peer can crash on uncompressed recursion.
    write_profile("in.txt", {name: s for name, s in profile.items() if not has_repeat(name)})
    flags = [rng.choice(group) for group in FLAGS if rng.random() < 0.3]
    arguments = arguments_for("in.txt", *flags, kind=kind)
    assert_same_text(csprof("gen", *arguments).stdout, profgen(*arguments).stdout, str(flags))


@pytest.mark.parametrize("seed", SEEDS)
def test_uncompressed_recursion(seed):
    maker = ProfileMaker(seed, names=FUNCTIONS[:3])
    maker.location = lambda: (maker.random.randint(1, 2), 0)
    profile = maker.contexts(25 if seed % 2 else 200)
    arguments = arguments_for(write_profile("in.txt", profile), "--gen-cs-nested-profile=0")
    default, precise = (
        sum(samples.total for samples in parse_profile(result.stdout).values())
        for result in (csprof("gen", *arguments), csprof("gen", "--precise", *arguments))
    )
    assert default <= precise == sum(samples.total for samples in profile.values())


def refine(text, *flags):
    Path("in.txt").write_text(text)
    ours = csprof("gen", *arguments_for("in.txt", *flags)).stdout
    if "--precise" not in flags:
        assert ours == profgen(*arguments_for("in.txt", *flags)).stdout
    return parse_profile(ours)


def test_precise_keeps_the_counts_of_a_promoted_recursion():
    text = (
        "[ping]:1:0\n 2: 1\n[ping:1 @ ping]:20:0\n 2: 20\n[ping:1 @ ping:1 @ ping]:300:0\n 2: 300\n"
    )
    assert refine(text)["ping"].total == 21
    assert refine(text, "--precise")["ping"].total == 321


def test_precise_keeps_the_other_targets_of_an_inlined_call():
    text = "[main]:90:1\n 1: 90 ping:90 pong:7\n[main:1 @ ping]:90:90\n 1: 90\n"
    flags = ["--csspgo-preinliner=0", "--csprof-merge-cold-context=0"]
    assert refine(text, *flags)["main"].targets == {}
    assert refine(text, *flags, "--precise")["main"].targets == {((1, 0), "pong"): 7}
