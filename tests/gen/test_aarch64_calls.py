"""Clang 22 writes no call probes for AArch64. --precise reads them from the debug information."""

import pytest

from support import AARCH64, PROBES, build, csprof
from support.profiles import parse_profile

pytestmark = pytest.mark.more_tools

EVERY_CONTEXT = (
    "--csspgo-preinliner=0",
    "--gen-cs-nested-profile=0",
    "--csprof-merge-cold-context=0",
)

# Calls that are direct, indirect, in the tail, and two inlined bodies deep.
CALLS = """
#define CALLED __attribute__((noinline))
volatile unsigned sink;
CALLED void first(void) { for (int i = 0; i < 5; i++) sink += sink % 3 ? 1 : sink; }
CALLED void second(void) { for (int i = 0; i < 5; i++) sink ^= sink % 5 ? 2 : sink; }
void (*volatile table[2])(void) = {first, second};
CALLED void in_tail(void) { sink++; first(); }
static inline void inner(int n) { first(); table[n % 2](); sink++; }
static inline void outer(int n) { second(); inner(n); inner(n + 1); }
int main(void)
{
    for (int n = 0; n < 3000; n++) {
        outer(n);
        if (n % 3)
            in_tail();
        second();
    }
}
"""


def profile_for(target, stacks):
    program = build({"sites.c": CALLS}, *PROBES, *target)
    flags = ("--precise", *EVERY_CONTEXT, "--format=text", "-o", "-")
    samples = program.trace(stacks=stacks).data
    return parse_profile(csprof("gen", "--binary", program.binary, samples, *flags).stdout)


def calls(profile):
    """Each call site, by the way to it, with its callee."""
    found, waiting = set(), [((name,), samples) for name, samples in profile.items()]
    while waiting:
        path, samples = waiting.pop()
        found |= {(*path, *target) for target in samples.targets}
        waiting += [((*path, *site), inlinee) for site, inlinee in samples.inlinees.items()]
    return found


@pytest.mark.parametrize("stacks", [True, False], ids=["contexts", "no contexts"])
def test_contexts_and_call_targets_are_those_of_x86(stacks):
    arm, x86 = profile_for(AARCH64, stacks), profile_for((), stacks)
    assert len(calls(x86)) >= 10
    assert calls(arm) == calls(x86)
    assert set(arm) == set(x86)
