"""A recorded program does not notice, and what it did is in the file."""

import os
import signal
import subprocess
import time
from pathlib import Path

import pytest

from support import CSPROF, PROGRAMS, build, run
from support.recorder import habits, profile_of, record, samples

WARNINGS = {"float_traps": "floating-point traps", "sandbox": "sandbox itself"}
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
    "tiny_coroutine",
    "faults",
    "generated_code",
    "unloading",
]


def assert_unchanged(*command, **options):
    plain = run(*command, check=False, **options)
    recorded = record(*command, check=False, **options)
    messages = [line for line in recorded.stderr.splitlines() if not line.startswith("csprof: ")]
    assert plain.stdout
    assert (recorded.stdout, recorded.returncode) == (plain.stdout, plain.returncode)
    assert messages == plain.stderr.splitlines()
    assert samples()
    return recorded.stderr


@pytest.mark.parametrize("habit", [*HABITS, *WARNINGS])
def test_habit(habit):
    messages = assert_unchanged(habits(), habit)
    assert WARNINGS[habit] in messages if habit in WARNINGS else "warning" not in messages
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
    record(build({"host.c": source}).binary, "./link", "one", second, "two")
    assert "[one]:" in profile_of(first) and "[two]:" in profile_of(second)


def test_a_program_built_with_the_address_sanitizer():
    assert_unchanged(habits("-fsanitize=address", compiler="gcc"), "small_thread")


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
