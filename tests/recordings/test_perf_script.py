"""The text of `perf script`, as people really save it, gives the profile of the bare form."""

from dataclasses import replace
from pathlib import Path

import pytest

from support import run
from support.peer import peer_profile
from support.perf_files import inspect
from support.programs import Recording
from support.rewritten import subject_built_with

FAR = 0x7000_0000_0000


@pytest.fixture
def subject():
    return subject_built_with()


def bare(subject):
    return subject.mapping.line() + "".join(sample.text() for sample in subject.samples)


def flat(subject, before="", after=""):
    lines = (f"{before}{s.frames[0]:17x}{after}{s.branch_text()}\n" for s in subject.samples)
    return subject.mapping.line() + "".join(lines)


def peer_reads(subject, text):
    Path("peer.txt").write_text(text)
    return peer_profile(subject.program, Recording(None, Path("peer.txt")))


HEADER = "# ========\n# cmdline : perf record 0x1/0x2/ PERF_RECORD_MMAP2\n#\n"
SAVED = {
    "CRLF": lambda text: text.replace("\n", "\r\n"),
    "byte-order mark": lambda text: "\ufeff" + text,
    "header": lambda text: HEADER + text,
    "no last newline": lambda text: text.rstrip(),
    "no blank lines": lambda text: text.replace("\n\n", "\n"),
    "more blank lines": lambda text: "\n" + text.replace("\n\n", "\n\n  \n\n"),
    "trailing blanks": lambda text: text.replace("\n", " \n"),
    "no trailing blanks": lambda text: text.replace(" \n", "\n"),
    "tabs expanded": lambda text: text.expandtabs(),
    "branches not indented": lambda text: text.replace("\n 0x", "\n0x"),
    "no flags": lambda text: text.replace("/P/-/-/0/ ", ""),
    "newer flags": lambda text: text.replace("/P/-/-/0/", "/M/-/-/12/COND/NON_SPEC_CORRECT_PATH"),
}


@pytest.mark.parametrize("form", SAVED)
def test_ways_of_saving(subject, form):
    assert "warning: input" not in subject.check(SAVED[form](bare(subject)))
    expected = subject.gen(flat(subject)).stdout.decode()
    assert "warning: input" not in subject.check(SAVED[form](flat(subject)), expected=expected)


@pytest.mark.threads
def test_standard_input(subject):
    subject.check("-", "--threads=3", input=bare(subject).encode())


COLUMNS = [
    "    7 ",
    "    7/7     ",
    "cc ",
    "Web Content 2     7 [003] 12.000345:      10007 cycles:u: ",
    "12.000345: ",
    "     10007 ",
    "cpu_core/branches/u: ",
]


@pytest.mark.parametrize("columns", COLUMNS)
def test_columns(subject, columns):
    text = columns + subject.mapping.line() + "".join(s.text(columns) for s in subject.samples)
    assert "warning: input" not in subject.check(text)
    expected = subject.gen(flat(subject)).stdout.decode()
    subject.check(flat(subject, columns, " add (/bin/a b)"), expected=expected)
    report = inspect("input")
    assert report["binaries"][0]["path"] == subject.mapping.path
    assert [p["pid"] for p in report["processes"]] == ([7] if " 7" in columns else [])


def with_frames(subject, frame_line):
    return subject.mapping.line() + "".join(
        "\n" + "".join(map(frame_line, s.frames)) + s.branch_text() + "\n" for s in subject.samples
    )


@pytest.mark.parametrize(
    "tail", [" main", " f<a, b>(int) const+0x1c (/bin/x)", " [unknown] ([unknown])"]
)
def test_symbols_after_frames(subject, tail):
    subject.check(with_frames(subject, lambda frame: f"\t{frame:16x}{tail}\n"))


def test_frames_as_file_offsets(subject):
    mapping = subject.mapping

    def as_offset(frame, named):
        ours = 0 <= frame - mapping.start < mapping.size
        offset = frame - mapping.start + mapping.offset if ours else frame % 0x1000 + 0x900000
        return f"\t{offset:16x}" + f" f ({mapping.path if ours else '/lib/c.so'})" * named + "\n"

    subject.check(with_frames(subject, lambda frame: as_offset(frame, True)))
    message = subject.error(with_frames(subject, lambda frame: as_offset(frame, False)))
    assert "file offsets" in message and "pass the perf.data itself" in message
    assert not inspect("input")["fit"]


