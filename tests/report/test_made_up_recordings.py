"""What the report says of recordings whose event and shares are chosen exactly."""

from pathlib import Path

import pytest

from support import PROBES, build, csprof
from support.perf_files import IDENTIFIER, Event, load, perf_file

# A sample in either loop gives the same number of counts.
TWINS = """\
#define CALLED __attribute__((noinline, disable_tail_calls))
#define LOOP _Pragma("nounroll") for (int i = 0; i < 9000; i++) sink ^= i;
volatile long sink;
CALLED void left(void) { LOOP }
CALLED void right(void) { LOOP }
CALLED void above_left(void) { left(); }
int main(void) { above_left(); right(); }
"""
SAMPLES = 8000
SOFTWARE = Event("cpu-clock:u", type=1)  # Only csprof record has branches with a clock's samples.
HARDWARE = Event("cycles:u")


@pytest.fixture(scope="module")
def twins():
    return build({"twins.c": TWINS}, *PROBES)


def loop_samples(twins):
    """The mapping, and a sample that is all in the loop of `left`, and one of `right`."""
    mapping, samples = load(twins, twins.trace())
    loops = {
        sample.branches[0][0]: sample
        for sample in samples
        if len(set(sample.branches)) == 1 and 0 <= sample.frames[0] - mapping.start < mapping.size
    }
    return mapping, *(loops[address] for address in sorted(loops))


def recorded(twins, event, left_percent):
    mapping, left, right = loop_samples(twins)
    lefts = SAMPLES * left_percent // 100
    records = [event.sample(left)] * lefts + [event.sample(right)] * (SAMPLES - lefts)
    path = Path(f"{left_percent}.data")
    path.write_bytes(perf_file([event], [event.mmap(mapping), *records]))
    return path


# In bursts, 8,000 samples are 500 draws, and 62 for counts in callees. Near a half, that is a noise
# of 13 points for a leaf and 35 for its caller. Without bursts, it is 4 for both.
@pytest.mark.parametrize(
    ("event", "percent", "leaf", "caller"),
    [
        (HARDWARE, 60, True, True),
        (SOFTWARE, 60, False, False),
        (SOFTWARE, 66, True, False),
        (SOFTWARE, 78, True, False),
        (SOFTWARE, 90, True, True),
    ],
)
def test_noise_of_a_leaf_and_of_its_caller(page, twins, event, percent, leaf, caller):
    old, new = recorded(twins, event, 50), recorded(twins, event, percent)
    page.report(new, "--base", old, "--binary", twins.binary)
    rows = {row["Function"]: row for row in page.table("#functions")}
    change = f"+{percent - 50}.00"
    assert rows["left"]["Change"] == rows["left"]["Total change"] == change
    assert rows["above_left"]["Total change"] == change
    assert (page.texts("#moved strong") != ["Within the noise"]) == leaf
    for name, has_grown in (("left", leaf), ("above_left", caller)):
        assert rows[name]["Trend"] == ("grew" if has_grown else "noise")
        assert page.legend_of(name) == ("Grew" if has_grown else "Within the noise")
    page.open_function("left")
    assert page.texts("#change .more") == page.texts("#total-change .more")
    assert bool(page.texts("#change .more")) == leaf


@pytest.mark.parametrize("event", [SOFTWARE, HARDWARE])
def test_verdict_claims_only_density(page, twins, event):
    page.report(recorded(twins, event, 50), "--binary", twins.binary)
    assert page.texts("#verdict strong") == ["✓ Dense enough"]
    assert ("A steady profile may need more" in page.texts("#verdict")[0]) == (event is SOFTWARE)


def test_another_event_is_chosen_by_count(twins):
    mapping, left, _ = loop_samples(twins)
    fields = HARDWARE.fields | IDENTIFIER
    first, second = Event(fields=fields), Event("branches:u", fields, id=2, config=4)
    records = [first.mmap(mapping), *[first.sample(left)] * 9, *[second.sample(left)] * 5]
    Path("two.data").write_bytes(perf_file([first, second], records))
    told = csprof("report", "two.data", "--binary", twins.binary).stderr
    assert "of another event; choose one with csprof count --event" in told
