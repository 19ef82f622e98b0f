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
from dataclasses import replace
from pathlib import Path
from typing import Any

import csprof_tasks
from csprof_tasks import BUNDLE, Counter, CsprofError, Partial, Pile
from pyspark import SparkContext

TREE_DEPTH = 3
TASKS_PER_CORE = 4
MAX_LISTED = 20
TRIAL_SAMPLE = "trial 1/1 0.0: 1 trial: 0\n"  # As perf script prints one. It is in no binary.
# csprof warns that filters do not apply to counts, but here the tasks did apply them.
FILTER_WARNING = re.compile(r"^csprof: warning: --pid, --comm and --event .*\n", re.MULTILINE)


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


def libraries_of(csprof: str) -> dict[str, str]:
    """With these and their loader, it runs on any Linux. The tarball's csprof has none."""
    listing = subprocess.run(["ldd", csprof], capture_output=True, text=True).stdout
    if "not found" in listing:
        raise CsprofError(
            f"{csprof}: ldd cannot find its libraries; install csprof on this machine"
        )
    files = {f"lib/{name}": path for name, path in re.findall(r"(\S+) => (.*) \(0x", listing)}
    loader = re.search(r"^\s*(/.*) \(0x", listing, re.MULTILINE)
    return {**files, "loader": loader[1]} if files and loader else {}


def pack(arguments: argparse.Namespace, bundle: Path) -> None:
    csprof = shutil.which(arguments.csprof)
    if not csprof:
        raise CsprofError(f"{arguments.csprof}: no such program; give its path with --csprof")
    files = {"csprof": csprof, **libraries_of(csprof)}
    files |= {f"binary/{path.name}": path for path in [arguments.binary, *arguments.ship]}
    for name, path in files.items():
        (bundle / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(path, bundle / name)


def rehearse(counter: Counter, gen_flags: list[str]) -> None:
    """A wrong flag or binary should end the job now, and not after all the counting."""
    scratch = counter.driver_scratch
    text, counts, stats = (scratch / f"trial.{suffix}" for suffix in ("txt", "counts", "json"))
    text.write_text(TRIAL_SAMPLE)
    counter.run("count", text, "-o", counts)
    try:
        counter.run("gen", *gen_flags, counts, f"--stats={stats}", "-o", scratch / "trial.prof")
    except CsprofError as error:
        if stats.exists():  # It took the counts, and only missed samples in them.
            return
        if str(error).startswith(str(counts)):
            raise CsprofError(
                f"--gen-flags: {shlex.join(gen_flags)} changes how samples are counted; "
                "move --format=gcc and the flags that csprof count has to --count-flags"
            ) from None
        raise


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


def choose(counter: Counter, total: Partial) -> tuple[Pile | None, list[tuple[str, str]]]:
    """The counts of the commonest kind of recording, and all that is left out, with the reasons."""
    kinds = {kind: pile for kind, pile in total.piles.items() if kind}
    piles = [pile for kind, pile in total.piles.items() if not kind]
    left_out = list(total.unreadable)
    if kinds:
        chosen = max(kinds, key=lambda kind: (len(kinds[kind].uris), kind))
        piles.append(kinds.pop(chosen))
        for kind, pile in kinds.items():
            reason = f"its samples have {kind}, and most have {chosen}; record all in one way"
            left_out += [(uri, reason) for uri in pile.uris]
    return counter.join_piles(piles) if piles else None, left_out


def list_unreadable(left_out: list[tuple[str, str]], file: Path) -> None:
    lines = sorted(f"{uri}\t{reason}\n" for uri, reason in left_out)
    file.write_text("".join(lines), encoding="utf-8")
    for line in lines[:MAX_LISTED]:
        print(f"csprof: warning: left out {line}", end="", file=sys.stderr)


def run(spark: SparkContext, arguments: argparse.Namespace, counter: Counter) -> None:
    files, scratch = Files(spark), counter.driver_scratch
    if files.exists(arguments.output):
        raise CsprofError(f"{arguments.output}: exists already; name a new directory")
    if not files.exists(arguments.recordings):
        raise CsprofError(f"{arguments.recordings}: no such directory")
    uris = [uri for _, uri in sorted(files.walk(arguments.recordings))]
    if not uris:
        raise CsprofError(f"{arguments.recordings}: has no recordings")

    archive = scratch / "bundle.tar"
    with tarfile.open(archive, "w") as tar:
        for path in counter.bundle().iterdir():  # Hadoop refuses an entry for the folder itself.
            tar.add(path, path.name)
    spark.addArchive(f"{archive.as_uri()}#{BUNDLE}")
    spark.addPyFile(csprof_tasks.__file__)
    on_executors = replace(counter, hadoop_settings=files.settings())
    tasks = max(arguments.tasks or TASKS_PER_CORE * spark.defaultParallelism, 1)
    used, left_out = choose(counter, count(spark, on_executors, uris, tasks))

    list_unreadable(left_out, scratch / "unreadable.txt")
    files.publish(scratch / "unreadable.txt", arguments.output)
    if not used:
        raise CsprofError(f"no recording could be used; see {arguments.output}/unreadable.txt")
    (scratch / "counts").write_bytes(used.counts)
    files.publish(scratch / "counts", arguments.output)
    account = counter.run(
        "gen", *arguments.gen_flags, scratch / "counts", "-o", scratch / "profile"
    )
    account = FILTER_WARNING.sub("", account)
    files.publish(scratch / "profile", arguments.output)
    print(account.replace(str(scratch), arguments.output), end="", file=sys.stderr)
    print(f"  {len(used.uris)} of {len(uris)} recordings used", file=sys.stderr)


def local_directory() -> str:
    """The driver's folder in spark.local.dir, or in what the cluster puts in its place.

    Spark's JVM knows it before the job asks for any executor.
    """
    SparkContext._ensure_initialized()
    spark = SparkContext._jvm.org.apache.spark
    return str(spark.util.Utils.getLocalDir(spark.SparkConf()))


def main() -> None:
    arguments = parse_arguments()
    with tempfile.TemporaryDirectory(prefix="csprof-", dir=local_directory()) as folder:
        scratch = Path(folder)
        counter = Counter(arguments.binary.name, arguments.count_flags, scratch)
        try:
            pack(arguments, counter.bundle())
            rehearse(counter, arguments.gen_flags)
            with SparkContext(appName="csprof") as spark:
                run(spark, arguments, counter)
        except (CsprofError, OSError) as error:
            sys.exit(f"csprof: error: {str(error).replace(f'{scratch}/counts', 'the counts')}")


if __name__ == "__main__":
    main()
