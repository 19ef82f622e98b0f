"""Exact counts of blocks that line up with a profile by probes.

The program is compiled again to the same assembly, and a counter takes the place of each block's
probe. Counters that are put in earlier would also measure how optimization moves and drops probes.
"""

import functools
import re
import struct
from collections import Counter
from pathlib import Path

from measure import SCRATCH, in_parallel, run
from real_builds import CLANG, bitcode, link_inputs
from real_sources import FOLDER, Unit, plan
from workloads import SOURCES, announce, once

Blocks = Counter[tuple[str, int]]  # By function and probe.
# It changes no register, no flag, and nothing in the red zone. The record is print_counters.c's.
INCREMENT = """
    leaq -128(%rsp), %rsp
    pushq %rax
    movq 1f(%rip), %rax
    leaq 1(%rax), %rax
    movq %rax, 1f(%rip)
    popq %rax
    leaq 128(%rsp), %rsp
    .pushsection probe_counters, "aw", @progbits
    .balign 8
1:  .quad 0, {guid}, {probe}
    .popsection
"""


def with_counters(assembly: str) -> str:
    """Probes of type 0 are those of blocks, and the others those of calls."""
    probe = r"^\s*\.pseudoprobe\s+(\d+) (\d+) 0 .*"
    return re.sub(probe, lambda p: INCREMENT.format(guid=p[1], probe=p[2]), assembly, flags=re.M)


def counting_binary(program: str) -> Path:
    folder = FOLDER / program / "counting"

    def assemble(unit: Unit, output: Path) -> None:
        assembly = run([*CLANG, "-S", bitcode(program, unit), "-o", "-"]).decode("latin-1")
        counting = with_counters(assembly).encode("latin-1")
        run(["clang-22", "-c", "-xassembler", "-", "-o", output], stdin=counting)

    def compile_one(unit: Unit) -> Path:
        return once(folder / f"{unit.name}.o", functools.partial(assemble, unit))

    def make(output: Path) -> None:
        announce(f"building {program} with counters")
        inputs = link_inputs(program, in_parallel(compile_one, plan(program).units))
        run(["clang-22", SOURCES / "print_counters.c", *inputs, "-o", output])

    return once(folder / "binary", make)


def function_names(program: Path) -> dict[int, str]:
    """By GUID. Each record has that, a checksum, and a name after its length in LEB128."""
    copy = SCRATCH / "unused"
    section = run(["llvm-objcopy-22", "--dump-section=.pseudo_probe_desc=-", program, copy])
    names, offset = {}, 0
    while offset < len(section):
        guid, _, length = struct.unpack_from("<QQB", section, offset)
        offset += 17
        if length >= 128:
            length, offset = length - 128 + 128 * section[offset], offset + 1
        names[guid] = section[offset : offset + length].decode()
        offset += length
    return names


def read_counters(program: Path, file: Path) -> Blocks:
    names = function_names(program)
    blocks: Blocks = Counter()
    for guid, probe, count in map(str.split, file.read_text().splitlines()):
        blocks[names[int(guid)], int(probe)] += int(count)
    return blocks


def read_profile(text: str) -> Blocks:
    """The counts of a text profile without contexts, with those of inlined copies added up."""
    blocks: Blocks = Counter()
    functions: list[str] = []
    for line in text.splitlines():
        depth = len(line) - len(line.lstrip())
        if not depth:
            functions = [line.split(":")[0]]
        elif found := re.match(r" +(\d+): (?:(\d+)|([^:]+):)", line):
            if found[2]:
                blocks[functions[depth - 1], int(found[1])] += int(found[2])
            else:
                functions[depth:] = [found[3]]
    return blocks
