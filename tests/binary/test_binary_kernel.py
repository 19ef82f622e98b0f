"""The kernel and its modules. A program's trace is moved to where they would run."""

import re
from pathlib import Path

import pytest

from support import AARCH64, LINES, PROBES, assert_same_text, build, csprof, profgen, run, trace

SOURCE = """
#define NOINLINE __attribute__((noinline, aligned(64)))
extern int rand(void);
static inline unsigned halve(unsigned x) { return x & 1 ? x * 3 + 1 : x / 2; }
__attribute__((section(".init.text"))) int freed_after_loading(void) { return rand(); }
NOINLINE unsigned steps(unsigned x)
{
    unsigned count = 0;
    for (; x > 1; count++)
        x = halve(x);
    return count;
}
NOINLINE unsigned by_tail_call(unsigned x) { return steps(x | 4); }
int main(void)
{
    unsigned sum = 0;
    for (unsigned i = 1; i < 900; i++)
        sum += by_tail_call(i) + steps(rand() % 99);
    return !sum;
}
"""
KERNEL = 0xFFFFFFFF81000000
SLIDE = 0x1A400000
MODULE = 0xFFFFFFFFC0123000


def address_of(symbol, binary):
    return int(re.search(rf"(?m)^(\w+) T {symbol}$", run("llvm-nm-22", binary).stdout)[1], 16)


def moved_trace(binary, start, new_start, mapping):
    """The text of a trace, with the code at `start` moved and announced by `mapping`."""

    def move(match):
        offset = int(match[0], 16) - start
        return f"{new_start + offset:x}" if 0 <= offset < 0x1000 else match[0]

    lines = trace(binary).text.read_text().splitlines(keepends=True)
    samples = "".join(line for line in lines if "PERF_RECORD" not in line)
    samples = re.sub(r"(?:(?<=0x)|(?<=\s))[0-9a-f]{5,}", move, samples)
    Path("moved.txt").write_text(f"PERF_RECORD_MMAP -1/0: {mapping}\n{samples}")
    return "moved.txt"


def profile(binary, samples, *flags):
    return csprof("gen", "--binary", binary, samples, "--format=text", *flags, "-o", "-").stdout


def object_and_program(*flags):
    """Linked by lld, the object's sections lie at the distances that the kernel gives them."""
    relocatable = build({"driver.c": SOURCE}, "-c", "-ffunction-sections", *flags).binary
    target = [flag for flag in flags if flag in AARCH64]
    return relocatable, build({"empty.c": ""}, relocatable, "-no-pie", *target).binary


@pytest.mark.parametrize("flags", [LINES, PROBES], ids=["lines", "probes"])
def test_a_kernel_under_kaslr_gives_the_peers_profile(flags):
    relocatable, program = object_and_program(*flags)
    Path("kernel.lds").write_text(
        f"SECTIONS {{ .text {KERNEL:#x} : {{ _text = .; . += 0x2000; _stext = .; *(.text*) }}"
        " .init.text : { rand = .; *(.init.text) } .eh_frame : { *(.eh_frame) } }"
    )
    run("ld.lld-22", "-T", "kernel.lds", "-e", "main", relocatable, "-o", "vmlinux")
    text, stext = KERNEL + SLIDE, KERNEL + SLIDE + 0x2000

    def samples(mapping):
        return moved_trace(program, address_of("steps", program), stext, mapping)

    today = samples(f"[{text:#x}(0x4000) @ {text:#x}]: x [kernel.kallsyms]_text")
    arguments = ["--binary=vmlinux", "--kernel", "--perfscript", today, "--format=text", "-o", "-"]
    expected = profgen(*arguments).stdout
    assert "steps:" in expected
    assert_same_text(profile("vmlinux", today, "--kernel"), expected)
    for mapping in (
        f"[{stext:#x}(0x2000) @ {stext:#x}]: x [kernel.kallsyms]_stext",
        f"[0(0xffffffff9fffffff) @ {stext:#x}]: x [kernel.kallsyms]_stext",
    ):
        assert_same_text(profile("vmlinux", samples(mapping)), expected, mapping)


@pytest.mark.parametrize(
    "flags",
    [LINES, (*LINES, "-gdwarf-4", "-gz"), PROBES, (*PROBES, *AARCH64)],
    ids=["lines", "dwarf 4", "probes", "aarch64"],
)
def test_a_module_gives_the_profile_of_the_same_code_in_a_program(flags):
    relocatable, program = object_and_program(*flags)
    run("ld.lld-22", "-r", relocatable, "-o", "driver.ko")
    mapping = f"[{MODULE:#x}(0x1000) @ 0]: x /lib/modules/6.1.0/kernel/drivers/driver.ko"
    samples = moved_trace(program, address_of("steps", program), MODULE, mapping)
    expected = profile(program, trace(program).text)
    assert "by_tail_call" in expected
    assert_same_text(profile("driver.ko", samples), expected)

    # The targets of its calls and jumps are relocations.
    listing = csprof("gen", "--binary=driver.ko", "--show-disassembly-only").stdout
    steps = re.search(r"<steps>:\n *(\w+):", listing)[1]
    assert re.search(rf"(jmp|jump)\s0x0*{steps}\n", listing)
    assert re.search(rf"call\s0x0*{steps}\n", listing)
