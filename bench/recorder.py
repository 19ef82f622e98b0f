"""Measures the software recorder: what it costs, and how true its profiles are.

    overhead    time with and without recording, launched and attached, in shuffled rounds
    fairness    block counts of SQLite and Redis against instrumentation's exact counts
    similarity  ten seconds of recording against lbrsim's exact sampling, by llvm-profdata overlap

lbrsim is too slow for the whole ten seconds, so it samples the first rounds of the same input.
Builds without a profile, exact samples and exact counts are kept in $WORKLOADS. `!` marks a missed
target.
"""

import argparse
import functools
import shlex
from pathlib import Path

import fairness
import overhead
from measure import (
    CSPROF,
    FULL_CONTEXTS,
    LBRSIM,
    Session,
    in_parallel,
    percent_similar,
    run,
)
from recorder_programs import (
    FOLDER,
    KEPT,
    PROGRAMS,
    Program,
    Recorder,
    binary,
    job,
    rounds_per_second,
)
from workloads import announce, once

PARTS = ["overhead", "fairness", "similarity"]
COMPARED = {"frames": "with frame pointers", "ordinary": "without frame pointers"}
COMPARED_FOR_DUK = {**COMPARED, "static": "static", "musl": "with musl"}


@functools.cache
def our_samples(recorder: Recorder, program: Program, build: str) -> Path:
    output = FOLDER / f"{program.name}.{build}.ours.data"
    run(recorder.launching(output, [binary(program, build), *job(program, 10)]))
    return output


def exact_samples(program: Program, build: str) -> Path:
    def trace(output: Path) -> None:
        run([LBRSIM, f"out={output},period=1009", binary(program, build), *job(program, 0.15)])

    return once(KEPT / f"{program.name}.{build}.exact.data", trace)


def profile(program: Program, build: str, samples: Path, *flags: str) -> Path:
    output = FOLDER / f"{samples.stem}.prof"
    run([CSPROF, "gen", "--binary", binary(program, build), samples, *flags, "-o", output])
    return output


def prepare(recorder: Recorder, pairs: list[tuple[Program, str]]) -> None:
    announce("building and sampling")
    in_parallel(lambda pair: binary(*pair), pairs)
    for program, _ in pairs:  # While nothing else runs.
        rounds_per_second(program)
    in_parallel(lambda pair: exact_samples(*pair), pairs)
    in_parallel(lambda pair: our_samples(recorder, *pair), pairs)


def overlap(recorder: Recorder, program: Program, build: str, *flags: str) -> float:
    exact = profile(program, build, exact_samples(program, build), *flags)
    ours = profile(program, build, our_samples(recorder, program, build), *flags)
    return percent_similar(exact, ours)


def similarity(session: Session, recorder: Recorder, programs: list[Program]) -> None:
    # lbrsim follows only the first thread, whose contexts differ from the others'.
    rows = {
        f"{program.name} {label}": (program, build)
        for program in programs
        for build, label in (COMPARED_FOR_DUK if program.name == "duk" else COMPARED).items()
        if program.name != "threads"
    }
    prepare(recorder, list(rows.values()))
    print("\nSimilarity to exact sampling, %      no contexts  full contexts")
    for what, pair in rows.items():
        flat = session.at_least(what, overlap(recorder, *pair, "--ignore-stack-samples"), 95)
        full = session.at_least(f"{what}, contexts", overlap(recorder, *pair, *FULL_CONTEXTS), 85)
        print(f"{what:38} {flat:>10} {full:>14}", flush=True)


def parse_arguments() -> argparse.Namespace:
    rows = dict.fromkeys([*overhead.ROWS, *fairness.ROWS])
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("names", nargs="*", help=f"only these: {', '.join([*PARTS, *rows])}")
    parser.add_argument("--flags", default="", help="more flags for csprof record, as --flags=...")
    parser.add_argument("--rounds", type=int, default=15, help="for overhead (default 15)")
    parser.add_argument("--seconds", type=float, default=30, help="of CPU, for fairness (30)")
    args = parser.parse_args()
    for name in set(args.names) - {*PARTS, *rows}:
        parser.error(f"there is no part or program named {name}; --help lists them")
    if args.rounds < 2 or args.seconds <= 0:
        parser.error("--rounds must be at least 2, and --seconds above 0")
    args.parts = [name for name in PARTS if name in args.names] or PARTS
    args.rows = [name for name in rows if name in args.names] or list(rows)
    return args


def main() -> None:
    args = parse_arguments()
    FOLDER.mkdir(parents=True, exist_ok=True)
    session, recorder = Session(quick=False), Recorder(tuple(shlex.split(args.flags)))
    programs = [program for program in PROGRAMS if program.name in args.rows]
    if "overhead" in args.parts:
        overhead.show(session, recorder, args.rows, args.rounds)
    if "fairness" in args.parts:
        fairness.show(session, recorder, args.rows, args.seconds)
    if "similarity" in args.parts and programs:
        similarity(session, recorder, programs)
    print(f"\n{session.targets - len(session.missed)} of {session.targets} targets met.")


if __name__ == "__main__":
    main()
