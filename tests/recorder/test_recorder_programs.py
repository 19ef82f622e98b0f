"""A recorded program does not notice, and what it did is in the file."""

import os
import re
import shutil
import signal
import subprocess
import time
from pathlib import Path

import pytest

from support import CSPROF, PROGRAMS, build, csprof, run
from support.recorder import FLAGS, SOURCES, assert_unchanged, habits, profile_of, record, samples

LOADER = "/lib64/ld-linux-x86-64.so.2"
SANDBOXES = ["sandbox", "no_sigreturn", "filter_and_exec", "filter_by_syscall", "filtered_threads"]
WARNINGS = {"float_traps": "floating-point traps", **dict.fromkeys(SANDBOXES, "sandbox itself")}
HABITS = [
    "small_thread",
    "c11_thread",
    "setuid_and_cancel",
    "forked",
    "executed",
    "closed_files",
    "blocking_calls",
    "own_signals",
    "alternate_stack",
    "dead_signal_stack",
    "freed_signal_stack",
    "late_signal_handler",
    "jump_from_handler",
    "jump_from_small_stack",
    "main_thread_leaves",
    "whole_system_calls",
    "tiny_coroutine",
    "faults",
    "generated_code",
    "unloading",
]


@pytest.mark.parametrize("habit", [*HABITS, *WARNINGS])
def test_habit(habit, recorder):
    messages = assert_unchanged(habits(), habit, recorder=recorder)
    if habit == "float_traps":
        assert WARNINGS[habit] in messages
    elif habit in WARNINGS:
        assert recorder != "agent" or WARNINGS[habit] in messages
    else:
        assert "warning" not in messages
    assert "hot]:" in profile_of(habits())


def test_exceptions():
    source = """
        #include <cstdio>
        __attribute__((noinline)) void thrower(int n) {
            for (volatile int i = 0; i < 900; i = i + 1) {}
            if (n % 2) throw n;
        }
        int main() {
            long sum = 0;
            for (int n = 0; n < 400000; n++) try { thrower(n); } catch (int v) { sum += v; }
            std::printf("%ld\\n", sum);
        }"""
    binary = build({"throw.cc": source}, "-O2", "-g").binary
    assert_unchanged(binary)
    contexts = [line for line in profile_of(binary).splitlines() if "throweri]" in line]
    assert len(contexts) == 1 and contexts[0].startswith("[main:")


@pytest.mark.parametrize("way_out", ["ret", "jmp *target(%rip)"])
def test_a_burst_that_starts_in_a_stub_finds_its_callers(way_out):
    # As lld's PLT stubs, this one has no call-frame information. It is slow, so that ticks hit it.
    source = """
        static volatile int sink;
        void stub(void);
        void leaf(void) {}
        void (*target)(void) = leaf;
        asm(".text; stub: .rept 12; sqrtsd %xmm0, %xmm0; .endr; WAY_OUT");
        __attribute__((noinline)) void caller(void) { stub(); sink++; }
        int main(void) {
            for (int i = 0; i < 6000000; i++) caller();
        }""".replace("WAY_OUT", way_out)
    binary = build({"stub.c": source}, "-O2", "-g").binary
    record(binary)
    # main has three frames of the C library above it.
    assert min(len(sample.stack) for sample in samples()) >= 4


def test_libraries_that_take_each_others_place():
    body = "volatile int v; void %s(void) { for (int i = 0; i < 90000000; i++) if (i %% 3) v++; }"
    first, second = (
        build({f"{name}.c": body % name}, "-O2", "-g", "-shared", "-fPIC").binary
        for name in ("one", "two")
    )
    Path("link").symlink_to(first)
    source = """
        #include <dlfcn.h>
        int main(int argc, char **argv) {
            for (int i = 1; i < argc; i += 2) {
                void *library = dlopen(argv[i], RTLD_NOW);
                ((void (*)(void))dlsym(library, argv[i + 1]))();
                dlclose(library);
            }
        }"""
    record(build({"host.c": source}).binary, "./link", "one", second, "two", flags=["--budget=20"])
    assert "[one]:" in profile_of(first) and "[two]:" in profile_of(second)


def test_a_program_built_with_the_address_sanitizer(recorder):
    program = habits("-fsanitize=address", compiler="gcc")
    assert_unchanged(program, "small_thread", recorder=recorder)


def test_a_program_built_with_the_thread_sanitizer(recorder):
    source = """
        #include <pthread.h>
        #include <stdio.h>
        #include <stdlib.h>
        static void *worker(void *unused) {
            for (int i = 0; i < 300000; i++) {
                long *volatile p = malloc(64);
                for (int k = 0; k < 30; k++) *p = i + k;
                free(p);
            }
            return unused;
        }
        int main(void) {
            pthread_t thread;
            pthread_create(&thread, NULL, worker, NULL);
            worker(NULL);
            printf("%d\\n", pthread_join(thread, NULL));
        }"""
    program = build({"no_race.c": source}, "-O1", "-g", "-fsanitize=thread").binary
    assert_unchanged(program, recorder=recorder)


def test_a_musl_child(recorder):
    source = """
        #include <pthread.h>
        #include <signal.h>
        #include <stdio.h>
        static void *greet(void *unused) { puts("hello"); return unused; }
        int main(void) {
            pthread_t thread;
            sigaction(SIGUSR1, &(struct sigaction){.sa_handler = SIG_IGN}, NULL);
            return pthread_create(&thread, NULL, greet, NULL) || pthread_join(thread, NULL);
        }"""
    child = build({"musl.c": source}, compiler="musl-gcc").binary
    messages = assert_unchanged("sh", "-c", f"{habits()} hot; {child}; exit $?", recorder=recorder)
    assert recorder != "agent" or "runs with musl" in messages


