"""The statistics of optimize, on simulated runs. No time allowed means the fewest rounds."""

import pytest

from support import BUILD, run


def shares(gain, seconds, trials):
    counts = run(BUILD / "test-timing", gain, seconds, trials).stdout.split()
    return [int(count) / trials for count in counts]


@pytest.mark.parametrize(("seconds", "trials"), [(0, 4000), (1000, 60)], ids=["fewest", "most"])
def test_equal_builds_seldom_give_a_gain(seconds, trials):
    claimed, _, covered = shares(1, seconds, trials)
    assert claimed <= 0.04 and covered >= 0.85


def test_with_the_fewest_rounds_the_interval_holds_the_truth():
    assert 0.93 <= shares(1.5, 0, 4000)[2] < 1


def test_a_small_gain_is_found_under_the_noise():
    claimed, found, _ = shares(1.06, 1000, 40)
    assert claimed >= 0.85 and found >= 0.85
