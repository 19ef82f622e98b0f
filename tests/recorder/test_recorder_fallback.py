"""The agent records what the tracer may not, and is not there otherwise."""

import os
import re
import shutil
from pathlib import Path

import pytest

from support import CSPROF, build, csprof, csprof_error, run
from support.recorder import SOURCES, habits, profile_of, record, samples

# A user without capabilities. A non-dumpable process is closed to it, even one of its own.
UNPRIVILEGED = ["unshare", "--map-user=1"]


def secretive():
    return build(SOURCES / "secretive.c", "-O2", "-g").binary


def record_under(prefix, *command):
    # The programs are short, and on a busy machine the usual budget can give them no sample.
    return run(*prefix, CSPROF, "record", "--mode=software", "--budget=20", *command)


def totals(program):
    flags = ["--ignore-stack-samples", "--format=text", "-o", "-"]
    text = csprof("gen", "--binary", program, "perf.data", *flags).stdout
    return {name: int(total) for name, total in re.findall(r"^(\w+):(\d+)", text, re.M)}


@pytest.mark.parametrize("way", ["for good", "briefly"])
def test_a_program_that_makes_itself_non_dumpable(way):
    result = record_under(UNPRIVILEGED, secretive(), way)
    assert result.stdout == "0\n" and "warning" not in result.stderr
    found = totals(secretive())
    assert found["before"] / 3 < found["after"] < 3 * found["before"]


def test_a_program_that_may_be_run_and_not_read():
    Path(shutil.copy(secretive(), "hidden")).chmod(0o111)
    record_under(UNPRIVILEGED, "./hidden")
    assert {"before", "after"} <= totals(secretive()).keys()


def test_the_warning_of_a_refused_child_names_a_mode_that_works():
    command = ["sh", "-c", f"{secretive()}; exit"]
    assert "--mode=preload" in record_under(UNPRIVILEGED, *command).stderr
    assert "after" not in totals(secretive())
    assert "warning" not in record_under(UNPRIVILEGED, "--mode=preload", *command).stderr
    assert "after" in totals(secretive())


def test_the_agent_on_standby_has_no_timer():
    source = """
        #include <stdio.h>
        #include <stdlib.h>
        #include <sys/prctl.h>
        int main(void) {
            prctl(PR_SET_NAME, "ordinary");
            printf("%d %d", !!getenv("CSPROF_RING"), getc(fopen("/proc/self/timers", "r")));
        }"""
    program = build({"ordinary.c": source}).binary
    assert record_under(UNPRIVILEGED, program).stdout == "1 -1"
    assert record_under(["unshare", "--map-root-user"], program).stdout == "0 -1"


@pytest.mark.parametrize(
    "prefix", [UNPRIVILEGED, ["unshare", "-r", "setpriv", "--bounding-set=-sys_ptrace"]]
)
def test_an_ordinary_program_has_no_agent(prefix):
    assert "CSPROF_RING" not in record_under(prefix, "bash", "-c", "env").stdout


@pytest.mark.parametrize(
    "debugger", [["strace", "-o", "trace"], ["gdb", "-nx", "-batch", "-ex", "run", "--args"]]
)
def test_a_program_under_a_debugger(debugger):
    assert "uses ptrace itself" in record(*debugger, secretive(), "briefly").stderr
    assert "after" in totals(secretive())


def test_csprof_under_strace():
    environment = {**os.environ, "LSAN_OPTIONS": "detect_leaks=0"}
    command = [CSPROF, "record", "--mode=software", habits(), "hot"]
    result = run("strace", "-f", "-o", "trace", *command, env=environment)
    assert "preloading the agent, as csprof is traced" in result.stderr
    assert "hot]:" in profile_of(habits())


@pytest.mark.parametrize("mode", ["software", "preload"])
def test_the_leak_sanitizer_works_in_children(mode):
    source = "volatile int v; int main(void) { for (int i = 0; i < 3000000; i++) v ^= i; }"
    program = build({"checked.c": source}, "-O2", "-fsanitize=address").binary
    script = f"for i in $(seq 20); do {program} || exit; done; echo done"
    assert record("sh", "-c", script, flags=[f"--mode={mode}"]).stdout == "done\n"


def test_a_program_with_the_leak_sanitizer_is_recorded_and_still_checked():
    source = """
        #include <stdlib.h>
        void *volatile kept;
        int main(void) {
            for (int i = 0; i < 100000000; i++) kept = i % 10000000 ? 0 : malloc(1);
        }"""
    result = record(build({"leak.c": source}, "-O2", "-fsanitize=leak").binary, check=False)
    assert "detected memory leaks" in result.stderr and "as LeakSanitizer" in result.stderr
    assert samples()


@pytest.mark.alone
def test_the_budget_is_the_agents_too():
    def count(budget):
        record(habits(), "hot", flags=["--mode=preload", f"--budget={budget}"])
        return len(samples())

    assert count(5) > 3 * count(0.5)


def test_what_cannot_be_preloaded():
    static = build({"static.c": "int main(void) {}"}, "-static").binary
    assert "static program" in csprof_error("record", "--mode=preload", static)
    assert "runs already" in csprof_error("record", "--mode=preload", f"--pid={os.getpid()}")
    assert not os.listdir()
