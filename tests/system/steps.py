"""What the guests of both CPUs do alike."""

from pathlib import Path

from support import build

HERE = Path(__file__).parent
RECORD = "csprof record --budget=20"
ATTACH = f"work 5000 & {RECORD} -p $! --duration=0.2; status=$?; kill $!; exit $status"

# A set-uid program gets no rights if it starts while it is traced. Where perf events are allowed,
# a budget this large makes that happen to about half of these.
RUNS = 60
SET_UID_LOOP = (
    "WORD=two csprof record --budget=50 -- "
    f"sh -c 'for i in $(seq {RUNS}); do set-uid-rights one; done; work 10; :'"
)
WITH_RIGHTS = "0 one two\n" * RUNS


def program(source, *flags):
    """Built with probes, and without frame pointers."""
    usual = ("-O2", "-g", "-fomit-frame-pointer", "-fpseudo-probe-for-profiling", "-D_GNU_SOURCE")
    return build(HERE / source, *usual, *flags).binary
