"""Programs that could trip the tracer up, or that it could harm."""

import re
import subprocess
import time
from contextlib import ExitStack
from pathlib import Path

import pytest

from support import CSPROF, build, csprof
from support.commands import ROOT
from support.recorder import launcher, profile_of, record, samples

TRIGGERS = pytest.mark.parametrize("trigger", ["tracer", "interrupter"])
GENEROUS = ["--budget=30"]
PRELUDE = """
    #define _GNU_SOURCE
    #include <dlfcn.h>
    #include <pthread.h>
    #include <signal.h>
    #include <stdio.h>
    #include <stdlib.h>
    #include <time.h>
    #include <unistd.h>
    static volatile int sink;
    __attribute__((noinline)) void work(int n) { while (n--) if (n % 3) sink++; }
    void work_until(int milliseconds) { while (clock() < milliseconds * 1000) work(300000); }
    """


def program(source):
    return build({"case.c": PRELUDE + source}, "-O2", "-g", "-w").binary


@pytest.mark.parametrize("install", ["cp", "cp --remove-destination"])
def test_a_library_that_is_rebuilt_and_loaded_again(install):
    body = """
        const char padding[%d] = {1};
        volatile int sink;
        void %s(void) { for (int i = 0; i < 300000; i++) if (i %% 3) sink++; }"""
    sizes = {"large": 1 << 20, "small": 9, "third": 9}
    flags = ["-O2", "-g", "-shared", "-fPIC", "-Wl,--build-id"]
    libraries = {n: build({f"{n}.c": body % (s, n)}, *flags).binary for n, s in sizes.items()}
    host = program("""
        int main(int argc, char **argv) {
            for (int i = 1; i < argc; i += 2) {
                system(argv[i]);
                void *library = dlopen("./the plugin.so", RTLD_NOW);
                void (*function)(void) = dlsym(library, argv[i + 1]);
                for (clock_t end = clock() + 60000; clock() < end;) function();
                dlclose(library);
            }
        }""")
    steps = [(f"{install} {path} 'the plugin.so'", name) for name, path in libraries.items()]
    record(host, *(word for step in steps for word in step), flags=GENEROUS)
    for name, path in libraries.items():
        assert re.search(rf"\[{name}\]:[1-9]", profile_of(path))


def test_a_blocked_sigcont_stays_pending():
    binary = program("""
        int main(void) {
            sigset_t set;
            sigfillset(&set);
            sigprocmask(SIG_BLOCK, &set, NULL);
            usleep(60000); // Until a visit that has begun is over.
            kill(getpid(), SIGCONT);
            work_until(100);
            sigpending(&set);
            printf("%d", sigismember(&set, SIGCONT));
        }""")
    assert record(binary, flags=GENEROUS).stdout == "1" and samples()


def test_a_sandbox_that_forbids_restart_syscall():
    binary = program("""
        #include <linux/filter.h>
        #include <linux/seccomp.h>
        #include <sys/prctl.h>
        #include <sys/syscall.h>
        int main(void) {
            struct sock_filter code[] = {
                BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0),
                BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_restart_syscall, 0, 1),
                BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
                BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)};
            prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
            int failed = prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){4, code});
            while (clock() < 200000) work(30000), failed |= usleep(20);
            printf("%d", failed);
        }""")
    assert record(binary, recorder="interrupter", flags=GENEROUS).stdout == "0" and samples()


def test_no_thread_to_be_had_is_a_warning():
    # Threads are started by clone3, and processes by clone.
    refuser = build(ROOT / "tests" / "support" / "refuse_call.c", "-DREFUSED=SYS_clone3").binary
    binary = program("int main(void) { work_until(300); }")
    result = csprof(CSPROF, "record", "--mode=software", binary, program=refuser)
    assert re.search(r"warning: .* not recorded.*ulimit -u", result.stderr)


