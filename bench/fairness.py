"""How close the recorder's block counts come to instrumentation's exact counts.

The overlap is the sum, over the blocks, of the lesser of a block's true and found shares. The rows
named `-exact` take lbrsim's samples, and so show the best that the method can give.
"""

import re
import subprocess
import sys
from collections import Counter
from collections.abc import Callable
from pathlib import Path

from exact_counts import Blocks, counting_binary, read_counters, read_profile
from measure import CSPROF, LBRSIM, Command, Session, run
from real_builds import binary
from recorder_programs import FOLDER, Recorder, busy_seconds
from redis_server import serving
from workloads import once

LEAST_OVERLAP = 90
WORST_RATIO = 2
HOT_SHARE = 0.005
SQLITE_JOB = ["--memdb", "--size", "20"]
TRUE_REDIS_SECONDS = 5
EXACT_REDIS_ROUNDS = 4


def truth(program: str) -> Blocks:
    def count(output: Path) -> None:
        command: Command = ["env", f"COUNTERS_FILE={output}", counting_binary(program)]
        if program == "redis":
            with serving(command) as server:
                server.load_for(TRUE_REDIS_SECONDS)
        else:
            run([*command, *SQLITE_JOB])

    counting = counting_binary(program)
    return read_counters(counting, once(counting.with_name("counts"), count))


def found_in(program: str, recording: Path) -> Blocks:
    flags = [f"--binary={binary(program, 'clang')}", "--ignore-stack-samples", "--format=text"]
    return read_profile(run([CSPROF, "gen", *flags, recording, "-o", "-"]).decode())


def sqlite_launched(recorder: Recorder, seconds: float) -> Blocks:
    output, command = FOLDER / "sqlite.data", [str(binary("sqlite", "clang")), *SQLITE_JOB]
    runs = max(1, round(seconds / busy_seconds(command)))
    repeated = ["sh", "-ec", f'for _ in $(seq {runs}); do "$@"; done', "sh", *command]
    run(recorder.launching(output, repeated))
    return found_in("sqlite", output)


def sqlite_exact(_recorder: Recorder, _seconds: float) -> Blocks:
    def trace(output: Path) -> None:
        run([LBRSIM, f"out={output},period=2003,stacks=off", program, *SQLITE_JOB])

    program = binary("sqlite", "clang")
    return found_in("sqlite", once(program.with_name("exact.data"), trace))


def redis_attached(recorder: Recorder, seconds: float) -> Blocks:
    output = FOLDER / "redis.data"
    with serving([binary("redis", "clang")]) as server:
        server.mixed_round()
        csprof = subprocess.Popen(recorder.attaching(output, server.process.pid))
        server.load_for(seconds)
    if csprof.wait():
        sys.exit("csprof could not record Redis")
    return found_in("redis", output)


def redis_launched(recorder: Recorder, seconds: float) -> Blocks:
    output = FOLDER / "redis-launched.data"
    with serving(recorder.launching(output, [binary("redis", "clang")])) as server:
        server.load_for(seconds)
    return found_in("redis", output)


def redis_exact(_recorder: Recorder, _seconds: float) -> Blocks:
    def trace(output: Path) -> None:
        with serving([LBRSIM, f"out={output},period=1009,stacks=off", program]) as server:
            for _ in range(EXACT_REDIS_ROUNDS):
                server.mixed_round()

    program = binary("redis", "clang")
    return found_in("redis", once(program.with_name("exact.data"), trace))


ROWS: dict[str, Callable[[Recorder, float], Blocks]] = {
    "sqlite": sqlite_launched,
    "sqlite-exact": sqlite_exact,
    "redis": redis_attached,
    "redis-launched": redis_launched,
    "redis-exact": redis_exact,
}


def shares_by_function(blocks: Blocks) -> dict[str, float]:
    counts: Counter[str] = Counter()
    for (function, _), count in blocks.items():
        counts[function] += count
    total = counts.total()
    return {function: count / total for function, count in counts.most_common()}


def compare(session: Session, name: str, true: Blocks, profile: Blocks) -> None:
    # The profile also has probes for calls.
    found = Counter({block: profile[block] for block in true})
    true_total, found_total = true.total(), found.total()
    if not found_total:
        sys.exit(f"{name}: the profile has no counts")
    overlap = 100 * sum(min(true[b] / true_total, found[b] / found_total) for b in true)
    ours = shares_by_function(found)
    hot = {f: share for f, share in shares_by_function(true).items() if share > HOT_SHARE}
    off = {f: max(hot[f] / ours[f], ours[f] / hot[f]) if ours[f] else float("inf") for f in hot}
    print(
        f"\n{name}: overlap {session.at_least(f'{name}, overlap', overlap, LEAST_OVERLAP)}",
        f"worst function off by {session.at_most(name, max(off.values()), WORST_RATIO)}",
        "\n  true %  found %  off by",
    )
    for function in sorted(hot, key=lambda function: -off[function]):
        shown = re.sub(r"\.__uniq\.\d+", "", function)
        print(
            f"{100 * hot[function]:8.2f} {100 * ours[function]:8.2f} {off[function]:7.2f}  {shown}"
        )


def show(session: Session, recorder: Recorder, rows: list[str], seconds: float) -> None:
    for name in rows:
        if name in ROWS:
            compare(session, name, truth(name.split("-")[0]), ROWS[name](recorder, seconds))
            sys.stdout.flush()
