"""A perf.data file through a pipe is streamed, unless its samples need what comes after them."""

import os
import shlex
import struct
from dataclasses import replace
from pathlib import Path

import pytest

from support import perf_files as pf
from support import run
from support.commands import CSPROF
from support.perf_files import ROUND, Event, inspect, perf_file
from support.rewritten import subject_built_with

EVENT = Event()
NO_ROOM = {"env": {**os.environ, "TMPDIR": "/no/such/folder"}}
COPIES = 9  # Of the samples, which then outlast what is looked at in advance.


@pytest.fixture
def subject():
    return subject_built_with()


def build_id_of(subject):
    return bytes.fromhex(inspect(subject.program.binary)["build_id"])


def table_of(subject, path="/opt/renamed"):
    return {pf.BUILD_IDS: pf.build_id_entry(path, build_id_of(subject))}


def recording(subject, mappings, features, copies=1, **options):
    samples = [*map(EVENT.sample, subject.samples), ROUND]
    return perf_file([EVENT], [*map(EVENT.mmap, mappings), *samples * copies], features, **options)


def with_id(subject):
    return replace(subject.mapping, path="/opt/renamed", build_id=build_id_of(subject))


@pytest.mark.threads
@pytest.mark.parametrize("copies", [1, COPIES])
def test_mappings_with_build_ids_need_no_copy(subject, copies):
    content = recording(subject, [with_id(subject)], table_of(subject), copies)
    expected = subject.profile_of(subject.samples * copies)
    assert "warning: standard" not in subject.check(
        "-", input=content, expected=expected, **NO_ROOM
    )


def test_a_file_without_a_table_needs_no_copy(subject):
    subject.check("-", input=recording(subject, [subject.mapping], {}), **NO_ROOM)


def test_build_ids_that_only_the_table_has_are_still_used(subject):
    mapping = replace(subject.mapping, path="/opt/renamed")
    content = recording(subject, [mapping], table_of(subject))
    subject.check("-", input=content)
    assert "TMPDIR" in subject.error("-", input=content, **NO_ROOM)


OTHER = pf.Mapping(0x1000, 0x1000, 0, "/lib/other.so", b"o" * 20)


def test_a_late_build_id_that_agrees_with_the_name_changes_nothing(subject):
    table = table_of(subject, subject.mapping.path)
    content = recording(subject, [OTHER, subject.mapping], table, COPIES)
    expected = subject.profile_of(subject.samples * COPIES)
    assert "build id" not in subject.check("-", input=content, expected=expected, **NO_ROOM)


@pytest.mark.parametrize("fault", ["renamed", "rebuilt"])
def test_a_late_build_id_that_would_have_mattered_is_an_error(subject, fault):
    mapping, table = replace(subject.mapping, path="/opt/renamed"), table_of(subject)
    if fault == "rebuilt":
        mapping = subject.mapping
        table = {pf.BUILD_IDS: pf.build_id_entry(mapping.path, b"x" * 20)}
    content = recording(subject, [OTHER, mapping], table, COPIES)
    assert "came after its samples" in subject.error("-", input=content, **NO_ROOM)


def test_a_late_build_id_is_checked_in_pipe_mode_too(subject):
    def content(build_id):
        samples = [*map(EVENT.sample, subject.samples), ROUND] * COPIES
        late = pf.build_id_entry(subject.mapping.path, build_id)
        return pf.perf_pipe([EVENT], [EVENT.mmap(subject.mapping), *samples, late])

    expected = subject.profile_of(subject.samples * COPIES)
    subject.check("-", input=content(build_id_of(subject)), expected=expected)
    assert "pass the binary that ran" in subject.error("-", input=content(b"x" * 20))


def test_a_table_that_points_back_into_the_stream_is_damaged(subject):
    content = bytearray(recording(subject, [with_id(subject)], table_of(subject)))
    start, size = struct.unpack_from("<QQ", content, 40)
    struct.pack_into("<Q", content, start + size, 0)
    assert "table of build ids is damaged" in subject.check("-", input=bytes(content), **NO_ROOM)


@pytest.mark.threads
def test_compressed_records_are_streamed(subject):
    records = [EVENT.mmap(subject.mapping), *map(EVENT.sample, subject.samples)]
    subject.check("-", input=perf_file([EVENT], pf.compressed(records)), **NO_ROOM)


def test_events_keep_the_names_that_come_last(subject):
    event = Event("br_inst_retired.near_taken:upp", type=4, config=0x20C4)
    records = [event.mmap(with_id(subject)), *map(event.sample, subject.samples * COPIES)]
    content = perf_file([event], records)
    Path("input").write_bytes(content)
    assert inspect("-", input=content, **NO_ROOM)["events"] == inspect("input")["events"]
    expected = subject.profile_of(subject.samples * COPIES)
    subject.check("-", "--event=br_inst_retired.near_taken", input=content, expected=expected)


def test_a_cut_or_unfinished_stream(subject):
    extra = EVENT.sample(subject.samples[0])
    records = [EVENT.mmap(with_id(subject)), *map(EVENT.sample, subject.samples), extra]
    content = perf_file([EVENT], records, table_of(subject))
    for end in (content.rindex(extra), content.rindex(extra) + 100):
        assert subject.check("-", input=content[:end], **NO_ROOM).count("cut short") == 1
    killed = perf_file([EVENT], records[:-1], table_of(subject), finished=False)
    assert "perf was killed" in subject.check("-", input=killed, **NO_ROOM)


def test_the_writer_is_read_to_its_end(subject):
    features = {**table_of(subject), 60: bytes(4 << 20)}
    Path("input").write_bytes(recording(subject, [with_id(subject)], features))
    command = shlex.join([str(CSPROF), "gen", f"--binary={subject.program.binary}", "-", "-o=p"])
    run("bash", "-o", "pipefail", "-c", f"cat input | {command}", **NO_ROOM)


def test_a_stream_without_the_binary_is_named_as_standard_input(subject):
    content = perf_file([EVENT], list(map(EVENT.sample, subject.samples)))
    assert "standard input: none of its" in subject.error("-", input=content)
