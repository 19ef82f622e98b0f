"""Only a stop in an event's first period is fair, however long the machine takes to stop."""

import random

import pytest

from support import ROOT, build, run

HEADER = ROOT / "src/record/tracer/period.h"
JUDGE = r"""
#include <stdio.h>
int main(void) {
    struct period_watch watch = {.tick = 1};
    for (unsigned long ran; scanf("%lu", &ran) == 1;) {
        period_note_stop(&watch, ran);
        putchar('0' + period_is_first(&watch, ran));
    }
}"""
PERIOD = 50_000


def taken_for_first(stops):
    """Each stop is the number of its period, and the least delay in microseconds."""
    rng = random.Random(1)
    times = [period * PERIOD + 1000 * delay + rng.randrange(20_000) for period, delay in stops]
    judge = build({"judge.c": JUDGE}, f"-I{ROOT}/src", "-include", HEADER).binary
    return [verdict == "1" for verdict in run(judge, input=" ".join(map(str, times))).stdout]


@pytest.mark.parametrize("delay", [5, 40, 200])
def test_the_first_period_is_told_from_later_ones(delay):
    periods = [1, *random.Random(2).choices([1, 2, 3, 9], k=500)]
    assert taken_for_first((period, delay) for period in periods) == [p == 1 for p in periods]


def test_a_machine_that_gets_slower_is_sampled_again():
    assert all(taken_for_first([(1, 5)] * 50 + [(1, 70)] * 200)[-50:])
