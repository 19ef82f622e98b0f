"""Samples without branches, made up so that the true counts are known."""

import json
import random
from dataclasses import replace
from pathlib import Path

import pytest
from pytest import approx

from support import AARCH64, csprof
from support.perf_files import IP, TID, TIME, Event
from support.plain import PLAIN, UNWOUND_STACKS_MARK, Assembly

NO_STACKS = Event("cpu-clock:u", IP | TID | TIME, branch_options=0)


def work(count):
    """Simple instructions of one byte each."""
    return "cltd;" * count


def over(label, count, each, callers="", size=1):
    return {f"{label}+{i * size} {callers}": each for i in range(count)}


def test_a_long_block_did_not_run_more_often_for_taking_longer():
    program = Assembly(f=f"{work(8)} jz brief; long: {work(64)} ret; brief: {work(16)} ret")
    program.record(over("f", 9, 40) | over("long", 65, 20) | over("brief", 17, 20), NO_STACKS)
    counts = program.counts()
    assert counts.runs("long") == approx(counts.runs("brief"), rel=0.15)
    assert counts.runs("f") == approx(counts.runs("long") + counts.runs("brief"), rel=0.01)
    assert "estimate" in counts.messages and "branch samples" in counts.messages


def test_samples_after_slow_instructions_count_for_less():
    loads = "movl (%rdi), %eax;" * 16
    program = Assembly(f=f"jz simple; slow: {loads} ret; simple: {work(16)} ret")
    program.record(over("slow", 17, 80, size=2) | over("simple", 17, 20), NO_STACKS)
    counts = program.counts()
    assert counts.runs("slow") == approx(counts.runs("simple"), rel=0.35)


def test_one_stall_does_not_make_a_block_hot():
    program = Assembly(f=f"{work(40)} jz even; odd: {work(40)} ret; even: {work(40)} ret")
    hits = over("f", 41, 40) | over("odd", 41, 20) | over("even", 41, 20)
    program.record(hits | {"odd+20": 8000}, NO_STACKS)
    counts = program.counts()
    assert counts.runs("odd") < 2 * counts.runs("even")  # It has eleven times the samples.


def test_a_block_without_samples_gets_the_flow_that_must_pass_it():
    program = Assembly(f=f"{work(30)} jmp hop; rest: {work(30)} ret; hop: jmp rest")
    program.record(over("f", 31, 3) | over("rest", 31, 3), NO_STACKS)
    counts = program.counts()
    assert counts.runs("hop") == approx(counts.runs("f"), rel=0.01)
    assert counts.runs("rest") == approx(counts.runs("f"), rel=0.01)


def test_a_long_path_without_samples_is_cold():
    program = Assembly(f=f"{work(20)} jz rest; rare: {work(40)} rest: {work(20)} ret")
    program.record(over("f", 21, 20) | over("rest", 21, 20), NO_STACKS)
    counts = program.counts()
    assert counts.runs("rare") < counts.runs("f") / 100


def test_a_loop_runs_more_often_than_its_function_is_entered():
    program = Assembly(f=f"{work(40)} again: {work(20)} jnz again; done: {work(40)} ret")
    program.record(over("f", 40, 10) | over("again", 21, 200) | over("done", 41, 10), NO_STACKS)
    counts = program.counts()
    assert counts.runs("again") / counts.runs("f") == approx(20, rel=0.2)


@pytest.mark.parametrize(
    "dispatch, table",
    [
        ("leaq table(%rip), %rcx; jmp *%rax", ".long one - table, two - table, 0x7fff0000"),
        ("jmp *table(,%rax,8)", ".quad one, two, 0"),
    ],
)
@pytest.mark.parametrize("many", [3, 100])
def test_a_jump_table_shows_a_case_that_another_runs_into(dispatch, table, many):
    data = f".pushsection .rodata; table: {table}; .popsection"
    program = Assembly(f=f"{work(30)} {dispatch}; one: {work(30)} two: {work(30)} ret; {data}")
    hits = over("f", 31, 4 * many) | over("one", 30, many) | over("two", 31, 4 * many)
    program.record(hits, NO_STACKS)
    counts = program.counts()
    assert counts.runs("one") / counts.runs("two") == approx(0.25, rel=0.2)


def test_a_callee_without_samples_gets_its_callers_counts_and_contexts():
    program = Assembly(
        main="call a; in_a: call b; in_b: ret",
        a=f"{work(60)} from_a: call leaf; ret",
        b=f"{work(60)} from_b: call leaf; ret",
        leaf="ret",
    )
    program.record(over("a", 61, 2, "in_a") | over("b", 61, 2, "in_b"))
    counts = program.counts()
    for name in "ab":
        calls = counts.calls(f"from_{name}", "leaf", f"main {name}")
        assert calls == approx(counts.runs(name), rel=0.02) and calls > 0
        assert counts.runs("leaf", f"main {name} leaf") == approx(calls, rel=0.05)


def test_stacks_tell_which_caller_called_more():
    program = Assembly(
        main="jz second; first: call f; in_first: ret; second: call f; in_second: ret",
        f=f"{work(200)} ret",
    )
    program.record(over("f", 200, 1, "in_first") | over("f", 20, 1, "in_second"))
    counts = program.counts()
    assert counts.calls("first", "f") > 4 * counts.calls("second", "f") > 0
    assert counts.calls("first", "f") + counts.calls("second", "f") == approx(
        counts.runs("f"), rel=0.1
    )


