"""`csprof gen` against llvm-profgen, against the cost of reading, and against itself."""

from pathlib import Path

from measure import CSPROF, SCRATCH, Cost, Session, run, time_to_read
from workloads import tenth_of_the_samples, workload

# The targets, as ratios.
SPEEDUP = {"data": 30, "txt": 10}
SHARE_OF_MEMORY = 1 / 3
SECOND_THREAD = 1.7
TEN_TIMES_THE_SAMPLES_TIME = 10
TEN_TIMES_THE_SAMPLES_MEMORY = 1.5  # More samples do find some more contexts.
TEN_TIMES_THE_CONTEXTS = 12

OURS = SCRATCH / "ours"
HEADING = (
    f"{'':9}{'llvm-profgen':>21}{'csprof':>22}  speedup memory    reading  x read  2 threads"
    "  profile"
)


def generate(session: Session, folder: Path, recording: Path, *flags: str) -> Cost:
    binary = folder / "binary"
    return session.csprof("gen", "--binary", binary, recording, "--format=text", "-o", OURS, *flags)


def run_peer(session: Session, folder: Path, kind: str) -> tuple[Cost, Path]:
    text = folder / f"{kind}.txt"
    time_to_read(text)
    command = ["llvm-profgen-22", f"--binary={folder}/binary", f"--perfscript={text}"]
    return session.peer(f"{folder.name}.{kind}", [*command, "--format=text"], text)


def compare_with_peer(session: Session, recording: Path, peer: Cost, expected: Path) -> None:
    folder, form = recording.parent, recording.suffix[1:]
    what = f"{folder.name}/{recording.name}"
    reading = time_to_read(recording)
    costs, verdicts = {}, set()
    for threads in (1, 2):
        costs[threads] = generate(session, folder, recording, f"--threads={threads}")
        verdicts.add(session.compare(f"{what} on {threads} threads", OURS, expected))
    ours = costs[2]
    print(
        f"{recording.name:9}{peer} {ours} ",
        session.at_least(f"{what}, speedup", peer.seconds / ours.seconds, SPEEDUP[form]),
        session.at_most(f"{what}, memory", ours.mebibytes / peer.mebibytes, SHARE_OF_MEMORY),
        f"{reading:7.3f} s {ours.seconds / reading:7.1f}    ",
        session.at_least(f"{what}, two threads", costs[1].seconds / ours.seconds, SECOND_THREAD),
        min(verdicts),
    )


def against_peer(session: Session, name: str) -> None:
    folder = workload(name)
    print(f"\n{name}\n{HEADING}")
    for kind in ("cs", "lbr"):
        if (folder / f"{kind}.txt").exists():
            peer, expected = run_peer(session, folder, kind)
            for form in ("data",) if session.quick else ("data", "txt"):
                compare_with_peer(session, folder / f"{kind}.{form}", peer, expected)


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
