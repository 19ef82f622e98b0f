"""gdb as a project that is cheap to build again: a Makefile of only its hottest files.

A whole build takes many minutes, and the benchmark needs two dozen. So the other files are
compiled once, by Clang and with no profile, and all builds link the same objects of them.
"""

import functools
import shlex
from collections import Counter
from pathlib import Path

from measure import CACHE, CSPROF, in_parallel, run
from real_builds import compile_command, unit_weights, unoptimized_binary, unoptimized_object
from real_sources import Unit, plan
from workloads import SOURCES, announce, once

FOLDER = CACHE / "optimizing" / "gdb"
# Shares of the counts of the training. The hottest files are rebuilt, and the next get -O2 once.
REBUILT, OPTIMIZED = 0.85, 0.99
# The programs whose debug information gdb reads, and how often.
SUBJECTS = {
    "training": (SOURCES / "cxx.cc", 6),
    "test": (SOURCES / "threads.cc", 6),
    "unseen": (SOURCES / "containers.cc", 5),
}


def subject(which: str) -> Path:
    source, _ = SUBJECTS[which]
    build = ["clang++-22", "-g", "-idirafter/usr/include", str(source), "-o"]
    return once(FOLDER / source.stem, lambda output: run([*build, output]))


def command(program: str, which: str) -> str:
    steps = [f"file -readnow {subject(which)}", "info line main", "info scope main", "file"]
    lines = ["maint set worker-threads 0", *steps * SUBJECTS[which][1]]
    return f"{program} -nx -batch " + shlex.join(f"-ex={line}" for line in lines)


@functools.cache
def weights() -> Counter[Unit]:
    def make(output: Path) -> None:
        binary, recording = unoptimized_binary("gdb"), FOLDER / "perf.data"
        training = shlex.split(command(shlex.quote(str(binary)), "training"))
        run([CSPROF, "record", "-o", recording, "--", *training])
        found = unit_weights("gdb", recording)
        output.write_text("".join(f"{unit.name} {count}\n" for unit, count in found.items()))

    units = {unit.name: unit for unit in plan("gdb").units}
    rows = map(str.split, once(FOLDER / "weights", make).read_text().splitlines())
    return Counter({units[name]: int(count) for name, count in rows})


def hottest(share: float) -> list[Unit]:
    units, wanted = [], share * weights().total()
    for unit, count in weights().most_common():
        if wanted > 0:
            units.append(unit)
        wanted -= count
    return units


def shared_object(unit: Unit) -> Path:
    if unit not in hottest(OPTIMIZED):
        return unoptimized_object("gdb", unit)
    compiler = ["clang++-22" if unit.is_cxx else "clang-22", "-O2", "-w"]
    return once(
        FOLDER / "objects" / f"{unit.name}.o",
        lambda output: run([*compile_command("gdb", unit, compiler), "-o", output], unit.folder),
    )


def rule(unit: Unit) -> str:
    compiler = "$(CXX)" if unit.is_cxx else "$(CC)"
    flags = shlex.join(["-O2", "-w", "-c", *unit.arguments])
    folder = shlex.quote(str(unit.folder))
    return f'{unit.name}.o:\n\tcd {folder} && {compiler} {flags} -o "$(CURDIR)/$@"\n'


def write_project(tree: Path) -> None:
    rebuilt = hottest(REBUILT)
    announce("building the files that all builds of gdb share")
    rest = [unit for unit in plan("gdb").units if unit not in rebuilt]
    objects = dict(zip(rest, in_parallel(shared_object, rest), strict=True))
    # Of an inline function's copies, the linker keeps the first.
    rest.sort(key=lambda unit: unit not in hottest(OPTIMIZED))
    tree.mkdir()
    run(["ar", "qcs", tree / "libraries.a", *(objects[unit] for unit in rest if unit.in_library)])
    inputs = [*(str(objects[unit]) for unit in rest if not unit.in_library), "libraries.a"]
    link = shlex.join([*inputs, *plan("gdb").libraries])
    own = " ".join(f"{unit.name}.o" for unit in rebuilt)
    rules = [f"gdb: {own}\n\t$(CXX) -O2 $^ {link} -o $@\n", *map(rule, rebuilt)]
    (tree / "Makefile").write_text("\n".join(rules))


def caveat() -> str:
    return (
        f"Of gdb's {len(plan('gdb').units)} files, only the {len(hottest(REBUILT))} that hold over"
        f" {REBUILT:.0%} of its unoptimized build's counts are built by each recipe."
    )
