"""What make install and make package deliver, used with the checkout gone."""

import os
import re
import shutil
from pathlib import Path

import pytest

from support import PROBES, ROOT, build, csprof, run
from support.installed import (
    ENVIRONMENT,
    needed_libraries,
    public_folder,
    run_unprivileged,
    unpack_tarball,
)

pytestmark = pytest.mark.install
EXAMPLE = ROOT / "examples" / "library"


def unpack(installed, source, folder):
    """Returns the prefix."""
    if source == "deb":
        run("dpkg-deb", "--extract", installed.deb, folder / "root")
        return folder / "root" / "usr"
    if source == "tarball":
        return unpack_tarball(installed.tarball, folder)
    return installed.prefix


@pytest.fixture(params=["clone", "tarball"])
def prefix(request, installed, tmp_path):
    """The libraries of each of the two builds."""
    return unpack(installed, request.param, tmp_path)


def files_under(prefix):
    return {str(path.relative_to(prefix)) for path in prefix.rglob("*") if not path.is_dir()}


@pytest.mark.parametrize("source", ["clone", "deb", "tarball"])
def test_an_ordinary_user_records_generates_and_reports(installed, source):
    with public_folder() as folder:
        prefix = unpack(installed, source, folder)
        work = folder / "work"
        work.mkdir()
        work.chmod(0o777)
        shutil.copy(ROOT / "examples" / "queries.c", work)
        run("clang-22", *PROBES, "queries.c", "-o", "app", cwd=work, umask=0o22)

        def user_runs(*command):
            # No other program can be found, so none is needed.
            return run_unprivileged(*command, cwd=work, env={"PATH": str(prefix / "bin")})

        assert user_runs("/usr/bin/id", "-u").stdout != "0\n"
        user_runs("csprof", "record", "--mode=software", "--", "./app", "1500")
        user_runs("csprof", "gen", "--binary=app", "perf.data", "--format=text", "-o", "app.prof")
        user_runs("csprof", "report", "app.prof", "--binary=app", "-o", "app.html")
        profile = (work / "app.prof").read_text()
        hottest, total, _ = profile.split("\n")[0].split(":")
        assert int(total) > 0 and "!CFGChecksum" in profile
        assert f'"{hottest}"' in (work / "app.html").read_text()

        drop_in = prefix / "libexec" / "csprof" / "llvm-profgen"
        flags = ["--binary=app", "--perfdata=perf.data", "--format=text", "--output=-"]
        assert user_runs(drop_in, *flags).stdout == profile


def test_every_way_gives_the_same_files_and_shadows_no_tool(installed):
    files = files_under(installed.prefix)
    assert files_under(installed.staged / "usr" / "local") == files
    for source in ("deb", "tarball"):
        assert files_under(unpack(installed, source, Path())) == files
    assert os.listdir(installed.prefix / "bin") == ["csprof"]
    links = {path.name: path.resolve() for path in (installed.prefix / "libexec/csprof").iterdir()}
    names = ["llvm-profgen", "llvm-profdata", "create_gcov", "create_llvm_prof"]
    assert links == dict.fromkeys(names, (installed.prefix / "bin" / "csprof").resolve())
    notices = (installed.prefix / "share/doc/csprof/copyright").read_text()
    for package in ("libiberty-dev", "libxxhash-dev", "node-d3-hierarchy"):
        assert Path("/usr/share/doc", package, "copyright").read_text() in notices


def test_the_deb_depends_on_exactly_what_it_loads(installed):
    prefix = unpack(installed, "deb", Path())
    loaded = {
        *needed_libraries(prefix / "bin/csprof"),
        *needed_libraries(prefix / "lib/libcsprof.so"),
    }
    architecture = run("dpkg", "--print-architecture").stdout.strip()
    owners = run("dpkg-query", "--search", *(f"*/{name}" for name in loaded)).stdout
    depends = run("dpkg-deb", "--field", installed.deb, "Depends").stdout
    assert {item.split()[0] for item in depends.split(",")} == set(
        re.findall(rf"(?m)^(\S+):{architecture}: ", owners)
    )
    assert "Inst csprof" in run("apt-get", "--simulate", "reinstall", installed.deb).stdout
    listing = run("dpkg-deb", "--contents", installed.deb).stdout
    assert {line.split()[1] for line in listing.splitlines()} == {"root/root"}
    assert "ldconfig" in run("dpkg-deb", "--info", installed.deb, "postinst").stdout