def test_a_loader_that_does_not_search_the_system(recorder):
    Path("lib").mkdir()
    for name in ("libc.so.6", "libm.so.6"):
        shutil.copy(run("gcc", f"-print-file-name={name}").stdout.strip(), "lib")
    own = Path(shutil.copy(LOADER, "lib")).resolve()
    code = own.read_bytes().replace(b"/lib/x86_64-linux-gnu/", b"/lib/x86_64-other-gnu/")
    own.write_bytes(code.replace(b"/etc/ld.so.cache", b"/etc/ld.so.other"))
    program = habits(f"-Wl,--dynamic-linker=lib/{own.name},-rpath,lib")
    assert_unchanged(program, "c11_thread", recorder=recorder)
    assert "hot]:" in profile_of(program)


def test_a_program_that_is_started_by_its_loader(recorder):
    shutil.copy(habits(), "app")
    assert_unchanged(LOADER, "--library-path", ".", "./app", "c11_thread", recorder=recorder)
    assert "hot]:" in profile_of("app")


def test_a_program_with_a_zydis_of_its_own(recorder):
    source = "void ZydisDecoderDecodeInstruction(void) { __builtin_trap(); }"
    program = build([SOURCES / "habits.c", {"own.c": source}], "-O2", "-rdynamic", *FLAGS).binary
    assert "warning" not in assert_unchanged(program, "c11_thread", recorder=recorder)


@pytest.mark.alone
def test_short_threads_get_their_share(recorder):
    source = """
        #include <pthread.h>
        static volatile unsigned sink;
        #define DEFINE(name) __attribute__((noinline)) void *name(void *unused) { \\
            for (unsigned i = 0, x = 1; i < 200000; i++) { \\
                x ^= x << 13, x ^= x >> 17, x ^= x << 5; \\
                if (x & 1) sink = x; } \\
            return unused; }
        DEFINE(in_main) DEFINE(in_thread)
        int main(void) {
            for (int i = 0; i < 400; i++) {
                pthread_t thread;
                pthread_create(&thread, NULL, in_thread, NULL);
                pthread_join(thread, NULL);
                in_main(NULL);
            }
        }"""
    program = build({"short.c": source}, "-O2", "-g").binary
    record(program, recorder=recorder)
    flags = ["--ignore-stack-samples", "--format=text", "-o", "-"]
    text = csprof("gen", "--binary", program, "perf.data", *flags).stdout
    totals = {name: int(total) for name, total in re.findall(r"^(in_\w+):(\d+)", text, re.M)}
    assert 1 / 3 < totals["in_thread"] / totals["in_main"] < 3


PYTHON = """
import concurrent.futures, hashlib, json, re, sys
def job(n):
    return hashlib.md5(re.sub(r"[1-5]+", "x", json.dumps(list(range(n)))).encode()).hexdigest()
print(list(concurrent.futures.ThreadPoolExecutor(3).map(job, range(90000, 90006))), input())
sys.exit("the end")
"""
SHELL = "for i in $(seq 25); do seq ${i}000 | sort -r | gzip | cksum; done; exit 9"


@pytest.mark.parametrize(
    "command",
    [
        ["/usr/bin/python3", "-c", PYTHON],
        ["gdb", "-nx", "-batch", "-ex", "info functions ^cfi_", "-ex", "ptype struct ring", CSPROF],
        ["clang++-22", "-O2", "-S", "-o", "-", PROGRAMS / "shapes.cc"],
        ["bash", "-c", SHELL],
    ],
    ids=["python", "gdb", "clang", "shell"],
)
def test_real_program(command):
    assert_unchanged(*command, input="its own input\n")


def test_the_recording_survives_a_crash():
    result = run(CSPROF, "record", "--mode=software", habits(), "crash", check=False)
    assert result.returncode == -signal.SIGSEGV
    assert "hot]:" in profile_of(habits())


def start_server(*flags):
    command = [CSPROF, "record", "--mode=software", *flags, habits(), "serve"]
    server = subprocess.Popen(command, stdout=subprocess.PIPE, text=True, start_new_session=True)
    assert server.stdout.readline() == "ready\n"
    return server


@pytest.mark.parametrize(
    ("send", "number"), [(os.killpg, signal.SIGINT), (os.kill, signal.SIGTERM)]
)
def test_a_signal_reaches_the_program_once(send, number):
    server = start_server()
    send(server.pid, number)
    assert (server.communicate(timeout=60)[0], server.returncode) == ("1\n", 3)
    assert "hot]:" in profile_of(habits())


def test_the_file_is_complete_when_the_window_ends():
    started = time.monotonic()
    server = start_server("--delay=0.5", "--duration=1")
    try:
        while not Path("perf.data").exists():
            assert server.poll() is None and time.monotonic() < started + 60
            time.sleep(0.02)
        times = [sample.time / 1e9 for sample in samples()]
        assert started + 0.5 < times[0] < times[-1]
        assert "spin]:" in profile_of(habits()) or "hot]:" in profile_of(habits())
        assert server.poll() is None
    finally:
        server.terminate()
    assert (server.communicate(timeout=60)[0], server.returncode) == ("1\n", 3)
