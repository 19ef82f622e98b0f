"""Recording from outside: any program, attaching, fair counts, and no harm to system calls."""

import os
import re
import shutil
import signal
import statistics
import subprocess
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest

from support import CSPROF, PROBES, build, csprof, csprof_error, run
from support.recorder import SOURCES, launcher, profile_of, record, samples

TRIGGERS = pytest.mark.parametrize("trigger", ["tracer", "interrupter"])
GENEROUS = ["--budget=10"]
# Computes for as many milliseconds of CPU time as its argument says, or for ever.
CHAIN = """
    #include <stdio.h>
    #include <stdlib.h>
    #include <time.h>
    static volatile int sink;
    __attribute__((noinline)) void leaf(int n) { while (n--) if (n % 3) sink++; }
    __attribute__((noinline)) void left(void) { leaf(60); sink++; }
    __attribute__((noinline)) void right(void) { leaf(20); sink++; }
    int main(int argc, char **argv) {
        puts("ready");
        fflush(stdout);
        while (argc < 2 || clock() < atol(argv[1]) * 1000)
            for (int i = 0; i < 50000; i++) left(), right();
    }"""


def chain(*flags, compiler=None, extra=None):
    sources = {"chain.c": CHAIN, **(extra or {})}
    return build(sources, "-O2", "-g", "-fomit-frame-pointer", *flags, compiler=compiler).binary


def assert_has_contexts(binary):
    """Both chains of calls lead back to main, and have their true shares."""
    contexts = re.findall(r"(?m)^\[(.*leaf)\]:(\d+)", profile_of(binary, precise=True))
    totals = {re.sub(r":[\d.]+", "", name): int(total) for name, total in contexts}
    assert sorted(totals) == ["main @ left @ leaf", "main @ right @ leaf"]
    assert 2.3 < totals["main @ left @ leaf"] / totals["main @ right @ leaf"] < 3.7


def totals_of(binary):
    flags = ["--precise", "--ignore-stack-samples", "--format=text", "-o", "-"]
    text = csprof("gen", "--binary", binary, "perf.data", *flags).stdout
    return {name: int(total) for name, total in re.findall(r"(?m)^(\w+):(\d+)", text)}


@contextmanager
def running(*command):
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            assert process.stdout.readline() == "ready\n"
            yield process
        finally:
            process.kill()


def status_of(pid, field):
    return re.search(rf"{field}:\s+(\S+)", Path(f"/proc/{pid}/status").read_text())[1]


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.005)


@pytest.mark.parametrize(
    ("compiler", "flag"),
    [("gcc", "-static"), ("gcc", "-static-pie"), ("musl-gcc", "-pie"), ("musl-gcc", "-static")],
)
def test_static_and_musl_programs(compiler, flag):
    binary = chain(flag, compiler=compiler)
    assert "warning" not in record(binary, "200", flags=GENEROUS).stderr
    assert_has_contexts(binary)


def test_a_go_program_has_its_callers():
    Path("main.go").write_text("""
        package main
        var sink int
        //go:noinline
        func leaf(n int) { var a [9]int; for ; n > 0; n-- { a[n%9] += n }; sink += a[sink&7] }
        //go:noinline
        func middle() { leaf(900); sink++ }
        func main() { for i := 0; i < 200000; i++ { middle() }; println("done") }""")
    environment = {"PATH": os.defpath, "GOCACHE": str(CSPROF.parent / "go-cache"), "HOME": "/"}
    run("go", "build", "-o", "app", "main.go", env=environment)
    assert "done" in record("./app", flags=GENEROUS).stderr
    symbols = [line.split() for line in run("nm", "-S", "app").stdout.splitlines()]
    start, size = next((int(s[0], 16), int(s[1], 16)) for s in symbols if s[-1] == "main.main")
    found = [any(0 <= at - start < size for at in sample.stack) for sample in samples()]
    assert sum(found) > 0.8 * len(found) > 0


