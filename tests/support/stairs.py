"""A program in assembly, whose addresses no compiler can change, and samples written by hand.

Each instruction has a label and a source line of its own. A sample names them:

    sample(["leaf1", "mid2", "main2"], ("mid1", "leaf0"), ("main1", "mid0"))
"""

from functools import cache

from .commands import run
from .programs import build

FUNCTIONS = {
    "main": ["nop", "call mid", "call outside@PLT", "call tail", "nop", "nop", "ret"],
    "mid": ["nop", "call leaf", "call mid", "nop", "nop", "ret"],
    "tail": ["nop", "nop", "jmp leaf"],
    "leaf": ["nop", "nop", "nop", "jne .Lleaf2", "nop", "nop", "ret"],
}
LIBRARY = 0x7F0000001000  # An address outside the program.


def _c_source():
    """C around the assembly gives it debug information, with a line for each instruction."""
    lines = []
    for name, instructions in FUNCTIONS.items():
        lines.append(f"__attribute__((naked)) int {name}(void) {{")
        for index, text in enumerate(instructions):
            lines.append(f'__asm__(".L{name}{index}: {text.replace("outside", "getpid")}");')
        lines.append("}")
    return "\n".join(lines) + "\n"


def program():
    layout = ["-no-pie", "-Wl,--section-start=.text=0x500000,--build-id=0x5741495253"]
    start = ["-nostartfiles", "-Wl,-e,main", "-fcf-protection=none"]
    return build({"stairs.c": _c_source()}, "-g", "-O0", *layout, *start)


@cache
def addresses():
    found = {"library": LIBRARY, "zero": 0}
    listing = run("llvm-objdump-22", "-d", "--no-show-raw-insn", program().binary).stdout
    for name, instructions in FUNCTIONS.items():
        lines = listing.split(f"<{name}>:\n")[1].splitlines()
        for index in range(len(instructions)):
            found[f"{name}{index}"] = int(lines[index].split(":")[0], 16)
    return found


def sample(stack, *branches):
    """`stack` is the leaf and the return addresses, or None. The newest branch comes first."""
    at = addresses()
    entries = "".join(
        f" {at[source]:#05x}/{at[target]:#05x}/P/-/-/0 " for source, target in branches
    )
    if stack is None:
        return f" {at[branches[0][1]]:x}{entries}\n"
    return "".join(f"\t{at[frame]:16x}\n" for frame in stack) + entries + "\n\n"


def read_counts(text):
    """An unsymbolized profile with absolute addresses as {context: {"a-b" or "a->b": count}}."""
    names = {f"{address:x}": name for name, address in addresses().items()} | {"1": "library"}
    counts, context = {}, ""
    for line in map(str.strip, text.splitlines()):
        if line.startswith("["):
            context = line[1:-1]
        elif ":" in line:
            pair, count = line.split(":")
            arrow = "->" if "->" in pair else "-"
            key = arrow.join(names[address] for address in pair.split(arrow))
            counts.setdefault(context, {})[key] = int(count)
    return counts
