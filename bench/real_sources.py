"""SQLite, Redis and gdb: their sources, and a plan of the files that their own builds compile.

Each is configured once. The plan then serves every compiler, and lets one file be compiled again.
"""

import functools
import pickle
import shutil
from dataclasses import dataclass
from pathlib import Path

import debian
from measure import CACHE, CPUS, ROOT, run
from workloads import announce, install, once

FOLDER = CACHE / "real"
NOTE = ROOT / "bench" / "note-command"
# The builds' own choices of these give way to each recipe's.
DROPPED = ("-O", "-g", "-W", "-M", "-flto", "-pedantic")
DROPPED_WITH_VALUE = ("-o", "-MT", "-MF")


@dataclass(frozen=True)
class Unit:
    name: str
    folder: Path
    arguments: tuple[str, ...]  # The source is the last.
    is_cxx: bool
    in_library: bool


@dataclass(frozen=True)
class Plan:
    units: list[Unit]
    libraries: list[str]


def noted_unit(line: str, number: int, in_library: bool) -> Unit:
    folder, compiler, *words = line.split("\t")
    kept = [
        word
        for previous, word in zip(["", *words], words, strict=False)
        if not {previous, word} & {*DROPPED_WITH_VALUE} and not word.startswith(DROPPED)
    ]
    (source,) = (word for word in kept if word.endswith((".c", ".cc")))
    flags = [word for word in kept if word not in (source, "-c")]
    name = f"{number}-{Path(source).stem}"
    return Unit(name, Path(folder), (*flags, source), "++" in compiler, in_library)


def noted_plan(program: Path) -> Plan:
    """Follows what note-command wrote, from the link to the sources."""
    folder, _, *words = program.read_text().rstrip("\n").split("\t")
    units: list[Unit] = []
    for word in dict.fromkeys(words):
        if word.endswith((".o", ".a")):
            in_library = word.endswith(".a")
            notes = run(["ar", "p", word] if in_library else ["cat", word], Path(folder))
            for line in notes.decode().splitlines():
                units.append(noted_unit(line, len(units), in_library))
    return Plan(units, [word for word in words if word.startswith("-l") or word == "-pthread"])


def plan_sqlite(source: Path) -> Plan:
    run(["./configure", "--disable-tcl", "--disable-amalgamation", "CFLAGS=-O0"], source)
    run(["make", ".target_source"], source)
    shutil.copy(source / "test" / "speedtest1.c", source / "tsrc")
    # Other programs, and extensions that a default build leaves out.
    unused = ("shell", "tclsqlite", "fts", "geopoly", "rtree", "icu", "sqlite3", "userauth")
    files = sorted(file for file in source.glob("tsrc/*.c") if not file.name.startswith(unused))
    flags = ("-I.", "-DSQLITE_CORE", "-DNDEBUG", "-D_HAVE_SQLITE_CONFIG_H")
    return Plan([Unit(f.stem, f.parent, (*flags, f.name), False, False) for f in files], ["-lm"])


def plan_redis(source: Path) -> Plan:
    settings = [f"CC={NOTE} gcc-12", "MALLOC=libc", "USE_SYSTEMD=no"]
    run(["make", *settings, "redis-server"], source / "src")
    return noted_plan(source / "src" / "redis-server")


def plan_gdb(source: Path) -> Plan:
    # Clang 20 and later reject this expression.
    edit = "s/static_cast<bool>(T (-1) < T (0))/false/"
    run(["sed", "-i", edit, "gdbsupport/enum-flags.h"], source)
    objects = source / "objects"
    objects.mkdir()
    settings = [f"CC={NOTE} gcc-12", f"CXX={NOTE} g++-12"]
    settings += ["CFLAGS=-std=gnu17", "CXXFLAGS=-std=gnu++14 -fpermissive", "--with-system-zlib"]
    features = "werror nls sim gdbserver tui libctf libbacktrace source-highlight unit-tests"
    settings += [f"--disable-{name}" for name in [*features.split(), "dependency-tracking"]]
    libraries = "python guile expat lzma zstd mpfr babeltrace intel-pt debuginfod xxhash"
    settings += [f"--without-{name}" for name in libraries.split()]
    run(["../configure", *settings], objects)
    # The test for ELF links with BFD, which is only notes here.
    run(["env", "gdb_cv_var_elf=yes", "make", f"-j{CPUS}", "MAKEINFO=true", "all-gdb"], objects)
    return noted_plan(objects / "gdb" / "gdb")


PROGRAMS = {
    "sqlite": ("sqlite3", plan_sqlite),
    "redis": ("redis", plan_redis),
    "gdb": ("gdb", plan_gdb),
}


@functools.cache
def plan(program: str) -> Plan:
    def make(output: Path) -> None:
        announce(f"fetching and configuring {program}")
        install("bench-real")
        package, configure = PROGRAMS[program]
        source = output.parent / "source"
        shutil.rmtree(source, ignore_errors=True)
        debian.unpack(package, source)
        output.write_bytes(pickle.dumps(configure(source)))

    found: Plan = pickle.loads(once(FOLDER / program / "plan", make).read_bytes())
    return found