def test_a_child_in_another_root_with_no_environment():
    Path("root").mkdir()
    binary = shutil.copy(chain("-static", compiler="gcc"), "root/chain")
    chroot = ["/usr/sbin/chroot", "root", "/chain", "200"]
    result = record("env", "-i", "/usr/bin/unshare", "-rmpf", *chroot, flags=GENEROUS)
    assert "warning" not in result.stderr
    assert_has_contexts(binary)


def test_code_that_was_moved_to_anonymous_pages():
    mover = """
        #define _GNU_SOURCE
        #include <stdint.h>
        #include <stdlib.h>
        #include <string.h>
        #include <sys/mman.h>
        extern char _init[], etext[];
        __attribute__((constructor)) static void move(void) {
            uintptr_t at = (uintptr_t)_init & -4096, size = ((uintptr_t)etext | 4095) + 1 - at;
            void *copy = mmap(0, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
            memcpy(copy, (void *)at, size);
            if (mprotect(copy, size, PROT_READ | PROT_EXEC) ||
                mremap(copy, size, size, MREMAP_MAYMOVE | MREMAP_FIXED, at) == MAP_FAILED)
                abort();
        }"""
    binary = chain(compiler="gcc", extra={"mover.c": mover})
    record(binary, "200", flags=GENEROUS)
    assert_has_contexts(binary)


def test_a_daemon_is_followed():
    record("sh", "-c", f"setsid {chain()} 200 & exit", flags=[*GENEROUS, "--duration=60"])
    assert_has_contexts(chain())


@TRIGGERS
def test_attaching_gives_bursts_with_contexts(trigger):
    binary = shutil.copy(chain(), "./chain")
    with running(binary) as program:
        Path(binary).unlink()  # As when a server is upgraded under its feet.
        first, *words = *launcher(trigger), CSPROF, "record", "--mode=software", "-p", program.pid
        flags = ["--until-enough", "--budget=30"]
        result = csprof(*words, *flags, program=first, env={**os.environ, "PATH": ""})
        assert "that is enough" in result.stderr
        assert program.poll() is None and status_of(program.pid, "TracerPid") == "0"
    assert_has_contexts(chain())


def test_a_refusal_to_attach_gives_the_remedy():
    source = CHAIN.replace('puts("ready");', 'prctl(PR_SET_DUMPABLE, 0); puts("ready");')
    binary = build({"shy.c": "#include <sys/prctl.h>\n" + source}, "-O2").binary
    with running(binary) as program:
        # A namespace of its own takes root's rights over other processes away.
        words = ["-U", CSPROF, "record", "--mode=software", "-p", program.pid]
        assert "CAP_SYS_PTRACE" in csprof_error(*words, program="unshare")


@TRIGGERS
def test_the_program_runs_on_when_csprof_is_killed(trigger):
    with running(chain()) as program:
        words = [*launcher(trigger), CSPROF, "record", "--budget=100", "-p", str(program.pid)]
        for _ in range(12):
            with subprocess.Popen(words, stderr=subprocess.DEVNULL) as recorder:
                while status_of(program.pid, "TracerPid") == "0":
                    assert recorder.poll() is None
                recorder.kill()
            wait_until(lambda: status_of(program.pid, "State") == "R")
    assert not os.listdir()


@TRIGGERS
def test_job_control_works_on_a_process_that_is_recorded(trigger):
    with running(chain()) as program:
        words = [*launcher(trigger), CSPROF, "record", "--budget=100", "-p", str(program.pid)]
        with subprocess.Popen(words, stderr=subprocess.DEVNULL) as recorder:
            try:
                for _ in range(30):
                    time.sleep(0.005)
                    program.send_signal(signal.SIGSTOP)
                    wait_until(lambda: status_of(program.pid, "State") == "T")
                    time.sleep(0.002)
                    # It stays stopped, but for the moment in which the kernel hands it to a tracer.
                    wait_until(lambda: status_of(program.pid, "State") == "T")
                    program.send_signal(signal.SIGCONT)
                    wait_until(lambda: status_of(program.pid, "State") == "R")
            finally:
                program.kill()
    assert recorder.returncode == 0 and samples()


