"""Builds SQLite, Redis and gdb by each recipe, and keeps them in $WORKLOADS/real.

Clang's front end runs once for each file, as with -save-temps, and all its builds start from that.
"""

import functools
import hashlib
import re
from pathlib import Path

from measure import in_parallel, run
from real_sources import FOLDER, Unit, plan
from workloads import announce, once

CLANG = ["clang-22", "-O2", "-w", "-fpseudo-probe-for-profiling"]
RECIPES = {"clang": CLANG, "thinlto": [*CLANG, "-flto=thin"]}
BUILDS = [*RECIPES, "gcc"]
# The places of variables and the layout of types cost much of gdb's build, and no profile uses them.
CLANG_DEBUG = {"sqlite": "-g", "redis": "-g", "gdb": "-gline-tables-only"}
GCC_DEBUG = {"sqlite": ["-g"], "redis": ["-g"], "gdb": ["-g", "-fno-var-tracking"]}


def compile_command(program: str, unit: Unit, compiler: list[str]) -> list[str]:
    """Most of gdb's files start with the same large header, so that is compiled only once."""
    *flags, source = unit.arguments
    includes = re.findall(rb"^#\s*include\s+(\S+)", (unit.folder / source).read_bytes(), re.M)
    if program == "gdb" and includes[:1] == [b'"defs.h"'] and unit.folder.name == "gdb":
        key = hashlib.md5(" ".join([*compiler, *flags]).encode()).hexdigest()
        header = once(
            FOLDER / program / "headers" / f"{key}.h",
            lambda output: output.write_text('#include "defs.h"\n'),
        )
        precompile = [*compiler, *flags, "-c", "-x", "c++-header", str(header), "-o"]
        once(Path(f"{header}.gch"), lambda output: run([*precompile, output], unit.folder))
        flags += ["-include", str(header)]
    return [*compiler, *flags, "-c", source]


def gcc(program: str, unit: Unit) -> list[str]:
    # Debian's create_gcov cannot read DWARF 5.
    flags = ["-O2", "-w", *GCC_DEBUG[program], "-gdwarf-4"]
    return compile_command(program, unit, ["g++-12" if unit.is_cxx else "gcc-12", *flags])


def bitcode(program: str, unit: Unit) -> Path:
    """The front end's output, before any pass."""

    def make(output: Path) -> None:
        # The front end only marks the functions as able to take a profile, and does not read it.
        compiler = [*CLANG, CLANG_DEBUG[program], "-fprofile-sample-use=/dev/null"]
        command = compile_command(program, unit, compiler + ["--driver-mode=g++"] * unit.is_cxx)
        run([*command, "-emit-llvm", "-Xclang", "-disable-llvm-passes", "-o", output], unit.folder)

    return once(FOLDER / program / "bitcode" / f"{unit.name}.bc", make)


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
