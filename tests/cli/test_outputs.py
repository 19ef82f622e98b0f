"""An output is whole or as it was, and nothing else is left, whatever stops the command."""

import contextlib
import errno
import os
import resource
import signal
import subprocess
import time
from pathlib import Path

import pytest

from support import BUILD, CSPROF, LINES, build, csprof, csprof_error, run
from support.recorder import samples

OLD = "The old output.\n"
FILE_SYSTEMS = pytest.mark.parametrize("system", [[], ["named"]], ids=["nameless", "named"])
RECORDERS = pytest.mark.parametrize(
    "mode", ["software", pytest.param("plain", marks=pytest.mark.more_tools)]
)
PRINTERS = pytest.mark.parametrize(
    "line", ["--help", "gen --help-all", "show in.prof", "merge in.prof -o -", "inspect in.prof"]
)

BUSY = """
#include <stdio.h>
#include <time.h>
int main(void)
{
    for (volatile long i = 0; i % 1000000 || clock() < CLOCKS_PER_SEC / 4;)
        i++;
    fclose(fopen("finished", "w"));
    return 5;
}
"""
WRITERS = [
    "gen --binary=app perf.data",
    "gen --binary=app perf.data --skip-symbolization",
    "count --binary=app perf.data",
    "merge in.prof",
    "merge in.prof --gcc",
    "show in.prof",
    "show --json in.prof",
    "overlap in.prof in.prof",
    "report in.prof",
]


@pytest.fixture(autouse=True)
def _files(_in_own_folder):
    Path("in.prof").write_text("".join(f"f{i}:{i}:1\n 1: {i}\n" for i in range(1, 3000)))
    Path("out").mkdir()
    Path("out/file").write_text(OLD)


@pytest.fixture
def recording():
    program = build("tiny.c", *LINES)
    Path("app").symlink_to(program.binary)
    Path("perf.data").symlink_to(program.trace().data)
    return Path("perf.data")


def busy():
    return build({"busy.c": BUSY}, "-O2", "-g").binary


def hindered(*hindrances):
    return [build("hinder.c", "-D_GNU_SOURCE").binary, *hindrances, "--", CSPROF]


def limit(kind, value):
    return lambda: resource.setrlimit(kind, (value, value))


def closing(*descriptors):
    return lambda: [os.close(descriptor) for descriptor in descriptors]


def assert_as_it_was():
    assert os.listdir("out") == ["file"] and Path("out/file").read_text() == OLD


def wait_until_open_in_out(process):
    """Returns whether the file has a name."""
    deadline = time.monotonic() + 60
    while process.poll() is None and time.monotonic() < deadline:
        for link in Path(f"/proc/{process.pid}/fd").iterdir():
            with contextlib.suppress(FileNotFoundError):  # It has just been closed.
                target = os.readlink(link)
                if target.startswith(f"{Path('out').resolve()}/"):
                    return not target.endswith("(deleted)")
        time.sleep(0.002)
    process.kill()
    raise AssertionError("the command opened no file in the folder")


def default_signals():
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    for number in signal.SIGINT, signal.SIGQUIT, signal.SIGHUP:
        signal.signal(number, signal.SIG_DFL)


def interrupt(number, *hindrances):
    command = [*hindered("stall", *hindrances), "show", "--json", "in.prof", "-o", "out/file"]
    with subprocess.Popen(command, preexec_fn=default_signals) as process:
        had_name = wait_until_open_in_out(process)
        process.send_signal(number)
    assert (process.returncode, had_name) == (-number, "named" in hindrances)
    assert_as_it_was()


@FILE_SYSTEMS
@pytest.mark.parametrize(
    "name", ["HUP", "INT", "QUIT", "TERM", "USR1", "ALRM", "XCPU", "PWR", "SYS", "RTMIN", "RTMAX"]
)
def test_a_signal_during_the_write_leaves_nothing(system, name):
    interrupt(signal.Signals[f"SIG{name}"], *system)


def test_sigkill_during_the_write_leaves_nothing():
    interrupt(signal.SIGKILL)


