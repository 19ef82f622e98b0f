"""One program's builds by one compiler: plain, by instrumentation, and by `csprof optimize`.

Each is made once, in $WORKLOADS/optimizing/PROGRAM.COMPILER. There `ours` is the tree that csprof
works in, and `reference` is the same project with a compiler that takes our added flags.
"""

import json
import os
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from measure import CPUS, CSPROF, ROOT, Command, children_seconds, run
from optimizing_projects import FOLDER, PROJECTS, Project, quoted
from workloads import announce, once

COMPILERS = {
    "clang": ("clang-22", "clang++-22"),
    "gcc": ("gcc-12", "g++-12"),
    "rustc": ("gcc-12", "g++-12"),
}
LTO_FLAGS = {"clang": ["-flto=thin", "-fuse-ld=lld"], "gcc": [f"-flto={CPUS}"]}


@dataclass(frozen=True)
class Row:
    program: str
    compiler: str

    def __str__(self) -> str:
        return f"{self.program}.{self.compiler}"

    @property
    def project(self) -> Project:
        return PROJECTS[self.program]

    @property
    def folder(self) -> Path:
        return FOLDER / str(self)

    def command(self, binary: Path | str, which: str) -> str:
        return self.project.command(quoted(binary), which)

    def environment(self, side: str) -> Command:
        c, cxx = COMPILERS[self.compiler]
        if side == "ours":
            return ["env", f"CC={c}", f"CXX={cxx}"]
        # CMake takes the first llvm-ar that it finds, and an older one cannot read LTO's objects.
        path, front = f"/usr/lib/llvm-22/bin:{os.environ['PATH']}", ROOT / "bench" / "add-flags"
        return ["env", f"PATH={path}", f"CC={front} {c}", f"CXX={front} {cxx}"]

    def tree(self, side: str) -> Path:
        tree = self.folder / side

        def configure(mark: Path) -> None:
            announce(f"configuring {self}, {side}")
            shutil.rmtree(tree, ignore_errors=True)
            self.project.unpack(tree)
            run([*self.environment(side), "sh", "-c", self.project.configure], tree)
            mark.touch()

        once(self.folder / f"{side}.configured", configure)
        return tree


def build_with(row: Row, flags: list[str], lto: bool, output: Path) -> None:
    tree, project = row.tree("reference"), row.project
    if row.compiler == "rustc":
        settings = ["CARGO_ENCODED_RUSTFLAGS=" + "\x1f".join(flags)]
        settings += ["CARGO_PROFILE_RELEASE_LTO=thin"] * lto
    else:
        settings = ["ADDED_FLAGS=" + "\n".join([*flags, *LTO_FLAGS[row.compiler] * lto])]
    shell = [*row.environment("reference"), *settings, "sh", "-c"]
    run([*shell, project.clean], tree)
    start = children_seconds()
    run([*shell, project.build], tree)
    announce(f"built {row} {output.stem} in {children_seconds() - start:.0f} CPU seconds")
    shutil.copy(tree / project.product, output)


def plain(row: Row) -> Path:
    return once(row.folder / "plain", lambda output: build_with(row, [], False, output))


def exact_profile(row: Row, lto: bool) -> Path:
    """Cargo hashes its LTO setting into the names of symbols, so there each needs its own."""
    lto = lto and row.compiler == "rustc"
    profile = row.folder / ("counts-lto" if lto else "counts")

    def count(output: Path) -> None:
        raw, counting = profile.with_suffix(".raw"), row.folder / "counting"
        flag = "-Cprofile-generate" if row.compiler == "rustc" else "-fprofile-generate"
        build_with(row, [f"{flag}={raw}"], lto, counting)
        shutil.rmtree(raw, ignore_errors=True)
        run(["sh", "-c", row.command(counting, "training")], row.folder)
        if row.compiler == "gcc":
            raw.rename(output)
        else:
            run(["llvm-profdata-22", "merge", raw, "-o", output])

    return once(profile, count)


def instrumented(row: Row, lto: bool) -> Path:
    def make(output: Path) -> None:
        flags = ["-Cprofile-use" if row.compiler == "rustc" else "-fprofile-use"]
        flags[0] += f"={exact_profile(row, lto)}"
        # Threads race for the counters.
        build_with(row, flags + ["-fprofile-correction"] * (row.compiler == "gcc"), lto, output)

    return once(row.folder / ("instrumented-lto" if lto else "instrumented"), make)


def optimized(row: Row, flags: list[str]) -> tuple[Path, dict[str, Any]]:
    """The build that `csprof optimize` leaves, and what it says of it."""
    project, binary = row.project, row.folder / "optimized"

    def make(output: Path) -> None:
        tree = row.tree("ours")
        announce(f"optimizing {row}")
        steps = [f"--clean={project.clean}", f"--build={project.build}"]
        steps += [f"--train={row.command(f'./{project.product}', 'training')}"]
        steps += [f"--test={row.command(f'./{project.product}', 'test')}"]
        steps += ["--figure=lower"] * project.prints_seconds
        command = [
            str(CSPROF),
            "optimize",
            *steps,
            *flags,
            "-o",
            "csprof-profile",
            f"--json={output}",
        ]
        if subprocess.call([*row.environment("ours"), *command], cwd=tree, stdout=sys.stderr):
            sys.exit(f"csprof optimize failed on {row}")
        shutil.copy(tree / project.product, binary)

    return binary, json.loads(once(row.folder / "optimized.json", make).read_text())