def test_indirect_calls_get_their_targets_by_context_and_by_count_not_time():
    program = Assembly(
        main="call a; in_a: call b; in_b: ret",
        a="call each; for_a: ret",
        b="call each; for_b: ret",
        each="site: call *%rax; back: ret",
        quick=f"{work(15)} ret",
        slow=f"{work(150)} ret",
    )
    quick, slow = over("quick", 16, 20, "back for_a in_a"), over("slow", 151, 20, "back for_b in_b")
    program.record(quick | slow)
    counts = program.counts()
    assert counts.calls("site", "quick") == approx(counts.calls("site", "slow"), rel=0.25)
    for context, seen, other in ("main a each", "quick", "slow"), ("main b each", "slow", "quick"):
        assert counts.calls("site", seen, context) > 5 * counts.calls("site", other, context)


def test_a_tail_call_is_a_call():
    program = Assembly(main="call f; back: ret", f=f"{work(30)} tail: jmp g", g=f"{work(30)} ret")
    program.record(over("f", 31, 10, "back") | over("g", 31, 10, "back"))
    counts = program.counts()
    assert counts.calls("tail", "g", "main f") == approx(counts.runs("g"), rel=0.05)
    assert counts.runs("g") > 0


def test_a_caller_without_debug_information_only_shortens_the_context():
    bare = ".pushsection .text.bare; bare: call f; in_bare: ret; .popsection"
    program = Assembly(f=f"call g; in_f: ret; {bare}", g=f"{work(30)} ret")
    program.record(over("g", 31, 10, "in_f in_bare"))
    assert program.counts().runs("g", "f g") > 0


@pytest.mark.parametrize(("mark", "restored"), [(0, True), (UNWOUND_STACKS_MARK, False)])
def test_stacks_that_the_recorder_unwound_are_not_repaired(mark, restored):
    # If frame pointers gave these stacks, they have probably missed f's own call.
    program = Assembly(
        main="call f; in_main: ret", f="call leaf; jmp g", g="jmp leaf", leaf=f"{work(30)} ret"
    )
    program.record(over("leaf", 31, 10, "in_main"), replace(PLAIN, type=1, config1=mark))
    program.counts("--precise", "--stats=stats.json")
    (account,) = json.loads(Path("stats.json").read_text())["binaries"]
    assert (account["doubts"]["callers_restored"] > 0) == restored


def test_aarch64():
    add = "add x0, x0, 1;"
    program = Assembly(
        *AARCH64, f=f"{add * 8} cbz x0, brief; long: {add * 64} ret; brief: {add * 16} ret"
    )
    hits = over("f", 9, 40, size=4) | over("long", 65, 20, size=4) | over("brief", 17, 20, size=4)
    program.record(hits, NO_STACKS)
    counts = program.counts()
    assert counts.runs("long") == approx(counts.runs("brief"), rel=0.15)
    assert counts.runs("f") == approx(2 * counts.runs("long"), rel=0.15)


@pytest.mark.parametrize(
    "body",
    [
        "here: ret",
        "here: jmp here",
        "here: call f; ret",
        "here: jz f; jmp main",
        "here: jmp *%rax",
        "ret; here: nop; int3",
        "ret; again: cltd; here: jmp again",
        "here: jz inside+1; inside: movl (%rdi), %eax; call inside",
    ],
)
def test_sampled_code_gets_a_count_whatever_its_shape(body):
    program = Assembly(f=body)
    program.record({"here": 50})
    assert 0 < program.counts().runs("here") < 10**6


def tangle(blocks, seed):
    """A function whose jumps go anywhere, which no order of elimination solves cheaply."""
    choose = random.Random(seed).randrange
    return "".join(f"b{i}: cltd; jz b{choose(blocks)};" for i in range(blocks)) + "ret"


def test_ten_thousand_tangled_blocks():
    program = Assembly(f=tangle(10_000, 1))
    program.record({f"b{i}+{j}": 2 for i in range(10_000) for j in (0, 1)}, NO_STACKS)
    ranges = sorted(program.counts(limited=True).ranges.values())
    assert len(ranges) >= 10_000 and ranges[-100] < 20 * ranges[1000]


@pytest.mark.threads
def test_neither_threads_nor_the_order_of_samples_show():
    calls = "".join(f"jz s{i}; call f; s{i}:" for i in range(12))
    program = Assembly(main=f"{calls} ret", f=f"call *%rax; back: {tangle(40, 2)}", g="ret")
    chance = random.Random(3)
    hits = [(f"b{chance.randrange(40)} s{chance.randrange(12)}", 9) for _ in range(300)]
    hits += [(f"g back s{i}", i + 1) for i in range(12)]
    texts = set()
    for threads in 1, 2, 5:
        chance.shuffle(hits)
        program.record(dict(hits))
        texts.add(program.counts(f"--threads={threads}").text)
    assert len(texts) == 1


def test_huge_counts_do_not_wrap():
    program = Assembly(f=f"{work(4)} ret")
    sample = f"{2**64 - 1}\n  {program.address('f+2'):x}\n"
    Path("perf.txt").write_text(program.mapping.line() + sample)
    profile = csprof("gen", "--binary", program.binary, "perf.txt", "--format=text", "-o", "-")
    assert int(profile.stdout.split(":")[1]) >= 10**18
