"""Files that the real `perf record` writes, with perf's own count of their samples."""

import re
from pathlib import Path

import pytest

from support import build, run
from support.perf_files import inspect, shares

pytestmark = pytest.mark.more_tools

SPIN = {
    "spin.c": """
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>
int main(void) {
    fork();
    while (clock() < CLOCKS_PER_SEC / 25)
        for (volatile int i = 0; i < 100000; i++) {}
    wait(0);
}
"""
}

WAYS = [
    "",
    "-g",
    "--call-graph dwarf",
    "-z",
    "-z -g -m 8",
    "-a",
    "--threads",
    "--threads -z",
    "--buildid-mmap",
    "-e page-faults -d --sample-cpu --phys-data --code-page-size -W -I",
    "-e {task-clock,page-faults}:S -s",
]


def record(*flags, **options):
    binary = build(SPIN, "-O1", "-g", "-Wl,--build-id").binary
    command = ["perf", "record", "--no-buildid-cache", "--no-bpf-event", "-e", "cpu-clock", *flags]
    return binary, run(*command, binary, **options)


def perf_count(path):
    stats = run("perf", "report", "--stats", "-i", path).stdout
    return int(re.search(r"SAMPLE events: +(\d+)", stats).group(1))


def assert_both_processes_ran(report, binary):
    assert sum(process["comm"] == "spin" for process in report["processes"]) >= 2
    assert shares(report)[str(binary)] > 50
    assert report["malformed"] == 0 and not report["branch_stacks"]


@pytest.mark.parametrize("flags", WAYS)
def test_counts_agree_with_perf(flags):
    binary, _ = record(*flags.split(), "-o", "perf.data")
    report = inspect("perf.data")
    assert report["samples"] == perf_count("perf.data")
    assert report["call_stacks"] == ("-g" in flags)
    assert report["stack_dumps"] == ("dwarf" in flags)
    assert [event["name"] for event in report["events"] if event["used"]] == ["cpu-clock"]
    assert_both_processes_ran(report, binary)


@pytest.mark.parametrize("flags", ["-g", "-z"])
def test_pipe_mode(flags):
    binary, result = record(flags, "-o", "-", text=False)
    Path("perf.data").write_bytes(result.stdout)
    report = inspect("-", input=result.stdout)
    # `perf report --stats` cannot read a compressed pipe.
    lines = run("perf", "script", "-G", "-F", "tid", "-i", "perf.data").stdout
    assert report["samples"] == lines.count("\n")
    assert_both_processes_ran(report, binary)


@pytest.mark.parametrize("flags", [[], ["-g"]])
def test_perfs_default_text_has_the_same_samples(flags):
    binary, _ = record(*flags, "-o", "perf.data")
    script = ["perf", "script", "--show-mmap-events", "--show-task-events", "--no-inline"]
    Path("perf.txt").write_text(run(*script, "-i", "perf.data").stdout)
    data, text = inspect("perf.data"), inspect("perf.txt")
    for key in "samples", "malformed", "call_stacks", "processes":
        assert text[key] == data[key]
    assert shares(text)[str(binary)] == shares(data)[str(binary)]
    assert data["binaries"][0]["build_id"] == inspect(binary)["build_id"]
