"""`csprof gen` against llvm-profgen, against the cost of reading, and against itself."""

import re
import shutil
import statistics
import subprocess
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

from measure import (
    CSPROF,
    SCRATCH,
    Command,
    Cost,
    Session,
    measure,
    paired_ratio,
    run,
    time_rounds,
    time_to_read,
)
from workloads import tenth_of_the_samples, workload

# The targets, as ratios.
MEAN_SPEEDUP = 80  # Of MAIN_ROWS.
SPEEDUP = {"duk": 40, "cxx": 40, "gdb": 40, "tree": 25}
SPEEDUP_FROM_TEXT = 10
SHARE_OF_MEMORY = 1 / 4
PRECISE_TIME = 1.25
SECOND_THREAD = 1.8  # This and the next are for LARGE_PROGRAMS.
SERIAL_SHARE = 0.05
TEN_TIMES_THE_SAMPLES_TIME = 10
TEN_TIMES_THE_SAMPLES_MEMORY = 1.5  # More samples do find some more contexts.
TEN_TIMES_THE_CONTEXTS = 12

MAIN_WORKLOADS = ["duk.probe", "duk.line", "cxx.probe", "cxx.line", "gdb.probe"]
MAIN_ROWS = [f"{name}/{kind}" for name in MAIN_WORKLOADS for kind in ("cs", "lbr")]
LARGE_PROGRAMS = ("gdb", "tree")

# The machine's speed drifts, so the peer runs several times, with our rounds around each run.
PEER_RUNS, ROUNDS_BETWEEN, LONGEST_PEER_SECONDS = 3, 3, 60

OURS = SCRATCH / "ours"
HEADING = (
    f"{'':4}{'llvm-profgen':>21}{'csprof':>22}  speedup from text  memory precise control  x read"
    " 2 threads  serial 16 cores  profile"
)


@dataclass(frozen=True)
class Timings:
    peer: Cost
    expected: Path  # What the peer wrote.
    ours: dict[str, list[float]]  # By the names that variants_of() gives.


def gen_command(recording: Path, *flags: str, program: Path = CSPROF, name: str = "") -> Command:
    binary = recording.parent / "binary"
    return [
        program,
        "gen",
        "--binary",
        binary,
        recording,
        "--format=text",
        f"-o={OURS}{name}",
        *flags,
    ]


def generate(session: Session, folder: Path, recording: Path, *flags: str) -> Cost:
    binary = folder / "binary"
    return session.csprof("gen", "--binary", binary, recording, "--format=text", "-o", OURS, *flags)


def variants_of(data: Path) -> dict[str, Command]:
    """Each writes to OURS with its name appended."""
    copy = Path(shutil.copy(CSPROF, SCRATCH / "csprof-copy"))
    return {
        "two": gen_command(data, "-j2", name="two"),
        "copy": gen_command(data, "-j2", name="copy", program=copy),
        "one": gen_command(data, "-j1", name="one"),
        "precise": gen_command(data, "-j2", "--precise", name="precise"),
        "text": gen_command(data.with_suffix(".txt"), "-j2", name="text"),
    }


def time_beside_peer(session: Session, data: Path) -> Timings:
    folder, text = data.parent, data.with_suffix(".txt")
    peer = ["llvm-profgen-22", f"--binary={folder}/binary", f"--perfscript={text}", "--format=text"]
    variants = variants_of(data)
    time_rounds(variants, 1)  # Fills the page cache.
    ours = defaultdict(list, time_rounds(variants, ROUNDS_BETWEEN))
    costs: list[Cost] = []
    while len(costs) < (1 if session.quick else PEER_RUNS):
        cost, expected = session.peer(f"{folder.name}.{data.stem}", peer, text)
        costs.append(cost)
        for name, times in time_rounds(variants, 0 if session.quick else ROUNDS_BETWEEN).items():
            ours[name] += times
        if cost.seconds > LONGEST_PEER_SECONDS:
            break
    seconds = statistics.median(cost.seconds for cost in costs)
    return Timings(Cost(seconds, max(cost.mebibytes for cost in costs)), expected, ours)


def serial_share(data: Path, runs: int) -> float:
    """What is serial on two threads, and so includes joining their work, over the time on one."""

    def milliseconds(threads: int, line: str) -> float:
        command = gen_command(data, f"-j{threads}", "--time")
        messages = subprocess.run(command, capture_output=True, text=True, check=True).stderr
        return float(re.findall(rf"([\d.]+) ms  {line}", messages)[0])

    return statistics.median(
        milliseconds(2, "serial") / milliseconds(1, "in all") for _ in range(runs)
    )


