"""Reading what `csprof record` writes, and the program that most of its tests record."""

import os
import struct
from dataclasses import dataclass
from pathlib import Path

from .commands import BUILD, CSPROF, ROOT, csprof, run
from .programs import build

SOURCES = ROOT / "tests" / "data" / "recorder"
FLAGS = ("-D_GNU_SOURCE", "-lm", "-Wl,-z,now")
os.environ["XDG_CACHE_HOME"] = str(BUILD / "user-cache")  # For the agent's file.


@dataclass
class Sample:
    time: int
    stack: tuple[int, ...]  # Leaf first.
    branches: list[tuple[int, int]]  # Oldest first.


def habits(*flags, compiler=None):
    return build(SOURCES / "habits.c", "-O2", "-g", *FLAGS, *flags, compiler=compiler).binary


def launcher(recorder):
    """The words before a command in which csprof will choose the "tracer" or the "agent".

    The "interrupter" is the tracer on a machine that allows no perf events.
    """
    if recorder == "tracer":
        return []
    if recorder == "interrupter":
        refused = "-DREFUSED=SYS_perf_event_open"
        return [build(ROOT / "tests" / "support" / "refuse_call.c", refused).binary]
    # LeakSanitizer, which a build of csprof may have, needs ptrace itself.
    refuser = build(ROOT / "tests" / "support" / "refuse_call.c").binary
    return ["env", "LSAN_OPTIONS=detect_leaks=0", refuser]


def record(*command, flags=(), recorder="tracer", program=CSPROF, **options):
    first, *words = *launcher(recorder), program, "record", "--mode=software", *flags
    return csprof(*words, "--", *command, program=first, **options)


def assert_unchanged(*command, recorder="tracer", **options):
    """The command does the same when it is recorded. Returns all that went to standard error."""
    plain = run(*launcher(recorder), *command, check=False, **options)
    recorded = record(*command, recorder=recorder, check=False, **options)
    messages = [line for line in recorded.stderr.splitlines() if not line.startswith("csprof: ")]
    assert plain.stdout
    assert (recorded.stdout, recorded.returncode) == (plain.stdout, plain.returncode)
    assert messages == plain.stderr.splitlines()
    assert samples()
    return recorded.stderr


def samples(path="perf.data"):
    """The samples of a software recording."""
    data = Path(path).read_bytes()
    at, size = struct.unpack_from("<QQ", data, 40)
    end, found = at + size, []
    while at < end:
        kind, _, size = struct.unpack_from("<IHH", data, at)
        if kind == 9:
            _, _, time, _, depth, *rest = struct.unpack_from(f"<{size // 8 - 1}Q", data, at + 8)
            entries = rest[depth + 1 :]
            branches = list(zip(entries[::3], entries[1::3], strict=True))[::-1]
            found.append(Sample(time, tuple(rest[1:depth]), branches))
        at += size
    return found


def profile_of(binary, path="perf.data", precise=False):
    """The text profile, with a record for each whole context."""
    flags = ["--csspgo-preinliner=0", "--gen-cs-nested-profile=0", "--csprof-merge-cold-context=0"]
    flags += ["--precise"] * precise
    return csprof("gen", "--binary", binary, path, *flags, "--format=text", "-o", "-").stdout
