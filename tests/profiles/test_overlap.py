"""csprof overlap.

To try more seeds: CSPROF_SEEDS=2000 make test ARGS=tests/profiles/test_overlap.py
"""

import os
import random
from pathlib import Path

import pytest

from support import assert_same_text, csprof, csprof_error, profdata
from support.profiles import ProfileMaker, write_profile

SEEDS = range(int(os.environ.get("CSPROF_SEEDS", 50)))
FLAGS = [
    [f"--similarity-cutoff={cutoff}" for cutoff in (1, 300007, 999999)],
    [f"--value-cutoff={count}" for count in (0, 100, 500000)],
    ["--function=a", "--function=1 @ ", "--function=main"],
    ["--profile-summary-cutoff-hot=600000", "--profile-summary-hot-count=20"],
    ["--profile-summary-contextless=0"],
    ["--cs"],
]
PROFILE = "main:30:1\n 1: 10\n 2: foo:20\n  1: 20\nbar:10:1\n 1: 10\n"


def with_ties_sorted(report):
    """Rows of equal base samples come in the order of the peer's hash table."""
    program, header, table = report.partition("Function name\n")
    rows = table.splitlines(keepends=True)
    base_samples = [int(row.split()[6]) for row in rows]
    assert base_samples == sorted(base_samples, reverse=True)
    return program + header + "".join(sorted(rows))


def make_pair(rng):
    maker = ProfileMaker(rng.random(), probes=rng.random() < 0.5, attributes=(0, 2, 6))
    make = rng.choice([maker.nested, maker.contexts])
    shared = write_profile("shared.txt", make())
    for name in ("base", "test"):
        own = write_profile("own.txt", make())
        csprof("merge", rng.choice(["--text", "--extbinary"]), shared, own, "-o", name)
        if rng.random() < 0.2:
            os.replace(own, name)


@pytest.mark.parametrize("seed", SEEDS)
def test_same_as_peer(seed):
    rng = random.Random(seed)
    make_pair(rng)
    arguments = [*(rng.choice(group) for group in FLAGS if rng.random() < 0.4), "base", "test"]
    ours, expected = csprof("overlap", *arguments), profdata("overlap", *arguments)
    assert_same_text(
        with_ties_sorted(ours.stdout), with_ties_sorted(expected.stdout), str(arguments)
    )


def overlap(base, test, *flags):
    Path("base").write_text(base)
    Path("test").write_text(test)
    return csprof("overlap", "base", "test", *flags)


def test_scale_changes_the_overlap_but_not_the_similarity():
    overlap(PROFILE, PROFILE.replace("0", "00"), "-o", "report")
    assert "profile similarity: 100.000%" in Path("report").read_text()
    assert "sample overlap: 10.000%" in Path("report").read_text()


def test_a_profile_without_samples():
    report = overlap("main:0:0\n 1: 0\n", PROFILE).stdout
    assert report == profdata("overlap", "base", "test").stdout
    assert report == "Sum of sample counts for profile base is 0.\n"


@pytest.mark.parametrize("order", [1, -1])
def test_md5_names_match_plain_ones(order):
    Path("plain").write_text(PROFILE)
    profdata("merge", "--use-md5", "plain", "-o", "hashed")
    report = csprof("overlap", "--function=bar", *["plain", "hashed"][::order]).stdout
    assert "profile similarity: 100.000%" in report
    assert report.splitlines()[-1].split()[:3] == ["25.00%", "25.00%", "100.00%"]


def test_dangling_probes_do_not_count():
    known = "f:10:10\n 1: 10\n !CFGChecksum: 7\n"
    result = overlap(known.replace(" !", f" 2: {2**64 - 1}\n !"), known)
    assert "sample overlap: 100.000%" in result.stdout
    assert "total samples in base profile: 10\n" in result.stdout
    assert result.stderr == ""


def test_sums_saturate_and_say_so_once():
    huge = f"f:1:1\n 1: {2**63}\n 2: {2**63}\n"
    result = overlap(huge, huge)
    assert f"total samples in base profile: {2**64 - 1}\n" in result.stdout
    assert result.stderr.count("overflowed") == 1


@pytest.mark.parametrize(
    ("other", "message"),
    [
        (PROFILE + " !CFGChecksum: 7\n", "cannot compare other, which is probe-based, with base"),
        ("[main]:1:1\n 1: 1\n", "cannot compare other, which has flat contexts, with base"),
        ("nonsense\n", "other:1:"),
    ],
)
def test_profiles_that_cannot_be_compared(other, message):
    Path("base").write_text(PROFILE)
    Path("other").write_text(other)
    assert message in csprof_error("overlap", "base", "other")


def test_it_takes_two_profiles():
    assert "two profiles" in csprof_error("overlap", "only-one")


def test_no_hot_function_is_reported_as_the_peer_does():
    flag = "--profile-summary-hot-count=1000"
    assert (
        overlap(PROFILE, PROFILE, flag).stdout == profdata("overlap", "base", "test", flag).stdout
    )


@pytest.mark.parametrize("command", [("show", "test"), ("overlap", "base", "test")])
def test_a_report_never_replaces_its_input(command):
    overlap(PROFILE, PROFILE)
    assert "would replace the input" in csprof_error(*command, "-o", "./test")
    assert Path("test").read_text() == PROFILE
