"""Converting between flat contexts and nested profiles."""

import os
import random
from pathlib import Path

import pytest

from support import LINES, PROBES, PROGRAMS, build, csprof, profdata, profgen, run
from support.profiles import ProfileMaker, Samples, location_text, parse_profile, profile_text

SEEDS = range(int(os.environ.get("CSPROF_SEEDS", 40)))
BASES = "--generate-merged-base-profiles"
CLEAR = "--preserve-context-attributes=false"

CONTEXTS = """\
[main:2 @ foo]:55:15
 1: 15
 2: 40
 !CFGChecksum: 8
 !Attributes: 3
[main]:30:1
 1: 10
 2: 20 foo:15 bar:5
 !CFGChecksum: 7
"""
NESTED = """\
main:70:1
 1: 10
 2: 5 bar:5
 2: foo:55
  1: 15
  2: 40
  !CFGChecksum: 8
  !Attributes: 3
 !CFGChecksum: 7
"""


def convert(layout, text, *flags):
    flag = f"--convert-sample-profile-layout={layout}"
    return csprof("merge", "--text", flag, *flags, "-", input=text, limited=True).stdout


def test_each_direction():
    assert convert("nest", CONTEXTS) == convert("nest", NESTED) == NESTED
    assert convert("cs", NESTED) == convert("cs", CONTEXTS) == CONTEXTS
    assert parse_profile(convert("flat", NESTED))["main"].targets[(2, 0), "foo"] == 15


def test_nesting_stops_counts_at_zero():
    nested = convert("nest", "[main]:2:0\n 1: 9\n 2: 6 foo:50\n[main:2 @ foo]:1:50\n 1: 1\n")
    assert nested == "main:0:0\n 1: 9\n 2: foo:1\n  1: 1\n"


def test_an_inlinee_that_starts_with_inlinees_was_entered_as_often_as_they_were():
    nested = "main:16:0\n 1: f:16\n  1: 9\n  1: g:3\n   1: 3\n  1: h:4\n   1: 4\n"
    contexts = parse_profile(convert("cs", nested))
    assert contexts["[main:1 @ f]"].head == contexts["[main]"].total == 7


def test_attributes_can_be_cleared_in_either_direction():
    assert convert("nest", CONTEXTS, CLEAR) == NESTED.replace("  !Attributes: 3\n", "")
    assert convert("cs", NESTED, CLEAR) == CONTEXTS.replace(" !Attributes: 3\n", "")
    assert "  !Attributes: 4\n" in convert("nest", CONTEXTS, CLEAR, BASES)
    csprof("merge", CLEAR, "-", "-o", "out", input=NESTED)
    assert "preInlined" not in profdata("show", "--show-sec-info-only", "out").stdout


def test_a_base_that_only_held_copies_goes():
    nested = convert("nest", CONTEXTS, BASES)
    assert "foo" in parse_profile(nested)
    assert convert("cs", nested) == CONTEXTS


def consistent_contexts(seed):
    """Flat contexts whose head counts, first counts and callers' call targets agree."""
    maker = ProfileMaker(seed, probes=seed % 2, attributes=(0, 1, 2, 3))
    profile = {}

    def add(context, name):
        samples = profile[f"[{context}]"] = maker.samples(name)
        samples.body = {at: count + 1 for at, count in samples.body.items()}
        samples.targets = {call: count + 1 for call, count in samples.targets.items()}
        samples.head = samples.body[0, 0] = maker.count() + 1
        return samples

    for name in maker.random.sample(maker.names, 5):
        add(name, name)
    for _ in range(80):
        context = maker.random.choice(list(profile))
        caller, (at, name) = profile[context], maker.call()
        if (at, name) not in caller.targets:
            callee = add(f"{context[1:-1]}:{location_text(at)} @ {name}", name)
            caller.targets[at, name] = callee.head
            caller.body[at] = caller.body.get(at, 0) + callee.head
    for samples in profile.values():
        samples.total = sum(samples.body.values())
    return profile


