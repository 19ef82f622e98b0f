"""The share of the recorded counts that is held by functions to which the compiler gives counts.

The recording, its counts and the peer's figure are kept beside each build. The IR or the dumps of
the last run stay in build/bench/reach.
"""

import functools
import pickle
import re
import shutil
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import clang_counts
import gcc_counts
import real_training
from measure import CSPROF, SCRATCH, Session, run
from real_builds import BUILDS, all_but_the_coldest, binary, homes, object_file, optimized_units
from real_sources import PROGRAMS, Unit
from recorded_counts import Place, counts_by_place, perf_script, plain_name
from workloads import once

NAMES = [f"{program}.{build}" for program in PROGRAMS for build in BUILDS]
LEAST_PERCENT = {"clang": 99, "thinlto": 99, "gcc": 97}
MISSES_SHOWN = 10


def kept(file: Path, compute: Callable[[], Counter[Place]]) -> Counter[Place]:
    once(file, lambda output: output.write_bytes(pickle.dumps(compute())))
    counts: Counter[Place] = pickle.loads(file.read_bytes())
    return counts


@dataclass(frozen=True)
class Row:
    program: str
    build: str

    @functools.cached_property
    def binary(self) -> Path:
        return binary(self.program, self.build)

    @functools.cached_property
    def recording(self) -> Path:
        return once(
            self.binary.with_name("perf.data"),
            functools.partial(real_training.record, self.program, self.binary),
        )

    @functools.cached_property
    def script(self) -> Path:
        return once(
            self.binary.with_name("perf.txt"),
            lambda output: output.write_text(perf_script(self.binary, self.recording)),
        )

    @functools.cached_property
    def all_counts(self) -> Counter[Place]:
        return kept(
            self.binary.with_name("counts"),
            lambda: counts_by_place(self.binary, self.script.read_text()),
        )

    @functools.cached_property
    def defined(self) -> dict[str, list[Unit]]:
        built = optimized_units(self.program)
        return homes({unit: object_file(self.program, self.build, unit) for unit in built})

    @functools.cached_property
    def counts(self) -> Counter[Place]:
        """Less those in gdb's unoptimized files, which have no debug information."""
        return Counter(
            {
                place: count
                for place, count in self.all_counts.items()
                if self.program != "gdb" or plain_name(place.symbol) in self.defined
            }
        )

    @functools.cached_property
    def units(self) -> list[Unit]:
        """The files that define the sampled functions."""
        defined = self.defined
        weights: Counter[Unit] = Counter()
        for place, count in self.counts.items():
            inlined = place.functions if self.build == "thinlto" else ()
            for name in {plain_name(place.symbol), *inlined} & defined.keys():
                # The linker keeps a C++ function's first copy; GCC's static functions share names.
                for unit in defined[name][: 1 if re.match("_Z(?!L)", name) else None]:
                    weights[unit] += count
        return all_but_the_coldest(weights, self.counts.total())

    def misses(self, maker: str, make_profile: Callable[[Path], object]) -> Counter[Place]:
        """The recorded counts of the functions that get none from that profile."""
        folder = SCRATCH / "reach" / f"{self.program}.{self.build}.{maker}"
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        make_profile(profile := folder / "profile")
        if self.build == "gcc":
            places = gcc_counts.counted(self.program, self.units, profile, folder, self.counts)
            found = {function_at(place) for place in places}
            return Counter({p: n for p, n in self.counts.items() if function_at(p) not in found})
        guids = clang_counts.counted(self.program, self.build, self.units, profile, folder)
        guid = clang_counts.guid
        return Counter({p: n for p, n in self.counts.items() if guid(p.functions[0]) not in guids})

    def our_profile(self, output: Path) -> None:
        form = "--format=gcc" if self.build == "gcc" else "--format=extbinary"
        run(
            [
                CSPROF,
                "gen",
                "--precise",
                form,
                "--binary",
                self.binary,
                self.recording,
                "-o",
                output,
            ]
        )

    def peer_profile(self, output: Path) -> None:
        program = f"--binary={self.binary}"
        if self.build == "gcc":
            run(["create_gcov", program, f"--profile={self.recording}", f"--gcov={output}"])
            output.write_bytes(gcc_counts.as_version_2(output.read_bytes()))
        else:
            run(["llvm-profgen-22", program, f"--perfscript={self.script}", "-o", output])

    def percent(self, counts: Counter[Place]) -> float:
        return 100 * counts.total() / self.counts.total()


def function_at(place: Place) -> tuple[str, str]:
    """With its file, since GCC gives static functions no unique names."""
    return place.functions[0], place.file


def show_misses(row: Row, misses: Counter[Place]) -> None:
    functions: dict[str, Counter[Place]] = {}
    for place, count in misses.items():
        functions.setdefault(place.functions[0], Counter())[place] = count
    for name in sorted(functions, key=lambda name: -functions[name].total())[:MISSES_SHOWN]:
        ((place, _),) = functions[name].most_common(1)
        inside = f", inlined in {place.symbol}" if len(place.functions) > 1 else ""
        line = f"{row.percent(functions[name]):10.2f}%  {name} ({place.file}:{place.line}){inside}"
        print(re.sub(r"\.__uniq\.\d+", "", line))


def against_peer(session: Session, name: str) -> None:
    row = Row(*name.split("."))
    ours = row.misses("csprof", row.our_profile)
    peer = "create_gcov" if row.build == "gcc" else "llvm-profgen"
    theirs = kept(row.binary.with_name("peer-misses"), lambda: row.misses(peer, row.peer_profile))
    theirs &= row.counts
    score = session.at_least(f"{name}, reach", 100 - row.percent(ours), LEAST_PERCENT[row.build])
    print(
        f"\n{name}: percent of the counts in functions that get counts, from {len(row.units)} files"
    )
    if left_out := (row.all_counts - row.counts).total():
        print(f"    {100 * left_out / row.all_counts.total():.2f}% more are in unoptimized files")
    print(f"    csprof {score}   {peer} {100 - row.percent(theirs):6.2f}   csprof's misses:")
    show_misses(row, ours)
