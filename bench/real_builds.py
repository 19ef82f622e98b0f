"""Builds SQLite, Redis and gdb by each recipe, and keeps them in $WORKLOADS/real.

Clang's front end runs once for each file, as with -save-temps, and all its builds start from that.
Most of gdb takes no part in its training, so those files are compiled once, unoptimized, for all
builds.
"""

import functools
import hashlib
import re
from collections import Counter
from pathlib import Path

import real_training
from measure import in_parallel, run
from real_sources import FOLDER, Unit, plan
from recorded_counts import counts_by_place, perf_script, plain_name
from workloads import announce, once

CLANG = ["clang-22", "-O2", "-w", "-fpseudo-probe-for-profiling"]
RECIPES = {"clang": CLANG, "thinlto": [*CLANG, "-flto=thin"]}
BUILDS = [*RECIPES, "gcc"]
# Debug information on variables is much of gdb's build, and no profile uses it.
GCC_DEBUG = {"sqlite": ["-g"], "redis": ["-g"], "gdb": ["-g", "-fno-var-tracking"]}
# The coldest files, with this share of the counts in all, are left out. Their counts then miss.
LEFT_OUT = 0.0005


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
        compiler = [*CLANG, "-g", "-fprofile-sample-use=/dev/null"]
        command = compile_command(program, unit, compiler + ["--driver-mode=g++"] * unit.is_cxx)
        run([*command, "-emit-llvm", "-Xclang", "-disable-llvm-passes", "-o", output], unit.folder)

    return once(FOLDER / program / "bitcode" / f"{unit.name}.bc", make)


def unoptimized_object(program: str, unit: Unit) -> Path:
    def make(output: Path) -> None:
        compiler = [
            "clang++-22" if unit.is_cxx else "clang-22",
            "-w",
            "-fpch-instantiate-templates",
        ]
        run([*compile_command(program, unit, compiler), "-o", output], unit.folder)

    return once(FOLDER / program / "unoptimized" / "objects" / f"{unit.name}.o", make)


def object_file(program: str, build: str, unit: Unit) -> Path:
    def make(output: Path) -> None:
        if build == "gcc":
            run([*gcc(program, unit), "-o", output], unit.folder)
        else:
            run([*RECIPES[build], "-c", bitcode(program, unit), "-o", output])

    if unit not in optimized_units(program):
        return unoptimized_object(program, unit)
    return once(FOLDER / program / build / "objects" / f"{unit.name}.o", make)


def homes(objects: dict[Unit, Path]) -> dict[str, list[Unit]]:
    """The units that define each function, in the order of the link."""

    def functions(file: Path) -> list[str]:
        listing = once(
            file.with_suffix(".symbols"),
            lambda output: output.write_bytes(run(["llvm-nm-22", "--defined-only", file])),
        )
        return [plain_name(name) for name in re.findall(r" [TtWw] (\S+)", listing.read_text())]

    found: dict[str, list[Unit]] = {}
    for unit, names in zip(objects, in_parallel(functions, objects.values()), strict=True):
        for name in names:
            found.setdefault(name, []).append(unit)
    return found


def all_but_the_coldest(weights: Counter[Unit], total: int) -> list[Unit]:
    units, spare = [unit for unit, _ in weights.most_common()], LEFT_OUT * total
    while (spare := spare - weights[units[-1]]) >= 0:
        units.pop()
    return units


def unoptimized_objects(program: str) -> list[Path]:
    return in_parallel(functools.partial(unoptimized_object, program), plan(program).units)


def unoptimized_binary(program: str) -> Path:
    def make(output: Path) -> None:
        announce(f"building {program} without optimization")
        run(["clang-22", *link_inputs(program, unoptimized_objects(program)), "-o", output])

    return once(FOLDER / program / "unoptimized" / "binary", make)


def unit_weights(program: str, recording: Path) -> Counter[Unit]:
    """The counts of each unit's own functions, in a recording of the unoptimized binary."""
    binary = unoptimized_binary(program)
    defined = homes(dict(zip(plan(program).units, unoptimized_objects(program), strict=True)))
    weights: Counter[Unit] = Counter()
    for place, count in counts_by_place(binary, perf_script(binary, recording)).items():
        if len(owners := defined.get(place.symbol, [])) == 1:
            weights[owners[0]] += count
    return weights


@functools.cache
def optimized_units(program: str) -> list[Unit]:
    """For gdb, those whose own functions ran in a recording of the unoptimized build."""
    units, folder = plan(program).units, FOLDER / program / "unoptimized"

    def make(output: Path) -> None:
        recording = folder / "perf.data"
        real_training.record(program, unoptimized_binary(program), recording, gdb_rounds=1)
        weights = unit_weights(program, recording)
        output.write_text(" ".join(u.name for u in all_but_the_coldest(weights, weights.total())))

    if program != "gdb":
        return units
    names = once(folder / "units-that-ran", make).read_text().split()
    return [unit for unit in units if unit.name in names]


def link_inputs(program: str, objects: list[Path]) -> list[str]:
    """Arguments for a link by lld, given an object for each unit."""
    pairs = list(zip(plan(program).units, objects, strict=True))
    # Of an inline function's copies, the linker keeps the first.
    pairs.sort(key=lambda pair: "unoptimized" in pair[1].resolve().parts)
    own = [str(file) for unit, file in pairs if not unit.in_library]
    members = [str(file) for unit, file in pairs if unit.in_library]
    runtime = ["-lstdc++", "-lm"] if any(unit.is_cxx for unit, _ in pairs) else []
    libraries = ["-Wl,--start-lib", *members, "-Wl,--end-lib", *plan(program).libraries, *runtime]
    return ["-fuse-ld=lld", "-Wl,--build-id", *own, *libraries]


def binary(program: str, build: str) -> Path:
    def make(output: Path) -> None:
        units = plan(program).units
        announce(f"building {program}.{build}, from {len(optimized_units(program))} files")
        objects = in_parallel(functools.partial(object_file, program, build), units)
        inputs = link_inputs(program, objects)
        if build == "gcc":
            run(["gcc-12", "-fuse-ld=gold", *inputs[1:], "-o", output])
        else:
            run([*RECIPES[build], *inputs, "-o", output])

    return once(FOLDER / program / build / "binary", make)