def test_file_offsets_of_a_thread_of_no_known_process_follow_its_branches(subject):
    mapping = subject.mapping
    text = mapping.line(pid=7) + mapping.moved(FAR).line(pid=8)
    for i, sample in enumerate(subject.samples):
        text += f"worker  {20 + i % 2} [000] 1.000000:     1009 cycles:u: \n"
        for frame in sample.frames:
            if 0 <= frame - mapping.start < mapping.size:
                text += f"\t{frame - mapping.start + mapping.offset:16x} f ({mapping.path})\n"
            else:
                text += f"\t{frame:16x} [unknown] ([unknown])\n"
        text += sample.moved(i % 2 * FAR).branch_text() + "\n"
    subject.check(text)


def test_counts_multiply_the_next_sample_as_for_the_peer(subject):
    text = subject.mapping.line() + "".join(
        s.text(str(i % 5) if i % 2 else "") for i, s in enumerate(subject.samples)
    )
    subject.check(text, expected=peer_reads(subject, text))
    assert inspect("input")["samples"] == 300 + 600


def test_without_mmap_lines_addresses_are_link_time_ones():
    subject = subject_built_with("-no-pie")
    subject.check("".join(sample.text() for sample in subject.samples))


def test_without_pids_every_mapping_of_the_binary_holds(subject):
    mapping = subject.mapping
    text = mapping.line(7) + mapping.moved(FAR).line(8) + mapping.moved(2**40).line(8, "r--p")
    text += replace(mapping, path="/bin/another").line(9)
    subject.check(
        text + "".join(s.moved(i % 2 * FAR).text() for i, s in enumerate(subject.samples))
    )


def test_without_pids_a_long_series_of_processes_keeps_its_recent_mappings(subject):
    lines = [subject.mapping.moved(i << 24).line(i + 1) for i in range(660)]
    text = "".join(lines[:60])
    for i, sample in enumerate(subject.samples):
        text += lines[60 + i] + sample.moved(i << 24).text()
    subject.check(text)


@pytest.mark.parametrize("column", ["app {:5} ", "app {0}/{0} 1.5: "])
def test_pids_keep_processes_apart(subject, column):
    mapping = subject.mapping
    text = mapping.line(7) + mapping.moved(0x1000).line(8)
    text += replace(mapping, path="/bin/another").line(9) + "PERF_RECORD_FORK(10:10):(7:7)\n"
    for i, sample in enumerate(subject.samples):
        pid = [7, 8, 10][i % 3]
        text += sample.moved(0x1000 * (pid == 8)).text(column.format(pid))
        text += sample.text(column.format(9))
    subject.check(text)
    subject.check(text, "--pid=8", expected=subject.profile_of(subject.samples[1::3]))


def test_comm_and_event_columns_can_be_filtered(subject):
    text = subject.mapping.line()
    for sample in subject.samples:
        text += sample.text("my app 7 1.5: r20c4:u: ") + sample.text("other 7 1.5: cycles: ")
    subject.check(text, "--comm=my app")
    assert "several events" not in subject.check(text, "--event=r20c4")
    assert "several events" in subject.gen(text).stderr
    assert "add `comm` to -F" in subject.error(bare(subject), "--comm=app")
    assert "add `event` to -F" in subject.error(bare(subject), "--event=cycles")


def test_a_build_id_in_an_mmap_line(subject):
    build_id = bytes.fromhex(inspect(subject.program.binary)["build_id"])
    line = replace(subject.mapping, path="/opt/a b (deleted)", build_id=build_id).line()
    subject.check(line + "".join(sample.text() for sample in subject.samples))


def test_damaged_samples_are_counted_and_placed(subject):
    text, stack = bare(subject), subject.samples[99].text()
    damage = stack.replace("\n 0x", "\nWarning: lost 3 chunks!\n 0x") + stack.replace(
        "/0x", "/zz", 1
    )
    line = text.count("\n") + 2
    assert f"input: line {line}: " in subject.check(text + damage)
    report = inspect("input")
    assert (report["samples"], report["malformed"]) == (602, 2)


def test_branches_before_a_cut_count(subject):
    last = subject.samples[99]
    expected = subject.profile_of([*subject.samples, replace(last, branches=last.branches[:-1])])
    cut = bare(subject) + last.text().removesuffix("/P/-/-/0/ \n")[:-2]
    assert "damaged" in subject.check(cut, expected=expected)


def test_an_endless_line_is_refused(subject):
    assert "a line is longer than 256 KiB" in subject.error(bare(subject) + "x" * 600_000)


@pytest.mark.more_tools
@pytest.mark.parametrize("fields", ["+brstack", "pid,tid,ip,sym,dso,brstack"])
def test_what_perf_itself_prints(subject, fields):
    command = [
        "perf",
        "script",
        "--header",
        "--show-mmap-events",
        "--show-task-events",
        "-F",
        fields,
    ]
    subject.check(run(*command, "--no-inline", "-i", subject.recording.data).stdout)
