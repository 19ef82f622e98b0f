"""csprof_optimize(), from the installed CMake package."""

import re
import shutil
from pathlib import Path

import pytest

from support import ROOT, csprof, run
from support.checks import check

pytestmark = pytest.mark.install
COMPILES = re.compile(r" -c .*queries\.c")


def configure(own_prefix, source, *options, out="out", **how):
    prefix = f"-DCMAKE_PREFIX_PATH={own_prefix}"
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
        ("gcc-11", "Ninja", "queries.afdo", "--gcc"),
    ],
)
def test_builds_follow_the_profile(own_prefix, compiler, generator, name, form):
    out = "my [out]"
    example = ROOT / "examples" / "cmake"
    configure(own_prefix, example, f"-G{generator}", f"-DCMAKE_C_COMPILER={compiler}", out=out)
    binary, profile = Path(out, "queries"), Path(out, name)
    assert "--precise" in make("--target", "queries-train", out=out)
    plain, answer = code_of(binary), run(binary, "10").stdout

    output = make(out=out)
    assert "csprof-check" in output and "Warning" not in output
    assert code_of(binary) != plain and run(binary, "10").stdout == answer
    assert not COMPILES.search(make(out=out))

    csprof("merge", f"--weighted-input=2,{profile}", form, "-o", profile)
    assert COMPILES.search(make(out=out))

    profile.unlink()
    make(out=out)
    assert code_of(binary) == plain


def test_a_static_library_is_optimized_with_its_program(own_prefix):
    write_project("""csprof_optimize(app LIBRARIES work PROFILE profiles/app.txt
        COMMAND sh -c "'$<TARGET_FILE:app>' 1500 >answer" WORKING_DIRECTORY ${CMAKE_SOURCE_DIR}
        RECORD_FLAGS --mode=software GEN_FLAGS --format=text)""")
    compilers = ["-DCMAKE_C_COMPILER=clang-22", "-DCMAKE_CXX_COMPILER=clang++-22"]
    configure(own_prefix, "project", "-GNinja", *compilers)
    assert "software mode" in make("--target", "app-train")
    assert Path("project/answer").read_text()
    assert "!CFGChecksum" in Path("project/profiles/app.txt").read_text()
    plain = code_of("out/app")
    assert re.search(r"-fprofile-sample-use=.* -c \S*queries\.c", make())
    assert code_of("out/app") != plain


def test_a_shared_library_is_trained_through_a_program(own_prefix):
    write_project("csprof_optimize(work COMMAND app 1500)")
    configure(own_prefix, "project", "-GNinja", "-DBUILD_SHARED_LIBS=ON")
    make("--target", "work-train")
    plain = code_of("out/libwork.so")
    make()
    assert code_of("out/libwork.so") != plain


CLANG = ("-GNinja", "-DCMAKE_C_COMPILER=clang-22", "-DCMAKE_CXX_COMPILER=clang++-22")


def test_a_committed_profile_fits_another_checkout_until_the_source_changes(own_prefix):
    write_project("csprof_optimize(app LIBRARIES work PROFILE app.prof COMMAND app 1500)")
    configure(own_prefix, "project", *CLANG, out="project/out")
    make("--target", "app-train", out="project/out")
    assert ".__uniq." in csprof("merge", "--text", "project/app.prof").stdout

    shutil.copytree("project", "moved", ignore=shutil.ignore_patterns("out"))
    configure(own_prefix, "moved", *CLANG)
    assert "Warning" not in make()
    assert check("moved/app.prof", "out/app")["fit"] == 100

    source = Path("moved/queries.c")
    source.write_text(source.read_text().replace("run_plan", "follow_plan"))
    output = make()
    assert "the profile of app fails its check" in output and "app-train" in output
    assert re.search(r"gone +run_plan", output)


@pytest.mark.parametrize(("mode", "kept"), [("software", False), ("hardware", True)])
def test_frame_pointers_are_kept_only_for_a_mode_that_needs_them(own_prefix, mode, kept):
    write_project(f"csprof_optimize(app RECORD_FLAGS --mode={mode})")
    configure(own_prefix, "project", *CLANG)
    assert ("-fno-omit-frame-pointer" in Path("out/build.ninja").read_text()) is kept


@pytest.mark.parametrize("generator", ["Ninja", "Unix Makefiles"])
def test_one_run_trains_a_program_with_its_shared_libraries(own_prefix, generator):
    """`outer` is in a folder of its own and holds the static `work`. Nothing calls `idle`."""
    write_project("""set_target_properties(work PROPERTIES POSITION_INDEPENDENT_CODE ON)
        add_subdirectory(outer)
        add_library(idle SHARED idle.c)
        set_target_properties(app PROPERTIES LINK_LIBRARIES "outer;idle")
        csprof_optimize(app LIBRARIES outer work idle COMMAND app 1500)""")
    Path("project/idle.c").write_text("int idle(void) { return 0; }\n")
    Path("project/outer").mkdir()
    Path("project/outer/outer.c").write_text("int work(int, char **);\nvoid *keep = work;\n")
    Path("project/outer/CMakeLists.txt").write_text(
        "add_library(outer SHARED outer.c)\ntarget_link_libraries(outer PRIVATE work)\n"
    )
    configure(own_prefix, "project", f"-G{generator}")
    output = " ".join(make("--target", "app-train").split())
    assert "saw none of idle" in output and re.search("saw (almost )?none of app", output)
    assert "none of outer" not in output
    plain = code_of("out/outer/libouter.so")
    assert "-DNAME=outer" in make()
    assert code_of("out/outer/libouter.so") != plain
    assert check("out/app.outer.afdo", "out/outer/libouter.so")["built_with_profile"]
    assert "csprof-check.cmake" not in make()


def test_training_that_misses_its_target_says_so(own_prefix):
    write_project("csprof_optimize(app COMMAND app 1500)")
    configure(own_prefix, "project", "-GNinja", "-DBUILD_SHARED_LIBS=ON")
    result = run("cmake", "--build", "out", "--target", "app-train", check=False)
    assert "saw almost none of app" in result.stdout + result.stderr


@pytest.mark.parametrize(
    ("call", "options", "message"),
    [
        ("app input.txt", [], "write COMMAND"),
        ("work", [], "name it under LIBRARIES"),
        ("work", ["-DBUILD_SHARED_LIBS=ON"], "give a COMMAND"),
        ("app", ["-DCMAKE_C_COMPILER=clang-22"], "both by GCC"),
    ],
)
def test_mistakes_are_named(own_prefix, call, options, message):
    write_project(f"csprof_optimize({call})")
    result = configure(own_prefix, "project", "-GNinja", *options, check=False)
    assert result.returncode and message in " ".join(result.stderr.split())
