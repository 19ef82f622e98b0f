"""Builds and traces the benchmark's programs, and keeps them in $WORKLOADS (build/workloads).

A workload is named PROGRAM.BUILD. Its folder holds `binary`, `cs.data` and `cs.txt` (branches and
stacks, as perf.data and as text), and `lbr.data` and `lbr.txt` (branches alone): about 1.5 GB.

    duk     Duktape running mix.js: C, an interpreter
    cxx     cxx.cc: C++ with deep inlining and recursion
    gdb     GDB reading cxx's debug information: large C++, 10 minutes to build
    tree    a generated call tree with millions of contexts; BUILD is `small` or `large`

Other BUILDs are `probe` and `line`, which for duk and cxx may end in `-arm64`.
"""

import fcntl
import shutil
import subprocess
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import call_tree
from measure import CACHE, CPUS, LBRSIM, ROOT, run

SOURCES = ROOT / "bench" / "workloads"


def announce(work: str) -> None:
    print(f"({work})", file=sys.stderr, flush=True)


def install(group: str) -> None:
    subprocess.run([ROOT / "tools" / "install-packages", group], check=True)


def once(output: Path, make: Callable[[Path], object]) -> Path:
    """Unless `output` exists, calls `make` with a path to write, and gives that file its name."""
    if not output.exists():
        output.parent.mkdir(parents=True, exist_ok=True)
        with Path(f"{output}.lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not output.exists():
                make(part := Path(f"{output}.part"))
                part.rename(output)
    return output


def compiler_flags(build: str) -> list[str]:
    flags = ["-O2", "-g", "-w", "-fno-omit-frame-pointer", "-mno-omit-leaf-frame-pointer"]
    if build.startswith("line"):
        flags += ["-fdebug-info-for-profiling", "-funique-internal-linkage-names"]
    else:
        flags += ["-fpseudo-probe-for-profiling"]
    if build.endswith("-arm64"):
        install("bench-arm64")
        flags += ["--target=aarch64-linux-gnu"]
    return flags


def build_duk(folder: Path, build: str) -> None:
    sources = [str(SOURCES / "duk_main.c"), "/usr/share/duktape/duktape.c", "-I/usr/share/duktape"]
    run(["clang-22", *compiler_flags(build), "-fuse-ld=lld", *sources, "-lm", "-obinary"], folder)


def build_cxx(folder: Path, build: str) -> None:
    sources = [str(SOURCES / "cxx.cc"), "-idirafter", "/usr/include"]
    run(["clang++-22", *compiler_flags(build), "-fuse-ld=lld", *sources, "-obinary"], folder)


def build_gdb(folder: Path, build: str) -> None:
    install("bench-gdb")
    run(["tar", "xf", "/usr/src/gdb.tar.xz"], folder)
    # Clang 20 and later reject this expression.
    edit = "s/static_cast<bool>(T (-1) < T (0))/false/"
    run(["sed", "-i", edit, "gdb/gdbsupport/enum-flags.h"], folder)
    objects = folder / "objects"
    objects.mkdir()
    flags = " ".join(compiler_flags(build))
    settings = ["CC=clang-22", "CXX=clang++-22", "LDFLAGS=-fuse-ld=lld"]
    settings += [f"CFLAGS={flags} -std=gnu17", f"CXXFLAGS={flags} -std=gnu++14 -fpermissive"]
    settings += ["--disable-werror", "--disable-nls", "--disable-sim"]
    run(["../gdb/configure", *settings, "--without-python", "--without-guile"], objects)
    run(["make", f"-j{CPUS}", "MAKEINFO=true", "all-gdb"], objects)
    (objects / "gdb" / "gdb").rename(folder / "binary")
    shutil.rmtree(objects)
    shutil.rmtree(folder / "gdb")


def build_tree(folder: Path, build: str) -> None:
    sources = call_tree.write_sources(folder, scale=10 if build == "large" else 1)
    compile_one = ["clang-22", *compiler_flags(build), "-c"]
    with ThreadPoolExecutor(CPUS) as pool:
        list(pool.map(lambda source: run([*compile_one, source], folder), sources))
    objects = [source.with_suffix(".o") for source in sources]
    run(["clang-22", "-fuse-ld=lld", *objects, "-obinary"], folder)
    for file in objects:
        file.unlink()


BUILDERS = {
    "duk": build_duk,
    "cxx": build_cxx,
    "gdb": build_gdb,
    "tree": build_tree,
}


def job(program: str) -> tuple[int, list[str]]:
    """The sampling period, and the program's arguments."""
    if program == "gdb":
        commands = ["-iex", "maint set worker-threads 0", "-ex", "info functions parse"]
        return 2003, ["-nx", "-batch", "-readnow", *commands, str(workload("cxx.probe") / "binary")]
    jobs: dict[str, tuple[int, list[str]]] = {
        "duk": (1009, [str(SOURCES / "mix.js"), "100"]),
        "cxx": (503, ["100"]),
        "tree": (13, []),
    }
    return jobs[program]


def trace(folder: Path, options: str, sparseness: int = 1) -> None:
    period, arguments = job(folder.name.split(".")[0])
    # Adding one keeps the longer period odd, so that it does not fall in step with loops.
    period = period * sparseness + (sparseness > 1)
    run([LBRSIM, f"{options},period={period}", folder / "binary", *arguments], folder)


def workload(name: str) -> Path:
    """The workload's folder, which is made if it is not complete."""
    folder = CACHE / name
    if not (folder / "traced").exists():
        announce(f"building and tracing {folder}")
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        program, build = name.split(".")
        BUILDERS[program](folder, build)
        trace(folder, "out=cs.data,text=cs.txt")
        if program != "tree":  # It is all about contexts.
            trace(folder, "out=lbr.data,text=lbr.txt,stacks=off")
        (folder / "traced").touch()
    return folder


def tenth_of_the_samples(name: str) -> Path:
    """A recording of the same run as the workload's cs.data, at ten times the period."""
    recording = CACHE / f"{name}.tenth.data"
    if not recording.exists():
        announce(f"tracing {recording}")
        trace(workload(name), f"out={recording}.part", sparseness=10)
        Path(f"{recording}.part").rename(recording)
    return recording
