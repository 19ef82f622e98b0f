"""The Spark job, on a cluster whose two workers are other hosts. `make test-spark` runs this.

Spark is slow to start, so one run meets every kind of trouble at once and the tests look at it.
"""

import contextlib
import fcntl
import json
import os
import re
import shutil
import signal
import struct
import subprocess
import sys
import time
import zlib
from dataclasses import dataclass, field
from pathlib import Path

import pytest

from support import CSPROF, PROBES, ROOT, assert_same_text, build, csprof
from support.perf_files import Event, load, perf_pipe, record, words

SPARK_HOME = Path(os.environ["SPARK_HOME"])
GAP = 2200 << 20
AUXTRACE = 71
FLAGS = ["--csprof-max-context-depth=4"]
JOB = [ROOT / "spark" / "csprof_job.py", f"--csprof={CSPROF}"]
ON_CLUSTER = [Path(__file__).with_name("cluster")]
ON_ONE_HOST = [SPARK_HOME / "bin" / "spark-submit", "--master=local[1]"]
# Most of the time goes to starting JVMs, which these options shorten.
QUICK_JAVA = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC -XX:-UsePerfData -Xverify:none"


def start_job(folder, submit, *arguments):
    settings = {
        "spark.ui.enabled": "false",
        "spark.executor.memory": "512m",
        "spark.local.dir": folder / "local",
        "spark.eventLog.enabled": "true",
        "spark.eventLog.dir": folder,
        "spark.eventLog.compress": "false",
        "spark.eventLog.rolling.enabled": "false",
        # A file system that only Hadoop knows, and only through the job's settings.
        "spark.hadoop.fs.viewfs.mounttable.fleet.link./data": folder.as_uri(),
    }
    command = [*submit, "--driver-memory=512m"]
    for name, value in settings.items():
        command += ["--conf", f"{name}={value}"]
    command += [*JOB, *arguments]
    environment = {
        **os.environ,
        "SPARK_LOCAL_IP": "127.0.0.1",
        "PYSPARK_PYTHON": sys.executable,
        "JAVA_TOOL_OPTIONS": QUICK_JAVA,
    }
    with open(folder / "log", "w") as log:
        return subprocess.Popen(command, cwd=folder, env=environment, stdout=log, stderr=log)


def write_huge(path, program):
    """A sparse recording, most of whose samples lie beyond 2 GB of data that csprof must skip."""
    mapping, samples = load(program, program.trace())
    event = Event()
    gap = record(AUXTRACE, words(GAP, 0, 0) + struct.pack("<4I", 0, 0, 0, 0))
    with open(path, "wb") as file:
        file.write(perf_pipe([event], [event.mmap(mapping), event.sample(samples[0]), gap]))
        file.seek(GAP, os.SEEK_CUR)
        file.writelines(event.sample(sample) for sample in samples[1:])


def checksums_of(path):
    return path.with_name(f".{path.name}.crc")


def write_failing(path, content):
    """A sound recording whose last block fails Hadoop's checksum, so that it is read in part."""
    assert len(content) > 2 << 20
    sums = [zlib.crc32(content[at : at + 512]) for at in range(0, len(content), 512)]
    sums[-1] ^= 1
    path.write_bytes(content)
    table = struct.pack(f">4sI{len(sums)}I", b"crc", 512, *sums)
    checksums_of(path).write_bytes(table)


class PassingFault:
    """Takes a recording's wrong checksums away while their first reader is opening them."""

    def __init__(self, recording):
        self.checksums = checksums_of(recording)
        self.lease = os.open(self.checksums, os.O_RDONLY)
        fcntl.fcntl(self.lease, fcntl.F_SETSIG, signal.SIGURG)  # Which is ignored.
        fcntl.fcntl(self.lease, fcntl.F_SETLEASE, fcntl.F_WRLCK)

    def watch(self):
        if self.checksums.exists() and fcntl.fcntl(self.lease, fcntl.F_GETLEASE) != fcntl.F_WRLCK:
            self.checksums.unlink()
            os.close(self.lease)


