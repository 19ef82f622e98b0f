"""--precise leaves out the branch entries that a processor records though they were not taken."""

import json
import random
from dataclasses import replace
from pathlib import Path

import pytest

from support import PROBES, build, csprof
from support.perf_files import Event, load, perf_file, words
from support.rewritten import subject_built_with

EVENT = Event()
WRONG_PATH = 1 << 24


def precisely(subject, content):
    profile = subject.gen(content, "--precise", "--stats=stats.json").stdout
    entries = json.loads(Path("stats.json").read_text())["binaries"][0]["branch_entries"]
    assert entries["total"] == entries["used"] + sum(entries["dropped"].values())
    return profile, entries["dropped"]


def as_perf_data(subject, samples):
    return perf_file([EVENT], [EVENT.mmap(subject.mapping), *map(EVENT.sample, samples)])


def as_text(subject, samples):
    return subject.mapping.line() + "".join(sample.text() for sample in samples)


@pytest.mark.parametrize("written", [as_perf_data, as_text])
def test_a_newest_entry_that_is_repeated(written):
    subject = subject_built_with()
    code = range(subject.mapping.start, subject.mapping.start + subject.mapping.size)

    def repeated(sample):
        source, target = sample.branches[0]
        cannot_loop = source in code and target in code and target > source
        return replace(sample, branches=sample.branches[:cannot_loop] + sample.branches)

    faulty = [repeated(sample) for sample in subject.samples]
    repeats = sum(a != b for a, b in zip(faulty, subject.samples, strict=True))
    expected, dropped = precisely(subject, written(subject, subject.samples))
    assert repeats > 100 and not dropped.get("repeated")
    profile, dropped = precisely(subject, written(subject, faulty))
    assert (profile, dropped["repeated"]) == (expected, repeats)
    assert subject.gen(written(subject, faulty)).stdout.decode() != subject.expected


def test_a_tight_loop_keeps_all_its_entries():
    source = "volatile int sink; int main(void) { while (++sink < 100000); }\n"
    program = build({"loop.c": source}, *PROBES)
    _, samples = load(program, program.trace())
    assert sum(sample.branches[0] == sample.branches[1] for sample in samples) > 400
    gen = ["gen", "--binary", program.binary, program.trace().data, "--precise", "-o", "out"]
    assert "twice" not in csprof(*gen).stderr


@pytest.mark.parametrize("form", ["perf.data", "text"])
def test_entries_on_a_wrong_path(form):
    subject, chance = subject_built_with(), random.Random(1)
    code = subject.mapping.start
    guess = (code + 1, code + 3)

    def with_guesses(sample):
        branches = list(sample.branches)
        for _ in range(2):
            branches.insert(chance.choice([0, 1, 7, len(branches)]), guess)
        return replace(sample, branches=tuple(branches))

    faulty = [*map(with_guesses, subject.samples), replace(subject.samples[0], branches=(guess,))]
    if form == "text":
        entry = f"{guess[0]:#x}/{guess[1]:#x}/P/-/-/0/"
        content = as_text(subject, faulty).replace("/0/ ", "/0/COND/NON_SPEC_CORRECT_PATH ")
        content = content.replace(f"{entry}COND/NON_SPEC_CORRECT", f"{entry}COND/SPEC_WRONG")
    else:
        content = as_perf_data(subject, faulty)
        content = content.replace(words(*guess, 2**64 - 2), words(*guess, WRONG_PATH | 2))
    expected, _ = precisely(subject, as_text(subject, subject.samples))
    profile, dropped = precisely(subject, content)
    assert (profile, dropped["wrong_path"]) == (expected, 2 * len(subject.samples) + 1)
    subject.check(content, expected=subject.profile_of(faulty))
