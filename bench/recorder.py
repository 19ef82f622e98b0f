"""Measures the software recorder: what it costs, how true its profiles are, and what they gain.

    overhead    time with and without recording, launched and attached, in shuffled rounds
    fairness    block counts of SQLite and Redis against instrumentation's exact counts
    similarity  ten seconds of recording against lbrsim's exact sampling, by llvm-profdata overlap
    speedup     the programs rebuilt from each kind of profile, on input that none was trained on

lbrsim is too slow for the whole ten seconds, so it samples the first rounds of the same input.
Builds without a profile, exact samples and exact counts are kept in $WORKLOADS. `!` marks a missed
target.
"""

import argparse
import functools
import shlex
import statistics
from pathlib import Path

import fairness
import overhead
from measure import (
    CSPROF,
    FULL_CONTEXTS,
    LBRSIM,
    Command,
    Session,
    best_times,
    in_parallel,
    percent_similar,
    run,
)
from recorder_programs import (
    FOLDER,
    KEPT,
    PROBES,
    PROGRAMS,
    Program,
    Recorder,
    binary,
    compile_with,
    job,
    rounds_per_second,
)
from workloads import announce, once

PARTS = ["overhead", "fairness", "similarity", "speedup"]
COMPARED = {"frames": "with frame pointers", "ordinary": "without frame pointers"}
COMPARED_FOR_DUK = {**COMPARED, "static": "static", "musl": "with musl"}
# Other machines' load comes and goes, so a speed is the best of many short runs.
SETS, RUNS_IN_A_SET, RUN_SECONDS = 5, 16, 0.1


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
        rounds_per_second(program, program.training)
    in_parallel(lambda pair: exact_samples(*pair), pairs)
    in_parallel(lambda pair: our_samples(recorder, *pair), pairs)


def spread(ratios: list[float]) -> str:
    return f"({min(ratios):.3f} to {max(ratios):.3f})"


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


def rebuild(recorder: Recorder, program: Program, kind: str) -> Path:
    output = FOLDER / f"{program.name}.{kind}"
    if kind == "instrumented":
        raw, merged = FOLDER / f"{program.name}.profraw", FOLDER / f"{program.name}.profdata"
        raw.unlink(missing_ok=True)
        run(["env", f"LLVM_PROFILE_FILE={raw}", binary(program, "counting"), *job(program, 1)])
        run(["llvm-profdata-22", "merge", raw, "-o", merged])
        return compile_with(program, [f"-fprofile-use={merged}"], output)
    if kind == "recorded":
        samples = our_samples(recorder, program, "ordinary")
    else:
        samples = exact_samples(program, "ordinary")
    used = profile(program, "ordinary", samples)
    return compile_with(program, [PROBES, f"-fprofile-sample-use={used}"], output)


def speedup(session: Session, recorder: Recorder, programs: list[Program]) -> None:
    kinds = ["recorded", "exact", "instrumented"]
    prepare(recorder, [(program, "ordinary") for program in programs])
    announce("rebuilding")
    pairs = [(program, kind) for program in programs for kind in kinds]
    rebuilt = dict(zip(pairs, in_parallel(lambda p: rebuild(recorder, *p), pairs), strict=True))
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


def main() -> int:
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
    if "speedup" in args.parts and programs:
        speedup(session, recorder, programs)
    print(f"\n{session.targets - len(session.missed)} of {session.targets} targets met.")
    for complaint in session.wrong:
        print(f"  WRONG: {complaint}")
    return 1 if session.wrong else 0


if __name__ == "__main__":
    raise SystemExit(main())
