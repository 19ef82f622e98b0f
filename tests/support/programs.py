"""Building small programs and tracing them with lbrsim. Both are cached."""

from dataclasses import dataclass
from pathlib import Path

from .cache import cached
from .commands import ROOT, run

PROGRAMS = ROOT / "tests" / "data" / "programs"
LBRSIM = ROOT / "tools" / "lbrsim"

FRAMES = ("-fno-omit-frame-pointer", "-mno-omit-leaf-frame-pointer")
PROBES = ("-O2", "-g", *FRAMES, "-fpseudo-probe-for-profiling")
LINES = ("-O2", "-g", *FRAMES, "-fdebug-info-for-profiling", "-funique-internal-linkage-names")
AARCH64 = ("--target=aarch64-linux-gnu",)


@dataclass(frozen=True)
class Recording:
    data: Path  # perf.data
    text: Path  # The same samples as `perf script` text, which is what the peer must be given.


@dataclass(frozen=True)
class Program:
    binary: Path
    sources: tuple[Path, ...]

    def trace(self, *arguments, **options):
        return trace(self.binary, *arguments, **options)


def _write_source(name, text):
    return cached(["source", name, text], lambda folder: (folder / name).write_text(text)) / name


def build(source, *flags, compiler=None):
    """Compiles and links a program, by default with Clang and lld.

    `source` is a name in tests/data/programs, a Path, a dict of file names and texts, or a list of
    those. Other outputs, such as .dwo files, land beside the binary.
    """
    sources = []
    for item in source if isinstance(source, list) else [source]:
        if isinstance(item, dict):
            sources += [_write_source(name, text) for name, text in item.items()]
        else:
            sources.append(PROGRAMS / item)
    compiler = compiler or ("clang++-22" if sources[0].suffix == ".cc" else "clang-22")
    linker = ["-fuse-ld=lld"] if "clang" in compiler else []
    command = [compiler, *linker, *sources, *flags, "-o", sources[0].stem]
    folder = cached(command, lambda folder: run(*command, cwd=folder))
    return Program(folder / sources[0].stem, tuple(sources))


def trace(binary, *arguments, stacks=True, period=211, **options):
    """Runs a program under lbrsim; `options` are lbrsim's own, such as skid=4 or stacks="fp"."""
    options = {
        "stacks": {True: "on", False: "off"}.get(stacks, stacks),
        "period": period,
        **options,
    }
    settings = ",".join(f"{name}={value}" for name, value in options.items())
    command = [LBRSIM / "lbrsim", f"out=perf.data,text=perf.txt,{settings}", binary, *arguments]
    # The environment changes the path through the C library, and so where the samples fall.
    folder = cached(
        [*command, str(binary), *sorted(LBRSIM.iterdir())],
        lambda folder: run(*command, cwd=folder, env={"PATH": "/usr/bin:/bin"}),
    )
    return Recording(folder / "perf.data", folder / "perf.txt")
