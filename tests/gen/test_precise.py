"""--precise repairs faulty stacks, and corrects what llvm-profgen counts wrongly."""

import json
import re
from pathlib import Path

import pytest

from support import LINES, PROBES, build, csprof, profdata, stairs
from support.stairs import sample

EVERY_CONTEXT = (
    "--csspgo-preinliner=0",
    "--gen-cs-nested-profile=0",
    "--csprof-merge-cold-context=0",
)
FRAMELESS_LEAVES = (*PROBES, "-momit-leaf-frame-pointer")


def generate(program, samples, output, *flags):
    csprof("gen", "--binary", program.binary, samples, *EVERY_CONTEXT, *flags, "-o", output)
    return output


def text_profile(program, samples, *flags):
    return Path(generate(program, samples, "out.txt", "--format=text", *flags)).read_text()


def overlap(base, test):
    return float(re.search(r"sample overlap: ([\d.]+)%", profdata("overlap", base, test).stdout)[1])


@pytest.mark.parametrize(
    ("kind", "faults", "least"),
    [
        (PROBES, {"stacks": "fp"}, 99),
        (FRAMELESS_LEAVES, {"stacks": "fp"}, 97),
        (LINES, {"skid": 4}, 90),
        (FRAMELESS_LEAVES, {"stacks": "fp", "skid": 2}, 90),
    ],
    ids=["prologs", "frameless", "skid", "both"],
)
def test_faulty_stacks_come_closer_to_the_exact_profile(kind, faults, least):
    program = build("calls.c", *kind)
    # Traces fall on the same branches only if they are made together: a period of their own keeps
    # them from the cache of other tests.
    sound, faulty = program.trace(period=103).data, program.trace(period=103, **faults).data
    # The truth is every sample with its exact stack, so check that none of those was changed.
    exact = generate(program, sound, "exact", "--precise", "--stats=stats.json")
    account = json.loads(Path("stats.json").read_text())["binaries"][0]
    assert account["doubts"]["callers_restored"] == account["doubts"]["callers_lost"] == 0
    assert account["samples"]["dropped"]["prolog_or_epilog"] == 0

    precise = overlap(exact, generate(program, faulty, "precise", "--precise"))
    default = overlap(exact, generate(program, faulty, "default"))
    assert precise >= least
    assert precise > default + 10


@pytest.mark.parametrize(
    ("stack", "doubt"),
    [
        (["leaf0", "main2"], "callers_restored"),
        (["mid2", "main2"], "skid_repaired"),
        (["leaf2", "mid2", "mid3", "main2"], "skid_repaired"),
    ],
    ids=["missing caller", "returned since", "called since"],
)
def test_a_stack_is_made_to_agree_with_its_branches(stack, doubt):
    branches = [("leaf3", "leaf2"), ("mid1", "leaf0"), ("main1", "mid0")]
    Path("perf.txt").write_text(sample(stack, *branches))
    flags = ("--precise", "--skip-symbolization", "--use-offset=0", "--stats=stats.json")
    result = csprof("gen", "--binary", stairs.program().binary, "perf.txt", *flags, "-o", "-")
    assert list(stairs.read_counts(result.stdout)) == [
        "main",
        "main:2 @ mid",
        "main:2 @ mid:2 @ leaf",
    ]
    assert json.loads(Path("stats.json").read_text())["binaries"][0]["doubts"][doubt] == 1


ONE_RARE_CALL = """
__attribute__((noinline)) unsigned work(unsigned n) {
    unsigned sum = 1;
    while (n--)
        sum = sum % 7 ? sum * 3 + n : sum / 5 + 1;
    return sum;
}
__attribute__((noinline)) unsigned forward(unsigned n) { return work(n * 1000); }
int main(int argc, char **argv) { return forward(argc * 50) == 12345; }
"""


def test_a_tail_call_that_no_sample_saw_is_read_from_the_code():
    program = build({"rare.c": ONE_RARE_CALL}, *PROBES)
    samples = program.trace(period=997).data
    assert "[main:2 @ work]" in text_profile(program, samples)
    precise = text_profile(program, samples, "--precise")
    assert "[main:2 @ forward:2 @ work]" in precise
    assert "[main:2 @ work]" not in precise


def test_a_call_with_a_discriminator_is_counted_once():
    program = build("tiny.c", *LINES)
    samples = program.trace().data

    def callees_of_main(*flags):
        return re.findall(r"^\[main:\S+ @ (\w+)\]", text_profile(program, samples, *flags), re.M)

    assert sorted(callees_of_main()) == ["grow", "grow", "shrink", "shrink"]
    assert sorted(callees_of_main("--precise")) == ["grow", "shrink"]


def test_a_suffixed_name_has_one_profile():
    source = (
        ONE_RARE_CALL.replace(
            "__attribute__((noinline)) unsigned work(",
            'unsigned work(unsigned) __asm__("work.part.1");\n'
            "__attribute__((noinline)) unsigned work(",
        )
        .replace("n * 1000", "n")
        .replace("return forward(argc * 50) == 12345;", LOOP_OF_CALLS)
    )
    program = build({"suffix.c": source}, *LINES)
    samples = program.trace(stacks=False).data

    def names(*flags):
        return set(re.findall(r"^(work[^:]*):", text_profile(program, samples, *flags), re.M))

    assert names() == {"work", "work.part.1"}
    assert names("--precise") == {"work"}


LOOP_OF_CALLS = "for (int i = 0; i < 2000; i++) argc += forward(argc & 3); return argc == 1;"


STATIC_CALLEE = """\
volatile int sink;
__attribute__((noinline)) static void work(int i)
{
    if (i & 1)
        sink += i;
}
int main(void)
{
    for (int i = 0; i < 20000; i++)
        work(i);
}
"""


@pytest.mark.parametrize("debug", ["-g", "-gline-tables-only", "-g0"])
def test_the_preinliner_knows_sizes_without_linkage_names(debug):
    program = build({"static.c": STATIC_CALLEE}, *PROBES, debug)

    def is_nested(*flags):
        inputs = ("--binary", program.binary, program.trace().data)
        csprof("gen", "--precise", *inputs, "--format=text", *flags, "-o", "out.txt")
        return bool(re.search(r"^ \d+: _ZL4work", Path("out.txt").read_text(), re.M))

    assert is_nested()
    assert not is_nested("--sample-profile-hot-inline-threshold=0")
