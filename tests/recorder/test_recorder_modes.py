"""Choosing how to record, recording through perf, and what cannot be recorded."""

import contextlib
import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest

from support import CSPROF, build, csprof, csprof_error, run
from support.recorder import habits, launcher, record, samples

# Notes its arguments, and runs the real perf with an event that every machine has.
STAND_IN = """#!/bin/bash
echo "$@" >arguments
words=()
while [ $# -gt 0 ]; do
    case $1 in -e) words+=(-e cpu-clock:u); shift ;; -b) ;; *) words+=("$1") ;; esac
    shift
done
exec /usr/bin/perf "${words[@]}"
"""
# Shows the command a machine whose CPU and branch hardware are those in the current folder.
PRETEND = """mount --bind cpuinfo /proc/cpuinfo
mount --bind devices /sys/bus/event_source/devices
exec "$@"
"""


def with_perf(script):
    Path("bin").mkdir()
    Path("bin/perf").write_text(script)
    Path("bin/perf").chmod(0o755)
    return {**os.environ, "PATH": f"{Path.cwd()}/bin:{os.environ['PATH']}"}


def on_machine(cpu, unit, depth, *command, **options):
    Path("cpuinfo").write_text(f"processor\t: 0\n{cpu}\n")
    Path(f"devices/{unit}/caps").mkdir(parents=True)
    Path(f"devices/{unit}/caps/branches").write_text(f"{depth}\n")
    return run("unshare", "-rm", "sh", "-ec", PRETEND, "-", *command, **options)


def sample_count():
    return json.loads(csprof("inspect", "--json", "perf.data").stdout)["samples"]


@pytest.mark.parametrize(
    ("cpu", "unit", "event"),
    [
        ("vendor_id\t: GenuineIntel", "cpu_core", "br_inst_retired.near_taken:upp"),
        ("vendor_id\t: AuthenticAMD", "cpu", "rc4:u"),
        ("CPU implementer\t: 0x41", "armv8_pmuv3_0", "r21:u"),
    ],
)
def test_branch_hardware_is_used(cpu, unit, event):
    command = [CSPROF, "record", "sh", "-c", f"{habits()} hot; echo out; exit 4"]
    result = on_machine(cpu, unit, 32, *command, env=with_perf(STAND_IN), check=False)
    assert (result.stdout, result.returncode) == ("out\n", 4)
    assert "hardware mode" in result.stderr
    arguments = Path("arguments").read_text()
    assert f" -e {event} " in arguments and "-b" in arguments.split() and " -g " in arguments
    assert sample_count() > 10


def test_software_is_used_without_branch_hardware():
    command = [CSPROF, "record", "--budget=20", habits(), "hot"]
    result = on_machine("vendor_id\t: GenuineIntel", "cpu", 0, *command)
    assert "software mode: this machine has no branch sampling" in result.stderr
    assert samples()


def test_a_failure_of_perf_is_shown_and_the_program_is_not_run():
    Path("perf.data").write_text("old")
    environment = with_perf("#!/bin/sh\necho no such event >&2; exit 255")
    message = csprof_error("record", "--mode=hardware", "touch", "ran", env=environment)
    assert "no such event" in message and "--mode=software" in message
    assert sorted(os.listdir()) == ["bin", "perf.data"]
    assert Path("perf.data").read_text() == "old"


INTEL = "vendor_id\t: GenuineIntel"
ONCE = ["sh", "-c", '"$0" hot; echo ran >>runs; exit 4']


def refusing(pattern):
    """A perf that fails for the events that match, and leaves something in its output."""
    refusal = f'case $3 in {pattern}) echo "bad $3" >&2; echo junk >"$7"; exit 129;; esac\n'
    return with_perf(STAND_IN.replace("words=()", refusal + "words=()"))


@pytest.mark.parametrize(
    ("units", "refused", "event"),
    [
        (["cpu"], "*pp", "br_inst_retired.near_taken:uP"),
        (["cpu"], "br_inst*", "r20c4:uP"),
        (["cpu"], "*[pP]", "branches:u"),
        (
            ["cpu_core", "cpu_atom"],
            "*near_taken*",
            "cpu_core/event=0xc4,umask=0x20/uP,cpu_atom/event=0xc4,umask=0xc0/uP",
        ),
    ],
)
def test_the_next_event_is_tried(units, refused, event):
    for unit in units[1:]:
        Path(f"devices/{unit}/caps").mkdir(parents=True)
        Path(f"devices/{unit}/caps/branches").write_text("32\n")
    command = [CSPROF, "record", *ONCE, habits()]
    result = on_machine(INTEL, units[0], 32, *command, env=refusing(refused), check=False)
    assert f"hardware mode (perf record -b -e {event})" in result.stderr
    assert (Path("runs").read_text(), result.returncode) == ("ran\n", 4)
    assert [name for name in os.listdir() if "perf" in name or name[0] == "."] == ["perf.data"]
    assert sample_count() > 10