@RECORDERS
def test_sigkill_during_a_recording_leaves_nothing(mode):
    command = [CSPROF, "record", f"--mode={mode}", "-o", "out/file", "--", "cat"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        assert b"recording" in process.stderr.readline()
        process.kill()
        process.communicate()
    assert_as_it_was()


@FILE_SYSTEMS
def test_the_copy_of_a_pipe_leaves_nothing(system, recording):
    command = [*hindered(*system), "gen", "--binary=app", "-", "-o", "piped"]
    options = {"env": {**os.environ, "TMPDIR": "out"}}
    with subprocess.Popen(command, stdin=subprocess.PIPE, **options) as process:
        process.stdin.write(recording.read_bytes() + bytes(4 << 20))  # More than is previewed.
        process.stdin.flush()
        while wait_until_open_in_out(process):
            pass
        process.kill()
    assert_as_it_was()
    run(*command, input=recording.read_bytes(), text=False, **options)
    csprof("gen", "--binary=app", recording, "-o", "named")
    assert Path("piped").read_bytes() == Path("named").read_bytes()
    assert_as_it_was()


@FILE_SYSTEMS
def test_a_finished_output_has_the_mode_of_the_old_one_or_of_the_umask(system):
    Path("out/file").chmod(0o604)
    Path("link").symlink_to("out/file")
    for path in "link", "out/new":
        run(*hindered(*system), "merge", "in.prof", "--text", "-o", path, umask=0o027)
    expected = csprof("merge", "in.prof", "--text", "-o", "-").stdout
    found = {
        file.name: (file.stat().st_mode & 0o777, file.read_text()) for file in Path("out").iterdir()
    }
    assert found == {"file": (0o604, expected), "new": (0o640, expected)}


@FILE_SYSTEMS
@pytest.mark.parametrize("line", WRITERS)
def test_the_limit_on_file_size(system, line, recording):
    for path in "out/file", "out/new":
        command = [*hindered(*system), *line.split(), "-o", path]
        result = run(*command, check=False, preexec_fn=limit(resource.RLIMIT_FSIZE, 20))
        assert result.returncode == 1 and f"{path}: cannot write" in result.stderr
        assert "ulimit -f" in result.stderr
        assert_as_it_was()


@FILE_SYSTEMS
@pytest.mark.parametrize(("code", "remedy"), [(errno.ENOSPC, "space"), (errno.EDQUOT, "quota")])
def test_a_full_disk_or_quota(system, code, remedy):
    command = [*hindered(f"errno={code}", *system), "merge", "in.prof", "-o", "out/file"]
    result = run(*command, check=False)
    assert result.returncode == 1 and "out/file: cannot write" in result.stderr
    assert remedy in result.stderr.partition("; free some")[2]
    assert_as_it_was()


def test_the_limit_on_open_files():
    # The loader and the sanitizers need files too, so the limit comes once csprof is reading.
    os.mkfifo("fifo")
    command = [CSPROF, "merge", "-j1", "fifo", "in.prof", "-o", "out/file"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        with open("fifo", "w") as fifo:
            resource.prlimit(process.pid, resource.RLIMIT_NOFILE, (3, 3))
            fifo.write("f:1:1\n 1: 1\n")
        message = process.stderr.read()
    assert process.returncode and "in.prof: cannot open" in message and "ulimit -n" in message
    assert_as_it_was()


@pytest.fixture
def unread_pipe():
    reader, writer = os.pipe()
    os.close(reader)
    yield writer
    os.close(writer)


@PRINTERS
def test_a_closed_standard_output(line):
    message = csprof_error(*line.split(), preexec_fn=closing(1))
    assert "standard output: cannot write" in message and "is closed" in message


@PRINTERS
def test_a_reader_that_stops_ends_the_command_quietly(line, unread_pipe):
    result = run(CSPROF, *line.split(), stdout=unread_pipe, check=False)
    assert (result.returncode, result.stderr) == (-signal.SIGPIPE, "")
    # Python ignores the signal, and so then does its child.
    message = csprof_error(*line.split(), stdout=unread_pipe, restore_signals=False)
    assert "standard output: cannot write" in message and "reader stopped" in message


def test_a_reader_that_stops_hides_no_other_error(unread_pipe):
    assert "missing: cannot open" in csprof_error("show", "missing", stdout=unread_pipe)
    os.mkfifo("fifo")
    with subprocess.Popen(["head", "-c1", "fifo"], stdout=subprocess.DEVNULL):
        assert "fifo: cannot write" in csprof_error("show", "in.prof", "-o", "fifo")


def test_closed_streams_are_not_usable_by_other_names():
    assert "is closed" in csprof_error("show", "-", preexec_fn=closing(0))
    assert "empty" in csprof_error("merge", "/dev/stdin", "-o", "new", preexec_fn=closing(0))
    assert "cannot write" in csprof_error(
        "show", "in.prof", "-o", "/dev/fd/1", preexec_fn=closing(1)
    )


@pytest.mark.parametrize("closed", [(0,), (1,), (2,), (0, 1, 2)])
def test_closed_streams_do_not_change_an_output(closed, recording):
    csprof("gen", "--binary=app", recording, "-o", "expected")
    csprof("gen", "--binary=app", recording, "-o", "out/file", preexec_fn=closing(*closed))
    assert Path("out/file").read_bytes() == Path("expected").read_bytes()


def test_the_library_reports_limits_though_it_has_no_handlers(unread_pipe):
    steps = ["read", "in.prof", "write"]
    options = {"program": BUILD / "test-library", "check": False}
    result = csprof(*steps, "out/file", **options, preexec_fn=limit(resource.RLIMIT_FSIZE, 20))
    assert result.returncode and "ulimit -f" in result.stdout + result.stderr
    assert_as_it_was()
    assert "reader stopped" in csprof(*steps, "-", **options, stdout=unread_pipe).stderr


@pytest.mark.parametrize("closed", [(2,), (0, 1, 2)])
def test_messages_do_not_end_up_in_a_recording(closed):
    result = csprof(
        "record", "--mode=software", "--", busy(), check=False, preexec_fn=closing(*closed)
    )
    assert result.returncode == 5 and samples()
    assert b"csprof: " not in Path("perf.data").read_bytes()


@RECORDERS
@pytest.mark.parametrize("ignored", [(), (signal.SIGPIPE, signal.SIGXFSZ, signal.SIGTERM)])
def test_the_program_starts_as_it_would_without_csprof(mode, ignored):
    def start():
        closing(0, 2)()
        for number in ignored:
            signal.signal(number, signal.SIG_IGN)

    script = (
        'for n in 0 1 2; do [ -e /dev/fd/$n ] && echo $n; done; exec grep "Sig[IB]" /proc/$$/status'
    )
    alone = run("bash", "-c", script, preexec_fn=start).stdout
    assert alone.startswith("1\nSig")
    command = ["record", f"--mode={mode}", "--", "bash", "-c", script]
    assert csprof(*command, preexec_fn=start).stdout == alone


@FILE_SYSTEMS
@RECORDERS
def test_the_program_finishes_though_its_recording_cannot(system, mode):
    command = [*hindered(*system), "record", f"--mode={mode}", "-o", "out/file", "--", busy()]
    result = run(*command, check=False, preexec_fn=limit(resource.RLIMIT_FSIZE, 16000))
    assert result.returncode > 0 and Path("finished").exists(), result.stderr
    assert "out/file: cannot write" in result.stderr and "ulimit -f" in result.stderr
    assert_as_it_was()


@pytest.mark.more_tools
@FILE_SYSTEMS
def test_perf_can_write_into_the_output(system):
    command = [*hindered(*system), "record", "--mode=plain", "-o", "out/file", "--", busy()]
    assert run(*command, check=False).returncode == 5
    assert os.listdir("out") == ["file"] and "busy" in csprof("inspect", "out/file").stdout
