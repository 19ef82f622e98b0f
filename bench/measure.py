"""Timing a command, and keeping the score against the targets."""

import math
import os
import random
import re
import resource
import shlex
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeVar

ROOT = Path(__file__).resolve().parents[1]
CSPROF = Path(os.environ.get("CSPROF") or ROOT / "build" / "csprof").resolve()
SCRATCH = ROOT / "build" / "bench"
CACHE = Path(os.environ.get("WORKLOADS") or ROOT / "build" / "workloads").resolve()
LBRSIM = ROOT / "tools" / "lbrsim" / "lbrsim"
CPUS = len(os.sched_getaffinity(0))
FULL_CONTEXTS = [
    "--csspgo-preinliner=0",
    "--gen-cs-nested-profile=0",
    "--csprof-merge-cold-context=0",
    "--infer-missing-frames=0",
]

Command = Sequence[str | Path]
Item = TypeVar("Item")
Result = TypeVar("Result")


@dataclass(frozen=True)
class Cost:
    seconds: float
    mebibytes: float  # Peak resident memory.

    def __str__(self) -> str:
        return f"{self.seconds:8.3f} s {self.mebibytes:6.0f} MiB"


def run(command: Command, folder: Path | None = None, stdin: bytes = b"") -> bytes:
    """Returns the command's output. If it fails, shows its messages and ends the benchmark."""
    result = subprocess.run(command, cwd=folder, input=stdin, capture_output=True, check=False)
    if result.returncode:
        messages = result.stderr.decode(errors="replace")[-4000:]
        sys.exit(f"{shlex.join(map(str, command))}\nexited with {result.returncode}:\n{messages}")
    return result.stdout


def children_seconds() -> float:
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    return used.ru_utime + used.ru_stime


def in_parallel(work: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    with ThreadPoolExecutor(CPUS) as pool:
        return list(pool.map(work, items))


def measure(command: Command, runs: int) -> Cost:
    """The median of the elapsed times, and the largest peak of memory."""
    # A child of this process would start with our own peak, so GNU time is its parent.
    peak_file = SCRATCH / "peak"
    times, peaks = [], []
    for _ in range(runs):
        start = time.perf_counter()
        run(["/usr/bin/time", "--format=%M", "--output", peak_file, *command])
        times.append(time.perf_counter() - start)
        peaks.append(int(peak_file.read_text()) / 1024)
    return Cost(statistics.median(times), max(peaks))


def time_rounds(commands: Mapping[str, Command], rounds: int) -> dict[str, list[float]]:
    """Each command's time in each round. Their order within a round is shuffled."""
    times: dict[str, list[float]] = {name: [] for name in commands}
    for _ in range(rounds):
        for name in random.sample(list(commands), len(commands)):
            start = time.perf_counter()
            run(commands[name])
            times[name].append(time.perf_counter() - start)
    return times


def paired_ratio(above: Sequence[float], below: Sequence[float]) -> float:
    return statistics.median(a / b for a, b in zip(above, below, strict=True))


def best_times(commands: Sequence[Command], runs: int) -> tuple[list[float], bool]:
    """Each command's least time, and whether all runs printed the same.

    The commands take turns, so that a change in the machine's speed hits all.
    """
    best, outputs = [math.inf] * len(commands), set()
    for index, command in [*enumerate(commands)] * runs:
        start = time.perf_counter()
        outputs.add(run(command))
        best[index] = min(best[index], time.perf_counter() - start)
    return best, len(outputs) == 1


def time_to_read(file: Path) -> float:
    """The floor: seconds to copy the file out of the page cache, which this also puts it in."""
    return measure(["dd", f"if={file}", "of=/dev/null", "bs=256K"], runs=3).seconds


@dataclass
class Session:
    quick: bool
    targets: int = 0
    missed: list[str] = field(default_factory=list)
    wrong: list[str] = field(default_factory=list)
    speedups: dict[str, float] = field(default_factory=dict)  # Over llvm-profgen, by row.

    def csprof(self, *arguments: str | Path) -> Cost:
        return measure([CSPROF, *arguments], runs=1 if self.quick else 5)

    def peer(self, name: str, command: Command, input_file: Path) -> tuple[Cost, Path]:
        """Runs a peer's command once, with -o added. A quick session reuses an earlier run."""
        output, record = CACHE / f"{name}.peer", CACHE / f"{name}.cost"
        if self.quick and record.exists() and record.stat().st_mtime > input_file.stat().st_mtime:
            return Cost(*map(float, record.read_text().split())), output
        record.unlink(missing_ok=True)
        cost = measure([*command, "-o", output], runs=1)
        record.write_text(f"{cost.seconds} {cost.mebibytes}")
        return cost, output

    def compare(self, what: str, ours: Path, expected: Path) -> str:
        if ours.stat().st_size and ours.read_bytes() == expected.read_bytes():
            return "identical"
        kept = ours.rename(SCRATCH / f"different-{len(self.wrong) + 1}")
        self.wrong.append(f"{what}: {kept} differs from {expected}")
        return "DIFFERENT"

    def at_least(self, what: str, ratio: float, target: float) -> str:
        return self._score(ratio, ratio >= target, f"{what}: {ratio:.2f}, below {target:.3g}")

    def at_most(self, what: str, ratio: float, target: float) -> str:
        return self._score(ratio, ratio <= target, f"{what}: {ratio:.2f}, above {target:.3g}")

    def _score(self, ratio: float, met: bool, complaint: str) -> str:
        self.targets += 1
        if not met:
            self.missed.append(complaint)
        return f"{ratio:6.{3 if ratio < 2 else 2}f}" + (" " if met else "!")


def percent_similar(base: Path | str, test: Path | str) -> float:
    report = run(["llvm-profdata-22", "overlap", "--sample", base, test]).decode()
    return float(re.findall(r"Whole program profile similarity: ([\d.]+)%", report)[0])
