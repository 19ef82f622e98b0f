"""csprof build, from a folder that a release wrote."""

import shutil
from pathlib import Path

import pytest

from support import ROOT
from support.projects import build, checkout, code, has_hot_code, sections, shell

RECIPE = Path("csprof-profile/recipe")


@pytest.fixture(autouse=True)
def _project(_in_own_folder):
    checkout(only="Makefile")
    shutil.copytree(ROOT / "tests" / "data" / "recipes" / "version-1", "csprof-profile")


def failure(*arguments, status=1):
    result = build(*arguments, check=False)
    assert result.returncode == status, result.stderr
    return result.stderr


def test_version_1_builds_and_leaves_other_programs_plain():
    result = build("-i", "csprof-profile", "--min-fit=100", "--", "make", "-j2")
    assert "built with probes+thinlto; the profile fits 100.0% of app" in result.stderr
    assert "clang-22 -O2 -Wall -Werror   -c -o work.o work.c" in result.stdout
    assert has_hot_code("work.o") and ".debug" not in sections("tool.o")


@pytest.mark.parametrize("edited", ["", "touch main.c", "touch step.c", "rm app"])
def test_objects_that_are_up_to_date_are_built_again(edited):
    build("--", "make")
    expected = code("app")
    shell("make clean all")
    assert code("app") != expected
    shell(edited)
    assert "building again after: make clean" in build("--", "make").stderr
    assert code("app") == expected


def test_an_unknown_build_that_is_up_to_date_needs_clean():
    shell("make; echo make >build.sh")
    assert "--clean" in failure("--", "sh", "build.sh")
    assert "even after 'true'" in failure("--clean=true", "--", "sh", "build.sh")
    build("--clean=rm *.o", "--", "sh", "build.sh")
    assert has_hot_code("work.o")


@pytest.mark.parametrize(
    ("command", "clean"),
    [
        ("make -C . -j 2 -f Makefile 'X=a b' app", "make -C . -f Makefile 'X=a b' clean"),
        ("true && cd ./ && X=1 /usr/bin/make -j$(echo 2) >log", "cd ./ && X=1 make clean"),
        ("make -sC . && make && make app", "make -C . clean; make clean"),
    ],
)
def test_the_clean_command_follows_the_build_command(command, clean):
    shell("make")
    assert f"building again after: {clean}\n" in build("--", command).stderr


def test_words_stay_words():
    build("--", "sh", "-c", 'make && printf %s "$0" >word', "a 'b' $(c) \"d\";\n")
    assert Path("word").read_text() == "a 'b' $(c) \"d\";\n"


def test_a_stale_profile_warns_or_fails():
    work = Path("work.c")
    work.write_text(
        work.read_text().replace("scramble", "mix").replace("seed % 16", "i && seed % 4")
    )
    assert "app.prof is stale" in build("--", "make").stderr
    assert "--min-fit=90" in failure("--min-fit=90", "--", "make", status=3)


def test_a_new_source_beside_the_others_takes_the_recipe():
    Path("work.c").rename("moved.c")
    shell("sed -i s/work.o/moved.o/ Makefile")
    build("--", "make")
    assert has_hot_code("moved.o")


def test_the_builds_own_failure_is_passed_on():
    assert "exited with 7" in failure("--", "exit 7", status=7)


def test_another_compiler_is_no_silent_plain_build():
    assert "is for Clang 22, and the build ran GCC 12" in failure("--", "make", "CC=gcc-12")
    assert "measured with Clang 22" in build("--clean=make clean", "make CC=clang-16").stderr


def test_another_folder_is_no_silent_plain_build():
    checkout("below")
    shell("rm *.c; sed -i 's/[a-z]*\\.o/new_&/g' below/Makefile")
    shell("for f in *.c; do mv $f new_$f; done", cwd="below")
    assert "none of the recipe's sources" in failure("--", "make", "-C", "below")


@pytest.mark.parametrize(
    "saved",
    [
        lambda text: text.replace("\n", "\r\n"),
        lambda text: "\ufeff# Ours.\n\n" + text.replace("\n", "  \n\n").rstrip(),
        lambda text: text.replace("source", "SOURCE").replace("Clang ", "clang\t"),
    ],
    ids=["crlf", "header", "case"],
)
def test_a_recipe_as_people_save_it(saved):
    RECIPE.write_text(saved(RECIPE.read_text()), newline="")
    assert "fits 100.0%" in build("--", "make").stderr


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("csprof-recipe 1", "csprof-recipe 2", "upgrade csprof"),
        ("csprof-recipe 1", "flour", "recipe:1: a recipe starts"),
        ("level", "<<<<<<< HEAD\nlevel", "recipe:5: a merge"),
        ("probes+", "magic+", "recipe:4: this csprof knows no such recipe"),
        ("end\n", "", "cut short"),
        ("program app.prof", "program ../app.prof", "a file in this folder"),
        ("program app.prof", "program gone.prof", "gone.prof"),
        ("source app.prof main.c", "source recipe main.c", "csprof-profile/recipe"),
    ],
)
def test_a_damaged_folder_is_refused_before_the_build(old, new, expected):
    assert old in RECIPE.read_text()
    RECIPE.write_text(RECIPE.read_text().replace(old, new))
    assert expected in failure("--", "make")
    assert not Path("main.o").exists()


def test_a_missing_folder_is_named():
    assert "elsewhere/recipe: there is no recipe" in failure("-i", "elsewhere", "--", "make")


def test_a_source_that_has_moved_keeps_its_profile():
    shell("mkdir moved; mv work.c moved")
    build("--", "make", "VPATH=moved", "CPPFLAGS=-I.")
    assert has_hot_code("work.o")


def test_min_fit_fails_if_nothing_was_judged():
    assert "linked no program" in failure("--min-fit=1", "--clean=:", "make tool", status=3)


def test_a_library_is_known_in_its_next_version():
    RECIPE.write_text(RECIPE.read_text().replace("app.prof app", "app.prof libapp.so.1.0"))
    build("--min-fit=100", "clang-22 -O2 -fPIC -shared main.c work.c step.c -o libapp.so.1.1")


REGISTRY = """
__attribute__((used, section("commands"))) static const int entry = 1;
extern const int __start_commands[] __attribute__((weak)), __stop_commands[] __attribute__((weak));
__attribute__((constructor)) static void count(void)
{
    printf("%d commands\\n", (int)(__stop_commands - __start_commands));
#ifdef __OPTIMIZE__
    puts("optimized");
#endif
}
"""


def test_the_recipe_keeps_what_the_command_means():
    Path("main.c").write_text(Path("main.c").read_text() + REGISTRY)
    steps = ["-O2 -c work.c", "-O2 -fno-lto -c step.c", "main.c work.o step.o -Wl,--gc-sections"]
    build(" && ".join(f"clang-22 {step}" for step in steps) + " -o app")
    assert shell("./app").stdout.splitlines()[:-1] == ["1 commands"]
    assert ".llvm.lto" in sections("work.o") and ".llvm.lto" not in sections("step.o")
