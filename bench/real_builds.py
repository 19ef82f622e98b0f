"""Builds SQLite, Redis and gdb by each recipe, and keeps them in $WORKLOADS/real.

Clang's front end runs once for each file, as with -save-temps, and all its builds start from that.
"""

import functools
from pathlib import Path

from measure import in_parallel, run
from real_sources import FOLDER, Unit, once, plan
from workloads import announce

CLANG = ["clang-22", "-O2", "-w", "-fpseudo-probe-for-profiling"]
RECIPES = {"clang": CLANG, "thinlto": [*CLANG, "-flto=thin"]}
BUILDS = [*RECIPES, "gcc"]
# The places of variables and the layout of types cost much of gdb's build, and no profile uses them.
CLANG_DEBUG = {"sqlite": "-g", "redis": "-g", "gdb": "-gline-tables-only"}
GCC_DEBUG = {"sqlite": ["-g"], "redis": ["-g"], "gdb": ["-g", "-fno-var-tracking"]}


def gcc(program: str, unit: Unit) -> list[str]:
    # Debian's create_gcov cannot read DWARF 5.
    compiler = "g++-12" if unit.is_cxx else "gcc-12"
    return [compiler, "-O2", "-w", *GCC_DEBUG[program], "-gdwarf-4", "-c", *unit.arguments]


def bitcode(program: str, unit: Unit) -> Path:
    """The front end's output, before any pass."""
    # The front end only marks the functions as able to take a profile, and does not read it.
    flags = [CLANG_DEBUG[program], "-fprofile-sample-use=/dev/null", "-emit-llvm", "-c"]
    flags += ["-Xclang", "-disable-llvm-passes", *["--driver-mode=g++"] * unit.is_cxx]
    return once(
        FOLDER / program / "bitcode" / f"{unit.name}.bc",
        lambda output: run([*CLANG, *flags, *unit.arguments, "-o", output], unit.folder),
    )


def object_file(program: str, build: str, unit: Unit) -> Path:
    def make(output: Path) -> None:
        if build == "gcc":
            run([*gcc(program, unit), "-o", output], unit.folder)
        else:
            run([*RECIPES[build], "-c", bitcode(program, unit), "-o", output])

    return once(FOLDER / program / build / "objects" / f"{unit.name}.o", make)


def link_inputs(program: str, objects: list[Path]) -> list[str]:
    """Arguments for a link by lld, given an object for each unit."""
    pairs = list(zip(plan(program).units, objects, strict=True))
    own = [str(file) for unit, file in pairs if not unit.in_library]
    members = [str(file) for unit, file in pairs if unit.in_library]
    runtime = ["-lstdc++", "-lm"] if any(unit.is_cxx for unit, _ in pairs) else []
    libraries = ["-Wl,--start-lib", *members, "-Wl,--end-lib", *plan(program).libraries, *runtime]
    return ["-fuse-ld=lld", "-Wl,--build-id", *own, *libraries]


def binary(program: str, build: str) -> Path:
    def make(output: Path) -> None:
        units = plan(program).units
        announce(f"building {program}.{build}")
        objects = in_parallel(functools.partial(object_file, program, build), units)
        inputs = link_inputs(program, objects)
        if build == "gcc":
            run(["gcc-12", "-fuse-ld=gold", *inputs[1:], "-o", output])
        else:
            run([*RECIPES[build], *inputs, "-o", output])

    return once(FOLDER / program / build / "binary", make)
