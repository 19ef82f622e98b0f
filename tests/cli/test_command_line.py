"""How flags are spelled, the help, and what a mistake gets."""

import re
from pathlib import Path

import pytest

from support import csprof, csprof_error

COMMANDS = re.findall(r"(?m)^  (\w+)  ", csprof("--help").stdout.split("Example:")[0])


@pytest.fixture(autouse=True)
def profile():
    Path("in").write_text("".join(f"f{i}:{100 + i}:1\n 1: 50\n" for i in range(20)))


def hot_rows(*arguments):
    return len(re.findall(r"(?m)^ \d+ \(", csprof("show", *arguments).stdout))


@pytest.mark.parametrize(
    ("words", "rows"),
    [
        ("in --topn=3", 3),
        ("in -topn=3", 3),
        ("--topn 3 in", 3),
        ("-topn 0x10 in", 16),
        ("-topn=010 in", 8),
        ("-topn=0b11 in", 3),
        ("--topn=9 in --topn=2", 2),
        ("-hot-func-list in", 20),
        ("--hot-func-list=1 in", 20),
        ("--hot-func-list=True in", 20),
        ("--hot-func-list=0 in", 0),
        ("--hot-func-list -hot-func-list=false in", 0),
        ("--topn=3 -- in", 3),
        ("--topn=3 --color=0 -print-all-options in", 3),
    ],
)
def test_spellings(words, rows):
    assert hot_rows(*words.split()) == rows


def test_aliases_and_arguments_that_look_like_flags():
    Path("in").rename("-in")
    csprof("show", "-o=a", "--", "-in")
    csprof("show", "--o", "b", "--", "-in")
    csprof("show", "-output", "-c", "--", "-in")
    assert Path("a").read_text() == Path("b").read_text() == Path("-c").read_text() != ""


def test_threads_as_make_spells_them():
    merge = ("merge", "in", "in", "--text", "-o", "-")
    assert csprof(*merge, "-j2").stdout == csprof(*merge, "--threads=1").stdout != ""


def test_response_files():
    Path("in").rename("my in")
    Path("outer").write_bytes(b'\xef\xbb\xbf--topn\r\n  @inner\r\n"my in"\r\n')
    Path("inner").write_text("'4' -o a\\ b")
    csprof("show", "@outer")
    assert Path("a b").read_text() == csprof("show", "my in", "--topn=4").stdout


def test_a_response_file_that_names_itself():
    Path("loop").write_text("@loop @loop")
    assert "name itself" in csprof_error("show", "@loop")
    assert "@absent: cannot open" in csprof_error("show", "@absent")


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("", "csprof --help"),
        ("shwo in", "did you mean 'show'?"),
        ("generate", "did you mean 'gen'?"),
        ("frobnicate", "csprof --help"),
        ("help shwo", "did you mean 'show'?"),
        ("show in --demangel", "did you mean --demangle?"),
        ("show in --hot-func", "did you mean --hot-func-list?"),
        ("show in --Top_N=3", "did you mean --topn?"),
        ("show in --qqqqqqq", "csprof show --help-all"),
        ("show in --topn", "needs a value"),
        ("show in --topn=-1", "from 0 to 4294967295"),
        ("show in --topn=4294967296", "from 0 to 4294967295"),
        ("show in --topn=3x", "whole number"),
        ("show in --topn=", "whole number"),
        ("show in --json=maybe", "true, false"),
        ("show in --sample=1", "no value"),
        ("show in --show-format=yaml", "one of text, json, pprof, folded"),
        ("gen --profile-density-threshold=x", "a number"),
        ("gen --compress-recursion=-2147483649", "from -2147483648"),
    ],
)
def test_mistakes(words, message):
    result = csprof(*words.split(), check=False)
    assert (result.returncode, result.stdout) == (1, "")
    assert result.stderr.startswith("csprof: error: ")
    assert message in result.stderr


def test_control_characters_do_not_reach_the_terminal():
    assert "\\x1b[2J" in csprof_error("show", "\x1b[2J")


@pytest.mark.parametrize("words", [["--help"], ["show", "in"]])
def test_a_failed_write_to_standard_output_is_an_error(words):
    with Path("/dev/full").open("w") as full:
        assert "cannot write" in csprof_error(*words, stdout=full)


def test_version():
    assert re.fullmatch(r"csprof \d+\.\d+\.\d+\n", csprof("--version").stdout)
    assert csprof("show", "-version").stdout == csprof("--version").stdout


def test_the_overview_lists_the_commands():
    assert {"gen", "merge", "show", "overlap"} <= {*COMMANDS}
    assert csprof("help").stdout == csprof("-h").stdout == csprof("--help").stdout


@pytest.mark.parametrize("command", COMMANDS)
def test_help_fits_a_person(command):
    short, full = csprof(command, "--help").stdout, csprof(command, "--help-all").stdout
    assert short == csprof("help", command).stdout
    assert len(short.splitlines()) <= 50
    assert f"csprof {command} " in short.split("Example:")[1]
    assert full.startswith(short.split(f"\n'csprof {command} --help-all'")[0])
    flags = full.split("Example:")[0] + full.partition("More flags:")[2]
    assert max(map(len, flags.splitlines())) <= 80
    names = re.findall(r"(?m)^  (?:-[-\w]+, )?(-[-\w]+)", flags)
    assert len(names) == len({*names}) > 0


@pytest.mark.parametrize("command", COMMANDS)
def test_the_help_gives_a_flag_one_default(command):
    for flag in re.split(r"\n  (?=-)", csprof(command, "--help-all").stdout):
        assert flag.count("(default") <= 1, flag
