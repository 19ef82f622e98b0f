"""A Redis server of our own on the loopback interface, and loads for it."""

import contextlib
import csv
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from measure import Command, run

LOOPBACK = "127.0.0.1"
START_SECONDS = 60
KEYS = "5000"  # So few that the data soon stops growing, and each round is like the last.
SCRIPT = "return redis.call('strlen', KEYS[1]) + #ARGV[1]"
# The requests that each client process makes in a round, and what they are.
MIX = [
    (24000, "-t get"),
    (12000, "-t set"),
    (6000, "-t incr,hset"),
    (4000, "-t lpush,rpop"),
    (4000, "-t sadd,spop"),
    (4000, "zadd scores __rand_int__ player:__rand_int__"),
    (2000, "zrange scores 0 9"),
    (1000, "-t mset"),
]


@dataclass(frozen=True)
class Server:
    process: "subprocess.Popen[bytes]"
    port: int

    def client(self, program: str, *arguments: str) -> list[str]:
        return [program, "-h", LOOPBACK, "-p", str(self.port), *arguments]

    def mixed_round(self) -> None:
        """A fixed number of requests of each kind, all at once, in pipelines of four."""
        common = self.client("redis-benchmark", "-q", "-c", "4", "-P", "4", "-r", KEYS)
        commands = [[*common, "-n", str(count), *words.split()] for count, words in MIX]
        commands.append([*common, "-n", "1000", "eval", SCRIPT, "1", "key:__rand_int__", "text"])
        clients = [subprocess.Popen(command, stdout=subprocess.DEVNULL) for command in commands]
        if any([client.wait() for client in clients]):  # noqa: C419 (It must wait for all.)
            sys.exit("redis-benchmark failed")

    def speed(self, requests: int) -> tuple[float, float]:
        """Seconds for that many GETs and as many SETs, and their 99th-percentile latency in ms."""
        flags = ["--csv", "-c", "20", "-r", KEYS, "-n", str(requests), "-t", "set,get"]
        rows = list(
            csv.DictReader(run(self.client("redis-benchmark", *flags)).decode().split("\n"))
        )
        seconds = sum(requests / float(row["rps"]) for row in rows)
        return seconds, max(float(row["p99_latency_ms"]) for row in rows)

    def figure(self, name: str) -> float:
        lines = run(self.client("redis-cli", "info")).decode().split()
        return next(float(line.split(":")[1]) for line in lines if line.startswith(f"{name}:"))

    def cpu_seconds(self) -> float:
        return self.figure("used_cpu_user") + self.figure("used_cpu_sys")

    def load_for(self, cpu_seconds: float) -> None:
        end = self.cpu_seconds() + cpu_seconds
        while self.cpu_seconds() < end:
            self.mixed_round()


def free_port() -> int:
    with socket.create_server((LOOPBACK, 0)) as listener:
        return int(listener.getsockname()[1])


def await_start(process: "subprocess.Popen[bytes]", log: Path) -> None:
    """Its own log shows that the port is this server's, and not another's that took it first."""
    deadline = time.monotonic() + START_SECONDS
    while "Ready to accept connections" not in log.read_text():
        if process.poll() is not None or time.monotonic() > deadline:
            sys.exit(f"Redis did not start:\n{log.read_text()}")
        time.sleep(0.01)


@contextlib.contextmanager
def serving(command: Command, messages: IO[str] | None = None) -> Iterator[Server]:
    """Runs a command that ends in redis-server's path."""
    port = free_port()
    with tempfile.NamedTemporaryFile() as log:
        settings = ["--bind", LOOPBACK, "--port", str(port), "--save", "", "--logfile", log.name]
        process = subprocess.Popen([*command, *settings], stderr=messages)
        try:
            await_start(process, Path(log.name))
            server = Server(process, port)
            yield server
            run(server.client("redis-cli", "shutdown", "nosave"))
            if process.wait():
                sys.exit(f"Redis exited with {process.returncode}:\n{Path(log.name).read_text()}")
        finally:
            process.terminate()
            process.wait()
