"""Counting defects of llvm-profgen that the default keeps, and --precise corrects."""

import re
from bisect import bisect_left
from pathlib import Path

from support import LINES, PROBES, build, csprof, run
from support.binaries import gen, two_units

FLAT = ("--csspgo-preinliner=0", "--gen-cs-nested-profile=0", "--csprof-merge-cold-context=0")


def test_an_inline_function_that_two_units_describe_is_measured_once():
    program = two_units(*PROBES, "-fuse-ld=bfd")
    symbols = run("nm", "--print-size", program.binary).stdout
    size = int(re.search(r"(\w+) W _Z7in_bothj$", symbols, re.M)[1], 16)
    # A hot function, so that the call is cold and a size in bytes decides alone.
    Path("in").write_text(
        "[main]:1000000:1\n 1: 1000000\n !CFGChecksum: 1\n"
        "[main:2 @ _Z7in_bothj]:1:1\n 1: 1\n !CFGChecksum: 2\n"
    )

    def is_inlined(limit, *flags):
        source = ("--binary", program.binary, "--llvm-sample-profile=in", "--format=text")
        flags += (f"--sample-profile-cold-inline-threshold={limit}", "--gen-cs-nested-profile=0")
        return "[main:2 @ _Z7in_bothj]" in csprof("gen", *source, *flags, "-o", "-").stdout

    # The size that counts leaves out inlined code, so it is less than the symbol's.
    def measured(*flags):
        return bisect_left(range(2 * size + 2), True, key=lambda n: is_inlined(n, *flags)) - 1

    once = measured("--precise")
    assert 0 < once <= size
    assert measured() == 2 * once


CALLS_IN_ONE_LINE = """
__attribute__((noinline)) int left(int n) { return n + 1; }
__attribute__((noinline)) int right(int n) { return n * 3; }
int (*volatile first)(int) = left, (*volatile second)(int) = right;
static inline __attribute__((always_inline)) int both(int n) {
    return first(n) + second(n);
}
int main(int argc, char **argv) {
    for (int i = 0; i < 5000; i++)
        argc += both(argc);
    return argc == 12345;
}
"""


def test_an_inlinee_counts_a_line_at_least_as_often_as_its_calls():
    # Without discriminators, the two calls share a location, which ran half as often as they did.
    program = build({"both.c": CALLS_IN_ONE_LINE}, "-O2", "-g")
    samples = program.trace(stacks=False).data

    def line_and_calls(*flags):
        arguments = ("--binary", program.binary, samples, "--format=text", *flags, "-o", "-")
        profile = csprof("gen", *arguments).stdout
        found = re.search(r" both:\d+\n  1: (\d+) \w+:(\d+) \w+:(\d+)$", profile, re.M)
        return int(found[1]), int(found[2]) + int(found[3])

    line, calls = line_and_calls()
    assert line < 0.6 * calls
    assert line_and_calls("--precise") == (calls, calls)


def test_unsymbolized_input_keeps_which_contexts_were_inlined():
    program = build("calls.c", *LINES)
    source = ("--binary", program.binary, program.trace().data, "--precise", *FLAT)
    csprof("gen", *source, "--skip-symbolization", "-o", "unsymbolized")

    def inlined(profile):
        return re.findall(r"^(\[.*\]).*\n(?: \d.*\n)* !Attributes: 1$", profile, re.M)

    direct = inlined(csprof("gen", *source, "--format=text", "-o", "-").stdout)
    assert direct
    assert inlined(gen(program.binary, "unsymbolized", *FLAT, "--precise").stdout) == direct
    assert inlined(gen(program.binary, "unsymbolized", *FLAT).stdout) == []


INLINED_ONLY_WHERE_COLD = """
volatile unsigned sink;
unsigned callee(unsigned n) { if (n & 4) sink = n; return n * 3 + sink; }
unsigned cold(unsigned n) { return callee(n) + callee(n + 9); }
__attribute__((noinline)) unsigned hot(unsigned n) {
    [[clang::noinline]] return callee(n) + 1;
}
int main(void) { for (unsigned i = 0; i < 20000; i++) sink = hot(i); }
"""


def test_a_symbol_list_does_not_change_what_is_nested():
    program = build({"cold.c": INLINED_ONLY_WHERE_COLD}, *LINES)

    def refined(*flags):
        csprof("gen", "--binary", program.binary, program.trace().data, *FLAT, *flags, "-o", "in")
        source = ("--binary", program.binary, "--llvm-sample-profile=in", "--format=text")
        return csprof("gen", *source, "--precise", "-o", "-").stdout

    assert "\ncallee" in "\n" + refined()
    assert refined("--populate-profile-symbol-list") == refined()