@TRIGGERS
def test_a_thread_that_calls_exec_while_another_is_held(trigger):
    binary = program("""
        static void *again(void *argv) {
            char **words = argv;
            work(400000);
            words[1]++;
            execv(words[0], words);
            abort();
        }
        int main(int argc, char **argv) {
            if (!*argv[1]) return !puts("done");
            pthread_create(&(pthread_t){0}, NULL, again, argv);
            for (;;) work(1000);
        }""")
    result = record(binary, "x" * 80, recorder=trigger, flags=GENEROUS)
    assert result.stdout == "done\n" and "not recorded" not in result.stderr


def test_attaching_by_the_number_of_a_thread_records_its_process():
    binary = program("""
        static void *wait_for_csprof(void *unused) {
            printf("%d\\n", gettid());
            fflush(stdout);
            getchar();
            return unused;
        }
        int main(void) {
            pthread_t thread;
            pthread_create(&thread, NULL, wait_for_csprof, NULL);
            pthread_join(thread, NULL);
            work_until(100);
        }""")
    with subprocess.Popen([binary], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        words = [CSPROF, "record", "--mode=software", *GENEROUS, "-p"]
        thread = process.stdout.readline().strip()
        with subprocess.Popen([*words, thread], stderr=subprocess.PIPE) as recorder:
            assert b"recording" in recorder.stderr.readline()
            process.stdin.close()
            assert b"wrote" in recorder.stderr.read()
    assert "work]:" in profile_of(binary)


@TRIGGERS
def test_a_program_with_a_fast_timer_is_sampled(trigger):
    binary = program("""
        #include <sys/time.h>
        static void tick(int number) { sink++; }
        int main(void) {
            signal(SIGALRM, tick);
            setitimer(ITIMER_REAL, &(struct itimerval){{0, 60}, {0, 60}}, NULL);
            work_until(200);
        }""")
    record(binary, recorder=trigger, flags=GENEROUS)
    assert len(samples()) > 1000 and "work]:" in profile_of(binary)


def test_csprof_can_be_ended_while_it_waits_for_a_write():
    binary = program("""
        static char block[1 << 28];
        int main(void) { while (write(1, block, sizeof block) > 0) {} }""")
    with subprocess.Popen([binary], stdout=subprocess.PIPE) as process, ExitStack() as cleanup:
        cleanup.callback(process.kill)

        def is_held():
            return "TracerPid:\t0" not in Path(f"/proc/{process.pid}/status").read_text()

        words = [*launcher("interrupter"), CSPROF, "record", "--mode=software", *GENEROUS, "-p"]
        recorder = subprocess.Popen([*words, str(process.pid)], stderr=subprocess.DEVNULL)
        cleanup.callback(recorder.kill)
        while not (is_held() and not time.sleep(0.2) and is_held()):
            assert recorder.poll() is None
            process.stdout.read(1 << 16)
        recorder.terminate()
        assert recorder.wait(timeout=60) in (0, 1) and not is_held()


def test_the_duration_holds_when_hundreds_of_threads_wait_for_a_cpu():
    binary = program("""
        static pthread_barrier_t all_started;
        static void *spin(void *unused) {
            nice(19);
            pthread_barrier_wait(&all_started);
            for (;;) work(1000);
        }
        int main(void) {
            cpu_set_t one = {0};
            CPU_SET(sched_getcpu(), &one);
            sched_setaffinity(0, sizeof one, &one);
            pthread_barrier_init(&all_started, NULL, 501);
            for (int i = 0; i < 500; i++) pthread_create(&(pthread_t){0}, NULL, spin, NULL);
            pthread_barrier_wait(&all_started);
            write(1, "\\n", 1);
            pause();
        }""")
    with subprocess.Popen([binary], stdout=subprocess.PIPE) as process, ExitStack() as cleanup:
        cleanup.callback(process.kill)
        process.stdout.readline()
        words = [*launcher("interrupter"), CSPROF, "record", "--mode=software", "--duration=0.1"]
        result = subprocess.run([*words, "-p", str(process.pid)], timeout=30, capture_output=True)
    assert re.search(b"wrote|no samples", result.stderr)
