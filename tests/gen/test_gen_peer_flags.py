"""Seeded combinations of llvm-profgen's flags give the peer's output.

To try more of them: CSPROF_SEEDS=2000 make test ARGS=tests/gen/test_gen_peer_flags.py
"""

import os
import random
import re
from pathlib import Path

import pytest

from support import LINES, PROBES, assert_same_text, build, csprof, profdata, profgen

SEEDS = range(int(os.environ.get("CSPROF_SEEDS", 80)))
SWITCH = (True, False)

COUNTING = {
    "pid": (4242,),  # That of every recording from lbrsim.
    "show-mmap-events": SWITCH,
    "show-detailed-warning": SWITCH,
    "ignore-stack-samples": (False, False, True),
    "use-dwarf-correlation": SWITCH,
    "load-function-from-symbol": SWITCH,
    "compress-recursion": (-1, 0, 1, 2, 3),
    "csprof-max-context-depth": (-1, 0, 1, 2, 5),
    "csprof-max-unsymbolized-context-depth": (-1, 0, 1, 3),
    "infer-missing-frames": SWITCH,
    "max-search-depth": (0, 1, 2, 10),
    "fill-zero-for-all-funcs": SWITCH,
    "update-total-samples": SWITCH,
}
REFINING = {
    "csspgo-preinliner": SWITCH,
    "use-context-cost-for-preinliner": SWITCH,
    "csspgo-replay-preinline": SWITCH,
    "csspgo-preinliner-multiplier-for-previous-inlining": (0, 1, 1000),
    "sample-profile-hot-inline-threshold": (0, 1, 20, 3000),
    "sample-profile-cold-inline-threshold": (0, 45, 500),
    "sample-profile-inline-growth-limit": (0, 1, 3, 50),
    "sample-profile-inline-limit-min": (0, 30, 1000),
    "sample-profile-inline-limit-max": (1000, 10000),
    "sort-profiled-scc-member": SWITCH,
    "profile-summary-cutoff-hot": (500000, 900000, 950001, 999999),
    "profile-summary-cutoff-cold": (999990, 999999),
    "profile-summary-hot-count": (1, 50, 2000),
    "profile-summary-cold-count": (0, 5, 200),
    "csprof-merge-cold-context": SWITCH,
    "csprof-max-cold-context-depth": (1, 2, 4),
    "trim-cold-profile": SWITCH,
    "gen-cs-nested-profile": SWITCH,
    "generate-merged-base-profiles": SWITCH,
    "mark-all-context-preinlined": SWITCH,
    "show-density": SWITCH,
    "profile-density-threshold": (0, 1000),
    "profile-density-cutoff-hot": (500000, 999999),
}
ADDRESSING = {"use-offset": SWITCH, "use-first-loadable-segment-as-base": SWITCH}
WRITING = {
    "use-md5": SWITCH,
    "populate-profile-symbol-list": SWITCH,
    "extbinary-write-vtable-type-prof": SWITCH,
}


def spell(rng, name, value):
    """One of the ways in which LLVM lets a flag be written."""
    flag = rng.choice(["-", "--"]) + name
    if isinstance(value, bool):
        endings = ["", "=1", "=true", "=True"] if value else ["=0", "=false", "=FALSE"]
        return [flag + rng.choice(endings)]
    return rng.choice([[f"{flag}={value}"], [flag, str(value)]])


def choose_flags(rng, choices):
    names = rng.sample(sorted(choices), rng.randint(1, min(len(choices), 9)))
    chosen = {name: rng.choice(choices[name]) for name in names}
    if chosen.get("compress-recursion", -1) != -1:
        chosen["csspgo-preinliner"] = False  # The peer's uses freed memory on repeated frames.
    return [word for name, value in chosen.items() for word in spell(rng, name, value)]


def choose_input(rng):
    source = rng.choice(["calls.c", "calls.c", "shapes.cc"])
    program = build(source, *rng.choice([PROBES, LINES]))
    recording = program.trace(stacks=rng.choice([True, True, "fp", False]))
    return program, recording


def assert_same_output(*arguments):
    expected = profgen(*arguments, "-o", "-").stdout
    about = " ".join(map(str, arguments))
    assert_same_text(csprof("gen", *arguments, "-o", "-").stdout, expected, about)


