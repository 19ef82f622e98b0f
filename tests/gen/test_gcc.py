"""Profiles for GCC, judged by the counts that GCC 11, 12 and 16 give each line."""

import re
import struct
from pathlib import Path

import pytest

from support import FRAMES, build, csprof, gcc, run

pytestmark = pytest.mark.more_tools
GCC_16 = pytest.mark.gcc16
VERSIONS = pytest.mark.parametrize("version", [11, 12, pytest.param(16, marks=GCC_16)])
FLAGS = ("-O2", "-g", "-fipa-cp-clone", "--param=ipa-cp-eval-threshold=1")


def generate(program, *options, arguments=()):
    recording = program.trace("20000", *arguments, stacks=False).data
    csprof("gen", "--binary", program.binary, recording, "--format=gcc", *options, "-o", "profile")


def profile_and_rebuild(version, source, *flags, language="c", options=()):
    compiler = gcc.compiler(version, language)
    program = build(source, *flags, compiler=compiler)
    generate(program, *options)
    return program, gcc.rebuild(compiler, program.sources, "profile", *flags, "-fno-lto")


def shares(counts, source, mark, unit):
    lines = gcc.marked_lines(source, mark)
    assert lines
    return {what: (counts.at(source, line) or 0) / unit for what, line in lines.items()}


@pytest.mark.parametrize(
    ("version", "flag"),
    [
        (11, "-O2"),
        (12, "-O2"),
        (12, "-flto"),
        (12, "-gsplit-dwarf"),
        (12, "-gdwarf-4"),
        pytest.param(16, "-O2", marks=GCC_16),
    ],
)
def test_lambdas_overloads_and_constructors(version, flag):
    flags = ("-O2", "-g", flag)
    program, counts = profile_and_rebuild(version, "gcc/kinds.cc", *flags, language="c++")
    source, rounds = program.sources[0], counts.entries["plain"]
    hot, cold = (shares(counts, source, mark, rounds) for mark in ("hot", "cold"))
    if version == 16:  # Whatever the profile, it gives this one's counts to its namesake.
        del hot["function in C"], cold["namesake of a function in C"]
    assert {what: share for what, share in hot.items() if not 0.8 < share < 1.25} == {}
    assert {what: share for what, share in cold.items() if share > 0.1} == {}


@VERSIONS
def test_clones_and_parts(version):
    program, counts = profile_and_rebuild(version, "gcc/copies.c", *FLAGS, options=["--precise"])
    source, rounds = program.sources[0], counts.entries["reference"]
    lines = {
        "once a round": 1,
        "renamed, once a round": 1,
        "clones, twice a round": 2,
        "target clone, once a round": 1,
        "part, once a round": 1,
        "cold part, every second round": 0.5,
        "inlined deeply, once a round": 1,
        "loop, 8 times a round": 8,
    }
    entries = {"cloned": 2, "split": 2, "targeted": 1, "starts_with_loop": 1}
    if version == 16:  # It drops the clones' profiles before it makes the clones.
        del lines["target clone, once a round"], entries["targeted"]
    hot = shares(counts, source, "hot", rounds)
    assert {what: hot[what] for what in lines} == pytest.approx(lines, rel=0.1)
    assert shares(counts, source, "cold", rounds)["inlined deeply"] < 0.1
    entered = {name: counts.entries[name] / rounds for name in entries}
    assert entered == pytest.approx(entries, rel=0.1)


ONE_LINE_TESTS = """\
volatile unsigned sink, never;
__attribute__((noipa)) void fail(void) { never++; }
__attribute__((noipa)) int is_wrong(void) { return never; }
__attribute__((noipa)) void work(void)
{
    sink++;
    if (never) fail();
    sink++;
    if (is_wrong()) fail();
    sink++;
}
int main(void) { for (int i = 0; i < 50000; i++) work(); }
"""


@pytest.mark.parametrize("version", [11, 12])
def test_a_rare_call_on_the_line_of_its_test_stays_cold(version):
    _, counts = profile_and_rebuild(
        version, {"work.c": ONE_LINE_TESTS}, "-O2", "-g", options=["--precise"]
    )
    rounds = counts.entries["work"]
    assert rounds > 100
    assert [counts.at("work.c", line) for line in (6, 8, 10)] == pytest.approx([rounds] * 3, 0.1)
    blocks = Path("afdo.dump").read_text().split(";;   basic block ")
    rare = [re.match(r".*? count (\d+)", block)[1] for block in blocks if "] fail ();" in block]
    assert set(rare) == {"0"}


NAMESAKE = """\
extern volatile unsigned sink, never;
__attribute__((noinline)) static void namesake(void)
{{
    if ({condition})
        sink = 1; // branch: first
    else
        never = sink - 1; // branch: second
}}
void {name}(void) {{ namesake(); }}
"""
NAMESAKES = {
    "main.c": "volatile unsigned sink = 1, never; void a(void), b(void);\n"
    "int main(void) { for (int i = 0; i < 50000; i++) a(), b(); }\n",
    "a.c": NAMESAKE.format(name="a", condition="!never"),
    "b.c": NAMESAKE.format(name="b", condition="never"),
}


