"""Signals reach the program as if csprof were not between, and job control works."""

import contextlib
import os
import select
import signal
import subprocess
import time
from pathlib import Path

import pytest

from support import CSPROF, build, run
from support.recorder import SOURCES, samples

CATCHABLE = sorted(signal.valid_signals() - {signal.SIGKILL, signal.SIGSTOP})


def listener():
    return build(SOURCES / "listener.c", "-O1", "-g").binary


def state(pid):
    return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0]


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not (result := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.005)
    return result


def wait_until_stopped(pid):
    # A stopped thread that a tracer lets go of runs for an instant, in the kernel.
    wait_until(lambda: state(pid) == "T")


class Job(subprocess.Popen):
    """A command in a process group of its own, as a shell starts it."""

    def __init__(self, *command, **options):
        pipe = subprocess.PIPE
        super().__init__(command, stdin=pipe, stdout=pipe, bufsize=0, process_group=0, **options)

    def __exit__(self, *details):
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self.pid, signal.SIGKILL)
        super().__exit__(*details)

    def hear(self):
        assert select.select([self.stdout], [], [], 60)[0]
        return int(self.stdout.readline())

    def tell(self, number):
        self.stdin.write(b"%d\n" % number)

    def assert_running(self):
        self.tell(0)
        assert self.hear() == 0

    def stop_signal(self):
        return wait_until(lambda: os.waitid(os.P_PID, self.pid, os.WSTOPPED | os.WNOHANG)).si_status

    def assert_ends_well(self):
        assert (self.communicate(timeout=60)[0], self.returncode) == (b"", 5)
        assert samples()


@pytest.mark.parametrize("sender", ["to csprof", "to the group", "from the program"])
def test_every_signal_reaches_the_program_once(sender):
    with Job(CSPROF, "record", listener()) as job:
        job.hear()
        for number in CATCHABLE:
            if (sender, number) == ("to csprof", signal.SIGCHLD):
                continue  # It merges with one that tells csprof of a stopped thread.
            if sender == "from the program":
                job.tell(-number)
            else:
                (os.kill if sender == "to csprof" else os.killpg)(job.pid, number)
            assert job.hear() == number
            # csprof takes low numbers first, so a second copy would come before this one.
            run("/bin/kill", "--queue=777", f"-{signal.SIGRTMAX.value}", job.pid)
            assert job.hear() == 777
        job.assert_ends_well()


def test_csprofs_own_broken_pipe_is_not_the_programs():
    read_end, write_end = os.pipe()
    os.close(read_end)
    with Job(CSPROF, "record", listener(), stderr=write_end) as job:
        os.close(write_end)
        assert job.hear() not in CATCHABLE
        job.assert_ends_well()


@pytest.mark.parametrize("send", [os.killpg, os.kill])
def test_ctrl_z_stops_both_and_fg_goes_on(send):
    with Job(CSPROF, "record", listener(), "stoppable") as job:
        program = job.hear()
        for _ in range(30):  # Now and then the next Ctrl-Z comes while csprof still handles `fg`.
            send(job.pid, signal.SIGTSTP)
            assert job.stop_signal() == signal.SIGTSTP
            wait_until_stopped(program)
            send(job.pid, signal.SIGCONT)
            job.assert_running()
        job.assert_ends_well()


@pytest.mark.parametrize("continued", ["group", "csprof", "program"])
def test_a_program_that_stops_itself_is_seen_as_stopped(continued):
    with Job(CSPROF, "record", listener(), "stoppable") as job:
        program = job.hear()
        job.tell(signal.SIGSTOP)
        assert job.stop_signal() == signal.SIGSTOP
        target = {"group": -job.pid, "csprof": job.pid, "program": program}[continued]
        os.kill(target, signal.SIGCONT)
        job.assert_running()
        job.assert_ends_well()


def test_a_stop_signal_that_discards_sigcont_stops_both_again():
    with Job(CSPROF, "record", listener(), "stoppable") as job:
        job.hear()
        for _ in range(10):
            job.tell(signal.SIGSTOP)
            assert job.stop_signal() == signal.SIGSTOP
            os.kill(job.pid, signal.SIGCONT)
            os.kill(job.pid, signal.SIGTSTP)
            assert job.stop_signal() == signal.SIGTSTP
            os.kill(job.pid, signal.SIGCONT)
            job.assert_running()
        job.assert_ends_well()


def test_a_program_that_is_killed_while_stopped_ends_csprof():
    with Job(CSPROF, "record", listener(), "stoppable") as job:
        program = job.hear()
        job.tell(signal.SIGSTOP)
        job.stop_signal()
        os.kill(program, signal.SIGKILL)
        assert job.wait(60) == -signal.SIGKILL and samples()


def test_ctrl_z_stops_only_csprof_when_it_has_attached():
    with Job(listener(), "stoppable") as program:
        pid = program.hear()
        with Job(CSPROF, "record", f"--pid={pid}", stderr=subprocess.PIPE) as job:
            assert b"recording" in job.stderr.readline()
            job.send_signal(signal.SIGWINCH)
            os.killpg(job.pid, signal.SIGTSTP)
            assert job.stop_signal() == signal.SIGTSTP
            program.assert_running()
            os.killpg(job.pid, signal.SIGCONT)
            job.send_signal(signal.SIGALRM)
            assert job.wait(60) >= 0
        program.assert_running()
