"""The jobs, put together in one process by test_jobs.c, give what the command line gives."""

import json
from pathlib import Path

from support import BUILD, LINES, PROBES, build, csprof, run
from support.plain import Assembly

SOURCE = """
    #include <signal.h>
    #include <stdlib.h>
    #include <time.h>
    static volatile unsigned sink;
    __attribute__((noinline)) void leaf(unsigned n) { while (n--) if (n & 4) sink += n; }
    __attribute__((noinline)) void first(void) { leaf(3000); sink++; }
    __attribute__((noinline)) void second(void) { leaf(2000); sink--; }
    int main(int argc, char **argv) {
        sigset_t blocked;
        sigprocmask(SIG_SETMASK, NULL, &blocked);
        if (sigismember(&blocked, SIGTERM)) return 99;
        int status = atoi(argv[1]);
        while (clock() < CLOCKS_PER_SEC / 2)
            for (int i = 0; i < 500; i++) status == 3 ? first() : second();
        return status;
    }"""

LLVM_PROFILES = {
    "default.prof": [],
    "contexts.prof": ["--format=text", "--csspgo-preinliner=0", "--gen-cs-nested-profile=0"],
    "again.prof": [],
}


def run_jobs(*arguments):
    """By file: a recording's exit status and samples; a profile's has_contexts and used samples."""
    lines = run(BUILD / "test-jobs", *arguments).stdout.splitlines()
    return {name: (int(a), int(b)) for name, a, b in map(str.split, lines)}


def assert_as_command_line(told, name, binary, recording, flags):
    """Returns how many samples the recording has."""
    csprof("gen", "--binary", binary, recording, *flags, "-o", "expected", "--stats=stats.json")
    assert Path(name).read_bytes() == Path("expected").read_bytes(), name
    samples = json.loads(Path("stats.json").read_text())["binaries"][0]["samples"]
    assert told[name] == ("--format=gcc" not in flags, samples["used"])
    return samples["total"]


def test_record_count_generate_and_write_twice_in_one_process():
    binary = build({"twice.c": SOURCE}, *LINES).binary
    told = run_jobs(binary)
    for name, flags in LLVM_PROFILES.items():
        total = assert_as_command_line(told, name, binary, "first.data", flags)
        assert told["first.data"] == (3, total)
    gcc = ["--format=gcc", "--precise"]
    total = assert_as_command_line(told, "gcc.prof", binary, "second.data", gcc)
    assert told["second.data"] == (4, total)

    contexts = Path("contexts.prof").read_text()
    assert "first:0 @ leaf]" in contexts and "second" not in contexts
    assert "second:" in csprof("merge", "--text", "gcc.prof").stdout


def test_plain_samples_outlast_the_estimates_made_from_them():
    program = Assembly(f="cltd; cltd; ret", main="call f; back: ret")
    program.record({"f back": 50, "f+1 back": 40, "back": 10})
    told = run_jobs(program.binary, "perf.data")
    for name, flags in LLVM_PROFILES.items():
        assert assert_as_command_line(told, name, program.binary, "perf.data", flags) == 100


def test_kept_counts_are_whole_when_they_fill_many_pages():
    """Spent ones are given back page by page."""
    function = "__attribute__((noinline)) void f{0}(void) {{ f{1}(); f{1}(); sink++; }}"
    source = [
        "volatile int sink; __attribute__((noinline)) void f0(void) { sink--; }",
        *(function.format(depth + 1, depth) for depth in range(11)),
        "int main(void) { for (int i = 0; i < 10; i++) f11(); }",
    ]
    program = build({"contexts.c": "\n".join(source)}, *PROBES)
    recording = program.trace(period=101).data
    told = run_jobs(program.binary, recording)
    for name, flags in LLVM_PROFILES.items():
        assert_as_command_line(told, name, program.binary, recording, flags)
