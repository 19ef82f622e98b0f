"""Only a stop in an event's first period is fair, however long the machine takes to stop."""

import random
from itertools import count

import pytest

from support import ROOT, build, run

HEADER = ROOT / "src/record/tracer/period.h"
JUDGE = r"""
#include <stdio.h>
int main(void) {
    struct period_watch watch = {.tick = 1};
    for (unsigned long ran; scanf("%lu", &ran) == 1;) {
        putchar('0' + period_is_first(&watch, ran));
        period_note_stop(&watch, ran);
    }
}"""
PERIOD = 50_000


def taken_for_first(stops):
    """Each stop is the number of its period, and the least delay in microseconds."""
    rng = random.Random(1)
    times = [period * PERIOD + 1000 * delay + rng.randrange(20_000) for period, delay in stops]
    judge = build({"judge.c": JUDGE}, f"-I{ROOT}/src", "-include", HEADER).binary
    return [verdict == "1" for verdict in run(judge, input=" ".join(map(str, times))).stdout]


@pytest.mark.parametrize("user_share", [0.99, 0.5, 0.1, 0.01])
@pytest.mark.parametrize("delay", [5, 40, 200])
def test_the_first_period_is_told_from_later_ones(delay, user_share):
    rng = random.Random(2)
    periods = [next(n for n in count(1) if rng.random() < user_share) for _ in range(20_000)]
    verdicts = taken_for_first((period, delay) for period in periods)
    mistakes = sum(taken != (period == 1) for taken, period in zip(verdicts, periods, strict=True))
    assert mistakes < 0.04 * periods.count(1)


def test_a_machine_that_gets_slower_is_sampled_again():
    assert all(taken_for_first([(1, 5)] * 50 + [(1, 70)] * 200)[-50:])