@pytest.mark.parametrize("status", [0, 2])
def test_software_is_used_if_perf_fails(status):
    environment = with_perf(f"#!/bin/sh\necho install linux-tools >&2; exit {status}")
    command = [CSPROF, "record", *ONCE, habits()]
    result = on_machine(INTEL, "cpu", 32, *command, env=environment, check=False)
    assert "software mode: perf record" in result.stderr and "linux-tools" in result.stderr
    assert (Path("runs").read_text(), result.returncode) == ("ran\n", 4)
    assert samples()[0].branches


@pytest.mark.parametrize("attached", [False, True])
def test_perf_knows_a_library_that_was_loaded_in_the_delay(attached):
    body = "volatile int v; void late(void) { for (;;) v++; }"
    library = build({"late.c": body}, "-O1", "-g", "-shared", "-fPIC").binary
    source = """
        #include <dlfcn.h>
        #include <unistd.h>
        int main(int argc, char **argv) {
            while (access("go", F_OK)) usleep(5000);
            ((void (*)(void))dlsym(dlopen(argv[1], RTLD_NOW), "late"))();
        }"""
    program = [build({"loads_late.c": source}).binary, library]
    command = [CSPROF, "record", "--mode=plain", "--delay=1", "--duration=0.3"]
    with contextlib.ExitStack() as stack:

        def start(*words, **options):
            process = stack.enter_context(subprocess.Popen(words, **options))
            stack.callback(process.terminate)
            return process

        target = [f"--pid={start(*program).pid}"] if attached else program
        messages = start(*command, *target, stderr=subprocess.PIPE, text=True).stderr
        assert "recording plain samples" in messages.readline()
        Path("go").touch()
        assert "wrote perf.data" in messages.readline()
    assert (
        "late" in csprof("gen", "--binary", library, "perf.data", "--format=text", "-o", "-").stdout
    )


def test_attaching_without_ptrace_gives_plain_samples_and_the_reason():
    script = '"$1" serve & trap "kill $!" EXIT; shift; "$@" record -p $! --duration=1; kill -0 $!'
    result = on_machine(
        "", "cpu", 0, "sh", "-ec", script, "-", habits(), *launcher("agent"), CSPROF
    )
    assert "plain samples" in result.stderr and "ptrace is refused" in result.stderr
    assert sample_count() > 10


def static_program():
    source = "volatile int v; int main(void) { for (int i = 0; i < 900000000; i++) v = i; }"
    return build({"static.c": source}, "-O1", "-static").binary


def test_a_static_program_without_ptrace_gets_plain_samples():
    refused = record(static_program(), recorder="agent", check=False)
    assert refused.returncode == 1 and "ptrace is refused" in refused.stderr
    assert not os.listdir()
    result = on_machine("", "cpu", 0, *launcher("agent"), CSPROF, "record", static_program())
    assert "plain samples" in result.stderr and "ptrace is refused" in result.stderr
    assert sample_count() > 10


def test_time_that_the_agent_cannot_see_is_reported():
    assert (
        "cannot follow into a static"
        in record("env", "-i", "sh", "-c", f"{habits()} faults;" * 3, recorder="agent").stderr
    )


def test_a_set_uid_program_is_refused():
    other = next(path for path in ("/usr/bin/chage", "/usr/bin/expiry") if Path(path).exists())
    assert "set-uid or set-gid" in csprof_error("record", other)


def test_no_samples_leave_no_file():
    result = record("sh", "-c", "exit 6", flags=["--delay=30"], check=False)
    assert result.returncode == 6
    assert "before --delay" in result.stderr and "perf.data was not written" in result.stderr
    assert not os.listdir()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "either a program or --pid"),
        (["-p", "1", "true"], "either a program or --pid"),
        (["-p", "2147483647"], "no process 2147483647"),
        (["--duration=0", "true"], "--duration must"),
        (["--delay=-1", "true"], "--delay must"),
        (["-o", "-", "true"], "needs an ordinary file"),
        (["-o", "missing/perf.data", "true"], "missing/perf.data: cannot write"),
        (["no-such-command"], "no such command"),
        (["./missing"], "./missing: cannot run"),
    ],
)
def test_mistakes(arguments, message):
    assert message in csprof_error("record", *arguments)
    assert not os.listdir()


@pytest.mark.parametrize(
    ("cache", "place"), [("cache", "cache/csprof"), ("file/a", "tmp/csprof-1")]
)
def test_a_moved_csprof_has_its_agent(cache, place):
    Path("tmp").mkdir()
    Path("file").touch()
    folders = {"TMPDIR": "tmp", "HOME": "file", "XDG_CACHE_HOME": cache}
    environment = {**os.environ, **{name: str(Path.cwd() / path) for name, path in folders.items()}}
    command = [shutil.copy(CSPROF, "./moved"), "record", "--mode=software", habits(), "hot"]
    run("unshare", "--map-user=1", *launcher("agent"), *command, env=environment)
    assert samples()
    assert [str(path.parent) for path in Path().rglob("agent-*.so")] == [place]


def test_the_users_own_preload_stays():
    environment = {
        **os.environ,
        "LD_PRELOAD": "libz.so.1",
        "ASAN_OPTIONS": "verify_asan_link_order=0",
    }
    assert "libz.so" in record("cat", "/proc/self/maps", recorder="agent", env=environment).stdout