@pytest.mark.parametrize("source", ["deb", "tarball"])
def test_no_packaged_file_names_the_build_folder(installed, source):
    prefix = unpack(installed, source, Path())
    clone = bytes(installed.deb.parent / "clone")
    assert [name for name in files_under(prefix) if clone in (prefix / name).read_bytes()] == []
    link = [f"-I{prefix}/include", f"-L{prefix}/lib", "-l:libcsprof.a"]
    system = [flag for flag in package_flags(prefix, "--static") if flag != "-lcsprof"]
    run("gcc", EXAMPLE / "hottest.c", *link, *system, "-o", "hottest")
    check_example("./hottest")


def check_example(program, **environment):
    traced = build("calls.c", *PROBES)
    inputs = (traced.binary, traced.trace().data)
    printed = run(program, *inputs, "ours", env=environment).stdout
    csprof("gen", "--binary", *inputs, "-o", "expected")
    assert Path("ours").read_bytes() == Path("expected").read_bytes()
    flat = csprof("merge", "ours", "--text", "--convert-sample-profile-layout=flat").stdout
    assert printed == "{} has {} samples\n".format(*flat.split(":")[:2])


def package_flags(prefix, *options):
    environment = {**ENVIRONMENT, "PKG_CONFIG_PATH": str(prefix / "lib" / "pkgconfig")}
    return run(
        "pkg-config", "--cflags", "--libs", *options, "csprof", env=environment
    ).stdout.split()


def test_the_example_links_the_shared_library_by_pkg_config(prefix):
    strict = ["-std=c99", "-pedantic", "-Wall", "-Wextra", "-Werror"]
    run("gcc", *strict, EXAMPLE / "hottest.c", *package_flags(prefix), "-o", "hottest")
    assert "libcsprof.so.0" in needed_libraries("hottest")
    check_example("./hottest", LD_LIBRARY_PATH=str(prefix / "lib"))


@pytest.mark.parametrize("compiler", [["gcc"], ["clang-22", "-fuse-ld=lld"]])
def test_the_static_library_suits_any_compiler_and_takes_no_name(prefix, compiler):
    names = ["error_new", "profile_create", "profile_write", "cplus_demangle", "xmalloc"]
    if "-lz" not in package_flags(prefix, "--static"):
        names += ["inflate", "MD5Init", "ZSTD_decompress", "ZydisDecoderInit"]
    Path("own.c").write_text(
        "".join(f"void {name}(void) {{ __builtin_trap(); }}\n" for name in names)
    )
    flags = [
        flag.replace("-lcsprof", "-l:libcsprof.a") for flag in package_flags(prefix, "--static")
    ]
    run(*compiler, EXAMPLE / "hottest.c", "own.c", *flags, "-o", "hottest")
    assert "libcsprof.so.0" not in needed_libraries("hottest")
    check_example("./hottest")


def test_the_example_links_both_libraries_by_cmake(prefix):
    run("cmake", "-S", EXAMPLE, "-B", "out", "-GNinja", f"-DCMAKE_PREFIX_PATH={prefix}")
    run("cmake", "--build", "out")
    assert "libcsprof.so.0" in needed_libraries("out/hottest")
    assert "libcsprof.so.0" not in needed_libraries("out/hottest-static")
    check_example("out/hottest")
    check_example("out/hottest-static")


