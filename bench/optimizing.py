"""Measures what `csprof optimize` gains on real programs, beside instrumented PGO.

    references  build each program plain, and from instrumentation with and without LTO
    optimize    run `csprof optimize` on the unedited project
    timing      time all those builds, on input that nothing was trained or chosen on

Name steps, programs, compilers or rows such as `zstd.gcc` to run only those. Each step's result is
kept in $WORKLOADS/optimizing, so a run goes on where the last one stopped. `!` marks a missed
target.
"""

import argparse
import json
import math
import random
import re
import shutil
import statistics
from pathlib import Path

import optimizing_gdb
from measure import Session, children_seconds, run
from optimizing_builds import COMPILERS, Row, instrumented, optimized, plain
from optimizing_projects import PROJECTS
from workloads import announce, once

STEPS = ["references", "optimize", "timing"]
ROWS = [Row(name, compiler) for name, project in PROJECTS.items() for compiler in project.compilers]
COLUMNS = ["control", "ours", "instrumented", "with LTO"]
LEAST_SHARE_OF_GAIN = {"clang": 1.0, "gcc": 0.8}
LEAST_SPEED_UP = 0.98
MOST_OWN_WORK = 0.05

Times = dict[str, list[float]]


def run_unseen(row: Row, binary: Path) -> tuple[float, str]:
    """The CPU time, and the part of the output that all builds must agree on."""
    command = row.command(binary, "unseen")
    start = children_seconds()
    output = run(["sh", "-c", command], row.folder).decode()
    seconds = children_seconds() - start
    answer = re.search(row.project.answer, output)
    if not answer:
        raise SystemExit(f"{command}\nprinted no result, but:\n{output}")
    return float(output.split()[-1]) if row.project.prints_seconds else seconds, answer[0]


def time_builds(row: Row, builds: dict[str, Path], rounds: int) -> Times:
    announce(f"timing {row}")
    times: Times = {name: [] for name in builds}
    _, expected = run_unseen(row, builds["plain"])
    for _ in range(rounds):
        for name in random.sample(list(builds), len(builds)):
            seconds, answer = run_unseen(row, builds[name])
            if answer != expected:
                raise SystemExit(f"{builds[name]} printed\n{answer}\nin place of\n{expected}")
            times[name].append(seconds)
    return times


def speed_ups(row: Row, ours: Path, rounds: int) -> dict[str, list[float]]:
    """For each column, its speed-up over the plain build in each round."""

    def make(output: Path) -> None:
        control = Path(shutil.copy(plain(row), row.folder / "control"))
        others = [control, ours, instrumented(row, lto=False), instrumented(row, lto=True)]
        builds = {"plain": plain(row), **dict(zip(COLUMNS, others, strict=True))}
        output.write_text(json.dumps(time_builds(row, builds, rounds)))

    times: Times = json.loads(once(row.folder / "times.json", make).read_text())
    return {
        column: [
            before / after for before, after in zip(times["plain"], times[column], strict=True)
        ]
        for column in COLUMNS
    }


def median_interval(ratios: list[float]) -> str:
    """With 95% confidence, by the sign test."""
    rank = max(0, math.floor(len(ratios) / 2 - 0.98 * math.sqrt(len(ratios))) - 1)
    ordered = sorted(ratios)
    return f"({ordered[rank]:.3f} to {ordered[-1 - rank]:.3f})"


def show_row(session: Session, row: Row, flags: list[str], rounds: int) -> dict[str, float]:
    binary, result = optimized(row, flags)
    ratios = speed_ups(row, binary, rounds)
    medians = {column: statistics.median(ratios[column]) for column in COLUMNS}
    own = result["seconds"]["own"] / result["seconds"]["building"]
    print(
        f"{row!s:15} {medians['control']:7.3f}",
        session.at_least(f"{row} speed-up", medians["ours"], LEAST_SPEED_UP),
        median_interval(ratios["ours"]),
        f"{result['speed_up']:7.3f} {medians['instrumented']:12.3f} {medians['with LTO']:8.3f}  ",
        session.at_most(f"{row} own work", own, MOST_OWN_WORK),
        result["recipe"],
        flush=True,
    )
    return medians