@pytest.mark.parametrize("lto", [(), ("-flto",)])
@pytest.mark.parametrize(("version", "other_branch"), [(12, 1), pytest.param(16, 0, marks=GCC_16)])
def test_static_functions_of_one_name(version, other_branch, lto):
    """Only GCC 16 can tell them apart. Older ones get the sum, in which neither looks cold."""
    program, counts = profile_and_rebuild(version, NAMESAKES, "-O2", "-g", *lto)
    _, a, b = program.sources
    unit = counts.at(a, 5)
    assert unit > 100
    assert shares(counts, a, "branch", unit) == pytest.approx(
        {"first": 1, "second": other_branch}, abs=0.1
    )
    assert shares(counts, b, "branch", unit) == pytest.approx(
        {"first": other_branch, "second": 1}, abs=0.1
    )
    csprof("merge", "--gcc", "profile", "-o", "merged")
    assert Path("merged").read_bytes() == Path("profile").read_bytes()


def test_entries_of_code_that_exists_only_inlined():
    """GCC may leave the mark of an inlined entry on a path that is seldom taken."""
    program = build("gcc/kinds.cc", "-O2", "-g", compiler="g++-12")
    generate(program, "--precise", arguments=["seldom"])
    text = csprof("merge", "--text", "profile").stdout
    heads = {name: int(head) for name, head in re.findall(r"^(\S.*):\d+:(\d+)$", text, re.M)}
    names = ["called_once", "Hidden", "_ZN7InlinedC2Ej", "operator()", "_Z7deepestj"]
    expected = dict.fromkeys(names, heads["_Z5plainj"])
    assert {name: heads[name] for name in names} == pytest.approx(expected, rel=0.1)


def test_a_parallel_loop():
    source = """\
volatile unsigned sink, never;
int main()
{
#pragma omp parallel for num_threads(1)
    for (int i = 0; i < 100000; i++)
        if (!never)
            sink = i; // branch: hot
        else
            never = 3; // branch: cold
}
"""
    program, counts = profile_and_rebuild(
        12, {"parallel.cc": source}, "-O2", "-g", "-fopenmp", language="c++"
    )
    branches = shares(counts, program.sources[0], "branch", 1)
    assert branches["hot"] > 1000 and branches["cold"] < 100


def test_recursion_that_was_inlined_counts_in_the_function():
    source = """\
volatile unsigned sink;
void visit(unsigned depth)
{
    if (!depth) {
        sink = 1; // node: leaf
        return;
    }
    visit(depth - 1);
    sink = 2; // node: inner
    visit(depth - 1);
    sink = 3;
}
int main(int argc, char **argv) { visit(14 + argc); }
"""
    program, counts = profile_and_rebuild(
        12, {"tree.c": source}, "-O3", "-g", "--param=max-inline-insns-auto=100"
    )
    assert "DW_TAG_inlined_subroutine" in run("readelf", "-wi", program.binary).stdout
    nodes = shares(counts, program.sources[0], "node", 2**16 * 32 / 211)
    assert nodes == pytest.approx({"leaf": 1, "inner": 1}, rel=0.2)


@pytest.mark.parametrize(
    ("version", "expected"), [(11, 1), (12, 2), pytest.param(16, 3, marks=GCC_16)]
)
def test_the_version_is_that_of_the_binarys_gcc(version, expected):
    def written(path="profile"):
        return struct.unpack_from("<I", Path(path).read_bytes(), 4)[0]

    program = build("gcc/copies.c", *FLAGS, compiler=gcc.compiler(version))
    generate(program)
    assert written() == expected
    csprof("merge", "--gcc", "profile", "profile", "-o", "merged")
    assert written("merged") == expected
    generate(program, "--gcov-version=2")
    assert written() == 2


@GCC_16
def test_gcc_16_gets_the_count_of_a_loop_that_was_unrolled_or_vectorized():
    source = """\
volatile unsigned sink, length = 256;
unsigned numbers[256];
__attribute__((noinline)) void vectorized(unsigned n)
{
    for (unsigned i = 0; i < n; i++)
        numbers[i] += i; // loop: vectorized
}
__attribute__((noinline)) void unrolled(unsigned n)
{
    for (unsigned i = 0; i < 8; i++)
        sink = n + i; // loop: unrolled
}
int main(void)
{
    for (int i = 0; i < 5000; i++)
        vectorized(length), unrolled(length);
}
"""
    program, counts = profile_and_rebuild(16, {"loops.c": source}, "-O3", "-g")
    loops = shares(counts, program.sources[0], "loop", counts.entries["unrolled"])
    assert loops == pytest.approx({"vectorized": 256, "unrolled": 8}, rel=0.15)


def test_no_sample_is_dropped_for_its_stack():
    program = build("calls.c", "-O2", "-g", *FRAMES, compiler="gcc-12")
    gen = ["gen", "--binary", program.binary, "-o", "-"]
    stacks, none = (program.trace(stacks=stacks).data for stacks in (True, False))
    assert "in a prolog" in csprof(*gen, stacks, "--ignore-stack-samples").stderr
    expected = csprof(*gen, "--format=gcc", none).stdout
    assert csprof(*gen, "--format=gcc", stacks).stdout == expected
    csprof("count", "--binary", program.binary, "--format=gcc", stacks, "-o", "counts")
    assert csprof(*gen, "--format=gcc", "counts").stdout == expected