def test_the_library_can_be_used_from_cxx(own_prefix):
    Path("use.cc").write_text("""
        #include <csprof.h>
        #include <cstdio>
        int main() {
            csprof_options options{};
            options.size = sizeof options;
            options.flags = CSPROF_PRECISE | CSPROF_COMPRESS;
            csprof_profile *profile;
            return csprof_read("-", &options, &profile) ||
                csprof_walk(profile, [](const csprof_context *context, void *) {
                    std::printf("%s csprof %s\\n", context->function, csprof_version());
                    return CSPROF_CONTINUE;
                }, nullptr);
        }""")
    strict = ["-std=c++11", "-pedantic", "-Wall", "-Wextra", "-Wshadow", "-Werror"]
    run("g++", *strict, "use.cc", *package_flags(own_prefix), "-o", "use")
    environment = {"LD_LIBRARY_PATH": str(own_prefix / "lib")}
    printed = run("./use", input="main:1:1\n 1: 1\n", env=environment).stdout
    assert printed == "main " + csprof("--version").stdout


def test_the_manual_pages_are_valid_and_say_all_that_the_help_says(own_prefix):
    def words(text):
        return "".join(re.sub(".\b", "", text).split())

    pages = own_prefix / "share" / "man" / "man1"
    commands = re.findall(r"(?m)^  (\w+)  ", csprof("--help").stdout.split("Example:")[0])
    assert set(os.listdir(pages)) == {"csprof.1", *(f"csprof-{name}.1" for name in commands)}
    # A page has no date, so that each build gives the same one.
    faults = run("mandoc", "-Tlint", "-Wwarning", *pages.iterdir(), check=False).stdout
    assert [line for line in faults.splitlines() if "missing date" not in line] == []
    overview = words(run("mandoc", "-Tascii", pages / "csprof.1").stdout)
    for name in commands:
        assert f"csprof-{name}(1)" in overview
        page = words(run("mandoc", "-Tascii", pages / f"csprof-{name}.1").stdout)
        flags = re.findall(r"(?m)^  (-.*(?:\n {28}\S.*)*)", csprof(name, "--help-all").stdout)
        assert flags and [flag for flag in flags if words(flag) not in page] == []


@pytest.mark.parametrize(
    ("typed", "word", "offered"),
    [
        ("mer", "mer", "merge"),
        ("help ins", "ins", "inspect"),
        ("gen --forma", "--forma", "--format="),
        ("gen --format = t", "t", "text"),
        ("gen --format =", "", "extbinary text binary gcc"),
        ("record --mode s", "s", "software"),
        ("gen --binary = a", "a", ""),
        ("record -- app --mo", "--mo", ""),
    ],
)
def test_bash_completes(own_prefix, typed, word, offered):
    script = """source "$1"; COMP_WORDS=(csprof $2); COMP_CWORD=$((${#COMP_WORDS[@]} - 1))
                _csprof csprof "$3"; echo "${COMPREPLY[*]}" """
    file = own_prefix / "share/bash-completion/completions/csprof"
    assert run("bash", "-c", script, "-", file, typed, word).stdout.strip() == offered


def test_zsh_completes(own_prefix):
    """Types into a real shell, in which csprof only prints its arguments."""
    Path("recording.data").touch()
    Path(".zshrc").write_text(f"""
        fpath=({own_prefix}/share/zsh/site-functions $fpath)
        autoload compinit; compinit -u -D
        csprof() {{ print -r -- "$*" >>completed }}""")
    script = """zmodload zsh/zpty; zpty shell zsh -i
                for line; do zpty -w shell "$line"; done
                zpty -r shell >/dev/null; true"""
    typed = ["mer\t", "gen --forma\tte\t", "gen -o reco\t", "show reco\t", "record --mode so\t"]
    lines = [f"csprof {line}" for line in typed]
    run("zsh", "-fc", script, "-", *lines, "exit", env={**ENVIRONMENT, "ZDOTDIR": os.getcwd()})
    assert Path("completed").read_text().splitlines() == [
        "merge",
        "gen --format=text",
        "gen -o recording.data",
        "show recording.data",
        "record --mode software",
    ]
