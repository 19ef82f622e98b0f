"""Small binaries with each form of code, probes and debug information."""

from pathlib import Path

from support import AARCH64, LINES, PROBES, build, run

SOURCE = """
static inline int halve(int x) { return x & 1 ? x * 3 + 1 : x / 2; }
__attribute__((noinline)) int steps(int x) { int n = 0; for (; x > 1; n++) x = halve(x); return n; }
int _start(int x) { return steps(x) + steps(halve(x)); }
"""
BARE = ("-nostdlib", "-static", "-ffunction-sections", "-Wl,-N")


def with_own_package(folder: Path) -> Path:
    (folder / "split.c").write_text(SOURCE)
    run("clang-22", "-c", *LINES, "-gsplit-dwarf", "split.c", cwd=folder)
    run("clang-22", *BARE, "split.o", "-o", "split", cwd=folder)
    run("llvm-dwp-22", "split.dwo", "-o", "split.dwp", cwd=folder)
    for part in ("info.dwo", "abbrev.dwo", "str.dwo", "str_offsets.dwo", "cu_index"):
        section = f".debug_{part}={part}"
        run("llvm-objcopy-22", f"--dump-section={section}", "split.dwp", cwd=folder)
        run("llvm-objcopy-22", f"--add-section={section}", "split", cwd=folder)
    return folder / "split"


def seeds(folder: Path) -> list[Path]:
    kinds = [
        ("clang-22", *BARE, *PROBES),
        ("clang-22", *BARE, *LINES, *AARCH64, "-gdwarf-4"),
        ("clang-22", *BARE, *LINES, "-gdwarf64", "-gz=zstd"),
        ("clang-22", "-c", "-ffunction-sections", *PROBES),
        ("clang-14", *BARE, *PROBES),
        ("gcc", *BARE, "-O2", "-g", "-gz"),
        ("gcc", *BARE, "-O2", "-g"),
    ]
    binaries = [build({"seed.c": SOURCE}, *flags, compiler=cc).binary for cc, *flags in kinds]
    return [*binaries, with_own_package(folder)]
