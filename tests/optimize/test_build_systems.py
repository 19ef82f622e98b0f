"""optimize on unedited projects, with each build system, compiler and trap."""

import re
import shutil
from pathlib import Path

import pytest

from support import ROOT, csprof, run
from support.projects import (
    ENVIRONMENT,
    ROUNDS,
    build,
    checkout,
    code,
    contents,
    has_hot_code,
    optimize,
    sections,
    shell,
)


def assert_names_no_path(folder, path):
    assert not [name for name, data in contents(folder).items() if bytes(path) in data]


@pytest.mark.parametrize("compiler", ["clang-14", "/usr/bin/gcc-12"])
def test_make_with_an_archive(compiler):
    checkout(only="Makefile")
    before = contents(".")
    result = optimize(f"--build=make -j2 CC={compiler}")
    assert "lto" in result.json["recipe"]
    assert result.json["speed_up"] == result.json["low"] == result.json["high"] == 2
    assert f"make CC={compiler} clean" in result.stderr
    assert "gcc" not in compiler or has_hot_code("work.o")
    assert "gcc" in compiler or ".pseudo_probe" in sections("app")
    assert run("./app", 1000).stdout == run("./judge.plain", 1000).stdout
    assert all(Path(name).read_bytes() == data for name, data in before.items())


def test_cmake_with_a_shared_library_gives_the_same_code_elsewhere(tmp_path):
    first = checkout("first 'one'", only="CMakeLists.txt")
    environment = {**ENVIRONMENT, "CC": "clang-22"}
    optimize(program="build/app", cwd=first, env=environment)
    assert "csprof" not in (first / "build/CMakeCache.txt").read_text().replace(str(tmp_path), "")
    assert has_hot_code(first / "build/CMakeFiles/work.dir/work.c.o")
    assert (
        "program libwork.so.prof build/libwork.so" in (first / "csprof-profile/recipe").read_text()
    )
    assert_names_no_path(first / "csprof-profile", tmp_path)

    second = checkout("deeper/second", only="CMakeLists.txt")
    shutil.copytree(first / "csprof-profile", second / "csprof-profile")
    command = "cmake -B out -G Ninja -DCMAKE_BUILD_TYPE=Release && ninja -C out"
    result = build("--min-fit=99", "--", command, cwd=second, env=environment)
    assert "warning" not in result.stderr
    assert code(second / "out/libwork.so") == code(first / "build/libwork.so")


def test_meson_with_ccache(tmp_path):
    checkout(only="meson.build")
    environment = {**ENVIRONMENT, "CC": "ccache gcc", "CCACHE_DIR": str(tmp_path / "cache")}
    run("meson", "setup", "out", "--buildtype=release", env=environment)
    run("ninja", "-C", "out", env=environment)
    assert "ccache" in Path("out/build.ninja").read_text()
    result = optimize(program="out/app", env=environment)
    assert "meson compile -C out" in result.stderr
    assert has_hot_code("out/libwork.a.p/work.c.o")


CONFIGURE = """\
#!/bin/sh
set -e
echo 'int main(void) { return 0; }' >trial$$.c
clang-22 -O2 trial$$.c -o trial$$
readelf -S trial$$ >>checks.log
rm trial$$.c trial$$
cp Makefile.in Makefile
"""
CHECK_IN_MAKEFILE = """
$(shell echo 'int f(void) { return 0; }' >foo.c; $(CC) -O2 -c foo.c; readelf -S foo.o >>checks.log)
$(shell $(CC) -O2 -x c -c - -o foo.o <foo.c; readelf -S foo.o >>checks.log; rm foo.c foo.o)
"""


def test_configure_checks_get_no_flags():
    checkout(only="Makefile")
    Path("Makefile.in").write_text(Path("Makefile").read_text() + CHECK_IN_MAKEFILE)
    Path("Makefile").unlink()
    Path("configure").write_text(CONFIGURE)
    Path("configure").chmod(0o755)
    optimize("--build=./configure && make")
    build("--", "./configure && make")
    assert has_hot_code("work.o")
    checks = Path("checks.log").read_text()
    assert checks.count(".text") > 12 and ".debug" not in checks and "probe" not in checks


