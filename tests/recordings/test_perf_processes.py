"""Each sample is read with the mappings that its process had at its time."""

import random
from collections import Counter
from dataclasses import replace
from pathlib import Path

import pytest

from support import perf_files as pf
from support.perf_files import ROUND, Event, Mapping, Sample, inspect, perf_file, perf_pipe, shares
from support.rewritten import subject_built_with

EVENT = Event()
FAR = 0x7000_0000_0000


@pytest.fixture
def subject():
    return subject_built_with()


def in_cpu_batches(timed, chance, span=40):
    """Orders (time, record) pairs as perf may: by CPU, and some CPUs a whole round behind."""
    rounds = {}
    for time, data in timed:
        cpu = chance.randrange(4)
        rounds.setdefault((time + cpu * span // 4) // span, []).append((cpu, time, data))
    records = []
    for number in sorted(rounds):
        records += [data for _, _, data in sorted(rounds[number])] + [ROUND]
    return records


def dealt_out(subject):
    """Two copies at different addresses, a forked child and a thread share the samples."""
    mapping = subject.mapping
    timed = [
        (0, EVENT.comm("first", 0, pid=10)),
        (1, EVENT.mmap(mapping, 1, pid=10)),
        (2, EVENT.comm("second", 2, pid=20, is_exec=True)),
        (3, EVENT.mmap(mapping.moved(FAR), 3, pid=20)),
        (4, EVENT.mmap(replace(mapping, path="/lib/other.so"), 4, pid=20)),
        (5, EVENT.fork(10, 11, 5)),
        (6, EVENT.fork(20, 20, 6, tid=21)),
        (7, EVENT.comm("worker", 7, pid=20, tid=21)),
    ]
    owners = [(10, 10, 0), (20, 20, FAR), (11, 11, 0), (20, 21, FAR)]
    for i, sample in enumerate(subject.samples):
        pid, tid, distance = owners[i % 4]
        timed.append((10 + i, EVENT.sample(sample.moved(distance), 10 + i, pid, tid)))
    return in_cpu_batches(timed, random.Random(1))


@pytest.mark.threads
@pytest.mark.parametrize("threads", [1, 4])
def test_samples_dealt_out_among_processes(subject, threads):
    records = dealt_out(subject)
    subject.check(perf_file([EVENT], records), f"--threads={threads}")
    subject.check("-", f"--threads={threads}", input=perf_pipe([EVENT], pf.compressed(records)))
    assert inspect("input")["processes"] == [
        {"pid": 20, "comm": "second", "samples": 300},
        {"pid": 10, "comm": "first", "samples": 150},
        {"pid": 11, "comm": "first", "samples": 150},
    ]


@pytest.mark.parametrize(
    ("flag", "owners"),
    [
        ("--pid=11", [2]),
        ("--pid=10,20", [0, 1, 3]),
        ("--comm=first", [0, 2]),
        ("--comm=second", [1, 3]),
        ("--comm=worker,nobody", [3]),
    ],
)
def test_filters(subject, flag, owners):
    expected = subject.profile_of(s for i, s in enumerate(subject.samples) if i % 4 in owners)
    subject.check(perf_file([EVENT], dealt_out(subject)), flag, expected=expected)


def test_a_pid_must_be_a_number(subject):
    assert "--pid=12,x: give process ids" in subject.error(subject.recording.data, "--pid=12,x")


@pytest.mark.parametrize("ending", ["exec", "reused pid", "remapped", "guest"])
def test_later_samples_at_the_same_addresses_do_not_count(subject, ending):
    end = {
        "exec": EVENT.comm("next", 200, is_exec=True),
        "reused pid": EVENT.fork(1, 7, 200),
        "remapped": EVENT.mmap(replace(subject.mapping, path="/lib/other.so"), 200),
        "guest": b"",
    }[ending]
    mode = pf.GUEST_USER if ending == "guest" else pf.USER
    late = [EVENT.sample(sample, 300, mode=mode) for sample in subject.samples[:99]]
    early = [EVENT.sample(sample, 100) for sample in subject.samples]
    subject.check(perf_file([EVENT], [*late, ROUND, end, *early, EVENT.mmap(subject.mapping)]))


def test_data_mappings_and_renames_leave_the_code_alone(subject):
    records = [
        EVENT.mmap(subject.mapping),
        EVENT.mmap(subject.mapping.moved(FAR), 2, protection=1),
        EVENT.comm("renamed", 3),
        *map(EVENT.sample, subject.samples),
        EVENT.sample(subject.samples[99].moved(FAR)),
    ]
    subject.check(perf_file([EVENT], records))


def recorded_as(subject, features=None, **changes):
    records = [EVENT.mmap(replace(subject.mapping, **changes)), *map(EVENT.sample, subject.samples)]
    return perf_file([EVENT], records, features)


def test_a_deleted_binary_is_matched_by_name(subject):
    subject.check(recorded_as(subject, path=subject.mapping.path + " (deleted)"))


@pytest.mark.parametrize("style", ["sha1", "md5", "fast"])
def test_a_renamed_binary_is_matched_by_build_id(style):
    subject = subject_built_with(f"-Wl,--build-id={style}")
    build_id = bytes.fromhex(inspect(subject.program.binary)["build_id"])
    subject.check(recorded_as(subject, path="/opt/renamed", build_id=build_id))
    for sized in True, False:
        table = pf.build_id_entry("/opt/renamed", build_id, sized)
        subject.check(recorded_as(subject, {pf.BUILD_IDS: table}, path="/opt/renamed"))


def test_without_a_match_the_mapped_files_are_listed(subject):
    assert "/opt/renamed" in subject.error(recorded_as(subject, path="/opt/renamed"))


def test_a_rebuilt_binary_is_refused_with_both_build_ids(subject):
    table = pf.build_id_entry(subject.mapping.path, b"\xab" * 20)
    message = subject.error(recorded_as(subject, {pf.BUILD_IDS: table}))
    assert "ab" * 20 in message and inspect(subject.program.binary)["build_id"] in message


def test_a_mapping_may_start_before_the_text_segment():
    subject = subject_built_with("-Wl,-z,separate-code")
    start, size, offset = subject.mapping.start, subject.mapping.size, subject.mapping.offset
    assert offset % 65536
    subject.check(recorded_as(subject, start=start - offset, size=size + offset, offset=0))


def test_all_processes_share_the_kernel_and_its_modules():
    text, module = 0xFFFFFFFF9A000000, 0xFFFFFFFFC0100000
    records = [
        EVENT.mmap(Mapping(0, text + 0x1000, text, "[kernel.kallsyms]_text"), 0, pid=-1),
        EVENT.mmap(Mapping(module, 0x1000, 0, "/lib/modules/a.ko"), 0, pid=-1),
        EVENT.sample(Sample((text + 8,)), pid=0),
        EVENT.sample(Sample((text + 9,)), pid=5),
        EVENT.sample(Sample((module,)), pid=6),
        EVENT.sample(Sample((0x400000,)), pid=6),
    ]
    table = pf.build_id_entry("[kernel.kallsyms]", b"k" * 20)
    Path("input").write_bytes(perf_file([EVENT], records, {pf.BUILD_IDS: table}))
    report = inspect("input")
    assert shares(report) == {"[kernel.kallsyms]_text": 2, "/lib/modules/a.ko": 1, "[unknown]": 1}
    assert report["binaries"][0]["build_id"] == "6b" * 20


@pytest.mark.threads
@pytest.mark.parametrize("seed", range(3))
def test_random_histories_agree_with_a_table_of_pages(seed):
    chance = random.Random(seed)
    pages = {pid: {} for pid in range(1, 5)}
    timed, expected = [], Counter()
    for time in range(1, 12000):
        pid, page, dice = chance.randrange(1, 5), chance.randrange(1, 200), chance.random()
        if dice < 0.2:
            size, path = chance.choice([1, 2, 5, 40]), f"/lib/{time}.so"
            pages[pid].update(dict.fromkeys(range(page, page + size), path))
            data = EVENT.mmap(Mapping(page << 12, size << 12, 0, path), time, pid)
        elif dice < 0.202:
            parent = pid % 4 + 1
            pages[pid] = dict(pages[parent])
            data = EVENT.fork(parent, pid, time)
        elif dice < 0.203:
            pages[pid] = {}
            data = EVENT.comm("new", time, pid, is_exec=True)
        else:
            expected[pages[pid].get(page, "[unknown]")] += 1
            address = page << 12 | chance.choice([0, 4095])
            data = EVENT.sample(Sample((address,), ((1, 1),) * 8), time, pid)
        timed.append((time, data))
    records = in_cpu_batches(timed, chance, span=[40, 900, 5000][seed])
    Path("input").write_bytes(perf_file([EVENT], records))
    assert shares(inspect("input", "--threads=3")) == expected
