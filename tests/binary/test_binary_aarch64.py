"""Our table of AArch64 branches against LLVM's disassembler."""

import random
import re

from support import AARCH64, csprof, run
from support.binaries import LISTING, assemble

KINDS = {
    "call": r"bl|blr(a[ab]z?)?",
    "jump": r"b|br(a[ab]z?)?",
    "branch": r"bc?\.\w+|[ct]bn?z|cb[bh]?(eq|ne|gt|ge|lt|le|hi|hs|lo|ls)",
    "return": r"e?ret(a[ab])?|reta[ab]sppcr?|drps",
}


def kind_of(mnemonic):
    return next((kind for kind, names in KINDS.items() if re.fullmatch(names, mnemonic)), "")


def test_branches_are_classified_as_llvm_names_them():
    dice = random.Random(1)
    words = [dice.getrandbits(32) for _ in range(2000)]
    words += [dice.getrandbits(32) & ~0x1C000000 | 0x14000000 for _ in range(6000)]
    words += [dice.getrandbits(22) | 0x5500001F for _ in range(20)]
    words += [  # Every operation on a register, with each kind of operand.
        0xD61F0000 | operation << 21 | key << 10 | register << 5 | modifier
        for operation in range(16)
        for key in range(4)
        for register in (3, 30, 31)
        for modifier in (0, 5, 31)
    ]
    text = ".globl _start\n_start:\n" + "".join(f".inst {word:#x}\n" for word in words)
    binary = assemble(text, *AARCH64)
    theirs = run("llvm-objdump-22", "-d", "--no-show-raw-insn", "--mattr=+all", binary).stdout
    listing = csprof("gen", "--binary", binary, *LISTING).stdout
    ours = {
        at: rest for at, *rest in re.findall(r"(\w+):\t.inst\t\w+(?: // (\w+) ?(.*))?", listing)
    }
    assert len(ours) == len(words)

    seen = set()
    for at, mnemonic, operands in re.findall(r"(?m)^ *(\w+): +\t([a-z]\S*)(.*)", theirs):
        kind = kind_of(mnemonic)
        target = re.search(r"\s(0x\w+)", operands) if kind not in ("", "return") else None
        assert ours[at] == [kind, target[1] if target else ""], (mnemonic, operands)
        seen.add(mnemonic)
    assert seen >= {"blraa", "blrabz", "braaz", "retab", "retaasppc", "eretaa", "bc.eq", "cbgt"}
