"""The programs that `csprof optimize` is measured on: how each is built, and its three inputs."""

import shlex
import shutil
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import debian
import optimizing_gdb
import redis_load
from measure import CACHE, CPUS, ROOT, run
from workloads import SOURCES, once

FOLDER = CACHE / "optimizing"
# The project's input is trained on, `csprof optimize` chooses by the test, and the last is ours.
INPUTS = ["training", "test", "unseen"]


@dataclass(frozen=True)
class Project:
    """Commands are for a shell in the project's tree, where $CC and $CXX name the compiler."""

    unpack: Callable[[Path], object]
    configure: str
    clean: str
    build: str
    product: str
    # Given the quoted program and one of INPUTS, the command that runs it.
    command: Callable[[str, str], str]
    answer: str = r"(?s).+"  # What all builds must print alike.
    prints_seconds: bool = False  # As its last word, for a server.
    compilers: tuple[str, ...] = ("clang", "gcc")


def quoted(*words: str | Path) -> str:
    return shlex.join(map(str, words))


def debian_source(package: str) -> Path:
    def unpack(output: Path) -> None:
        shutil.rmtree(output, ignore_errors=True)
        debian.unpack(package, output)

    return once(FOLDER / "sources" / package, unpack)


def copy_of(package: str) -> Callable[[Path], object]:
    return lambda tree: shutil.copytree(debian_source(package), tree, symlinks=True)


def files(*sources: Path) -> Callable[[Path], object]:
    def unpack(tree: Path) -> None:
        tree.mkdir()
        run(["cp", "--recursive", *sources, tree])

    return unpack


def joined(name: str, package: str, pattern: str, limit: int | None = None) -> Path:
    """A file of all that match in a source package."""

    def make(output: Path) -> None:
        found = sorted(file for file in debian_source(package).glob(pattern) if file.is_file())
        output.write_bytes(b"".join(file.read_bytes() for file in found)[:limit])

    return once(FOLDER / "inputs" / name, make)


def run_sqlite(program: str, which: str) -> str:
    arguments = {
        "training": "--size 60",
        "test": "--size 7 --notnull",
        "unseen": "--size 6 --primarykey --pagesize 8192 --repeat 2",
    }
    return f"{program} --memdb --verify {arguments[which]}"


def run_redis(program: str, which: str) -> str:
    requests = once(
        FOLDER / "inputs" / f"redis.{which}",
        lambda output: output.write_bytes(redis_load.requests(INPUTS.index(which), 100_000)),
    )
    script = quoted(sys.executable, ROOT / "bench" / "redis_load.py")
    return f"{script} {program} {quoted(requests)} {40 if which == 'training' else 2}"


def run_zstd(program: str, which: str) -> str:
    package, pattern, limit = {
        "training": ("sqlite3", "test/*", 30_000_000),
        "test": ("redis", "**/*.c", 3_000_000),
        "unseen": ("sqlite3", "ext/**/*", 3_000_000),
    }[which]
    data = quoted(joined(f"zstd.{which}", package, pattern, limit))
    steps = [
        f"{program} -{level} --single-thread --no-asyncio -qf {data} -o packed.zst"
        f" && {program} --no-asyncio -qt packed.zst && cksum packed.zst"
        for level in (1, 3, 6, 9)
    ]
    return " && ".join(steps)


def run_duk(program: str, which: str) -> str:
    script, rounds = {
        "training": ("mix.js", "400"),
        "test": ("mix.js", "25"),
        "unseen": ("routes.js", "60"),
    }[which]
    return f"{program} {quoted(SOURCES / script, rounds)}"


def run_cxx(program: str, which: str) -> str:
    return f"{program} " + {"training": "1500 1", "test": "100 3", "unseen": "100 7"}[which]


def run_markdown(program: str, which: str) -> str:
    package, rounds = {
        "training": ("libzstd", "1500"),
        "test": ("redis", "150"),
        "unseen": ("sqlite3", "150"),
    }[which]
    return f"{program} {quoted(joined(f'markdown.{which}', package, '**/*.md'), rounds)}"


MAKE = f"make -j{CPUS}"
DEBIAN_CRATES = quoted(
    "--config=source.crates-io.replace-with='debian'",
    "--config=source.debian.directory='/usr/share/cargo/registry'",
)
PROJECTS = {
    "duk": Project(
        unpack=files(SOURCES / "duk_main.c", *Path("/usr/share/duktape").glob("duk*.[ch]")),
        configure="true",
        clean="rm -f *.o duk",
        build="$CC -O2 -I. -c duk_main.c && $CC -O2 -c duktape.c && $CC -O2 *.o -lm -o duk",
        product="duk",
        command=run_duk,
    ),
    "cxx": Project(
        unpack=files(SOURCES / "cxx.cc"),
        configure="true",
        clean="rm -f cxx.o cxx",
        build="$CXX -O2 -idirafter /usr/include -c cxx.cc && $CXX -O2 cxx.o -o cxx",
        product="cxx",
        command=run_cxx,
    ),
    "markdown": Project(
        unpack=files(SOURCES / "markdown" / "Cargo.toml", SOURCES / "markdown" / "src"),
        configure="true",
        clean="rm -rf target",
        build=f"cargo build --release --offline {DEBIAN_CRATES}",
        product="target/release/markdown",
        command=run_markdown,
        compilers=("rustc",),
    ),
    # Its own target for speedtest1 compiles the amalgamation, which keeps only one CPU busy.
    "sqlite": Project(
        unpack=copy_of("sqlite3"),
        configure="./configure --disable-tcl --disable-shared --disable-amalgamation CFLAGS=-O2"
        " BUILD_CC=gcc && make .target_source sqlite3.h",
        clean="rm -rf *.lo *.o *.la .libs speedtest1",
        build=f"{MAKE} libsqlite3.la && $CC -O2 -I. -c test/speedtest1.c"
        " && $CC -O2 speedtest1.o .libs/libsqlite3.a -lm -o speedtest1",
        product="speedtest1",
        command=run_sqlite,
        answer=r"Verification Hash: .*",
    ),
    "redis": Project(
        unpack=copy_of("redis"),
        configure="true",
        clean="make distclean",
        build=f"{MAKE} -C src MALLOC=libc USE_SYSTEMD=no DEBUG= redis-server",
        product="src/redis-server",
        command=run_redis,
        answer=r"errors: 0, replies: \d+",
        prints_seconds=True,
    ),
    "zstd": Project(
        unpack=copy_of("libzstd"),
        configure="cmake -S build/cmake -B objects -G Ninja -DZSTD_LEGACY_SUPPORT=OFF"
        " -DZSTD_BUILD_SHARED=OFF",
        clean="ninja -C objects clean",
        build=f"ninja -C objects -j{CPUS} zstd",
        product="objects/programs/zstd",
        command=run_zstd,
    ),
    "gdb": Project(
        unpack=optimizing_gdb.write_project,
        configure="true",
        clean="rm -f *.o gdb",
        build=MAKE,
        product="gdb",
        command=optimizing_gdb.command,
    ),
}
