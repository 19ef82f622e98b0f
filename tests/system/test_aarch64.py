"""The recorder on AArch64, where the guest has no perf program."""

import json
from collections import Counter
from pathlib import Path

import pytest
from guest import ARM64, Step, boot
from steps import ATTACH, RECORD, SET_UID_LOOP, WITH_RIGHTS, program

from support import AARCH64, csprof
from support.plain import UNWOUND_STACKS_MARK
from support.profiles import parse_profile
from support.recorder import samples

BUILDS = {
    "work": (),
    "work-static": ("-static",),
    "work-signed": ("-mbranch-protection=standard",),
}
STEPS = {
    "launched": Step(f"{RECORD} -- work 200", ptrace_scope=1),
    "attached": Step(ATTACH),
    "static": Step(f"{RECORD} -- work-static 200"),
    "signed": Step(f"{RECORD} -- work-signed 200"),
    "set-uid": Step(SET_UID_LOOP),
    "paranoid": Step(f"{RECORD} -- work 10", paranoid=3),
    "no-ptrace": Step(f"{RECORD} -- work 10", ptrace_scope=2),
}


def work(name):
    return program("work.c", *AARCH64, *BUILDS[name])


def generate(binary, recording):
    flags = ["--csspgo-preinliner=0", "--gen-cs-nested-profile=0", "--csprof-merge-cold-context=0"]
    flags += ["--precise", "--format=text", "-o", "-", "--stats=stats.json"]
    profile = parse_profile(csprof("gen", "--binary", binary, recording, *flags).stdout)
    return profile, json.loads(Path("stats.json").read_text())["binaries"][0]


@pytest.fixture(scope="module")
def outcomes(tmp_path_factory):
    programs = {name: work(name) for name in BUILDS}
    programs["set-uid-rights"] = program("rights.c", *AARCH64)
    return boot(ARM64, programs, STEPS, tmp_path_factory.mktemp("aarch64"))


@pytest.mark.parametrize(
    ("step", "name"),
    [
        ("launched", "work"),
        ("attached", "work"),
        ("static", "work-static"),
        ("signed", "work-signed"),
    ],
)
def test_samples_have_whole_contexts_without_frame_pointers(outcomes, step, name):
    outcome = outcomes[step]
    assert outcome.status == 0, outcome.stderr
    recording = outcome.folder / "perf.data"
    contexts, account = generate(work(name), recording)
    assert {context for context in contexts if "leaf" in context} == {
        "[main:16 @ heavy:2 @ middle:2 @ leaf]",
        "[main:17 @ light:2 @ leaf]",
    }
    assert account["samples"]["used"] > 300 and not any(account["doubts"].values())
    # `heavy` does three quarters of the work, and its stacks are the deeper ones.
    (heavy, _), (light, _) = Counter(len(s.stack) for s in samples(recording)).most_common(2)
    assert heavy == light + 1


def test_the_stacks_are_marked_as_unwound(outcomes):
    config1 = (outcomes["launched"].folder / "perf.data").read_bytes()[104 + 56 :][:8]
    assert int.from_bytes(config1, "little") == UNWOUND_STACKS_MARK


def test_a_set_uid_child_gets_its_rights(outcomes):
    outcome = outcomes["set-uid"]
    assert (outcome.status, outcome.stdout) == (0, WITH_RIGHTS), outcome.stderr


@pytest.mark.parametrize(
    ("step", "setting"),
    [("paranoid", "kernel.perf_event_paranoid"), ("no-ptrace", "kernel.yama.ptrace_scope")],
)
def test_a_refusal_gives_the_setting(outcomes, step, setting):
    outcome = outcomes[step]
    assert outcome.status and setting in outcome.stderr
    assert not (outcome.folder / "perf.data").exists()
