"""What recording costs a program, and what it costs csprof.

A round runs each variant once, in a shuffled order, and compares it with that round's plain run.
The control is a second plain run, and so shows the noise. Times are the program's own, from its
start to its end. For `busy`, duk and csprof must share one core, as they do when all cores are
taken.
"""

import contextlib
import functools
import os
import random
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO

import real_builds
from measure import Command, Session
from recorder_programs import FOLDER, PROGRAMS, Recorder, binary, job, named
from redis_server import Server, serving

ROWS = [*(program.name for program in PROGRAMS), "busy", "redis"]
VARIANTS = ["plain", "control", "launched", "attached"]
MOST_SLOWDOWN = 1.03
RUN_SECONDS = 1
REDIS_REQUESTS = 20000
TIMER = ["bash", "-c", 'LC_ALL=C TIMEFORMAT="took %3R %3U %3S"; time "$@"', "bash"]


@dataclass
class Tally:
    """The runs of one variant."""

    seconds: list[float] = field(default_factory=list)
    latencies: list[float] = field(default_factory=list)
    program_cpu: float = 0
    csprof_cpu: float = 0
    branches: int = 0

    def add_branches(self, messages: str) -> None:
        self.branches += sum(map(int, re.findall(r"with (\d+) branches", messages)))


def start(command: Command, messages: IO[str]) -> "subprocess.Popen[bytes]":
    return subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=messages)


def read(messages: IO[str]) -> str:
    messages.seek(0)
    return messages.read()


def finish(process: "subprocess.Popen[bytes]", messages: IO[str]) -> float:
    """Waits for it, and gives its CPU time with its children's."""
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        sys.exit(f"{process.args!r} exited with {process.returncode}:\n{read(messages)}")
    return float(usage.ru_utime + usage.ru_stime)


def run_program(recorder: Recorder, command: Command, variant: str, tally: Tally) -> None:
    output = FOLDER / "overhead.data"
    with tempfile.TemporaryFile("w+") as log:
        if variant == "launched":
            all_cpu = finish(start(recorder.launching(output, [*TIMER, *command]), log), log)
            seconds, user, system = map(float, re.findall(r"took (.*)", read(log))[0].split())
            cpu, csprof_cpu = user + system, all_cpu - user - system
        else:
            begin, program = time.perf_counter(), start(command, log)
            attach = recorder.attaching(output, program.pid)
            csprof = start(attach, log) if variant == "attached" else None
            cpu = finish(program, log)
            seconds = time.perf_counter() - begin
            csprof_cpu = finish(csprof, log) if csprof else 0
        tally.seconds.append(seconds)
        tally.program_cpu += cpu
        tally.csprof_cpu += csprof_cpu
        tally.add_branches(read(log))


def take_turns(runs: dict[str, Callable[[], None]], rounds: int) -> None:
    order = random.Random(0)
    for _ in range(rounds):
        for variant in order.sample(list(runs), len(runs)):
            runs[variant]()


def time_program(recorder: Recorder, name: str, rounds: int) -> dict[str, Tally]:
    program = named("duk" if name == "busy" else name)
    command: Command = [binary(program, "ordinary"), *job(program, RUN_SECONDS)]
    tallies = {variant: Tally() for variant in VARIANTS}
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(cores)} if name == "busy" else cores)
    run_once = functools.partial(run_program, recorder, command)
    take_turns({v: functools.partial(run_once, v, tallies[v]) for v in VARIANTS}, rounds)
    os.sched_setaffinity(0, cores)
    return tallies


def own_cpu_seconds(pid: int) -> float:
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


@contextlib.contextmanager
def redis(recorder: Recorder, variant: str, tally: Tally) -> Iterator[Server]:
    """A server for one variant, which lives through all the rounds."""
    output = FOLDER / f"overhead.{variant}.data"
    command: Command = [real_builds.binary("redis", "clang")]
    if variant == "launched":
        command = recorder.launching(output, command)
    with tempfile.TemporaryFile("w+") as log:
        with serving(command, log) as server:
            attach = recorder.attaching(output, server.process.pid)
            attached = start(attach, log) if variant == "attached" else None
            server.speed(REDIS_REQUESTS)  # It fills the database.
            yield server
            tally.program_cpu = server.cpu_seconds()
            if variant == "launched":
                tally.csprof_cpu = own_cpu_seconds(server.process.pid)
        if attached:
            tally.csprof_cpu = finish(attached, log)
        tally.add_branches(read(log))


def load_redis(server: Server, tally: Tally) -> None:
    seconds, latency = server.speed(REDIS_REQUESTS)
    tally.seconds.append(seconds)
    tally.latencies.append(latency)


def time_redis(recorder: Recorder, rounds: int) -> dict[str, Tally]:
    tallies = {variant: Tally() for variant in VARIANTS}
    with contextlib.ExitStack() as stack:
        servers = {v: stack.enter_context(redis(recorder, v, tallies[v])) for v in VARIANTS}
        runs = {v: functools.partial(load_redis, servers[v], tallies[v]) for v in VARIANTS}
        take_turns({**runs}, rounds)
    return tallies


def show_variant(session: Session, name: str, variant: str, tallies: dict[str, Tally]) -> None:
    tally = tallies[variant]
    ratios = [a / b for a, b in zip(tally.seconds, tallies["plain"].seconds, strict=True)]
    low, median, high = statistics.quantiles(ratios)
    score, cost = f"{median:6.3f} ", ""
    if variant in ("launched", "attached"):
        if name != "busy":
            score = session.at_most(f"{name}, {variant}", median, MOST_SLOWDOWN)
        cost = f"{100 * tally.csprof_cpu / tally.program_cpu:9.1f}%"
        cost += f"{tally.branches / tally.program_cpu:14,.0f}"
    line = f"{name:8} {variant:9} {score} ({low:.3f} to {high:.3f}) {cost:24}"
    if tally.latencies:
        line += f"  {2 * REDIS_REQUESTS / statistics.median(tally.seconds):,.0f} requests a second,"
        line += f" 99% within {statistics.median(tally.latencies):.3f} ms"
    print(line.rstrip(), flush=True)


def show(session: Session, recorder: Recorder, rows: list[str], rounds: int) -> None:
    print(f"\nTime over a plain run's: median and quartiles of {rounds} rounds")
    print(f"{'':42}csprof's CPU  branches a CPU second")
    for name in (name for name in rows if name in ROWS):
        if name == "redis":
            tallies = time_redis(recorder, rounds)
        else:
            tallies = time_program(recorder, name, rounds)
        for variant in VARIANTS if name == "redis" else VARIANTS[1:]:
            show_variant(session, name, variant, tallies)
