"""What the compiler made of a profile, read from its LLVM IR.

functions = ir.rebuild(program.sources, "app.prof", *PROBES)
assert functions["work"].entry_count > 100 and functions["work"].heaviest > 1000
"""

import re
from dataclasses import dataclass
from pathlib import Path

from .commands import run

_DEFINITION = re.compile(r'^define [^\n]*?@"?([^\s("]+)"?\(([^\n]*)\n(.*?)^}', re.M | re.S)


@dataclass(frozen=True)
class Function:
    entry_count: int  # 0 if the compiler has none.
    branches: list[list[int]]  # The weights of each conditional branch and switch that has any.
    callees: set[str]  # Those that it still calls directly.

    @property
    def heaviest(self):
        return max((weight for weights in self.branches for weight in weights), default=0)


def functions(text):
    """The functions that a module of IR defines, by name."""
    metadata = dict(re.findall(r"^(!\d+) = (.*)$", text, re.M))
    found = {}
    for name, heading, body in _DEFINITION.findall(text):
        notes = [metadata[note] for note in re.findall(r"!prof (!\d+)", heading)]
        entries = re.findall(r'entry_count", i64 (\d+)', "".join(notes))
        branches = [
            [int(weight) for weight in re.findall(r"i32 (\d+)", metadata[note])]
            for note in re.findall(r"^ *(?:br |\])[^\n]*!prof (!\d+)", body, re.M)
            if '"expected"' not in metadata[note]
        ]
        callees = set(re.findall(r'(?:call|invoke) [^\n]*?@"?([^\s("]+)"?\(', body))
        found[name] = Function(int(entries[0]) if entries else 0, branches, callees)
    return found


def rebuild(sources, profile, *flags):
    """Compiles each source by itself with Clang and the profile, and returns their functions."""
    found = {}
    for source in sources:
        use = f"-fprofile-sample-use={profile}"
        found |= functions(run("clang-22", *flags, use, "-S", "-emit-llvm", source, "-o-").stdout)
    return found


def rebuild_with_thin_lto(sources, profile, *flags):
    """The same for a program that is linked with ThinLTO, after the link's optimizations."""
    flags = (*flags, "-flto=thin", f"-fprofile-sample-use={profile}")
    objects = [f"{Path(source).stem}.o" for source in sources]
    run("clang-22", *flags, "-c", *sources)
    run("clang++-22", *flags, "-fuse-ld=lld", "-Wl,--save-temps", *objects, "-o", "rebuilt")
    found = {}
    for name in objects:
        found |= functions(run("llvm-dis-22", f"{name}.4.opt.bc", "-o", "-").stdout)
    return found