def write_recordings(folder, program):
    """Returns those that are sound."""
    (folder / "host b").mkdir(parents=True)
    names = [f"{n}.data" for n in range(7)] + ["host b/perf 100%.data", "host b/é.txt"]
    for period, name in enumerate(names, 401):
        recording = program.trace(period=period, limit=300)
        shutil.copy(recording.text if name.endswith(".txt") else recording.data, folder / name)
    # So many that each task joins counts before its end too.
    for name in (f"host b/{n}.data" for n in range(120)):
        shutil.copy(program.trace(limit=20).data, folder / name)
        names.append(name)
    write_huge(folder / "huge.data", program)
    shutil.copy(build("tiny.c", *PROBES).trace(stacks=False).data, folder / "other-program.data")
    # With no sample in the binary, its lack of stacks stops mattering once it has been counted.
    names.append(folder.parent / "other-program.counts")
    binary = f"--binary={program.binary}"
    csprof("count", binary, *FLAGS, folder / "other-program.data", "-o", names[-1])

    shutil.copy(program.trace(stacks=False, limit=50).data, folder / "no-stacks.data")
    other = build("calls.c", *PROBES, "-O1", "-Wl,--build-id")
    shutil.copy(other.trace(limit=50).data, folder / "other-build.data")
    for name in ("bad-disk.txt", "flaky.txt"):
        write_failing(folder / name, program.trace(limit=300).text.read_bytes() * 8)
    (folder / "empty.data").touch()
    (folder / "junk.data").write_bytes(b"\x7fELF" + bytes(8 << 20))
    (folder / "_SUCCESS").touch()
    return [folder / name for name in [*names, "flaky.txt", "huge.data"]]


def descendants(pid):
    found = [pid]
    for parent in found:
        with contextlib.suppress(OSError):
            for children in Path(f"/proc/{parent}/task").glob("*/children"):
                found += map(int, children.read_text().split())
    return found


def proc_number(pid, file, key):
    lines = Path(f"/proc/{pid}/{file}").read_text().splitlines()
    return next((int(line.split()[1]) for line in lines if line.startswith(key)), 0)


@dataclass
class Run:
    folder: Path
    binary: Path
    sound: list[Path]
    peak_memory: int = 0
    killed: bool = False
    libraries: set[str] = field(default_factory=set)
    networks: set[str] = field(default_factory=set)  # Those in which recordings were counted.
    outputs: set[Path] = field(default_factory=set)  # Of csprof.

    def watch(self, pid):
        """Kills the job's first csprof that is well into the huge recording."""
        self.peak_memory = max(self.peak_memory, proc_number(pid, "status", "VmHWM") << 10)
        words = Path(f"/proc/{pid}/cmdline").read_text().split("\0")
        counts = "count" in words and "-" in words
        if counts:
            self.networks.add(os.readlink(f"/proc/{pid}/ns/net"))
            self.outputs.add(Path(words[words.index("-o") + 1]))
        if counts and not self.killed and proc_number(pid, "io", "rchar") > 64 << 20:
            maps = Path(f"/proc/{pid}/maps").read_text().splitlines()
            self.libraries = {line.split(maxsplit=5)[5] for line in maps if " r-xp " in line}
            os.kill(pid, signal.SIGKILL)
            self.killed = True

    def task_ends(self):
        (log,) = self.folder.glob("app-*")
        events = map(json.loads, log.read_text().splitlines())
        return [event for event in events if event["Event"] == "SparkListenerTaskEnd"]


@pytest.fixture(scope="module", autouse=True)
def hopeless(tmp_path_factory):
    """A job with no usable recording, and a static csprof. It runs while the fleet's does."""
    folder = tmp_path_factory.mktemp("hopeless")
    (folder / "in").mkdir()
    (folder / "in" / "12:00.data").write_text("")
    source = f"""
        #include <stdio.h>
        #include <unistd.h>
        int main(int count, char **words) {{
            FILE *calls = fopen("{folder}/calls", "a");
            fprintf(calls, "%s\\n", words[count - 1]);
            fclose(calls);
            return execv("{CSPROF}", words);
        }}"""
    static = build({"static.c": source}, "-static-pie").binary
    binary = build("calls.c", *PROBES).binary
    job = start_job(folder, ON_ONE_HOST, f"--csprof={static}", f"--binary={binary}", "in", "out")
    yield job, folder
    job.terminate()
    job.wait()


@pytest.fixture(scope="module")
def fleet(tmp_path_factory):
    folder = tmp_path_factory.mktemp("fleet")
    program = build("calls.c", *PROBES, "-Wl,--build-id")
    seen = Run(folder, program.binary, write_recordings(folder / "recordings", program))
    arguments = [f"--binary={program.binary}", "--tasks=7", "--gen-flags=--format=text"]
    arguments += [f"--count-flags={FLAGS[0]}", "viewfs://fleet/data/recordings", "output"]
    fault = PassingFault(folder / "recordings" / "flaky.txt")
    job = start_job(folder, ON_CLUSTER, *arguments)
    deadline = time.monotonic() + 900
    try:
        while job.poll() is None and time.monotonic() < deadline:
            fault.watch()
            for pid in descendants(job.pid):
                with contextlib.suppress(OSError):  # Processes come and go.
                    seen.watch(pid)
            time.sleep(0.1)
    finally:
        job.kill()
    assert job.wait() == 0, (folder / "log").read_text()[-8000:]
    return seen


