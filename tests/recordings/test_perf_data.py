"""Every layout of perf.data gives the profile of the same samples as plain text."""

import random
import struct
import subprocess
from dataclasses import replace
from pathlib import Path

import pytest

from support import csprof
from support import perf_files as pf
from support.perf_files import ROUND, Event, Sample, inspect, perf_file, perf_pipe, record, words
from support.rewritten import subject_built_with

EVENT = Event()


@pytest.fixture
def subject():
    return subject_built_with()


def records_of(subject, event=EVENT, mapping=None):
    return [event.mmap(mapping or subject.mapping), *map(event.sample, subject.samples)]


def inspected(content):
    Path("input").write_bytes(content)
    return inspect("input")


EVERY_FIELD = (1 << 17) - 1 | 1 << 40
LAYOUTS = {
    "least": Event(fields=pf.CALLCHAIN | pf.BRANCHES),
    "no time": Event(fields=pf.USUAL & ~pf.TIME),
    "every field": Event(fields=EVERY_FIELD),
    "read value": Event(fields=pf.USUAL | pf.READ, read_format=0b10111),
    "read group": Event(fields=pf.USUAL | pf.READ, read_format=0b11101),
    "hardware index": Event(branch_options=pf.ANY | pf.HW_INDEX),
    "branch counters": Event(fields=EVERY_FIELD, branch_options=pf.ANY | pf.COUNTERS | 1 << 50),
    "old attributes": Event(attr_size=80),
    "newer attributes": Event(attr_size=400),
}


@pytest.mark.parametrize("write", [perf_file, perf_pipe])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_sample_layouts(subject, layout, write):
    event = LAYOUTS[layout]
    assert "warning: input" not in subject.check(write([event], records_of(subject, event)))


@pytest.mark.parametrize("write", [perf_file, perf_pipe])
def test_standard_input(subject, write):
    subject.check("-", input=write([EVENT], records_of(subject)))


def test_unknown_records_and_features_are_skipped_in_silence(subject):
    records = records_of(subject)
    records[5:5] = [record(50, b"x" * 64), record(200, b"odd size.")]
    features = {1: b"tracing", 60: b"tomorrow"}
    assert "warning: input" not in subject.check(perf_file([EVENT], records, features))


def test_payloads_that_follow_their_records_are_skipped(subject):
    payload = EVENT.sample(subject.samples[0]) * 700  # Longer than two blocks.
    records = records_of(subject)
    records[9:9] = [record(71, words(len(payload), 0, 0, 0, 0)), payload]
    records[0:0] = [record(66, words(len(payload))), payload]
    subject.check(perf_pipe([EVENT], records))


@pytest.mark.threads
@pytest.mark.parametrize("kind", [81, 83])
@pytest.mark.parametrize("write", [perf_file, perf_pipe])
def test_compressed(subject, write, kind):
    records = records_of(subject)
    packed = pf.compressed(records[20:-20], kind, piece=333)
    packed[3:3] = [ROUND, records[-20], ROUND]
    subject.check(write([EVENT], records[:20] + packed + records[-19:]), "--threads=3")


@pytest.mark.parametrize("pack", [list, pf.compressed])
@pytest.mark.parametrize("name", ["dir", "dir/data"])
def test_directory(subject, pack, name):
    mapping, *samples = records_of(subject)
    Path("dir").mkdir()
    Path("dir/data").write_bytes(perf_file([EVENT], [ROUND], {pf.DIRECTORY: words(1)}))
    Path("dir/data.0").write_bytes(b"".join(pack([*samples[:400], ROUND, ROUND, ROUND])))
    Path("dir/data.1").write_bytes(b"")
    Path("dir/data.10").write_bytes(b"".join(pack([mapping, *samples[400:]])))
    subject.check(Path(name))


@pytest.mark.threads
@pytest.mark.parametrize("form", ["file", "pipe", "compressed"])
def test_a_round_too_large_to_keep_in_memory(subject, form):
    """The mapping comes last, after 72 MB of samples."""
    mapping, *samples = records_of(subject)
    filler = [EVENT.sample(Sample((1,), ((1, 1),) * 2500), pid=8)] * 1200
    records = [*samples[:200], *filler, *samples[200:], mapping]
    if form == "pipe":
        subject.check("-", "--threads=2", input=perf_pipe([EVENT], records))
    else:
        records = pf.compressed(records) if form == "compressed" else records
        subject.check(perf_file([EVENT], records), "--threads=2")


def mixed(subject, events, chosen):
    """The samples dealt out among the chosen events, and others' samples between them."""
    records = [events[0].mmap(subject.mapping)]
    for i, sample in enumerate(subject.samples):
        records.append(chosen[i % len(chosen)].sample(sample))
        records += [event.sample(subject.samples[50]) for event in events if event not in chosen]
    return perf_file(events, records)


