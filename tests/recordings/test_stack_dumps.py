"""Recordings of `perf record --call-graph dwarf`, whose stacks csprof has to unwind."""

import json
import re
import shutil
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import pytest

from support import AARCH64, LINES, build, csprof, run
from support.perf_files import (
    BRANCHES,
    IP,
    REGS_USER,
    STACK_USER,
    TID,
    TIME,
    USER,
    Event,
    Sample,
    perf_file,
    record,
    words,
)
from support.plain import Assembly

FRAMELESS = (*LINES, "-fomit-frame-pointer", "-momit-leaf-frame-pointer")
STACK = 0x7FFF0000


def perf_record(binary, call_graph, *arguments):
    command = ["perf", "record", "--no-buildid-cache", "--no-bpf-event", "-e", "cpu-clock:u"]
    command += ["--user-callchains"] * (call_graph == "fp")
    run(*command, "-o", "perf.data", "-F", "2000", "--call-graph", call_graph, binary, *arguments)


def generate(binary, *flags):
    flat = ["--csspgo-preinliner=0", "--gen-cs-nested-profile=0", "--csprof-merge-cold-context=0"]
    command = ["--format=text", "-o", "-", "--stats=stats.json", *flat, *flags]
    return csprof("gen", "--binary", binary, "perf.data", *command)


def doubts():
    return Counter(json.loads(Path("stats.json").read_text())["binaries"][0]["doubts"])


def shares_of_contexts(profile):
    totals = Counter()
    for context, total in re.findall(r"^\[(.*)\]:(\d+):", profile, re.MULTILINE):
        totals[re.sub(r"_ZL\d+(mix|read_word|read_number|scan)[^:\s]*", r"\1", context)] += int(
            total
        )
    return {context: total / totals.total() for context, total in totals.items()}


@pytest.mark.more_tools
@pytest.mark.threads
def test_a_build_without_frame_pointers_gets_the_same_hot_contexts():
    linked, frameless = (build("lexer.c", *flags).binary for flags in (LINES, FRAMELESS))
    perf_record(linked, "fp", "3000")
    expected = shares_of_contexts(generate(linked).stdout)
    assert re.fullmatch(r"main\S* @ scan\S* @ read_word\S* @ mix", max(expected, key=expected.get))
    perf_record(frameless, "dwarf,4096", "3000")
    profile = generate(frameless, "--threads=3").stdout
    found = shares_of_contexts(profile)
    assert max(found, key=found.get) == max(expected, key=expected.get)
    assert sum(min(share, found.get(context, 0)) for context, share in expected.items()) > 0.7
    assert profile == generate(frameless, "--threads=1").stdout


CALLBACK = """\
#include <stdlib.h>
static int compare(const void *a, const void *b)
{
    for (volatile int i = 0; i < 2000; i++)
        continue;
    return *(const int *)a - *(const int *)b;
}
int main(void)
{
    int numbers[8] = {3, 1, 4, 1, 5, 9, 2, 6};
    for (int i = 0; i < 10000; i++)
        qsort(numbers, 8, sizeof *numbers, compare);
    return numbers[0] - 1;
}
"""


@pytest.mark.more_tools
@pytest.mark.parametrize("compiler", ["clang-22", "gcc-12"])
def test_stacks_are_walked_through_libc_even_if_the_binary_has_moved(compiler):
    binary = build({"sorts.c": CALLBACK}, "-O2", "-g", "-Wl,--build-id", compiler=compiler).binary
    perf_record(shutil.copy(binary, "./gone"), "dwarf,4096")
    Path("gone").unlink()
    generate(binary)
    samples = json.loads(Path("stats.json").read_text())["binaries"][0]["samples"]["used"]
    cut = doubts()["short_stack_dumps"] + doubts()["stack_dumps_without_rules"]
    assert samples > 20 and cut < samples / 5  # The loader's first frames have no rules.