@TRIGGERS
@pytest.mark.parametrize("arguments", [[], ["pestered"]], ids=["alone", "ignored-signals"])
def test_no_system_call_is_cut_short(trigger, arguments):
    binary = build(SOURCES / "whole_calls.c", "-O2").binary
    result = record(binary, *arguments, recorder=trigger, flags=["--budget=50"])
    assert result.stdout == "0 " * 8 + "whole whole " and samples()


def test_a_stop_for_ptrace_is_not_taken_for_job_control():
    """One can outlast a visit by a moment. Here it lasts, as the program asks to be traced."""
    source = """
        #include <signal.h>
        #include <stdio.h>
        #include <sys/ptrace.h>
        #include <unistd.h>
        int main(void) {
            while (ptrace(PTRACE_TRACEME, 0, 0, 0)) usleep(1000);
            printf("%d\\n", getpid());
            fflush(stdout);
            raise(SIGUSR1);
        }"""
    command = [CSPROF, "record", "--mode=software", "--", build({"me.c": source}).binary]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as recorder:
        program = int(recorder.stdout.readline())
        time.sleep(0.2)
        outcome = recorder.poll()
        with suppress(ProcessLookupError):
            os.kill(program, signal.SIGKILL)
    assert outcome is None and recorder.returncode == -signal.SIGKILL


@TRIGGERS
def test_no_signal_is_lost_or_doubled(trigger):
    source = """
        #include <signal.h>
        #include <stdio.h>
        #include <sys/wait.h>
        #include <unistd.h>
        static volatile int caught;
        static void count(int number) { caught++; }
        int main(void) {
            signal(SIGRTMIN, count);
            if (!fork()) {
                for (int i = 0; i < 2000; i++, usleep(50)) kill(getppid(), SIGRTMIN);
                return 0;
            }
            while (!waitpid(-1, NULL, WNOHANG))
                for (volatile int i = 0; i < 1000; i++) {}
            printf("%d", caught);
        }"""
    binary = build({"signals.c": source}, "-O2").binary
    assert record(binary, recorder=trigger, flags=["--budget=50"]).stdout == "2000"


@pytest.mark.parametrize(
    "between", ["clock_gettime(CLOCK_MONOTONIC, &now)", "getppid()", "write(null, &now, 1)"]
)
@pytest.mark.alone
def test_code_near_calls_of_the_system_gets_its_share(between):
    source = """
        #include <fcntl.h>
        #include <time.h>
        #include <unistd.h>
        static volatile unsigned sink;
        #define DEFINE(name) __attribute__((noinline)) void name(void) { \\
            _Pragma("nounroll") for (int i = 0; i < 40; i++) sink += i; }
        DEFINE(near) DEFINE(alone)
        int main(void) {
            struct timespec now;
            int null = open("/dev/null", O_WRONLY);
            while (clock() < CLOCKS_PER_SEC) {
                for (int i = 0; i < 100000; i++) near(), BETWEEN;
                for (int i = 0; i < 100000; i++) alone();
            }
        }""".replace("BETWEEN", between)
    binary = build({"near.c": source}, *PROBES, "-w").binary
    shares = []
    for _ in range(3):  # Each recording measures the machine anew, and its speed jumps.
        record(binary, flags=["--budget=20"])
        totals = totals_of(binary)
        shares.append(totals["near"] / totals["alone"])
    assert 1 / 2.5 < statistics.median(shares) < 2.5


