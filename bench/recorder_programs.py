"""The small programs that the recorder is measured on, and the command that records."""

import functools
import os
import time
from dataclasses import dataclass
from pathlib import Path

from measure import CACHE, CSPROF, SCRATCH, Command, run
from workloads import SOURCES, once

FOLDER = SCRATCH / "recorder"
KEPT = CACHE / "recorder"
PROBES = "-fpseudo-probe-for-profiling"
MUSL = "x86_64-linux-musl"
BUILDS = {
    "ordinary": [PROBES],
    "frames": [PROBES, "-fno-omit-frame-pointer", "-mno-omit-leaf-frame-pointer"],
    "static": [PROBES, "-static"],
    "musl": [
        *(PROBES, "-nostdlibinc", f"-isystem/usr/include/{MUSL}", f"-B/usr/lib/{MUSL}"),
        *(f"-L/usr/lib/{MUSL}", "-Wl,--dynamic-linker=/lib/ld-musl-x86_64.so.1"),
    ],
}


@dataclass(frozen=True)
class Program:
    name: str
    compile: tuple[str | Path, ...]
    training: tuple[str, ...]  # Arguments; {} stands for the number of rounds.


PROGRAMS = [
    Program(
        "duk",
        (
            *("clang-22", SOURCES / "duk_main.c", "/usr/share/duktape/duktape.c"),
            *("-I/usr/share/duktape", "-lm"),
        ),
        (str(SOURCES / "mix.js"), "{}"),
    ),
    Program("cxx", ("clang++-22", SOURCES / "cxx.cc", "-idirafter/usr/include"), ("{}",)),
    Program("bodies", ("clang-22", SOURCES / "bodies.c", "-lm"), ("{}", "1")),
    Program("threads", ("clang++-22", SOURCES / "threads.cc"), ("{}", "1")),
]


@dataclass(frozen=True)
class Recorder:
    flags: tuple[str, ...]

    def launching(self, output: Path, command: Command) -> Command:
        return [CSPROF, "record", "--mode=software", *self.flags, "-o", output, "--", *command]

    def attaching(self, output: Path, pid: int) -> Command:
        """It ends with the process: the duration is only a limit."""
        target = [f"--pid={pid}", "--duration=3600"]
        return [CSPROF, "record", "--mode=software", *self.flags, "-o", output, *target]


def named(name: str) -> Program:
    return next(program for program in PROGRAMS if program.name == name)


def busy_seconds(command: Command) -> float:
    """The elapsed time, or the CPU time if other work on the machine made that the longer."""
    start, used = time.perf_counter(), sum(os.times()[2:4])
    run(command)
    return min(time.perf_counter() - start, sum(os.times()[2:4]) - used)


def compile_with(program: Program, flags: list[str], output: Path) -> Path:
    run([*program.compile, "-O2", "-g", "-w", "-fuse-ld=lld", *flags, "-o", output])
    return output


def binary(program: Program, build: str) -> Path:
    make = functools.partial(compile_with, program, BUILDS[build])
    return once(KEPT / f"{program.name}.{build}", make)


@functools.cache
def rounds_per_second(program: Program) -> float:
    rounds, taken = 8, 0.0
    while taken < 0.2:
        rounds *= 2
        taken = busy_seconds(
            [binary(program, "ordinary"), *(word.format(rounds) for word in program.training)]
        )
    return rounds / taken


def job(program: Program, seconds: float) -> list[str]:
    """Arguments that keep the ordinary build busy for about that long."""
    rounds = round(seconds * rounds_per_second(program))
    return [word.format(rounds) for word in program.training]
