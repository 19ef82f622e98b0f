"""The loops under examples/, each with its real compiler."""

import os
import re
from pathlib import Path

import pytest

from support import CSPROF, ROOT, build, csprof, run


def run_example(name):
    """The profiled program and the rebuilt one must print the same."""
    # Debian's compilers come before any of the user's own.
    environment = {**os.environ, "PATH": f"{CSPROF.parent}:/usr/bin:/bin"}
    result = run(ROOT / "examples" / name / "run", env=environment, timeout=300)
    before, after = result.stdout.splitlines()
    assert before == after
    return result


def code_of(binary, function):
    listing = run("llvm-objdump-22", "-d", "--no-show-raw-insn", "--no-leading-addr", binary).stdout
    bodies = re.findall(
        rf"^<\S*{function}\S*>:\n(.*?)\n\n", listing + "\n", re.MULTILINE | re.DOTALL
    )
    return [line.split()[0] for body in bodies for line in body.splitlines()]


def indirect_calls(binary):
    return len(re.findall(r"callq\s+\*", run("llvm-objdump-22", "-d", binary).stdout))


def test_clang_specializes_the_queries():
    result = run_example("clang")
    assert "by probes, with contexts" in result.stderr
    assert indirect_calls("after") > indirect_calls("before")  # Each copy keeps one, as a fallback.


def test_gcc_applies_the_profile():
    run_example("gcc")
    dump = ["-fauto-profile=queries.afdo", "-fdump-ipa-afdo-details-blocks=dump"]
    run("gcc-12", "-O2", "-g", "-c", *dump, ROOT / "examples" / "queries.c")
    loop = Path("dump").read_text().split(" run_plan (")[-1].split("\n}")[0]
    assert max(map(int, re.findall(r"loop depth 1, count (\d+)", loop))) > 100
    assert code_of("after", "run_plan") != code_of("before", "run_plan")


def test_rustc_reads_the_profile_and_emits_different_code():
    run_example("cargo")
    before, after = (code_of(binary, "7machine3run") for binary in ("before", "after"))
    assert before and after and before != after


CLONED = """\
__attribute__((noinline)) static int scale(int value, int factor)
{
    return value * factor + (value > 500 ? value / 7 : 3);
}
volatile int sink;
int main(void)
{
    for (int i = 0; i < 100000; i++)
        sink = scale(i, 3) + scale(sink, 5);
    return 0;
}
"""


@pytest.fixture
def gcc_profiles():
    """csprof's profile and create_gcov's, as text, of a program with two clones of one function."""
    flags = ("-O3", "-g", "-gdwarf-4", "-no-pie", "--param=ipa-cp-eval-threshold=1")
    program = build({"cloned.c": CLONED}, *flags, compiler="gcc-12")
    assert run("nm", program.binary).stdout.count("scale.constprop") == 2
    recording = program.trace(stacks=False).data
    csprof("gen", "--binary", program.binary, recording, "--format=gcc", "-o", "ours")
    run("create_gcov", f"--binary={program.binary}", f"--profile={recording}", "--gcov=theirs")
    return [csprof("merge", "--text", name, "-o", "-").stdout for name in ("ours", "theirs")]


def test_calls_of_gccs_clones_count_as_in_create_gcov(gcc_profiles):
    ours, theirs = (int(re.search(r"^scale:\d+:(\d+)", text, re.M)[1]) for text in gcc_profiles)
    assert ours == theirs > 1000
