"""`csprof gen`: its errors, its account of the samples, and several recordings or binaries."""

import json
import os
import pty
import random
import re
import resource
import signal
import subprocess
import time
from collections import Counter
from pathlib import Path

import pytest

from support import CSPROF, LINES, PROBES, assert_same_text, build, csprof, csprof_error, run

OLD = "an old profile\n"


def profile(binary, *arguments):
    return csprof("gen", "--binary", binary, *arguments, "--format=text", "-o", "-").stdout


def refusal(*arguments, **options):
    Path("out.prof").write_text(OLD)
    message = csprof_error("gen", *arguments, "-o", "out.prof", **options)
    assert Path("out.prof").read_text() == OLD
    return message


@pytest.fixture
def calls():
    return build("calls.c", *PROBES)


def test_missing_empty_and_swapped_files(calls):
    binary, samples = calls.binary, calls.trace().data
    Path("empty").touch()
    assert "nowhere: cannot open" in refusal("--binary=nowhere", samples)
    assert "nowhere: cannot open" in refusal("--binary", binary, "nowhere")
    assert re.search("empty: .*empty", refusal("--binary=empty", samples))
    assert re.search("empty: .*empty", refusal("--binary", binary, "empty"))
    assert re.search("perf.data: .*recording", refusal("--binary", samples, binary))
    assert re.search("calls: .*ELF", refusal("--binary", binary, binary))
    assert "--perfscript" in refusal("--binary", binary, "--perfdata", calls.trace().text)
    assert "--binary" in refusal(samples)
    assert "no recording" in refusal("--binary", binary)
    assert "-o FILE" in csprof_error("gen", "--binary", binary, samples)


@pytest.mark.parametrize("form", ["data", "text"])
def test_a_recording_of_another_program_lists_what_it_holds(calls, form):
    other = build("tiny.c", *PROBES)
    message = refusal("--binary", calls.binary, getattr(other.trace(), form), "--stats=stats.json")
    total = json.loads(Path("stats.json").read_text())["binaries"][0]["samples"]["total"]
    assert f"none of its {total} samples is in {calls.binary}" in message
    assert re.search(rf"\d+  {re.escape(str(other.binary))}\n", message)


def test_text_of_another_build_is_refused_though_it_has_no_build_id(calls):
    rebuilt = build("calls.c", *PROBES, "-O0")
    assert "the very binary that ran" in refusal("--binary", rebuilt.binary, calls.trace().text)


def test_a_binary_without_debug_information_says_how_to_build():
    program = build("tiny.c", "-O2")
    assert "-g" in refusal("--binary", program.binary, program.trace().data)


@pytest.mark.parametrize("faults", [{}, {"stacks": False}, {"stacks": "fp", "skid": 3}])
def test_every_sample_and_entry_is_accounted_for(calls, faults):
    recording = calls.trace(**faults)
    result = csprof("gen", "--binary", calls.binary, recording.data, "--stats=s.json", "-o", "p")
    (account,) = json.loads(Path("s.json").read_text())["binaries"]
    text = recording.text.read_text()
    assert account["samples"]["total"] == sum("/0x" in line for line in text.splitlines())
    assert account["branch_entries"]["total"] == text.count("/0x")
    for group in ("samples", "branch_entries", "ranges"):
        page = account[group]
        assert page["used"] > 0
        assert page["used"] + sum(page["dropped"].values()) == page["total"]
    samples = account["samples"]
    assert f"{samples['total']} samples read, {samples['used']} used" in result.stderr
    for dropped in filter(None, samples["dropped"].values()):
        assert re.search(rf" {dropped} dropped .*; \S", result.stderr)


def test_several_recordings_add_up(calls):
    first, second = calls.trace(), calls.trace(period=307)
    Path("both.txt").write_text(first.text.read_text() + second.text.read_text())
    expected = profile(calls.binary, "both.txt")
    assert_same_text(profile(calls.binary, first.data, second.text), expected)
    assert expected != profile(calls.binary, first.data)

    mixed = (first.data, calls.trace(stacks=False).data)
    assert "--ignore-stack-samples" in refusal("--binary", calls.binary, *mixed)
    assert "main:" in profile(calls.binary, *mixed, "--ignore-stack-samples")


