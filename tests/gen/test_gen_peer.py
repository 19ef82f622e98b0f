"""By default `csprof gen` writes what llvm-profgen writes, byte for byte."""

import re

import pytest

from support import LINES, PROBES, ROOT, assert_same_text, build, csprof, profgen, run
from support.peer import assert_profile_is, assert_same_as_peer, peer_profile

each_language = pytest.mark.parametrize("source", ["calls.c", "shapes.cc"])
each_correlation = pytest.mark.parametrize("kind", [PROBES, LINES], ids=["probes", "lines"])
with_and_without_contexts = pytest.mark.parametrize("stacks", [True, False], ids=["cs", "lbr"])

# The default output is nested and pruned, so it would hide a wrong count in a cold context.
EVERY_CONTEXT = (
    "--csspgo-preinliner=0",
    "--gen-cs-nested-profile=0",
    "--csprof-merge-cold-context=0",
)

BUILDS = {
    "O0": ["-O0"],
    "O1-dwarf4": ["-O1", "-gdwarf-4"],
    "O3-gnu-ld": ["-O3", "-fuse-ld=bfd"],
    "Os-no-pie": ["-Os", "-fno-pie", "-no-pie"],
    "thin-lto": ["-flto=thin"],
    "sections-gnu-ld-no-pie": [
        "-ffunction-sections",
        "-Wl,--gc-sections",
        "-fuse-ld=bfd",
        "-no-pie",
    ],
}


@pytest.mark.threads
@each_language
@each_correlation
@with_and_without_contexts
def test_each_kind_of_profile_from_each_form_on_any_threads(source, kind, stacks):
    program = build(source, *kind)
    recording = program.trace(stacks=stacks, period=53)
    expected = peer_profile(program, recording)
    assert "main:" in expected
    assert ("!CFGChecksum" in expected) == (kind == PROBES)
    for samples in (recording.data, recording.text):
        for threads in (1, 2, 7):
            assert_profile_is(expected, program, samples, f"--threads={threads}")


@pytest.mark.slow
@each_language
@each_correlation
@pytest.mark.parametrize("flags", BUILDS.values(), ids=BUILDS)
def test_other_optimization_and_link_flags(source, kind, flags):
    program = build(source, *kind, *flags)
    assert "main:" in assert_same_as_peer(program, program.trace(stacks=False, period=503))
    assert "main:" in assert_same_as_peer(program, program.trace(period=503))


@each_language
@each_correlation
@pytest.mark.parametrize("faults", [{}, {"stacks": "fp", "skid": 2}], ids=["exact", "faulty"])
def test_every_context_before_any_pruning(source, kind, faults):
    program = build(source, *kind)
    assert "[main:" in assert_same_as_peer(program, program.trace(**faults), *EVERY_CONTEXT)


@each_correlation
def test_two_modules_with_static_functions_inlined_across_them(kind):
    helper = "static __attribute__((noinline)) int odd_{0}(int x) {{ return x % {1} ? x : 2 * x; }}"
    sources = {
        "first.c": helper.format("a", 3)
        + "\nint other(int);\nvolatile int sink;\nint main(void) {\n"
        "  for (int i = 0; i < 20000; i++)\n    sink = other(odd_a(i));\n}\n",
        "second.c": helper.format("b", 5) + "\nint other(int x) {\n  return odd_b(x) + 1;\n}\n",
    }
    program = build(sources, *kind, "-flto=thin")
    assert ".llvm." in run("llvm-nm-22", program.binary).stdout
    for stacks in (True, False):
        assert "odd_b" in assert_same_as_peer(program, program.trace(stacks=stacks))


def compile_with(program, kind, *profile):
    result = run("clang-22", *kind, "-S", *program.sources, *profile, "-o", "-")
    assert result.stderr == ""
    return result.stdout


@pytest.mark.slow
@pytest.mark.parametrize(
    ("source", "rounds"),
    [("calls.c", 300), (ROOT / "examples/queries.c", 20)],
    ids=["calls", "demo"],
)
@each_correlation
@with_and_without_contexts
def test_clang_makes_the_same_code_from_our_profile_as_from_the_peers(source, rounds, kind, stacks):
    program = build(source, *kind)
    recording = program.trace(rounds, stacks=stacks)
    csprof("gen", "--binary", program.binary, recording.data, "-o", "ours.prof")
    profgen("--binary", program.binary, "--perfscript", recording.text, "-o", "peer.prof")
    ours = compile_with(program, kind, "-fprofile-sample-use=ours.prof")
    assert_same_text(ours, compile_with(program, kind, "-fprofile-sample-use=peer.prof"))
    assert instructions(ours) != instructions(compile_with(program, kind))


def instructions(assembly):
    return [line.split()[0] for line in assembly.splitlines() if re.match(r"\t[a-z]", line)]
