"""Which recipe optimize keeps, and what it says of it."""

import re
from pathlib import Path

import pytest

from support import csprof, run
from support.projects import ROUNDS, build, checkout, code, has_hot_code, optimize, sections, shell

# By probes it is better, but wrong if lld has linked it, which only ThinLTO asks for.
FAILS_WITH_LTO = """\
grep -q LLD app && grep -q pseudo_probe app && { echo 'error: wrong sum' >&2; exit 7; }
grep -q pseudo_probe app && echo 'p99 5.0 ms' || echo 'p99 7.5 ms'
"""


@pytest.fixture(autouse=True)
def _project(_in_own_folder):
    checkout(only="Makefile")


def test_the_best_wins_and_one_that_fails_is_dropped():
    result = optimize("--effort=3", "--figure=lower", judge=FAILS_WITH_LTO)
    by_name = {candidate["recipe"]: candidate for candidate in result.json["candidates"]}
    assert len(by_name) == 3
    assert by_name["probes+thinlto"]["dropped"] == "the test exited with 7: error: wrong sum"
    assert (result.json["recipe"], result.json["speed_up"]) == ("probes", 1.5)
    assert result.json["control"]["speed_up"] == 1
    assert has_hot_code("work.o") and b"LLD" not in Path("app").read_bytes()
    shell(re.search(r"strip .*", result.stdout)[0])
    assert "probe" in sections("app") and "probe" not in sections("app.stripped")
    assert run("./app.stripped").stdout


def test_a_candidate_that_does_not_build_is_dropped():
    check = "! readelf -S work.o | grep -q text.hot || { echo 'error: too hot'; exit 2; }"
    result = optimize(f"--build=make && {check}")
    assert result.json["candidates"][0]["dropped"] == "the build exited with 2: error: too hot"
    assert result.json["recipe"] == "plain" and code("app") == code("judge.plain")


def test_timing_goes_on_after_a_build_that_left_nothing():
    command = "echo >>builds; test $(wc -l <builds) != 4 && make && mkdir out && cp app out"
    judge = "grep -q LLD out/app && echo 2 || echo 1"
    flags = ["--effort=2", f"--build={command}", "--clean=make clean; rm -rf out"]
    result = optimize(*flags, program="out/app", judge=judge)
    assert "dropped" in result.json["candidates"][-1] and result.json["speed_up"] == 2


# Noise of a third, from a generator whose seed is kept in a file.
NOISY = """\
seed=$(( ($(cat seed) * 1103515245 + 12345) % 2147483648 )); echo $seed >seed
grep -q pseudo_probe app && level={} || level=1000
echo $(( level * (3000 + seed / 65536 % 1000) ))
"""


def test_a_slower_recipe_leaves_the_plain_build():
    shell("make && cp app own && echo 1 >seed")
    result = optimize(judge=NOISY.format(700))
    assert [result.json[key] for key in ("recipe", "speed_up", "low", "high")] == ["plain", 1, 1, 1]
    assert result.json["finalist"]["high"] < 1
    assert "Your own build stays" in result.stdout
    assert Path("app").read_bytes() == Path("own").read_bytes()
    assert "recipe is plain" in build("--clean=make clean", "--", "make").stderr
    assert Path("app").read_bytes() == Path("own").read_bytes()


def test_time_decides_without_a_figure():
    judge = "grep -q pseudo_probe app && echo 0.0 || { sleep 0.2; echo 0.2; }"
    result = optimize("--figure=time", judge=judge)
    assert "unless that is a time" in result.stderr
    assert result.json["recipe"] != "plain" and result.json["rounds"] >= 8


def test_a_second_round_and_bolt_refine_the_leader():
    judge = """\
points=1
grep -q LLD app && grep -q pseudo_probe app && points=2
grep -q bolt.org.text app && points=3
./app >/dev/null && echo $points
"""
    result = optimize("--effort=20", judge=judge)
    assert not [entry for entry in result.json["candidates"] if "dropped" in entry]
    assert any("round2" in entry["recipe"] for entry in result.json["candidates"])
    assert result.json["recipe"].endswith("+bolt")
    laid_out = Path("app").read_bytes()
    build("--clean=make clean", "--", "make")
    assert len(Path("app").read_bytes()) == len(laid_out) and ".bolt.org.text" in sections("app")
    assert "llvm-strip" in build("--clean=make clean", "--", "make", "LDFLAGS=-s").stderr
    assert ".symtab" not in sections("app") and run("./app").stdout


@pytest.mark.parametrize(
    ("flags", "reason"),
    [
        (["--build=make CFLAGS=-O0"], "does not optimize"),
        (["--train=./app && sleep 0.5"], "next to no processor time"),
    ],
)
def test_nothing_to_gain_is_said_at_once(flags, reason):
    result = optimize(*flags)
    assert reason in result.stdout and result.json["recipe"] == "plain"
    assert result.json["candidates"] == []


def test_other_output_drops_a_candidate():
    result = optimize("--figure=time", judge="grep -q pseudo_probe app && echo 41 || echo 42")
    assert "prints something else" in result.json["candidates"][0]["dropped"]


SHOWS_FILE = "clang-22 -O2 -DSHOW_FILE $PWD/main.c libwork.a -o other"


@pytest.mark.parametrize(
    ("deployed", "build_command", "recipe"),
    [
        ("-fpseudo-probe-for-profiling", "make", "probes+thinlto"),
        ("-fpseudo-probe-for-profiling", "make && " + SHOWS_FILE, "probes+thinlto"),
        ("", "make", "lines+thinlto"),
    ],
    ids=["another path", "plain names", "only -g"],
)
def test_recordings_of_a_deployed_binary_stand_for_training(
    deployed, build_command, recipe, tmp_path
):
    shell(f"clang-22 -O2 -g {deployed} {tmp_path}/work.c main.c step.c -o server-1.0")
    csprof("record", "--budget=30", "-o", "live.data", "--", "./server-1.0", 5 * ROUNDS)
    result = optimize("--recording=live.data", "--train=false", f"--build={build_command}")
    assert result.json["recipe"] == recipe and "warning" not in result.stderr
    symbols = run("readelf", "-sW", "work.o").stdout
    section = re.search(r"FUNC +LOCAL +DEFAULT +(\d+) \w*scramble", symbols)[1]
    assert re.search(rf"\[ *{section}\] \.text\.hot", sections("work.o"))


def test_a_stripped_deployment_needs_its_binary():
    shell("make CFLAGS='-O2 -g' && mv app kept && strip kept -o app")
    csprof("record", "--budget=30", "-o", "live.data", "--", "./app", 5 * ROUNDS)
    result = optimize("--recording=live.data", check=False)
    assert result.returncode == 1 and "--binary" in result.stderr
    assert optimize("--recording=live.data", "--binary=kept").json["recipe"] == "lines+thinlto"
