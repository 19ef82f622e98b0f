"""Measures the software recorder: what it costs, how true its profiles are, and what they gain.

    overhead    elapsed time with and without recording, in alternate runs
    similarity  ten seconds of recording against lbrsim's exact sampling, by llvm-profdata overlap
    speedup     the programs rebuilt from each kind of profile, on input that none was trained on

lbrsim is too slow for the whole ten seconds, so it samples the first rounds of the same input.
Builds without a profile, and exact samples, are kept in build/bench/recorder. `!` marks a missed
target.
"""

import argparse
import functools
import statistics
import time
from dataclasses import dataclass
from pathlib import Path

from measure import (
    CSPROF,
    FULL_CONTEXTS,
    ROOT,
    SCRATCH,
    Command,
    Session,
    best_times,
    in_parallel,
    percent_similar,
    run,
)
from workloads import SOURCES, announce

FOLDER = SCRATCH / "recorder"
OVERHEAD_PAIRS = 21
# Other machines' load comes and goes, so a speed is the best of many short runs.
SETS, RUNS_IN_A_SET, RUN_SECONDS = 5, 16, 0.1
PROBES = "-fpseudo-probe-for-profiling"
BUILDS = {
    "ordinary": [PROBES],
    "frames": [PROBES, "-fno-omit-frame-pointer", "-mno-omit-leaf-frame-pointer"],
    "counting": ["-fprofile-generate"],
}


@dataclass(frozen=True)
class Program:
    name: str
    compile: tuple[str | Path, ...]
    training: tuple[str, ...]  # Arguments; {} stands for the number of rounds.
    unseen: tuple[str, ...]


PROGRAMS = [
    Program(
        "duk",
        (
            *("clang-22", SOURCES / "duk_main.c", "/usr/share/duktape/duktape.c"),
            *("-I/usr/share/duktape", "-lm"),
        ),
        (str(SOURCES / "mix.js"), "{}"),
        (str(SOURCES / "routes.js"), "{}"),
    ),
    Program(
        "cxx", ("clang++-22", SOURCES / "cxx.cc", "-idirafter/usr/include"), ("{}",), ("{}", "7")
    ),
    Program("bodies", ("clang-22", SOURCES / "bodies.c", "-lm"), ("{}", "1"), ("{}", "7")),
    Program("threads", ("clang++-22", SOURCES / "threads.cc"), ("{}", "1"), ("{}", "7")),
]


def elapsed(command: Command) -> float:
    start = time.perf_counter()
    run(command)
    return time.perf_counter() - start


def compile_with(program: Program, name: str, flags: list[str]) -> Path:
    output = FOLDER / f"{program.name}.{name}"
    run([*program.compile, "-O2", "-g", "-w", "-fuse-ld=lld", *flags, "-o", output])
    return output


def binary(program: Program, build: str) -> Path:
    path = FOLDER / f"{program.name}.{build}"
    return path if path.exists() else compile_with(program, build, BUILDS[build])


@functools.cache
def rounds_per_second(program: Program, arguments: tuple[str, ...]) -> float:
    rounds, taken = 8, 0.0
    while taken < 0.2:
        rounds *= 2
        taken = elapsed([binary(program, "ordinary"), *(word.format(rounds) for word in arguments)])
    return rounds / taken


def job(program: Program, seconds: float, unseen: bool = False) -> list[str]:
    """Arguments that keep the ordinary build busy for about that long."""
    arguments = program.unseen if unseen else program.training
    rounds = round(seconds * rounds_per_second(program, arguments))
    return [word.format(rounds) for word in arguments]


def recording_command(output: Path, command: Command) -> Command:
    return [CSPROF, "record", "--mode=software", "-o", output, "--", *command]


@functools.cache
def our_samples(program: Program, build: str) -> Path:
    output = FOLDER / f"{program.name}.{build}.ours.data"
    run(recording_command(output, [binary(program, build), *job(program, 10)]))
    return output


def exact_samples(program: Program, build: str) -> Path:
    output = FOLDER / f"{program.name}.{build}.exact.data"
    if not output.exists():
        lbrsim, options = ROOT / "tools" / "lbrsim" / "lbrsim", f"out={output}.part,period=1009"
        run([lbrsim, options, binary(program, build), *job(program, 0.15)])
        Path(f"{output}.part").rename(output)
    return output


def profile(program: Program, build: str, samples: Path, *flags: str) -> Path:
    output = samples.with_suffix(".prof")
    run([CSPROF, "gen", "--binary", binary(program, build), samples, *flags, "-o", output])
    return output


def prepare(programs: list[Program], builds: list[str], with_samples: list[str]) -> None:
    announce("building and sampling")
    in_parallel(lambda pair: binary(*pair), [(p, build) for p in programs for build in builds])
    for program in programs:  # While nothing else runs.
        rounds_per_second(program, program.training)
    pairs = [(program, build) for program in programs for build in with_samples]
    in_parallel(lambda pair: exact_samples(*pair), pairs)
    in_parallel(lambda pair: our_samples(*pair), pairs)


