"""The recorder on x86-64 under each setting of Yama and of perf events, with no perf program."""

import pytest
from guest import X86_64, Step, boot
from steps import ATTACH, RECORD, SET_UID_LOOP, WITH_RIGHTS, program

from support.recorder import profile_of

# Each is a command, the scopes of Yama that allow it, and the program that it must record.
CASES = {
    "dynamic": (f"{RECORD} -- work 50", (1, 2, 3), "work"),
    "static": (f"{RECORD} -- work-static 50", (1,), "work-static"),
    "grandchild": (f"{RECORD} -- sh -c '(env -i /bin/work-static 50; :); :'", (1,), "work-static"),
    "daemon": (f"{RECORD} --duration=1 -- work-static 50 daemon", (1,), "work-static"),
    "attached": (ATTACH, (0,), "work"),
}
# At 3, which is Debian's default, a user may open no perf event.
PARANOIDS = (2, 3)
ALLOWED = [(c, scope, p) for c in CASES for scope in CASES[c][1] for p in PARANOIDS]
REFUSED = [("attached", 1, 3), ("attached", 2, 3), ("static", 2, 3), ("static", 3, 3)]


def programs():
    return {
        "work": program("work.c"),
        "work-static": program("work.c", "-static"),
        "set-uid-rights": program("rights.c"),
    }


@pytest.fixture(scope="module")
def outcomes(tmp_path_factory):
    steps = {
        f"{case}-{scope}-{paranoid}": Step(CASES[case][0], scope, paranoid)
        for case, scope, paranoid in ALLOWED + REFUSED
    }
    steps |= {f"set-uid-{paranoid}": Step(SET_UID_LOOP, 1, paranoid) for paranoid in PARANOIDS}
    return boot(X86_64, programs(), steps, tmp_path_factory.mktemp("x86-64"))


@pytest.mark.parametrize(("case", "scope", "paranoid"), ALLOWED)
def test_what_yama_allows_is_recorded_with_contexts(outcomes, case, scope, paranoid):
    outcome = outcomes[f"{case}-{scope}-{paranoid}"]
    assert outcome.status == 0, outcome.stderr
    profile = profile_of(programs()[CASES[case][2]], outcome.folder / "perf.data")
    assert " @ heavy:2 @ middle:2 @ leaf]" in profile


@pytest.mark.parametrize(("case", "scope", "paranoid"), REFUSED)
def test_a_refusal_gives_the_setting(outcomes, case, scope, paranoid):
    outcome = outcomes[f"{case}-{scope}-{paranoid}"]
    assert outcome.status and "kernel.yama.ptrace_scope" in outcome.stderr
    assert not (outcome.folder / "perf.data").exists()


@pytest.mark.parametrize("paranoid", PARANOIDS)
def test_a_set_uid_child_gets_its_rights(outcomes, paranoid):
    outcome = outcomes[f"set-uid-{paranoid}"]
    assert (outcome.status, outcome.stdout) == (0, WITH_RIGHTS), outcome.stderr