LIBRARY = """
__attribute__((noinline)) int twist(int x) { return x % 3 ? x * 5 : x / 3; }
int apply(int (*f)(int), int x) { for (int i = 0; i < 3; i++) x = f(twist(x)) % 1000; return x; }
"""
USER = """
int apply(int (*f)(int), int x);
static int bump(int x) { return x & 1 ? x / 7 : x * x + 1; }
int main(void) { int x = 1; for (int i = 0; i < 5000; i++) x += apply(bump, i); return x == 1; }
"""


@pytest.mark.threads
def test_one_pass_gives_each_binary_the_profile_that_it_gets_alone():
    library = build({"libtwist.c": LIBRARY}, *LINES, "-shared", "-fPIC").binary
    program = build({"user.c": USER}, *PROBES, library)
    samples = program.trace().data
    csprof("gen", "--binary", program.binary, "--binary", library, samples, "--format=text", "-o=a")
    csprof("gen", "--all-binaries", samples, "--format=text", "-o=b")
    for binary, function in ((program.binary, "bump"), (library, "twist")):
        alone = profile(binary, samples)
        assert function in alone
        for folder in "ab":
            assert_same_text(Path(folder, f"{binary.name}.prof").read_text(), alone)


@pytest.mark.threads
def test_counts_enough_to_be_sorted_on_several_threads_add_up():
    rng = random.Random(1)
    binary = build({"empty.c": "int main(void) {}"}, *LINES).binary
    expected = Counter()
    with Path("counts.txt").open("w") as file:
        for _ in range(3000):
            callers = [f"f:{rng.randrange(1, 9)}" for _ in range(rng.randrange(4))]
            context = f"[{' @ '.join([*callers, 'g'])}]"
            ranges = {f"{start:x}-{start + 9:x}": start for start in rng.sample(range(1, 99), 30)}
            print(context, 30, *(f"{r}:{n}" for r, n in ranges.items()), 0, sep="\n", file=file)
            expected.update({(context, r): n for r, n in ranges.items()})
    flags = ["--unsymbolized-profile=counts.txt", "--skip-symbolization"]
    (output,) = {profile(binary, *flags, f"--threads={threads}") for threads in (1, 2, 3, 7)}
    assert expected == {
        (context, r): int(n)
        for context, block in re.findall(r"(\[.*\])([^[]*)", output)
        for r, n in re.findall(r"(\w+-\w+):(\d+)", block)
    }


def test_a_binary_without_samples_fails_the_run_but_not_the_others(calls):
    binaries = ("--binary", build("tiny.c", *PROBES).binary, "--binary", calls.binary)
    assert "none of its" in csprof_error("gen", *binaries, calls.trace().data, "-o", "out")
    assert os.listdir("out") == ["calls.prof"]


def test_a_full_disk_leaves_the_old_output(calls):
    def fill_after_100_bytes():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))

    samples = calls.trace().data
    assert "out.prof" in refusal("--binary", calls.binary, samples, preexec_fn=fill_after_100_bytes)
    assert os.listdir() == ["out.prof"]


@pytest.mark.more_tools
def test_a_kill_during_the_write_leaves_the_old_output(calls):
    Path("out.prof").write_text(OLD)
    kill_at_rename = ["strace", "-f", "-o/dev/null", "--inject=/^rename:signal=KILL:error=EIO"]
    command = [CSPROF, "gen", "--binary", calls.binary, calls.trace().data, "-o", "out.prof"]
    assert run(*kill_at_rename, *command, check=False).returncode == -signal.SIGKILL
    assert Path("out.prof").read_text() == OLD


