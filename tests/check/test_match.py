"""csprof merge --match, on builds of one source in two folders."""

import re
import shutil
from pathlib import Path

import pytest

from support import LINES, PROBES, Program, build, csprof, csprof_error, run
from support.checks import TEXT, causes, check, generate, library_by


def build_in(folder, *flags):
    shutil.copytree(TEXT, folder)
    sources = sorted(Path(folder).resolve().glob("*.c"))
    run("clang-22", *flags, *sources, "-o", f"{folder}/app")
    return Program(Path(folder, "app").resolve(), tuple(sources))


def as_text(profile):
    return csprof("merge", "--text", profile).stdout


def match(profile, binary, *flags):
    return csprof("merge", profile, f"--match={binary}", "-o", "matched", *flags).stderr


@pytest.mark.parametrize("flags", [PROBES, LINES], ids=["probes", "lines"])
def test_a_moved_profile_becomes_that_of_the_new_place(flags):
    """Two files each have a static step(), and two an identical is_space()."""
    here, there = build_in("here", *flags), build_in("there", *flags)
    verdict = check(generate(here, "--precise"), there.binary)
    assert set(causes(verdict).values()) == {"renamed"} and not verdict["passed"]
    assert "--match=" in verdict["functions"][0]["remedy"]
    assert "-fmacro-prefix-map" in verdict["functions"][0]["remedy"]

    assert re.search(r"6 \([\d.]+% of the counts\) renamed", match("app.prof", there.binary))
    assert check("matched", there.binary)["fit"] == 100
    # The code is the same, so the old recording shows what the names must be.
    symbols = [run("nm", "-nj", program.binary).stdout.split() for program in (here, there)]
    hashes = {old[-30:]: new[-30:] for old, new in zip(*symbols, strict=True) if "uniq" in old}
    renamed = [re.sub(r"uniq\.\d*(\d{30})", lambda m: hashes[m[1]], as_text("app.prof"))]
    renamed.append(re.sub(r"uniq\.\d*(\d{30})", r"\1", as_text("matched")))
    old, new = (sorted(word for word in text.split()) for text in renamed)
    assert old == new


def test_md5_names_are_matched_by_checksums():
    here, there = build_in("here", *PROBES), build_in("there", *PROBES)
    before = check(generate(here, "--precise", "--use-md5"), there.binary)
    match("app.prof", there.binary)
    assert before["fit"] + 5 < check("matched", there.binary)["fit"]


def test_a_prefix_map_keeps_the_names():
    here, there = (
        build_in(folder, *PROBES, f"-fmacro-prefix-map={Path(folder).resolve()}=.")
        for folder in ("here", "there")
    )
    assert check(generate(here, "--precise"), there.binary)["fit"] == 100


def test_a_doubt_leaves_the_name_and_is_told():
    binary = build_in("here", *LINES).binary
    profile = "_ZL4stepj.__uniq.1:30:0\n 2: 30\nabsent:10:0\n 2: 10\nmain:60:0\n 2: 60\n"
    Path("app.prof").write_text(profile)
    account = match("app.prof", binary)
    assert re.search(r"1 \(30.0% .* ambiguous.*\n +_ZL4stepj.__uniq.1\n", account)
    assert re.search(r"1 \(10.0% .* nothing in the binary matches\n +absent\n", account)
    assert as_text("matched") == as_text("app.prof")

    Path("names").write_text("_ZL4stepj.__uniq.1 chosen\n")
    match("app.prof", binary, "-r", "names")
    assert "chosen:30:0" in as_text("matched")


def test_two_names_do_not_get_one_function():
    binary = build_in("here", *LINES).binary
    Path("app.prof").write_text("_ZL3mixjc.__uniq.1:3:0\n 2: 3\n_ZL3mixjc.__uniq.2:1:0\n 2: 1\n")
    match("app.prof", binary)
    assert as_text("matched") == as_text("app.prof")


def test_each_input_is_matched_by_itself():
    binary = build_in("here", *LINES).binary
    for number in "12":
        Path(number).write_text(f"_ZL3mixjc.__uniq.{number}:3:0\n 2: 3\n")
    match("1", binary, "2")
    assert re.fullmatch(r"_ZL3mixjc.__uniq.\d{30,}:6:0\n 2: 6\n", as_text("matched"))


def test_the_suffixes_of_copies_are_cut_and_those_of_parts_stay():
    Path("app.prof").write_text(
        "main:9:0\n 1: 5 step.llvm.77:5\n 2: step.lto_priv.0:4\n  1: 4\n"
        "step.llvm.77:3:1\n 1: 3\nstep.lto_priv.0:2:1\n 1: 2\nstep.cold.1:1:1\n 1: 1\n"
    )
    match("app.prof", build("tiny.c", "-O2", "-g").binary)
    assert as_text("matched") == (
        "main:9:0\n 1: 5 step:5\n 2: step:4\n  1: 4\nstep:5:2\n 1: 5\nstep.cold.1:1:1\n 1: 1\n"
    )


def test_a_binary_without_names_is_refused():
    Path("app.prof").write_text("main:1:0\n 1: 1\n")
    stripped = build("tiny.c", "-s").binary
    assert "stripped" in csprof_error("merge", "app.prof", f"--match={stripped}", "-o", "app.prof")
    assert Path("app.prof").read_text() == "main:1:0\n 1: 1\n"


def test_a_larger_library_of_gccs_does_not_stop_the_match():
    here, there = build_in("here", *PROBES), build_in("there", *PROBES, library_by("gcc-12"))
    match(generate(here, "--precise"), there.binary)
    assert check("matched", there.binary)["fit"] == 100


def test_the_remedy_can_be_typed_whatever_the_paths():
    here, there = build_in("here", *PROBES), build_in("Ann's (new) build", *PROBES)
    profile = generate(here, "--precise", output="my $HOME.prof")
    remedy = check(profile, there.binary)["functions"][0]["remedy"]
    words = re.search(r"'csprof (.* NEW_PROFILE)'", remedy)[1]
    csprof(*run("sh", "-c", rf"printf '%s\n' {words}").stdout.splitlines())
    assert check("NEW_PROFILE", there.binary)["fit"] == 100