@pytest.mark.more_tools
def test_short_dumps_are_counted_with_the_remedy():
    binary = build({"sorts.c": CALLBACK}, "-O2", "-g").binary
    perf_record(binary, "dwarf,32")
    assert "--call-graph dwarf,65528" in generate(binary).stderr
    assert doubts()["short_stack_dumps"] > 20


@dataclass(frozen=True)
class DumpEvent(Event):
    registers: tuple = ()  # Pairs of perf's number and a value, in order.

    @property
    def REGISTERS(self):
        return sum(1 << number for number, _ in self.registers)

    def dump(self, sample, stack):
        state = words(2, *(value for _, value in self.registers))
        state += words(8 * len(stack), *stack, 8 * len(stack)) if stack else words(0)
        start = Event(fields=self.fields & ~(REGS_USER | STACK_USER)).sample(sample)[8:]
        return record(9, start + state, USER)


def record_branches(program, leaf, branches, registers, stack):
    fields = IP | TID | TIME | BRANCHES | REGS_USER | STACK_USER
    event = DumpEvent(fields=fields, registers=tuple(sorted(registers.items())))
    pairs = tuple(tuple(map(program.address, branch)) for branch in branches)
    sample = event.dump(Sample((program.address(leaf),), pairs), stack)
    Path("perf.data").write_bytes(perf_file([event], [event.mmap(program.mapping), sample]))


LOOP = [("back", "again")] * 3
UNWINDING = "-fasynchronous-unwind-tables"


def x86_program(leaf_rules=""):
    return Assembly(
        UNWINDING,
        main=".cfi_undefined rip; call f; in_main: ret",
        f="push %rbp; .cfi_def_cfa rbp, 16; .cfi_offset rbp, -16; call g; in_f: ret",
        g=f"{leaf_rules} nop; nop; again: nop; nop; back: jz again; nop; ret",
    )


@pytest.mark.parametrize("leaf_rules", ["", ".cfi_offset rbp, -16;"], ids=["plain", "popped"])
def test_branch_samples_get_contexts_from_their_dumps(leaf_rules):
    program = x86_program(leaf_rules)
    registers = {6: STACK + 16, 7: STACK, 8: program.address("again")}
    stack = [program.address("in_f"), 111, 222, program.address("in_main")]
    record_branches(program, "again", LOOP, registers, stack)
    counts = program.counts("--stats=stats.json")
    assert counts.runs("again", "main f g") == 2
    assert not doubts()["short_stack_dumps"] and not doubts()["stack_dumps_without_rules"]
    assert program.counts("--ignore-stack-samples").runs("again", "") == 2


def test_aarch64_starts_from_the_link_register():
    program = Assembly(
        *AARCH64,
        UNWINDING,
        main=".cfi_undefined x30; bl f; in_main: ret",
        f="str x30, [sp, -16]!; .cfi_def_cfa_offset 16; .cfi_offset x30, -16; bl g; in_f: ret",
        g="nop; nop; again: nop; back: cbz x0, again; nop; ret",
    )
    registers = {30: program.address("in_f"), 31: STACK, 32: program.address("again")}
    record_branches(program, "again", LOOP, registers, [program.address("in_main"), 0])
    assert program.counts().runs("again", "main f g") == 2


@pytest.mark.parametrize(
    "stack, doubt",
    [
        ([], "short_stack_dumps"),
        (["in_f"], "short_stack_dumps"),
        ([0xDEAD0000], "stack_dumps_without_rules"),
        (
            ["in_f", 0, STACK + 16, "in_f"],
            "stack_dumps_without_rules",
        ),  # A frame that calls itself.
    ],
)
def test_a_bad_dump_is_counted_and_its_sample_is_kept(stack, doubt):
    program = x86_program()
    stack = [program.address(word) if isinstance(word, str) else word for word in stack]
    registers = {6: STACK + 16, 7: STACK, 8: program.address("again")}
    record_branches(program, "again", LOOP, registers, stack)
    assert program.counts("--stats=stats.json", limited=True).runs("again") == 2
    assert doubts()[doubt] == 1