@pytest.mark.parametrize("seed", SEEDS)
def test_text_profiles(seed):
    rng = random.Random(seed)
    program, recording = choose_input(rng)
    flags = choose_flags(rng, COUNTING | REFINING | {"debug-binary": (program.binary,)})
    if rng.random() < 0.2:
        Path("flags").write_text("\n".join(flags))
        flags = ["@flags"]
    source = spell(rng, rng.choice(["perfscript", "ps"]), recording.text)
    assert_same_output(*spell(rng, "binary", program.binary), *source, "--format=text", *flags)


@pytest.mark.parametrize("seed", SEEDS[: len(SEEDS) // 4])
def test_unsymbolized_profiles(seed):
    rng = random.Random(f"unsymbolized {seed}")
    program, recording = choose_input(rng)
    flags = [*choose_flags(rng, COUNTING), *choose_flags(rng, ADDRESSING), "--skip-symbolization"]
    assert_same_output("--binary", program.binary, "--perfscript", recording.text, *flags)


@pytest.mark.parametrize("seed", SEEDS[: len(SEEDS) // 8])
def test_profiles_from_unsymbolized_profiles(seed):
    rng = random.Random(f"symbolizing {seed}")
    # The peer crashes on the remaining kind, probes with contexts.
    kind, stacks = rng.choice([(LINES, True), (LINES, False), (PROBES, False)])
    program = build(rng.choice(["calls.c", "shapes.cc"]), *kind)
    common = ["--binary", program.binary, *choose_flags(rng, ADDRESSING)]
    profgen(*common, "--ps", program.trace(stacks=stacks).text, "--skip-symbolization", "-o", "raw")
    assert_same_output(*common, "--up=raw", "--format=text", *choose_flags(rng, REFINING))


@pytest.mark.parametrize("seed", SEEDS[: len(SEEDS) // 8])
def test_profiles_from_profiles(seed):
    rng = random.Random(f"refining {seed}")
    program, recording = choose_input(rng)
    whole = ["--csspgo-preinliner=0", "--gen-cs-nested-profile=0", "--csprof-merge-cold-context=0"]
    profgen("--binary", program.binary, "--ps", recording.text, *whole, "-o", "whole.prof")
    flags = ["--llvm-sample-profile=whole.prof", "--format=text", *choose_flags(rng, REFINING)]
    assert_same_output("--binary", program.binary, *flags)


def content(path):
    """All that an ext-binary file holds. Its bytes cannot be compared: the peer's order varies."""
    views = [["--show-sec-info-only"], ["--detailed-summary"]]
    if not re.search(r"SymbolListSection .* Size: 0,", profdata("show", *views[0], path).stdout):
        views.append(["--show-prof-sym-list"])  # The peer crashes if there is none.
    shown = "".join(profdata("show", *view, path).stdout for view in views)
    return shown + profdata("merge", "--text", path, "-o", "-").stdout


@pytest.mark.parametrize("seed", SEEDS[: len(SEEDS) // 8])
def test_ext_binary_profiles(seed):
    rng = random.Random(f"ext-binary {seed}")
    program, recording = choose_input(rng)
    flags = ["--binary", program.binary, *choose_flags(rng, COUNTING | REFINING)]
    flags += choose_flags(rng, WRITING)
    profgen(*flags, "--perfscript", recording.text, "-o", "peer.prof")
    csprof("gen", *flags, "--perfdata", recording.data, "-o", "ours.prof")
    assert_same_text(content("ours.prof"), content("peer.prof"), " ".join(map(str, flags)))


@pytest.mark.parametrize(
    "flags",
    [
        ["--dwp=", "--debug-binary=", "--data-access-perftrace="],
        ["--profile-summary-contextless=0", "--gen-cs-nested-profile=0"],
    ],
)
def test_unusual_flags(flags):
    program = build("calls.c", *PROBES)
    flags = [*flags, "--binary", program.binary, "--ps", program.trace().text]
    profgen(*flags, "-o", "peer.prof")
    csprof("gen", *flags, "-o", "ours.prof")
    assert_same_text(content("ours.prof"), content("peer.prof"), str(flags))


def test_a_profile_loses_its_symbol_list_and_partial_mark():
    Path("in.txt").write_text("f:1:1\n 1: 1\n")
    Path("symbols").write_text("g\n")
    profdata("merge", "in.txt", "--prof-sym-list=symbols", "--gen-partial-profile", "-o", "in")
    flags = ["--binary", build("calls.c", *LINES).binary, "--llvm-sample-profile=in"]
    profgen(*flags, "-o", "peer.prof")
    csprof("gen", *flags, "-o", "ours.prof")
    assert Path("ours.prof").read_bytes() == Path("peer.prof").read_bytes()
