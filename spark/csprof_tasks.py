"""What the executors of csprof_job.py run.

Python on an executor cannot call Spark's file systems, and Spark hands over a binary file only
whole, up to 2 GB. So each Python worker starts one small JVM with its executor's class path, and
that copies each recording straight into csprof:

    HDFS, S3, ...  ->  JVM  -- pipe -->  csprof count -  ->  counts
"""

import functools
import json
import os
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from py4j.java_gateway import GatewayParameters, JavaGateway, launch_gateway
from py4j.protocol import Py4JJavaError
from pyspark import SparkFiles, TaskContext

BUNDLE = "csprof-bundle"
COPY_SIZE = 1 << 20
MAX_WAITING = 16  # Files of counts that a task keeps before it joins them.
RETRY_SECONDS = 1
JAVA_OPTIONS = ["-Xmx256m", "-XX:+UseSerialGC", "-XX:-UsePerfData"]
ERROR_MARK = "csprof: error: "


class CsprofError(Exception):
    """A fault in the input, which another attempt would meet again."""


class ReadError(CsprofError):
    """The file system failed, which it may not do a second time."""


@dataclass(frozen=True, order=True)
class Kind:
    """Only counts of one kind can be joined. The greater kind gives the better profile."""

    branches: bool
    stacks: bool

    def __str__(self) -> str:
        branches, stacks = ("" if has else "no " for has in (self.branches, self.stacks))
        return f"{branches}branches and {stacks}call stacks"


@dataclass(frozen=True)
class Pile:
    """The joined counts of some recordings."""

    counts: bytes
    uris: list[str]


@dataclass(frozen=True)
class Partial:
    """The result for some of the recordings."""

    piles: dict[Kind | None, Pile]  # Those with no sample in the binary are of no kind.
    unreadable: list[tuple[str, str]]  # Each one's URI, and the reason.


def file_system(path: Any, configuration: Any) -> Any:
    """Local files go without Hadoop's checksum files, whose names could not hold a colon."""
    system = path.getFileSystem(configuration)
    return system.getRawFileSystem() if system.getUri().getScheme() == "file" else system


def executor_directory() -> Path:
    """A folder in spark.local.dir, which Spark clears even if the task is killed."""
    folders = os.environ["SPARK_LOCAL_DIRS"].split(",")  # Spark sets it for each Python worker.
    return Path(folders[os.getpid() % len(folders)])


def executor_java() -> tuple[str, str]:
    """The program and the class path of the JVM that this Python worker descends from."""
    process = Path("/proc/self")
    while (process / "exe").resolve().name != "java":
        parent = (process / "stat").read_text().rpartition(")")[2].split()[1]
        process = Path("/proc", parent)
    words = os.fsdecode((process / "cmdline").read_bytes()).split("\0")
    paths = [words[at + 1] for at, word in enumerate(words) if word in ("-cp", "-classpath")]
    paths += [os.environ.get("CLASSPATH", ""), f"{SparkFiles.getRootDirectory()}/*"]
    return str((process / "exe").resolve()), os.pathsep.join(filter(None, paths))


class Reader:
    def __init__(self, settings: str) -> None:
        java, class_path = executor_java()
        port, token = launch_gateway(
            jarpath=os.curdir,  # It must exist. Py4J's own jar is in the class path.
            classpath=class_path,
            java_path=java,
            javaopts=[*JAVA_OPTIONS, f"-Djava.io.tmpdir={executor_directory()}"],
            die_on_exit=True,
            enable_auth=True,
        )
        self.jvm = JavaGateway(
            gateway_parameters=GatewayParameters(port=port, auth_token=token)
        ).jvm
        self.hadoop = self.jvm.org.apache.hadoop
        self.configuration = self.hadoop.conf.Configuration(False)
        self.configuration.addResource(self.jvm.java.io.ByteArrayInputStream(settings.encode()))

    def copy(self, uri: str, pipe: int) -> str:
        """Writes the file into a pipe of this process. Returns what went wrong, if anything did."""
        sink = self.jvm.java.io.FileOutputStream(f"/proc/{os.getpid()}/fd/{pipe}")
        try:
            path = self.hadoop.fs.Path(self.jvm.java.net.URI(uri))
            source = file_system(path, self.configuration).open(path)
            self.hadoop.io.IOUtils.copyBytes(source, sink, COPY_SIZE, True)
        except Py4JJavaError as error:
            return str(error.java_exception.toString())
        finally:
            sink.close()
        return ""


# One for each Python worker, which outlives its tasks.
shared_reader = functools.cache(Reader)