def spread(ratios: list[float]) -> str:
    return f"({min(ratios):.3f} to {max(ratios):.3f})"


def overhead(session: Session, programs: list[Program]) -> None:
    prepare(programs, ["ordinary"], [])
    print(
        f"\nTime with recording over time without: median and quartiles of {OVERHEAD_PAIRS} pairs"
    )
    output = FOLDER / "overhead.data"
    for program in programs:
        command: Command = [binary(program, "ordinary"), *job(program, 2)]
        ratios = [
            elapsed(recording_command(output, command)) / elapsed(command)
            for _ in range(OVERHEAD_PAIRS)
        ]
        score = session.at_most(f"{program.name} overhead", statistics.median(ratios), 1.05)
        print(f"{program.name:8} {score} {spread(statistics.quantiles(ratios))}", flush=True)


def overlap(program: Program, build: str, *flags: str) -> float:
    exact = profile(program, build, exact_samples(program, build), *flags)
    ours = profile(program, build, our_samples(program, build), *flags)
    return percent_similar(exact, ours)


def similarity(session: Session, programs: list[Program]) -> None:
    # lbrsim follows only the first thread, whose contexts differ from the others'.
    programs = [program for program in programs if program.name != "threads"]
    prepare(programs, ["ordinary", "frames"], ["ordinary", "frames"])
    print("\nSimilarity to exact sampling, %      no contexts  full contexts")
    for program in programs:
        for build, label in (("frames", "with"), ("ordinary", "without")):
            what = f"{program.name} {label} frame pointers"
            flat = session.at_least(what, overlap(program, build, "--ignore-stack-samples"), 95)
            full = session.at_least(
                f"{what}, contexts", overlap(program, build, *FULL_CONTEXTS), 85
            )
            print(f"{what:38} {flat:>10} {full:>14}", flush=True)


def rebuild(program: Program, kind: str) -> Path:
    if kind == "instrumented":
        raw, merged = FOLDER / f"{program.name}.profraw", FOLDER / f"{program.name}.profdata"
        raw.unlink(missing_ok=True)
        run(["env", f"LLVM_PROFILE_FILE={raw}", binary(program, "counting"), *job(program, 1)])
        run(["llvm-profdata-22", "merge", raw, "-o", merged])
        return compile_with(program, kind, [f"-fprofile-use={merged}"])
    if kind == "recorded":
        samples = our_samples(program, "ordinary")
    else:
        samples = exact_samples(program, "ordinary")
    used = profile(program, "ordinary", samples)
    return compile_with(program, kind, [PROBES, f"-fprofile-sample-use={used}"])


def speedup(session: Session, programs: list[Program]) -> None:
    kinds = ["recorded", "exact", "instrumented"]
    prepare(programs, ["ordinary", "counting"], ["ordinary"])
    announce("rebuilding")
    pairs = [(program, kind) for program in programs for kind in kinds]
    rebuilt = dict(zip(pairs, in_parallel(lambda pair: rebuild(*pair), pairs), strict=True))
    print(f"\nSpeed-up over -O2 on unseen input: median and range of {SETS} sets of runs")
    print(f"{'':8}", *(f"{kind:23}" for kind in kinds), "share of instrumentation's gain")
    for program in programs:
        arguments = job(program, RUN_SECONDS, unseen=True)
        builds = [binary(program, "ordinary"), *(rebuilt[program, kind] for kind in kinds)]
        commands: list[Command] = [[build, *arguments] for build in builds]
        sets = [best_times(commands, RUNS_IN_A_SET) for _ in range(SETS)]
        if not all(agree for _, agree in sets):
            session.wrong.append(f"the builds of {program.name} print different results")
        ratios = [[row[0] / row[column] for row, _ in sets] for column in (1, 2, 3)]
        ours, _, best = medians = [statistics.median(column) for column in ratios]
        share = "none: it gains under 2%"
        if best >= 1.02:
            share = session.at_least(f"{program.name} share", (ours - 1) / (best - 1), 0.9)
        cells = (f"{m:.3f} {spread(column)} " for m, column in zip(medians, ratios, strict=True))
        print(f"{program.name:8}", *cells, share, flush=True)


def main() -> int:
    parts = {"overhead": overhead, "similarity": similarity, "speedup": speedup}
    names = [*parts, *(program.name for program in PROGRAMS)]
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("names", nargs="*", help=f"only these: {', '.join(names)}")
    chosen = parser.parse_args().names
    for name in set(chosen) - set(names):
        parser.error(f"there is no part or program named {name}; --help lists them")
    FOLDER.mkdir(parents=True, exist_ok=True)
    session = Session(quick=False)
    programs = [program for program in PROGRAMS if program.name in chosen] or PROGRAMS
    for part in [name for name in parts if name in chosen] or list(parts):
        parts[part](session, programs)
    print(f"\n{session.targets - len(session.missed)} of {session.targets} targets met.")
    for complaint in session.wrong:
        print(f"  WRONG: {complaint}")
    return 1 if session.wrong else 0


if __name__ == "__main__":
    raise SystemExit(main())