def show_means(session: Session, compiler: str, rows: list[dict[str, float]]) -> None:
    """The better instrumented build is chosen for each program."""
    means = {column: statistics.geometric_mean(row[column] for row in rows) for column in COLUMNS}
    better = statistics.geometric_mean(max(row["instrumented"], row["with LTO"]) for row in rows)
    share = "none: instrumentation gained nothing"
    if better > 1:
        ratio = (means["ours"] - 1) / (better - 1)
        share = f"{ratio:6.3f}"
        if target := LEAST_SHARE_OF_GAIN.get(compiler):
            share = f"{session.at_least(f'{compiler} share', ratio, target)} (target {target})"
    print(
        f"{compiler:6} {len(rows):8} {means['ours']:6.3f} {means['instrumented']:12.3f}",
        f"{means['with LTO']:8.3f} {better:10.3f} {share}",
    )


def show(rows: list[Row], flags: list[str], rounds: int) -> None:
    session = Session(quick=False)
    print("\nSpeed-up over the plain build, on unseen input: the median of shuffled, paired rounds")
    print(f"{'':15} control   ours  {'(95% interval)':16} claimed instrumented with LTO", end=" ")
    print("own work  recipe", flush=True)
    medians = {row: show_row(session, row, flags, rounds) for row in rows}
    print("\nGeometric means")
    print("       programs   ours instrumented with LTO the better our share of its gain")
    for compiler in COMPILERS:
        if own := [medians[row] for row in rows if row.compiler == compiler]:
            show_means(session, compiler, own)
    print(
        "\nClaimed is csprof's own figure, for its test. Own work is a share of the builds' time."
    )
    if any(row.program == "gdb" for row in rows):
        print(optimizing_gdb.caveat())
    print(f"{session.targets - len(session.missed)} of {session.targets} targets met.")
    for complaint in session.missed:
        print(f"  Missed: {complaint}")


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("names", nargs="*", help=", ".join([*STEPS, *PROJECTS, *COMPILERS]))
    parser.add_argument("--effort", help="for csprof optimize")
    parser.add_argument("--timing", help="for csprof optimize")
    parser.add_argument("--rounds", type=int, default=60, help="of the last step (default 60)")
    parser.add_argument("--again", choices=STEPS[1:], help="discard results from this step on")
    args = parser.parse_args()
    if args.rounds < 6:
        parser.error("--rounds must be at least 6")
    names = set(args.names)
    for name in names - {*STEPS, *PROJECTS, *COMPILERS, *map(str, ROWS)}:
        parser.error(f"there is no step, program or compiler named {name}; --help lists them")
    args.steps = names & {*STEPS} or STEPS
    programs = names - {*STEPS, *COMPILERS} or PROJECTS
    compilers = names & {*COMPILERS} or COMPILERS
    args.rows = [
        row
        for row in ROWS
        if row.compiler in compilers and (row.program in programs or str(row) in programs)
    ]
    if not args.rows:
        parser.error("none of those programs is built by those compilers")
    return args


def main() -> None:
    args = parse_arguments()
    given = {"effort": args.effort, "timing": args.timing}
    flags = [f"--{name}={value}" for name, value in given.items() if value]
    for row in args.rows:
        if args.again:
            (row.folder / "times.json").unlink(missing_ok=True)
        if args.again == "optimize":
            (row.folder / "optimized.json").unlink(missing_ok=True)
    for row in args.rows:
        if "references" in args.steps:
            plain(row)
            instrumented(row, lto=False)
            instrumented(row, lto=True)
        if "optimize" in args.steps:
            optimized(row, flags)
    if "timing" in args.steps:
        show(args.rows, flags, args.rounds)


if __name__ == "__main__":
    main()
