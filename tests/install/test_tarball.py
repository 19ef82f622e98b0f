"""The tarball, in roots that hold a C library and nothing else."""

import re
import shutil
from pathlib import Path

import pytest

from support import PROBES, ROOT, build, csprof, run
from support.installed import needed_libraries, unpack_tarball
from support.recorder import samples
from support.roots import QUERIES, System

pytestmark = pytest.mark.install
CSPROF = "/opt/csprof/bin/csprof"


def make_root(installed, system):
    root = Path(shutil.copytree(system.root(), "root", symlinks=True))
    for name in ("opt", "proc", "tmp"):
        (root / name).mkdir()
    unpack_tarball(installed.tarball, root).rename(root / "opt" / "csprof")
    return root


def run_in(root, *command):
    """In its /tmp, and with no environment."""
    namespaces = ["--map-root-user", "--pid", "--fork", "--mount-proc"]
    return run("/usr/bin/unshare", *namespaces, f"--root={root}", "--wd=/tmp", *command, env={})


@pytest.mark.parametrize(
    ("library", "mode"),
    [("musl", "software"), ("glibc 2.31", "software"), ("glibc 2.36", "preload")],
)
def test_it_records_and_generates_as_the_usual_build_does(installed, library, mode):
    root = make_root(installed, System(library))
    app = shutil.copy(System(library).build(QUERIES), root / "tmp" / "app")
    assert needed_libraries(app)
    recorded = run_in(root, CSPROF, "record", f"--mode={mode}", "--", "./app", "1500")
    assert "not recorded" not in recorded.stderr
    assert any(sample.branches for sample in samples(root / "tmp" / "perf.data"))
    run_in(
        root,
        CSPROF,
        "gen",
        "--binary=app",
        "perf.data",
        "--precise",
        "-o",
        "app.prof",
    )
    csprof("gen", "--binary", app, root / "tmp/perf.data", "--precise", "-o", "expected")
    assert (root / "tmp" / "app.prof").read_bytes() == Path("expected").read_bytes()
    assert re.search(r"(?m)^main:[1-9]", csprof("merge", "--text", "expected").stdout)


def test_the_shared_library_runs_on_an_old_glibc(installed):
    system = System("glibc 2.31")
    root = make_root(installed, system)
    prefix = (root / "opt" / "csprof").resolve()
    link = [f"-I{prefix}/include", prefix / "lib/libcsprof.so", "-Wl,-rpath,/opt/csprof/lib"]
    traced = build("calls.c", *PROBES)
    inputs = (traced.binary, traced.trace().data)
    for file in (system.build(ROOT / "examples/library/hottest.c", *link), *inputs):
        shutil.copy(file, root / "tmp")
    run_in(root, "./hottest", "calls", "perf.data", "ours")
    csprof("gen", "--binary", *inputs, "-o", "expected")
    assert (root / "tmp" / "ours").read_bytes() == Path("expected").read_bytes()


def test_it_needs_no_more_than_the_manual_says(installed):
    prefix = unpack_tarball(installed.tarball, Path())
    assert needed_libraries(prefix / "bin/csprof") == []
    library = prefix / "lib/libcsprof.so"
    assert set(needed_libraries(library)) <= {"libc.so.6", "libm.so.6", "libpthread.so.0"}
    versions = re.findall(r"GLIBC_2\.(\d+)", run("readelf", "--version-info", library).stdout)
    assert max(map(int, versions)) <= 27


def test_it_has_the_notice_of_all_that_is_linked_in(installed):
    notices = (unpack_tarball(installed.tarball, Path()) / "share/doc/csprof/copyright").read_text()
    libraries = ["libzydis", "libzycore", "libmd", "zlib1g", "libzstd", "libc6"]
    for name in [*libraries, "libiberty", "libxxhash"]:
        assert Path(f"/usr/share/doc/{name}-dev/copyright").read_text() in notices
    assert Path("/usr/share/common-licenses/LGPL-2.1").read_text() in notices
    assert "loads the system's" not in notices