def test_the_event_with_branches_is_taken(subject):
    fields = pf.USUAL | pf.IDENTIFIER
    events = [
        Event("dummy:u", fields | pf.CPU, id=1, type=1, config=9),
        Event("cpu-clock", pf.IDENTIFIER | pf.IP | pf.TID | pf.TIME, id=2, type=1),
        Event("branches:u", fields | pf.ADDR | pf.RAW, id=3, config=4),
    ]
    subject.check(mixed(subject, events, events[2:]))
    assert inspect("input")["events"] == [
        {"name": event.name, "samples": 600, "used": event.id == 3} for event in events
    ]


@pytest.mark.parametrize(
    "cores",
    [
        [{"config": 4 << 32 | 4}, {"config": 8 << 32 | 4}],
        [{"type": 4, "config": 0x20C4}, {"type": 10, "config": 0xC0C4}],
    ],
)
def test_the_core_types_of_a_hybrid_cpu_are_summed(subject, cores):
    fields = pf.USUAL | pf.ID | pf.CPU
    events = [
        Event("cpu_core/branches/u", fields, id=1, **cores[0]),
        Event("cpu_atom/branches/u", fields, id=2, **cores[1]),
        Event("cycles:u", fields, id=3),
    ]
    content = mixed(subject, events, events[:2])
    subject.check(content)
    subject.check(content, "--event=branches")
    subject.check(content, "--event=cpu_atom", expected=subject.profile_of(subject.samples[1::2]))


@pytest.mark.parametrize(
    ("names", "used"),
    [
        ("core/taken atom/taken core/calls atom/calls", [0, 1]),
        ("core/taken core/calls atom/calls atom/taken", [0, 3]),
        ("core/taken atom/near_taken core/calls atom/calls", [0, 1]),
    ],
)
def test_one_event_is_taken_on_each_core_type(names, used):
    events = [
        Event(f"cpu_{name}/u", pf.USUAL | pf.ID, id=i + 1, type=4 if "core" in name else 10)
        for i, name in enumerate(names.split())
    ]
    Path("input").write_bytes(perf_file(events, [e.sample(pf.Sample((0x1000,))) for e in events]))
    assert [i for i, event in enumerate(inspect("input")["events"]) if event["used"]] == used


@pytest.mark.parametrize("write", [perf_file, perf_pipe])
def test_a_recording_of_a_32_bit_machine(write):
    """An old one: short attributes, no MMAP2, and the kernel in the top quarter of 4 GiB."""
    event = Event(fields=pf.IP | pf.TID | pf.TIME | pf.PERIOD | pf.CALLCHAIN, attr_size=80)

    def mmap(pid, start, size, offset, path):
        ids = struct.pack("<ii", pid, pid)
        body = ids + words(start, size, offset) + pf.padded(path) + ids + words(0)
        return pf.record(1, body, pf.KERNEL if pid == -1 else pf.USER)

    records = [
        mmap(-1, 0, 0xF7FFFFFF, 0xC1000000, "[kernel.kallsyms]_text"),
        mmap(-1, 0xF8000000, 0x4000, 0, "/lib/modules/a.ko"),
        mmap(7, 0x8048000, 0x1000, 0, "/bin/app"),
        *(event.sample(pf.Sample((ip,))) for ip in (0xC1000010, 0xF8000010, 0x8048010, 0xB7000000)),
    ]
    Path("input").write_bytes(write([event], records))
    files = ["[kernel.kallsyms]_text", "/lib/modules/a.ko", "/bin/app", "[unknown]"]
    assert pf.shares(inspect("input")) == dict.fromkeys(files, 1)


def test_an_event_can_be_named(subject):
    events = [Event("cycles:u", pf.USUAL | pf.ID), Event("r20c4:upp", pf.USUAL | pf.ID, 2, type=4)]
    content = mixed(subject, events, events[1:])
    subject.check(content, "--event=r20c4")
    message = subject.error(content, "--event=r20")
    assert "one of: cycles:u, r20c4:upp\nThe 1200 samples fell in:" in message


@pytest.mark.parametrize(
    ("options", "advice"), [(pf.CALL_STACK, "--call-graph"), (pf.ANY_CALL, "perf record -b")]
)
def test_filtered_branches_are_refused(subject, options, advice):
    event = Event(branch_options=options)
    message = subject.error(perf_file([event], records_of(subject, event)))
    assert advice in message
    assert "The 600 samples fell in:" in message and f"  {subject.mapping.path}" in message
    assert not inspect("input")["fit"]


def test_kernel_frames_come_before_the_users(subject):
    kernel = 0xFFFFFFFF81000040
    plain = [replace(s, frames=(kernel, *s.frames)) for s in subject.samples]
    records = [EVENT.mmap(subject.mapping)]
    for s in subject.samples:
        marked = replace(s, frames=(kernel, pf.CONTEXT_USER, *s.frames))
        records.append(
            EVENT.sample(marked).replace(words(pf.CONTEXT_USER), words(pf.CONTEXT_KERNEL), 1)
        )
    subject.check(perf_file([EVENT], records), expected=subject.profile_of(plain))