@pytest.mark.parametrize("victim", ["binary", "data", "text"])
def test_random_damage_ends_in_a_profile_or_an_error(calls, victim):
    recording = calls.trace()
    original = calls.binary if victim == "binary" else getattr(recording, victim)
    generator = random.Random(victim)
    for attempt in range(25):
        content = bytearray(original.read_bytes())
        for _ in range(generator.choice([1, 10, 300])):
            content[generator.randrange(generator.choice([2000, len(content)]))] = (
                generator.randrange(256)
            )
        Path(original.name).write_bytes(content)
        Path("out.prof").write_text(OLD)
        binary = original.name if victim == "binary" else calls.binary
        samples = recording.data if victim == "binary" else original.name
        flags = ("--binary", binary, samples, f"--precise={attempt % 2}", "-o", "out.prof")
        result = csprof("gen", *flags, check=False, limited=True)
        assert (Path("out.prof").read_bytes() == OLD.encode()) == ("error:" in result.stderr)
        assert result.returncode == ("error:" in result.stderr)


def test_unsymbolized_profiles_with_contexts_of_addresses_are_read_back(calls):
    samples = calls.trace().data
    csprof("gen", "--binary", calls.binary, samples, "--skip-symbolization", "-o", "raw.txt")
    expected = profile(calls.binary, samples)
    assert_same_text(profile(calls.binary, "--up=raw.txt"), expected)

    text = Path("raw.txt").read_text()
    saved = "\ufeff# counts\n\n" + text.upper().replace("\n", " \r\n").rstrip()
    Path("saved.txt").write_bytes(saved.encode())
    assert_same_text(profile(calls.binary, "--up=saved.txt"), expected)

    Path("saved.txt").write_bytes(text.replace("\n", "\r").encode())
    assert_same_text(profile(calls.binary, "--up=saved.txt"), expected)

    Path("cut.txt").write_text(text[: text.rindex("->")])
    lines = text.count("\n", 0, text.rindex("->")) + 1
    assert f"cut.txt:{lines}: expected" in refusal("--binary", calls.binary, "--up=cut.txt")
    assert "context of names" in refusal(
        "--binary", build("calls.c", *LINES).binary, "--up=raw.txt"
    )


@pytest.mark.parametrize("on_terminal", [True, False])
def test_slow_work_shows_progress_only_on_a_terminal(calls, on_terminal):
    screen, terminal = pty.openpty() if on_terminal else os.pipe()
    command = [CSPROF, "gen", "--binary", calls.binary, "-", "-o", "out"]
    environment = {**os.environ, "TERM": "xterm"}
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stderr=terminal, env=environment
    ) as child:
        for pause in (1.2, 0):
            child.stdin.write(calls.trace().text.read_bytes() * 4)
            child.stdin.flush()
            time.sleep(pause)
    os.close(terminal)
    shown = os.read(screen, 1 << 16).decode()
    os.close(screen)
    assert ("MB read" in shown) == ("\x1b" in shown) == on_terminal


@pytest.mark.parametrize("flags", [[], ["--threads=1"], ["--threads=3"]])
def test_it_reads_on_all_usable_cpus_unless_told(calls, flags):
    expected = int(flags[0][-1]) if flags else len(os.sched_getaffinity(0))
    command = [CSPROF, "gen", "--binary", calls.binary, "-", "-o", "out", *flags]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stderr=subprocess.DEVNULL) as child:
        text = calls.trace().text.read_bytes()
        child.stdin.write(text * (1 + (4 << 20) // len(text)))  # More than a pipe holds.
        child.stdin.flush()
        assert len(os.listdir(f"/proc/{child.pid}/task")) == expected
    assert child.returncode == 0


def test_time_names_each_phase(calls):
    messages = csprof("gen", "--binary", calls.binary, calls.trace().data, "--time", "-o=p").stderr
    phases = re.findall(r"[\d.]+ ms  (.*)", messages)
    assert {"open binaries", "read and unwind", "generate", "write", "in all"} <= set(phases)
    times = {name: float(number) for number, name in re.findall(r"([\d.]+) ms +(.*)", messages)}
    serial, share, work = map(
        float, re.search(r"([\d.]+) ms  serial or .*: ([\d.]+)% of ([\d.]+) ms", messages).groups()
    )
    assert 0 < serial <= times["in all"]
    assert share / 100 * work == pytest.approx(serial, abs=0.2, rel=0.01)
    parts = [time for name, time in times.items() if name.startswith("of that in")]
    assert sum(parts) == pytest.approx(serial, abs=0.5)
    assert times['of that in "write"'] == times["write"]