@dataclass(frozen=True)
class Counter:
    binary_name: str
    flags: list[str]
    driver_scratch: Path  # It holds the driver's bundle. An executor has one that Spark unpacked.
    hadoop_settings: str = ""

    def bundle(self) -> Path:
        return Path(SparkFiles.get(BUNDLE)) if TaskContext.get() else self.driver_scratch / BUNDLE

    def scratch_directory(self) -> "tempfile.TemporaryDirectory[str]":
        parent = executor_directory() if TaskContext.get() else self.driver_scratch
        return tempfile.TemporaryDirectory(prefix="csprof-", dir=parent)

    def csprof(self) -> list[str | Path]:
        loader, libraries, csprof = (self.bundle() / name for name in ("loader", "lib", "csprof"))
        is_static = not loader.exists()
        # Spark unpacks an archive without its permissions.
        (csprof if is_static else loader).chmod(0o755)
        return [csprof] if is_static else [loader, "--library-path", libraries, csprof]

    def command(self, name: str, *arguments: str | Path) -> list[str | Path]:
        binary = self.bundle() / "binary" / self.binary_name
        return [*self.csprof(), name, "--binary", binary, "--threads=1", *self.flags, *arguments]

    def check(self, status: int, messages: str) -> str:
        """Any failure but csprof's own verdict fails the task, so that Spark tries it again."""
        messages = messages.replace(f"{self.bundle()}/binary/", "")
        if status == 1 and ERROR_MARK in messages:
            raise CsprofError(messages.partition(ERROR_MARK)[2].strip())
        if status:
            raise RuntimeError(f"csprof ended with status {status}: {messages}")
        return messages

    def run(self, name: str, *arguments: str | Path) -> str:
        """Runs a command of csprof, and returns its messages."""
        done = subprocess.run(self.command(name, *arguments), capture_output=True, errors="replace")
        return self.check(done.returncode, done.stderr)

    def kind_of(self, counts: Path) -> Kind | None:
        facts = json.loads(subprocess.check_output([*self.csprof(), "inspect", "--json", counts]))
        return Kind(facts["branch_stacks"], facts["contexts"]) if facts["used"] else None

    def count_one(self, uri: str, output: Path) -> None:
        reader = shared_reader(self.hadoop_settings)
        with (
            tempfile.TemporaryFile("w+", errors="replace", dir=output.parent) as messages,
            subprocess.Popen(
                self.command("count", "-", "-o", output),
                stdin=subprocess.PIPE,
                stderr=messages,
                env={**os.environ, "TMPDIR": str(output.parent)},
            ) as csprof,
        ):
            assert csprof.stdin
            fault = reader.copy(uri, csprof.stdin.fileno())
            csprof.stdin.close()
            status = csprof.wait()
            # csprof would take a recording that could not be read to its end as a short one.
            if fault and not (status and "Broken pipe" in fault):
                raise ReadError(fault)
            messages.seek(0)
            self.check(status, messages.read())

    def count_with_retry(self, uri: str, output: Path) -> None:
        try:
            self.count_one(uri, output)
        except ReadError as error:
            print(
                f"csprof: warning: reading {uri} again, after {error}", file=sys.stderr, flush=True
            )
            time.sleep(RETRY_SECONDS)
            self.count_one(uri, output)

    def join_files(self, files: list[Path]) -> list[Path]:
        """Adds the others to the first and deletes them. Returns what is left."""
        if len(files) > 1:
            self.run("count", *files, "-o", files[0])
        for file in files[1:]:
            file.unlink()
        return files[:1]

    def count(self, uris: list[str]) -> Partial:
        waiting: dict[Kind | None, list[Path]] = defaultdict(list)
        counted: dict[Kind | None, list[str]] = defaultdict(list)
        unreadable = []
        with self.scratch_directory() as scratch:
            for index, uri in enumerate(uris):
                output = Path(scratch, f"{index}.counts")
                try:
                    self.count_with_retry(uri, output)
                except CsprofError as error:
                    reason = str(error).removeprefix("standard input: ").removeprefix("-: ")
                    unreadable.append((uri, " ".join(reason.split())))
                    continue
                kind = self.kind_of(output)
                counted[kind].append(uri)
                waiting[kind].append(output)
                if len(waiting[kind]) == MAX_WAITING:
                    waiting[kind] = self.join_files(waiting[kind])
            piles = {
                kind: Pile(self.join_files(files)[0].read_bytes(), counted[kind])
                for kind, files in waiting.items()
            }
            return Partial(piles, unreadable)

    def join_piles(self, piles: list[Pile]) -> Pile:
        with self.scratch_directory() as scratch:
            files = [Path(scratch, f"{index}.counts") for index in range(len(piles))]
            for file, pile in zip(files, piles, strict=True):
                file.write_bytes(pile.counts)
            counts = self.join_files(files)[0].read_bytes()
        return Pile(counts, [uri for pile in piles for uri in pile.uris])

    def join(self, *parts: Partial) -> Partial:
        piles = {
            kind: self.join_piles([part.piles[kind] for part in parts if kind in part.piles])
            for kind in {kind for part in parts for kind in part.piles}
        }
        return Partial(piles, [row for part in parts for row in part.unreadable])