@pytest.mark.alone
def test_short_processes_get_their_share():
    source = """
        #include <sys/wait.h>
        #include <time.h>
        #include <unistd.h>
        static volatile unsigned sink;
        #define DEFINE(name) __attribute__((noinline)) void name(void) { \\
            for (unsigned i = 0, x = 1; i < 400000; i++) { \\
                x ^= x << 13, x ^= x >> 17, x ^= x << 5; \\
                if (x & 1) sink = x; } }
        DEFINE(in_parent) DEFINE(in_child)
        int main(void) {
            while (clock() < CLOCKS_PER_SEC / 2) {
                if (!fork()) in_child(), _exit(0);
                wait(NULL);
                in_parent();
            }
        }"""
    binary = build({"forks.c": source}, "-O2", "-g").binary
    record(binary, flags=GENEROUS)
    totals = totals_of(binary)
    assert 1 / 3 < totals["in_child"] / totals["in_parent"] < 3


@pytest.mark.alone
def test_a_shell_that_waits_does_not_hide_its_commands():
    source = """
        #include <time.h>
        static volatile unsigned sink;
        int main(void) {
            while (clock() < CLOCKS_PER_SEC / 40)
                for (int i = 0; i < 100000; i++) sink = sink * 3 + 1;
        }"""
    binary = build({"brief.c": source}, "-O2", "-g").binary
    script = 'for i in $(seq 30); do sh -c "$0; :"; done'
    csprof("record", "--budget=30", "-o", "perf.data", "--", "sh", "-c", script, binary)
    lines = run("perf", "script", "-i", "perf.data", "-F", "comm,pid").stdout.splitlines()
    assert len({line for line in lines if binary.name in line}) >= 26


def test_a_retpoline_is_the_call_that_it_stands_for(recorder):
    source = """
        #include <time.h>
        volatile unsigned sink;
        #define DEFINE(name) __attribute__((noinline)) void name(unsigned x) { \\
            for (int i = 0; i < 5; i++) if (x >> i & 1) sink = x + sizeof #name; }
        DEFINE(left) DEFINE(right)
        void (*volatile table[2])(unsigned) = {left, right};
        __attribute__((noinline)) void hop(unsigned x) { table[x >> 3 & 1](x); sink++; }
        int main(void) {
            while (clock() < CLOCKS_PER_SEC / 4) for (unsigned n = 0; n < 99999; n++) hop(n);
        }"""
    binary = build({"ret.c": source}, "-O2", "-g", "-mretpoline").binary
    record(binary, recorder=recorder)
    profile = profile_of(binary)
    totals = dict(re.findall(r"(?m)^\[main:\S+ @ hop:\S+ @ (left|right)\]:(\d+)", profile))
    assert 0.7 < int(totals["left"]) / int(totals["right"]) < 1.4
    assert re.search(r" (left:\d+ right|right:\d+ left):\d+\n", profile)


def test_a_short_recording_says_how_much_more_it_needs():
    assert re.search(r"not enough .* about \d+ more second", record(chain(), "150").stderr)


@pytest.mark.parametrize("mode", ["software", "plain"])
def test_until_enough_completes_the_file_and_lets_the_program_run(mode):
    words = [CSPROF, "record", f"--mode={mode}", "--until-enough", "--budget=20", chain()]
    with subprocess.Popen(words, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE) as recorder:
        try:
            wait_until(Path("perf.data").exists)
            assert recorder.poll() is None
        finally:
            recorder.terminate()
        assert b"that is enough" in recorder.stderr.read()
    assert recorder.returncode == -signal.SIGTERM


@pytest.mark.alone
def test_a_larger_budget_gives_more_samples():
    found = []
    for budget in (1, 16):
        record(chain(), "300", flags=[f"--budget={budget}"])
        found.append(len(samples()))
    assert found[1] > 4 * found[0]


@pytest.mark.parametrize("budget", ["0", "-1", "101", "inf"])
def test_an_impossible_budget(budget):
    assert "--budget must be" in csprof_error("record", f"--budget={budget}", "true")


def test_bursts_call_nothing_that_uses_the_vector_registers_unasked():
    # The compiler adds such calls by itself, outside any vectors_save().
    wanted = run("nm", "-uj", CSPROF.parent / "burst.o").stdout.split()
    assert wanted and not [
        name for name in wanted if re.match(r"(__)?(mem|bcmp|bzero|strlen)", name)
    ]