@pytest.mark.parametrize(
    "command",
    ["make LDFLAGS=-Wl,-O1,-s", "make && mkdir -p bin && install -s app bin/renamed"],
    ids=["flag", "copy"],
)
def test_a_build_that_strips_still_does(command):
    checkout(only="Makefile")
    program = "bin/renamed" if "renamed" in command else "./app"
    result = optimize(f"--build={command}", program=program)
    assert result.json["recipe"] != "plain" and has_hot_code("work.o")
    assert ".symtab" not in sections(program) and ".debug" not in sections(program)
    assert "fits 100.0% of app" in build("--", command).stderr


def test_an_object_in_two_programs_gets_both_profiles():
    checkout(only="Makefile")
    optimize(f"--train=./app {ROUNDS} && ./tool {ROUNDS}")
    recipe = Path("csprof-profile/recipe").read_text()
    profiles = dict(pair[::-1] for pair in re.findall(r"(?m)^source (\S+) (\S+)", recipe))
    shared = {"work.c": "shared.prof", "step.c": "shared.prof"}
    assert profiles == {"main.c": "app.prof", "tool.c": "tool.prof", **shared}

    def entries(name):
        text = csprof("merge", "--text", f"csprof-profile/{name}.prof", "-o", "-").stdout
        return int(re.search(r"(?m)^churn:(\d+)", text)[1])

    assert entries("shared") == entries("app") + entries("tool")


def test_a_bare_command_keeps_what_file_means(tmp_path):
    checkout(only="Makefile")
    sources = " ".join(str(tmp_path / name) for name in ("main.c", "work.c", "step.c"))
    Path("flags").write_text(f"-O3 '-DSHOW_FILE' {sources}")
    result = optimize("--build=clang-22 @flags -o app")
    assert result.json["recipe"] == "probes+thinlto"
    assert run("./app").stdout.endswith(f"{tmp_path}/main.c\n")
    assert "level -O3" in Path("csprof-profile/recipe").read_text()


def test_cargo(tmp_path):
    shutil.copytree(ROOT / "examples" / "cargo", "first")
    name = re.search(r'name = "(.*)"', Path("first/Cargo.toml").read_text())[1]
    program = f"target/release/{name}"
    judge = f"test -f plain || cp {program} plain; cmp -s {program} plain && echo 1 || echo 2"
    result = optimize("--train=cargo run --release", judge=judge, cwd="first")
    assert result.json["recipe"] == "lines+lto"
    built = code(f"first/{program}")
    assert "Compiling" not in shell("cargo build --release", cwd="first").stderr
    assert_names_no_path("first/csprof-profile", tmp_path)

    shutil.copytree("first", "second", ignore=lambda *_: ["target"])
    shell("sed -i 's/^version = .*/version = \"7.0.0\"/' Cargo.toml", cwd="second")
    shell("cargo build --release", cwd="second")
    assert code(f"second/{program}") != built
    assert "warning" not in build("--min-fit=90", cwd="second").stderr
    assert code(f"second/{program}") == built


def test_the_users_own_build_goes_on_from_ours():
    checkout(only="Makefile")
    assert optimize().json["recipe"] == "probes+thinlto"
    shell("touch main.c && make && gcc main.c libwork.a -o by-gcc")
    assert run("./app").stdout == run("./by-gcc").stdout == run("./judge.plain").stdout


def test_a_generated_source_that_make_removes_and_a_link_that_wraps():
    checkout(only="Makefile")
    Path("work.c").rename("work.in")
    Path("Makefile").write_text(Path("Makefile").read_text() + "%.c: %.in\n\tcp $< $@\n")
    training = f"--train=mkdir -p run && cp -p app run && run/app {ROUNDS}"
    result = optimize("--build=make CC=gcc LDFLAGS=-Wl,--wrap=unused", training)
    assert result.json["recipe"] == "lines+inline"
    assert not Path("work.c").exists() and has_hot_code("work.o")
