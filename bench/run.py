"""Measures csprof against LLVM 22's tools, and checks that both write the same profiles.

csprof runs on two threads. `gen` is timed in shuffled, paired rounds between the peer's runs, with
a copy of itself as the control. Inputs are in the page cache, and the peer is given ready-made
text. `!` marks a missed target. The exit status is 1 only if profiles differ, since times depend on
the machine.
"""

import argparse
import functools
import sys
from collections.abc import Callable

import generating
import merging
import plain
import precise
import reach
import streaming
from measure import SCRATCH, Session

USUAL = ["duk.probe", "duk.line", "cxx.probe", "cxx.line", "merge", "samples"]
LARGE = ["gdb.probe", "tree.small", "tree.large", "contexts", "pipe", "precise", "plain"]
OTHER = ["duk.probe-arm64", "duk.line-arm64", "cxx.probe-arm64", "cxx.line-arm64"]
GROUPS = {
    "all": USUAL + LARGE + reach.NAMES,
    "reach": reach.NAMES,
    "gen": [*generating.MAIN_WORKLOADS, "tree.small", "tree.large"],
}

SPECIAL: dict[str, Callable[[Session], None]] = {
    "merge": merging.against_peer,
    "samples": generating.more_samples,
    "contexts": generating.more_contexts,
    "pipe": streaming.through_a_pipe,
    "precise": precise.against_exact_stacks,
    "plain": plain.similarity_and_speed,
    **{name: functools.partial(reach.against_peer, name=name) for name in reach.NAMES},
}


def parse_arguments() -> tuple[list[str], bool]:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "names",
        nargs="*",
        metavar="NAME",
        help=f"by default {', '.join(USUAL)}; `all` adds {', '.join(LARGE)} and `reach`, "
        f"which is {', '.join(reach.NAMES)}; "
        f"`gen` is {', '.join(GROUPS['gen'])}; "
        f"there are also {', '.join(OTHER)}",
    )
    parser.add_argument(
        "--quick",
        action="store_true",
        help="run csprof only a few times, and reuse the peer's last results",
    )
    args = parser.parse_args()
    names = [name for word in args.names for name in GROUPS.get(word, [word])] or USUAL
    for name in names:
        if name not in GROUPS["all"] + OTHER:
            parser.error(f"there is no benchmark named {name}; --help lists them")
    return names, args.quick


def main() -> int:
    names, quick = parse_arguments()
    SCRATCH.mkdir(parents=True, exist_ok=True)
    session = Session(quick)
    if quick:
        print("Quick mode: the peer's figures may come from an earlier run.")
    for name in names:
        SPECIAL.get(name, functools.partial(generating.against_peer, name=name))(session)
        sys.stdout.flush()
    generating.show_mean(session)
    print(f"\n{session.targets - len(session.missed)} of {session.targets} targets met.")
    for complaint in session.missed:
        print(f"  missed: {complaint}")
    for complaint in session.wrong:
        print(f"  WRONG: {complaint}")
    return 1 if session.wrong else 0


if __name__ == "__main__":
    sys.exit(main())