def test_profile_and_counts_are_those_of_one_machine(fleet):
    inputs = ["--binary", fleet.binary, *FLAGS, *fleet.sound]
    expected = csprof("gen", *inputs, "--format=text", "-o", "-").stdout
    assert expected.count("\n") > 50
    assert_same_text((fleet.folder / "output" / "profile").read_text(), expected)
    counts = csprof("count", *inputs, "-o", "-", text=False).stdout
    assert (fleet.folder / "output" / "counts").read_bytes() == counts


def test_two_executors_count_and_join(fleet):
    ends = fleet.task_ends()
    assert {end["Task Info"]["Executor ID"] for end in ends} == {"0", "1"}
    assert {end["Task Type"] for end in ends} == {"ShuffleMapTask", "ResultTask"}


def test_each_executor_is_on_a_host_of_its_own(fleet):
    assert {end["Task Info"]["Host"] for end in fleet.task_ends()} == {"192.0.2.1", "192.0.2.2"}
    assert len(fleet.networks - {os.readlink("/proc/self/ns/net")}) == 2


def test_executors_keep_scratch_files_in_their_local_directories(fleet):
    places = {path.relative_to(fleet.folder).parts[:2] for path in fleet.outputs}
    assert places == {("worker1", "local"), ("worker2", "local")}


def test_a_read_that_fails_is_tried_once_more(fleet):
    """The profile holds flaky.txt once, although most of it was read twice."""
    logs = "".join(log.read_text() for log in fleet.folder.glob("worker*/work/*/*/stderr"))
    again = re.findall(r"csprof: warning: reading \S*/(\S+) again, after .*ChecksumException", logs)
    assert sorted(again) == ["bad-disk.txt", "flaky.txt"]


def test_killed_task_was_tried_again(fleet):
    """It had counted smaller recordings by then, which the profile must hold only once."""
    assert fleet.killed
    failures = [end for end in fleet.task_ends() if end["Task Info"]["Failed"]]
    assert len(failures) == 1
    assert "status -9" in failures[0]["Task End Reason"]["Description"]


def test_no_process_holds_the_huge_recording(fleet):
    assert fleet.sound[-1].stat().st_size > 1 << 31
    assert 0 < fleet.peak_memory < 1 << 30


def test_csprof_runs_on_the_shipped_libraries_alone(fleet):
    libraries = fleet.libraries - {"[vdso]"}
    assert libraries and all("/csprof-bundle/" in path for path in libraries), libraries


def test_unreadable_recordings_are_listed(fleet):
    lines = (fleet.folder / "output" / "unreadable.txt").read_text().splitlines()
    reasons = {uri.rpartition("/")[2]: why for uri, why in (line.split("\t") for line in lines)}
    assert " ".join(reasons) == "bad-disk.txt empty.data junk.data no-stacks.data other-build.data"
    assert "no call stacks, and most have branches and call stacks" in reasons["no-stacks.data"]
    assert "ChecksumException" in reasons["bad-disk.txt"]
    assert "empty" in reasons["empty.data"]
    assert "Broken pipe" not in reasons["junk.data"]
    assert "build id" in reasons["other-build.data"]
    assert "132 of 137 recordings used" in (fleet.folder / "log").read_text()


def test_job_fails_if_no_recording_can_be_used(hopeless):
    job, folder = hopeless
    assert job.wait(900) == 1
    assert "csprof: error: no recording could be used" in (folder / "log").read_text()
    assert [file.name for file in (folder / "out").iterdir()] == ["unreadable.txt"]
    assert "empty" in (folder / "out" / "unreadable.txt").read_text().split("\t")[1]


def test_the_driver_keeps_scratch_files_in_its_local_directory_and_leaves_none(hopeless):
    job, folder = hopeless
    job.wait(900)
    outputs = [Path(line) for line in (folder / "calls").read_text().splitlines()]
    assert {"trial.prof", "0.counts"} <= {path.name for path in outputs}
    assert all(path.is_relative_to(folder / "local") for path in outputs), outputs
    assert list((folder / "local").iterdir()) == []


@pytest.mark.parametrize(
    "flag, message",
    [
        ("--gen-flags=--format=gcc", "to --count-flags"),
        ("--gen-flags=--precise", "to --count-flags"),
        ("--gen-flags=--precies", "unknown flag --precies"),
        ("--binary=/usr/bin/true", "true: it is stripped"),
    ],
)
def test_a_mistake_ends_the_job_before_it_asks_for_executors(tmp_path, flag, message):
    binary = build("calls.c", *PROBES).binary
    assert start_job(tmp_path, ON_ONE_HOST, f"--binary={binary}", flag, "in", "out").wait(900) == 1
    log = Path("log").read_text()
    assert re.search(f"(?m)^csprof: error: .*{message}", log) and "SparkContext" not in log