@pytest.mark.parametrize("seed", SEEDS)
def test_consistent_contexts_come_back_whole(seed):
    profile = consistent_contexts(seed)
    assert parse_profile(convert("cs", convert("nest", profile_text(profile)))) == profile


@pytest.mark.parametrize("seed", SEEDS)
def test_merged_bases_are_not_counted_twice(seed):
    profile = consistent_contexts(seed)
    returned = parse_profile(convert("cs", convert("nest", profile_text(profile), BASES)))
    for samples in [*profile.values(), *returned.values()]:
        samples.attributes &= 4  # A base has those of whichever context came first.
    assert returned == profile


def call_sites(context, profile):
    prefix = context[:-1] + ":"
    below = (name[len(prefix) : -1].split(" @ ") for name in profile if name.startswith(prefix))
    return {frames[0] for frames in below if len(frames) == 2}


@pytest.mark.parametrize("seed", SEEDS)
def test_any_context_keeps_all_but_its_head_and_its_calls_of_other_contexts(seed):
    made = ProfileMaker(seed, probes=seed % 2, attributes=(0, 1, 2, 3)).contexts()
    profile = {}
    for context in sorted(made, key=len):
        if " @ " not in context or context.rpartition(":")[0] + "]" in profile:
            profile[context] = made[context]
    profile.setdefault("[other]", Samples(checksum=1 if seed % 2 else None))

    def kept(contexts):
        for context, s in contexts.items():
            sites = call_sites(context, profile)
            body = {at: n for at, n in s.body.items() if location_text(at) not in sites}
            targets = {call: n for call, n in s.targets.items() if call[0] in body}
            yield context, (s.checksum, s.attributes, body, targets, " @ " in context or s.head)

    returned = parse_profile(convert("cs", convert("nest", profile_text(profile))))
    assert dict(kept(returned)) == dict(kept(profile))


@pytest.mark.parametrize("kind", [PROBES, LINES], ids=["probes", "lines"])
def test_clang_uses_contexts_that_were_nested(kind):
    program = build("calls.c", *kind)
    samples = ["--binary", program.binary, "--perfscript", program.trace().text]
    profgen(*samples, "-o", "nested")
    csprof("merge", "--convert-sample-profile-layout=cs", "nested", "-o", "contexts")
    assert "context" in profdata("show", "--show-sec-info-only", "contexts").stdout
    command = ["clang-22", "-O2", *kind, "-Werror", "-S", "-emit-llvm", "-o", "-"]
    result = run(
        *command,
        "-fprofile-sample-use=contexts",
        "-Rpass=sample-profile-inline",
        PROGRAMS / "calls.c",
    )
    assert "to match profiling context" in result.stderr
    assert "branch_weights" in result.stdout


def test_a_very_deep_profile():
    depth = 3000
    nested = f"f:{depth}:0\n" + "".join(
        f"{' ' * level}0: 1\n{' ' * level}1: f:{depth - level}\n" for level in range(1, depth)
    )
    nested += f"{' ' * depth}0: 1\n"
    flag = "--convert-sample-profile-layout="
    csprof("merge", flag + "cs", "-", "-o", "contexts", input=nested, limited=True)
    assert csprof("merge", "--text", flag + "nest", "contexts", limited=True).stdout == nested
    assert parse_profile(convert("flat", nested))["f"].body[0, 0] == depth


def test_a_function_with_very_many_callees():
    sites = [f"{n % 60000}.{n // 60000 + 1}" for n in range(100000)]
    random.Random(0).shuffle(sites)
    Path("wide").write_text("[f]:1:1\n" + "".join(f"[f:{at} @ g]:1:1\n 1: 1\n" for at in sites))
    nested = convert("nest", "[f]:0:0\n", "wide")
    assert nested.startswith("f:100001:1\n")
    assert convert("flat", nested).count(" g:1\n") == len(sites)