def show_threads(session: Session, data: Path, what: str, ours: dict[str, list[float]]) -> str:
    gain = paired_ratio(ours["one"], ours["two"])
    serial = serial_share(data, 1 if session.quick else 5)
    # An upper bound: more threads also repeat more work, and have more to join.
    derived = f"{1 / (serial + (1 - serial) / 16):7.1f} "
    if not what.startswith(LARGE_PROGRAMS):
        return f"{gain:6.3f}  {serial:6.3f}  {derived}"
    return " ".join(
        [
            session.at_least(f"{what}, two threads", gain, SECOND_THREAD),
            session.at_most(f"{what}, serial share", serial, SERIAL_SHARE),
            derived,
        ]
    )


def compare_with_peer(session: Session, data: Path) -> None:
    what = f"{data.parent.name}/{data.stem}"
    timings = time_beside_peer(session, data)
    peer, times = timings.peer, timings.ours
    verdicts = {
        session.compare(f"{what}, {name}", Path(f"{OURS}{name}"), timings.expected)
        for name in ("one", "two", "text")
    }
    peak = measure(gen_command(data, "-j2"), runs=1 if session.quick else 3).mebibytes
    ours = Cost(statistics.median(times["two"]), peak)
    speedup = session.speedups[what] = peer.seconds / ours.seconds
    from_text = peer.seconds / statistics.median(times["text"])
    precise = paired_ratio(times["precise"], times["two"])
    print(
        f"{data.stem:4}{peer} {ours} ",
        session.at_least(f"{what}, speedup", speedup, SPEEDUP[what.split(".")[0]]) + "  ",
        session.at_least(f"{what}, speedup from text", from_text, SPEEDUP_FROM_TEXT),
        session.at_most(f"{what}, memory", ours.mebibytes / peer.mebibytes, SHARE_OF_MEMORY),
        session.at_most(f"{what}, --precise", precise, PRECISE_TIME),
        f"{paired_ratio(times['copy'], times['two']):6.3f}",
        f"{ours.seconds / time_to_read(data):8.1f}   ",
        show_threads(session, data, what, times),
        min(verdicts),
        flush=True,
    )


def against_peer(session: Session, name: str) -> None:
    folder = workload(name)
    print(f"\n{name}\n{HEADING}")
    for data in (folder / "cs.data", folder / "lbr.data"):
        if data.exists():
            compare_with_peer(session, data)


def show_mean(session: Session) -> None:
    """Only if all the rows of the mean were measured."""
    if all(row in session.speedups for row in MAIN_ROWS):
        mean = statistics.geometric_mean(session.speedups[row] for row in MAIN_ROWS)
        score = session.at_least("geometric mean of the speedups", mean, MEAN_SPEEDUP)
        print(f"\nGeometric mean of the speedups on duk, cxx and gdb: {score}")


def show_growth(session: Session, what: str, small: Cost, large: Cost, limits: Cost) -> None:
    time = session.at_most(f"{what}, time", large.seconds / small.seconds, limits.seconds)
    memory = session.at_most(f"{what}, memory", large.mebibytes / small.mebibytes, limits.mebibytes)
    print(f"{what}: {small} to {large};  time x{time}  memory x{memory}")


def more_samples(session: Session) -> None:
    print("\nTen times the samples")
    limits = Cost(TEN_TIMES_THE_SAMPLES_TIME, TEN_TIMES_THE_SAMPLES_MEMORY)
    for name in ("duk.probe", "cxx.line"):
        folder = workload(name)
        costs = []
        for recording in (tenth_of_the_samples(name), folder / "cs.data"):
            time_to_read(recording)
            costs.append(generate(session, folder, recording, "--threads=2"))
        show_growth(session, f"samples of {name}", costs[0], costs[1], limits)


def count_contexts(folder: Path) -> int:
    run([CSPROF, "gen", "--binary=binary", "cs.data", "--skip-symbolization", "-o", OURS], folder)
    with OURS.open("rb") as lines:
        return sum(line.startswith(b"[") for line in lines)


def more_contexts(session: Session) -> None:
    folders = [workload("tree.small"), workload("tree.large")]
    few, many = map(count_contexts, folders)
    print(f"\nTen times the contexts: {few:,} and {many:,}")
    session.at_least("millions of contexts in tree.large", many / 1e6, 2)
    small, large = (generate(session, f, f / "cs.data", "--threads=2") for f in folders)
    limits = Cost(TEN_TIMES_THE_CONTEXTS, TEN_TIMES_THE_CONTEXTS)
    show_growth(session, "contexts", small, large, limits)