def test_deferred_user_stacks_are_reported_and_their_cookies_are_no_frames(subject):
    inside = subject.samples[-1]
    marker, cookie = 2**64 - 640, inside.frames[0]
    sample = EVENT.sample(replace(inside, frames=(cookie,)))
    deferred = sample.replace(words(pf.CONTEXT_USER), words(marker), 1)
    stack = pf.record(22, words(cookie, 1, cookie) + struct.pack("<iiQ", 7, 7, 100))
    messages = subject.check(perf_file([EVENT], [*records_of(subject, EVENT), deferred, stack]))
    assert "without `defer`" in messages and " 1 dropped without a call stack" in messages


def test_zeroed_branch_entries_at_the_end_change_nothing(subject):
    samples = [replace(s, branches=s.branches + ((0, 0),) * 4) for s in subject.samples]
    subject.check(perf_file([EVENT], [EVENT.mmap(subject.mapping), *map(EVENT.sample, samples)]))


@pytest.mark.parametrize(
    "tail", [b"", b"\x09\0\0", record(9, bytes(800))[:500], bytes(4096)], ids=len
)
def test_a_killed_perf(subject, tail):
    content = perf_file([EVENT], records_of(subject), finished=False) + tail
    assert subject.check(content).count("perf was killed") == 1


def test_a_cut_file_or_pipe(subject):
    extra = EVENT.sample(subject.samples[0])
    content = perf_file([EVENT], [*records_of(subject), extra])
    assert "cut short" in subject.check(content[: content.rindex(extra) + 100])
    assert "cut short" in subject.check(perf_pipe([EVENT], [*records_of(subject), extra[:100]]))


def test_a_damaged_table_of_build_ids(subject):
    table = pf.build_id_entry("/lib/a.so", b"a" * 20) + words(3) + b"rubbish"
    content = perf_file([EVENT], records_of(subject), {pf.BUILD_IDS: table})
    assert "table of build ids is damaged" in subject.check(content)


def test_lost_records_are_reported():
    lost = [record(2, words(1, 30)), record(2, words(1, 12)), record(13, words(42))]
    report = inspected(perf_file([EVENT], [EVENT.sample(Sample((1,))), *lost]))
    assert (report["samples"], report["lost"]) == (1, 42)
    assert "lost 42 records" in report["stderr"]


def test_malformed_samples_are_counted(subject):
    huge_stack = record(9, words(1, 7, 100, 1, 2**61))
    subject.check(perf_file([EVENT], [*records_of(subject), huge_stack, record(9)]))
    report = inspect("input")
    assert (report["samples"], report["malformed"]) == (602, 2)


def test_a_broken_chain_of_records_names_the_offset(subject):
    broken = b"\x09\0\0\0\x02\0\x03\0"
    content = perf_file([EVENT], [*records_of(subject), broken, ROUND])
    assert f"input: offset {content.rindex(broken):#x}: " in subject.error(content)


def test_wrong_files_are_named_for_what_they_are(subject):
    text, data = subject.recording.text.read_bytes(), subject.recording.data.read_bytes()
    csprof("gen", "--binary", subject.program.binary, subject.recording.data, "-o", "ext.prof")
    Path("folder").mkdir()
    for content, message in [
        (Path("absent"), "absent: cannot open"),
        (Path("folder"), "is a directory"),
        (b"", "input: the file is empty"),
        (subject.program.binary, "is an ELF binary"),
        (subject.expected, "is a sample profile"),
        (Path("ext.prof"), "is a sample profile"),
        (b"2ELIFREP" + data[8:], "big-endian"),
        (data[:60], "header is damaged or cut short"),
        (subprocess.check_output(["gzip", "-1"], input=data), "is a compressed file"),
        (text[:999].decode().encode("utf-16"), "UTF-16"),
        (text[:9999].replace(b"\n", b"\r"), "carriage return alone"),
        (b"\x89PNG\0\0", "binary data of no known kind"),
        ("Dear diary,\nnothing ran today.\n", "no samples as `perf script` prints them"),
    ]:
        assert message in subject.error(content)


@pytest.mark.parametrize("form", ["file", "pipe", "compressed", "text"])
def test_random_damage_ends_cleanly(subject, form):
    records = records_of(subject)[:30]
    content = {
        "file": perf_file([EVENT], records),
        "pipe": perf_pipe([EVENT], records),
        "compressed": perf_file([EVENT], pf.compressed(records)),
        "text": subject.recording.text.read_bytes()[:30000],
    }[form]
    chance = random.Random(form)
    for _ in range(25):
        damaged = bytearray(content)
        for _ in range(4):
            damaged[chance.randrange(chance.choice([400, len(content)]))] = chance.randrange(256)
        Path("input").write_bytes(damaged)
        result = csprof("inspect", "input", check=False, limited=True)
        assert "for use" in result.stdout or "error: input: " in result.stderr
