"""csprof_optimize(), from the installed CMake package."""

import re
import shutil
from pathlib import Path

import pytest

from support import ROOT, csprof, run

pytestmark = pytest.mark.install
COMPILES = re.compile(r" -c .*queries\.c")


def configure(installed, source, *options, out="out", **how):
    prefix = f"-DCMAKE_PREFIX_PATH={installed.prefix}"
    return run(
        "cmake", "-S", source, "-B", out, prefix, "-DCMAKE_BUILD_TYPE=Release", *options, **how
    )


def write_project(lines):
    Path("project").mkdir()
    shutil.copy(ROOT / "examples" / "queries.c", "project")
    Path("project/main.cc").write_text(
        'extern "C" int work(int, char **);\nint main(int n, char **v) { return work(n, v); }\n'
    )
    Path("project/CMakeLists.txt").write_text(
        "cmake_minimum_required(VERSION 3.10)\nproject(p C CXX)\nfind_package(csprof REQUIRED)\n"
        "add_compile_options(-Werror)\nadd_link_options(-Werror)\n"
        "add_executable(app main.cc)\nadd_library(work queries.c)\n"
        "target_compile_definitions(work PRIVATE main=work)\n"
        f"target_link_libraries(app work)\n{lines}\n"
    )


def make(*options, out="out"):
    """Returns the output of the build, with its command lines."""
    result = run("cmake", "--build", out, "--verbose", *options)
    return result.stdout + result.stderr


def code_of(binary):
    run("objcopy", "-Obinary", "--only-section=.text", binary, "code")
    return Path("code").read_bytes()


@pytest.mark.parametrize(
    ("compiler", "generator", "name", "form"),
    [
        ("clang-22", "Ninja", "queries.prof", "--text"),
        ("gcc", "Unix Makefiles", "queries.afdo", "--gcc"),
    ],
)
def test_builds_follow_the_profile(installed, compiler, generator, name, form):
    out = "my [out]"
    example = ROOT / "examples" / "cmake"
    configure(installed, example, f"-G{generator}", f"-DCMAKE_C_COMPILER={compiler}", out=out)
    binary, profile = Path(out, "queries"), Path(out, name)
    make("--target", "queries-train", out=out)
    plain, answer = code_of(binary), run(binary, "10").stdout

    make(out=out)
    assert code_of(binary) != plain and run(binary, "10").stdout == answer
    assert not COMPILES.search(make(out=out))

    csprof("merge", f"--weighted-input=2,{profile}", form, "-o", profile)
    assert COMPILES.search(make(out=out))

    profile.unlink()
    make(out=out)
    assert code_of(binary) == plain


def test_a_static_library_is_optimized_with_its_program(installed):
    write_project("""csprof_optimize(app LIBRARIES work PROFILE profiles/app.txt
        COMMAND sh -c "'$<TARGET_FILE:app>' 1500 >answer" WORKING_DIRECTORY ${CMAKE_SOURCE_DIR}
        RECORD_FLAGS --mode=software GEN_FLAGS --format=text)""")
    compilers = ["-DCMAKE_C_COMPILER=clang-22", "-DCMAKE_CXX_COMPILER=clang++-22"]
    configure(installed, "project", "-GNinja", *compilers)
    assert "software mode" in make("--target", "app-train")
    assert Path("project/answer").read_text()
    assert "!CFGChecksum" in Path("project/profiles/app.txt").read_text()
    plain = code_of("out/app")
    assert re.search(r"-fprofile-sample-use=.* -c \S*queries\.c", make())
    assert code_of("out/app") != plain


def test_a_shared_library_is_trained_through_a_program(installed):
    write_project("csprof_optimize(work COMMAND app 1500)")
    configure(installed, "project", "-GNinja", "-DBUILD_SHARED_LIBS=ON")
    make("--target", "work-train")
    plain = code_of("out/libwork.so")
    make()
    assert code_of("out/libwork.so") != plain


@pytest.mark.parametrize(
    ("call", "options", "message"),
    [
        ("app input.txt", [], "write COMMAND"),
        ("work", [], "name it under LIBRARIES"),
        ("work", ["-DBUILD_SHARED_LIBS=ON"], "give a COMMAND"),
        ("app", ["-DCMAKE_C_COMPILER=clang-22"], "both by GCC"),
    ],
)
def test_mistakes_are_named(installed, call, options, message):
    write_project(f"csprof_optimize({call})")
    result = configure(installed, "project", "-GNinja", *options, check=False)
    assert result.returncode and message in " ".join(result.stderr.split())
