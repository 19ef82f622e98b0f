"""What optimize says when it cannot go on, and that nothing is lost."""

import os
import re
import signal
import subprocess
import time
from pathlib import Path

import pytest

from support import CSPROF, csprof_error, run
from support.projects import ENVIRONMENT, checkout, code, contents, optimize, optimize_flags, shell

OLDER = {
    "recipe": b"csprof-recipe 1\ncompiler GCC 12.2\nrecipe lines\nprogram old.prof app\nend\n",
    "old.prof": b"older counts",
    "app.prof": b"the user's own",
    "NOTES": b"ours",
}


@pytest.fixture(autouse=True)
def _project(_in_own_folder):
    checkout(only="Makefile")
    Path("csprof-profile").mkdir()
    for name, data in OLDER.items():
        Path("csprof-profile", name).write_bytes(data)


def failure(*flags, **options):
    result = optimize(*flags, check=False, **options)
    assert result.returncode == 1 and result.json is None, result.stderr
    assert contents("csprof-profile") == OLDER
    return result.stderr


def has_ended():
    state = run("ps", "-o", "stat=", Path("pid").read_text().strip(), check=False).stdout
    return state[:1] in ("", "Z")


def test_a_new_folder_replaces_only_the_older_ones_files():
    optimize()
    assert set(contents("csprof-profile")) - {"report.html"} == {"recipe", "app.prof", "NOTES"}


def test_the_users_failing_build_is_shown():
    Path("step.c").write_text("int broken(void) { return missing; }\n")
    said = failure()
    assert "undeclared identifier 'missing'" in said and "the build exited with 2" in said


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        (["--train=echo no input; exit 4"], "no input\ncsprof: error: the training exited with 4"),
        (["--test=./ap"], "not found"),
        (["--train=true", "--test=true"], "ran nothing that the build made"),
        (["--train=rm app && make && ./app"], "makes it anew"),
        (["--test=echo 1,200 a second"], "just one number"),
        (["--build=make libwork.a", "--train=true", "--test=true"], "linked no executable"),
        (["--build=env -i PATH=/usr/bin make"], "emptied environment"),
        (["--build=make CFLAGS='-O2 -fprofile-generate' LDFLAGS=--coverage CC=gcc"], "a profile"),
        (["--clean=rm app"], "'rm app' must remove all"),
        (["--build=echo make | sh"], "with --clean"),
    ],
    ids=lambda value: value[0][:20] if isinstance(value, list) else "",
)
def test_each_mistake_has_its_message(flags, expected):
    assert expected in failure(*flags)


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        (["--effort=0"], "--effort"),
        (["--timing=nan"], "--timing"),
        (["--train= "], "need a command"),
        (["--binary=app"], "is for --recording"),
        (["--recording=missing.data"], "missing.data"),
        (["-o", "."], "has other files"),
        (["-o", "main.c"], "main.c"),
        (["-o", "main.c/below"], "main.c/below"),
        (["--json=missing/result.json"], "missing/result.json"),
        (["input.txt"], "in quotes"),
    ],
)
def test_a_wrong_request_is_refused_before_any_build(flags, expected):
    assert expected in failure(*flags)
    assert not Path("main.o").exists()


def test_the_commands_must_be_known():
    assert "--train" in csprof_error("optimize")
    assert "--test" in csprof_error("optimize", "--recording=perf.data")
    assert "--build" in csprof_error("optimize", "--train=true", cwd="csprof-profile")


COUNTED_BUILD = "--build=echo >>builds; test $(wc -l <builds) != {} || {{ {}; }}; make"


def test_a_failure_in_the_last_build_restores_the_folder_and_the_tree():
    said = failure(COUNTED_BUILD.format(4, "exit 9"))
    assert "in the last build" in said and "The tree holds your own build." in said
    assert code("app") == code("judge.plain")


@pytest.mark.parametrize(
    "flag",
    [
        COUNTED_BUILD.format(3, "HANG"),
        COUNTED_BUILD.format(4, "HANG"),
        "--train=grep -q pseudo_probe app && { HANG; }; ./app 20000000",
    ],
    ids=["candidate", "last build", "training"],
)
def test_ctrl_c_ends_the_command_and_loses_nothing(flag, tmp_path):
    Path("scratch").mkdir()
    hang = "sleep 600 & echo $! >pid.new; mv pid.new pid; wait"
    process = subprocess.Popen(
        [CSPROF, *optimize_flags(), flag.replace("HANG", hang)],
        env={**ENVIRONMENT, "TMPDIR": str(tmp_path / "scratch")},
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    while not Path("pid").exists():
        assert process.poll() is None, process.stderr.read()
        time.sleep(0.02)
    process.send_signal(signal.SIGINT)
    said = process.communicate(timeout=60)[1]
    assert process.returncode == -signal.SIGINT
    assert "your own programs put back" in said and "csprof-profile is as it was" in said
    assert contents("csprof-profile") == OLDER and os.listdir("scratch") == []
    assert Path("app").read_bytes() == Path("judge.plain").read_bytes()
    assert has_ended()


SHARED = "test -f libw.so || gcc -O2 -shared -fPIC work.c step.c -o libw.so"


@pytest.mark.parametrize("libraries", ["-L. -lwork", "$PWD/libw.so"])
def test_a_library_that_cleaning_leaves_is_named(libraries):
    first = SHARED if ".so" in libraries else "make CC=gcc libwork.a"
    command = f"{first} && gcc -O2 tool.c {libraries} -o app"
    said = optimize("--clean=rm -f app", f"--build={command}").stderr
    assert re.search(r"lib\w+\.\w+ is linked in but was not compiled again", said)


def test_a_program_whose_work_is_in_an_old_library_is_no_idle_one():
    shell(SHARED)
    said = failure("--build=gcc -O2 main.c $PWD/libw.so -o app")
    assert "libw.so takes much of the training's time, but the build did not make it" in said


def test_an_older_recipe_stays_if_nothing_was_timed():
    assert "keeps its older recipe" in optimize("--build=make CFLAGS=-O0").stdout
    assert contents("csprof-profile") == OLDER


def test_several_configured_builds_are_not_guessed_among():
    shell("mkdir build other; touch build/CMakeCache.txt other/CMakeCache.txt")
    assert "several configured builds" in failure()


def test_what_a_failed_command_left_running_is_ended():
    failure("--build=sleep 600 & echo $! >pid; exit 1")
    assert has_ended()
