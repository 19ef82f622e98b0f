"""The files of a release, on systems that have nothing else. `make test-download` runs this."""

import shutil
from dataclasses import replace
from pathlib import Path

import pytest

from support import PROBES, ROOT, build, csprof, run
from support.installed import unpack_tarball
from support.roots import QUERIES, System
from system.guest import ARM64, X86_64, Step, boot

VERSION = csprof("--version").stdout.split()[1]
DEB = ROOT / "build" / f"csprof_{VERSION}_amd64.deb"
GEN = "csprof gen --precise --binary={} perf.data -o app.prof"


def tarball(cpu):
    return ROOT / "build" / f"csprof-{VERSION}-linux-{cpu}.tar.gz"


def in_bare_root(suite, script):
    return run(ROOT / "tools" / "bare-root", suite, ".", "sh", "-exc", script, timeout=1800).stdout


def assert_usual_profile(binary, folder):
    csprof("gen", "--precise", "--binary", binary, folder / "perf.data", "-o", "expected")
    assert (folder / "app.prof").read_bytes() == Path("expected").read_bytes()
    assert "run_plan" in csprof("merge", "--text", "expected").stdout


def test_an_ordinary_user_of_debian_11_unpacks_records_and_generates():
    shutil.copy(tarball("x86_64"), "csprof.tar.gz")
    shutil.copy(System("glibc 2.31").build(QUERIES), "app")
    Path().chmod(0o777)
    Path("steps").write_text(f"""
        tar -xf csprof.tar.gz -C /tmp
        PATH=$(echo /tmp/csprof-*/bin)
        csprof record --mode=software -- ./app 1500
        {GEN.format("app")}
        csprof report app.prof --binary=app -o app.html""")
    printed = in_bare_root("bullseye", "ldd --version; su nobody -s /bin/sh -c 'sh -e steps'")
    assert "GLIBC 2.31" in printed
    assert_usual_profile("app", Path())
    assert '"main"' in Path("app.html").read_text()


def test_apt_installs_and_removes_the_deb():
    shutil.copy(DEB, ".")
    shutil.copy(build(QUERIES, *PROBES).binary, "app")
    in_bare_root(
        "bookworm",
        f"""
        test ! -e /usr/lib/x86_64-linux-gnu/libZydis.so.4.0
        apt-get update
        apt-get install -y ./{DEB.name}
        ldconfig -p | grep libcsprof.so.0
        csprof record --mode=preload -- ./app 1500
        {GEN.format("app")}
        apt-get remove -y csprof
        find /usr -name '*csprof*' >left""",
    )
    assert_usual_profile("app", Path())
    assert Path("left").read_text() == ""


@pytest.mark.parametrize("library", ["musl", "glibc 2.31"])
@pytest.mark.parametrize(("cpu", "machine"), [("x86_64", X86_64), ("aarch64", ARM64)])
def test_a_machine_with_only_a_kernel_and_a_c_library(cpu, machine, library, tmp_path):
    system = System(library, cpu)
    program = unpack_tarball(tarball(cpu), tmp_path) / "bin" / "csprof"
    app = system.build(QUERIES)
    step = Step(f"csprof record --mode=software --budget=20 -- app 100 && {GEN.format('/bin/app')}")
    machine = replace(machine, csprof=program, system=system)
    outcome = boot(machine, {"app": app}, {"app": step}, tmp_path)["app"]
    assert outcome.status == 0, outcome.stderr
    assert_usual_profile(app, outcome.folder)


@pytest.mark.parametrize("name", ["libcsprof.so", "libcsprof.a"])
def test_the_libraries_for_aarch64_work_with_an_old_glibc(name, tmp_path):
    system = System("glibc 2.31", "aarch64")
    prefix = unpack_tarball(tarball("aarch64"), tmp_path)
    link = [f"-I{prefix}/include", prefix / "lib" / name, f"-Wl,-rpath,{prefix}/lib"]
    link += [
        "-lm",
        "-lpthread",
        run("clang-22", "--target=aarch64-linux-gnu", "-print-libgcc-file-name").stdout[:-1],
    ]
    example = system.build(ROOT / "examples/library/hottest.c", *link)
    traced = build("calls.c", *PROBES)
    inputs = (traced.binary, traced.trace().data)
    run("qemu-aarch64", "-L", system.root(), example, *inputs, "ours")
    csprof("gen", "--binary", *inputs, "-o", "expected")
    assert Path("ours").read_bytes() == Path("expected").read_bytes()
