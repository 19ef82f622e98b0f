"""Makes one profile from a directory of recordings, on Spark. docs/fleets.md is its manual.

    spark-submit csprof_job.py --binary=app hdfs:///recordings hdfs:///profiles/monday

The executors count the recordings, their counts are joined in a tree, and the driver generates the
profile once. Counts are only ever a task's result, so a task that is retried counts nothing twice.
"""

import argparse
import re
import shlex
import shutil
import subprocess
import sys
import tarfile
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import csprof_tasks
from csprof_tasks import BUNDLE, Counter, CsprofError, Partial
from pyspark import SparkContext

TREE_DEPTH = 3
TASKS_PER_CORE = 4
MAX_LISTED = 20


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description="Makes one profile from many recordings.")
    add = parser.add_argument
    add("recordings", help="a directory in any of Spark's file systems")
    add("output", help="a new directory there, for profile, counts and unreadable.txt")
    add("--binary", type=Path, required=True, help="the program that was recorded")
    add("--ship", type=Path, action="append", default=[], help="a debug or .dwp file that it needs")
    add("--csprof", default="csprof", help="the csprof to ship (default: the one in PATH)")
    add("--count-flags", type=shlex.split, default=[], help="for csprof count and csprof gen")
    add("--gen-flags", type=shlex.split, default=[], help="for csprof gen alone")
    add("--tasks", type=int, help=f"how many (default: {TASKS_PER_CORE} for each core)")
    return parser.parse_args()


def pack(arguments: argparse.Namespace, archive: Path) -> None:
    """csprof goes with its libraries and its loader, so that executors may run any Linux."""
    csprof = shutil.which(arguments.csprof)
    if not csprof:
        raise CsprofError(f"{arguments.csprof}: no such program; give its path with --csprof")
    listing = subprocess.run(["ldd", csprof], capture_output=True, text=True).stdout
    loader = re.search(r"^\s*(/.*) \(0x", listing, re.MULTILINE)
    if not loader or "not found" in listing:
        raise CsprofError(
            f"{csprof}: ldd cannot find its libraries; install csprof on this machine"
        )
    files = {"csprof": csprof, "loader": loader[1]}
    files |= {f"lib/{name}": path for name, path in re.findall(r"(\S+) => (.*) \(0x", listing)}
    files |= {f"binary/{path.name}": path for path in [arguments.binary, *arguments.ship]}
    with tarfile.open(archive, "w", dereference=True) as tar:
        for name, path in files.items():
            tar.add(path, name)


class Files:
    """Spark's file systems, as the driver's own JVM sees them."""

    def __init__(self, spark: SparkContext) -> None:
        self.jvm: Any = spark._jvm
        self.configuration: Any = spark._jsc.hadoopConfiguration()

    def locate(self, name: str) -> tuple[Any, Any]:
        path = self.jvm.org.apache.hadoop.fs.Path(name)
        return csprof_tasks.file_system(path, self.configuration), path

    def exists(self, name: str) -> bool:
        system, path = self.locate(name)
        return bool(system.exists(path))

    def walk(self, name: str) -> Iterator[tuple[int, str]]:
        """Each file's size and URI. As in Spark, a name that starts with . or _ is hidden."""
        system, top = self.locate(name)
        directories = [top]
        while directories:
            for status in system.listStatus(directories.pop()):
                path = status.getPath()
                if path.getName().startswith((".", "_")):
                    continue
                if status.isDirectory():
                    directories.append(path)
                else:
                    yield status.getLen(), path.toUri().toString()

    def publish(self, file: Path, directory: str) -> None:
        """The file appears whole or not at all."""
        system, partial = self.locate(f"{directory}/_{file.name}")
        system.copyFromLocalFile(self.locate(file.as_uri())[1], partial)
        if not system.rename(partial, self.locate(f"{directory}/{file.name}")[1]):
            raise CsprofError(f"{directory}: cannot rename _{file.name}; check the permissions")

    def settings(self) -> str:
        text = self.jvm.java.io.StringWriter()
        self.configuration.writeXml(text)
        return str(text.toString())


def count(spark: SparkContext, counter: Counter, uris: list[str], tasks: int) -> Partial:
    """Deals the recordings out like cards, so that if they are sorted by size all get as much."""
    hands = [uris[first::tasks] for first in range(min(tasks, len(uris)))]
    counted = spark.parallelize(hands, len(hands)).map(counter.count)
    total: Partial = counted.treeReduce(counter.join, TREE_DEPTH)
    return total


def list_unreadable(total: Partial, file: Path) -> None:
    lines = sorted(f"{uri}\t{reason}\n" for uri, reason in total.unreadable)
    file.write_text("".join(lines), encoding="utf-8")
    for line in lines[:MAX_LISTED]:
        print(f"csprof: warning: left out {line}", end="", file=sys.stderr)


def run(spark: SparkContext, arguments: argparse.Namespace, scratch: Path) -> None:
    files = Files(spark)
    if files.exists(arguments.output):
        raise CsprofError(f"{arguments.output}: exists already; name a new directory")
    if not files.exists(arguments.recordings):
        raise CsprofError(f"{arguments.recordings}: no such directory")
    uris = [uri for _, uri in sorted(files.walk(arguments.recordings))]
    if not uris:
        raise CsprofError(f"{arguments.recordings}: has no recordings")

    pack(arguments, scratch / "bundle.tar")
    spark.addArchive(f"{(scratch / 'bundle.tar').as_uri()}#{BUNDLE}")
    spark.addPyFile(csprof_tasks.__file__)
    counter = Counter(arguments.binary.name, arguments.count_flags, files.settings())
    # A mistyped flag should end the job now, and not after all the counting.
    counter.run("count", "--help")
    counter.run("gen", *arguments.gen_flags, "--help")

    tasks = max(arguments.tasks or TASKS_PER_CORE * spark.defaultParallelism, 1)
    total = count(spark, counter, uris, tasks)
    list_unreadable(total, scratch / "unreadable.txt")
    files.publish(scratch / "unreadable.txt", arguments.output)
    if not total.counts:
        raise CsprofError(f"no recording could be used; see {arguments.output}/unreadable.txt")
    (scratch / "counts").write_bytes(total.counts)
    files.publish(scratch / "counts", arguments.output)
    account = counter.run(
        "gen", *arguments.gen_flags, scratch / "counts", "-o", scratch / "profile"
    )
    files.publish(scratch / "profile", arguments.output)
    print(account.replace(str(scratch), arguments.output), end="", file=sys.stderr)
    print(f"  {len(uris) - len(total.unreadable)} of {len(uris)} recordings used", file=sys.stderr)


def main() -> None:
    arguments = parse_arguments()
    try:
        with SparkContext(appName="csprof") as spark, tempfile.TemporaryDirectory() as scratch:
            run(spark, arguments, Path(scratch))
    except (CsprofError, FileNotFoundError) as error:
        sys.exit(f"csprof: error: {error}")


if __name__ == "__main__":
    main()
