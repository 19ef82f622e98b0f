"""Profiles from plain samples, and profiles for GCC: how true they are, and what they gain."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from measure import CPUS, CSPROF, SCRATCH, Session, best_times, percent_similar, run
from workloads import SOURCES, compiler_flags, job, workload

NAMES = ["duk.line", "duk.probe", "cxx.line", "cxx.probe"]
FOLDER = SCRATCH / "plain"
LEAST_SIMILARITY = 85
LEAST_SPEEDUP = 1.01
LONG_ROUNDS = {"duk": "600", "cxx": "1500"}  # A few seconds.
TIMED_ROUNDS = {"duk": "15", "cxx": "50"}  # Short, so that some runs meet no other load.
TIMED_RUNS = 60
INPUTS = {
    "duk": [
        str(SOURCES / "duk_main.c"),
        "/usr/share/duktape/duktape.c",
        "-I/usr/share/duktape",
        "-lm",
    ],
    "cxx": [str(SOURCES / "cxx.cc"), "-idirafter", "/usr/include"],
}


def command(binary: Path, program: str, rounds: str) -> list[str]:
    return [str(binary), *job(program)[1][:-1], rounds]


def estimate(binary: Path, program: str, rounds: str, profile: Path) -> None:
    data = FOLDER / "perf.data"
    perf = ["perf", "record", "--no-buildid-cache", "-e", "cpu-clock:u", "-g", "--user-callchains"]
    run([*perf, "-o", str(data), *command(binary, program, rounds)])
    run([CSPROF, "gen", "--binary", binary, data, "-o", profile])


def similarity(base: Path, test: Path) -> float:
    profdata, flat = "llvm-profdata-22", "--convert-sample-profile-layout=flat"
    for profile in base, test:
        run([profdata, "merge", "--sample", flat, profile, "-o", f"{profile}.flat"])
    return percent_similar(f"{base}.flat", f"{test}.flat")


def show_similarities(session: Session) -> None:
    print("\nPlain samples: percent similar to branch samples, from a short run and a long one")
    branches, plain = FOLDER / "branches.prof", FOLDER / "plain.prof"
    for name in NAMES:
        folder, program = workload(name), name.split(".")[0]
        run([CSPROF, "gen", "--binary=binary", "cs.data", "-o", branches], folder)
        scores = []
        for rounds in job(program)[1][-1], LONG_ROUNDS[program]:
            estimate(folder / "binary", program, rounds, plain)
            what = f"{name}, similarity at {rounds} rounds"
            scores.append(session.at_least(what, similarity(branches, plain), LEAST_SIMILARITY))
        print(f"{name:11}", *scores)


@dataclass(frozen=True)
class Rebuild:
    """One program, built before and after its profile is made."""

    program: str
    build: str

    def path(self, kind: str) -> Path:
        return FOLDER / f"{self.program}.{self.build}.{kind}"

    def compile(self, kind: str) -> None:
        if self.build == "gcc":
            start, use = ["gcc-12", "-O2", "-g", "-w"], "-fauto-profile"
        else:
            clang = "clang++-22" if self.program == "cxx" else "clang-22"
            start, use = [clang, *compiler_flags(self.build)], "-fprofile-sample-use"
        profile = [f"{use}={self.path('prof')}"] if kind == "after" else []
        run([*start, *profile, *INPUTS[self.program], "-o", self.path(kind)])

    def profile(self) -> None:
        before, rounds = self.path("before"), LONG_ROUNDS[self.program]
        if self.build != "gcc":
            estimate(before, self.program, rounds, self.path("prof"))
            return
        data = FOLDER / "perf.data"
        run([CSPROF, "record", "-o", data, "--", *command(before, self.program, rounds)])
        run([CSPROF, "gen", "--binary", before, data, "--format=gcc", "-o", self.path("prof")])

    def timed_command(self, kind: str) -> list[str]:
        return command(self.path(kind), self.program, TIMED_ROUNDS[self.program])


def compile_all(rebuilds: list[Rebuild], kind: str) -> None:
    with ThreadPoolExecutor(CPUS) as pool:
        list(pool.map(Rebuild.compile, rebuilds, [kind] * len(rebuilds)))


def show_speedups(session: Session) -> None:
    print("\nWithout and with a profile: Clang's from plain samples, GCC's from csprof record")
    rebuilds = [Rebuild(*name.split(".")) for name in ["duk.gcc", *NAMES]]
    compile_all(rebuilds, "before")
    for rebuild in rebuilds:
        rebuild.profile()
    compile_all(rebuilds, "after")
    for rebuild in rebuilds:
        name = f"{rebuild.program}.{rebuild.build}"
        commands = [rebuild.timed_command(kind) for kind in ("before", "after")]
        (before, after), agree = best_times(commands, TIMED_RUNS)
        if not agree:
            session.wrong.append(f"{rebuild.path('after')} prints other results than before")
        speedup = session.at_least(f"{name}, speedup by its profile", before / after, LEAST_SPEEDUP)
        print(f"{name:11}{before:7.3f} s {after:7.3f} s  speedup {speedup}")


def similarity_and_speed(session: Session) -> None:
    FOLDER.mkdir(exist_ok=True)
    show_similarities(session)
    if not session.quick:
        show_speedups(session)
