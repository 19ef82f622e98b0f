"""GCC's AutoFDO format, checked with GCC, AutoFDO's tools and llvm-profdata."""

import re
import struct
from pathlib import Path

import pytest

from support import ROOT, assert_same_text, build, csprof, csprof_error, profdata, run
from support.text_profiles import random_profile

SOURCE = """\
volatile int sink;
static inline __attribute__((always_inline)) void helper(int x)
{
    sink = x;
}
int target(int x) { return x + 1; }
int work(int x, int (*call)(int))
{
    if (x > 3)
        helper(x);
    else
        sink = call(x);
    return sink;
}
"""
KEPT = ROOT / "tests" / "data" / "profiles"
PROFILE = (KEPT / "gcc.txt").read_text()


def write(text, *options):
    csprof("merge", "-", "--gcc", *options, "-o", "out", input=text)
    return Path("out").read_bytes()


def read(path="out"):
    return csprof("merge", "--text", path, "-o", "-").stdout


def gcc_dump():
    Path("work.c").write_text(SOURCE)
    run(
        "gcc-12",
        "-O2",
        "-g",
        "-c",
        "work.c",
        "-fauto-profile=out",
        "-fdump-ipa-afdo-details-blocks=dump",
    )
    return Path("dump").read_text()


def block_counts(dump):
    dump = dump.split("int work (")[-1].split("\n}")[0]
    return {int(n) for n in re.findall(r";; +basic block \d+, loop depth 0, count (\d+)", dump)}


@pytest.mark.parametrize("version", [1, 2, 3])
def test_each_version_is_written_and_read(version):
    """GCC 12 accepted the kept file of version 2, and GCC 16 that of version 3."""
    kept = KEPT / f"gcc.v{version}"
    assert write(PROFILE, f"--gcov-version={version}") == kept.read_bytes()
    assert read(kept) == PROFILE


def test_gcc_applies_the_counts_and_the_call_targets():
    write(PROFILE)
    dump = gcc_dump()
    assert block_counts(dump) == {1000, 777, 223}
    assert re.search(r"Indirect call -> direct call .* => target", dump)


def test_gcc_12_gets_the_largest_count_of_a_line():
    write("work:1:1000\n 2: 1000\n 3: helper:1\n  2: 5\n  2.1: 777\n  2.2: 6\n 5: 223\n")
    assert block_counts(gcc_dump()) == {1000, 777, 223}


def test_clones_join_their_function_before_version_3():
    text = "f:5:3\n 1: 5 g:1 g.isra.0:1\nf.part.0:2:1\n 1: 2\n"
    write(text)
    assert read() == "f:7:4\n 1: 7 g:2\n"
    write(text, "--gcov-version=3")
    assert read() == text


def test_locations_wrap_and_counts_stay_positive():
    write(f"f:0:0\n 1.65538: 2\n 1.2: 3\n 4294967295.0: {2**64 - 1}\n")
    assert read() == f"f:{2**63 + 4}:0\n 1.2: 5\n 65535: {2**63 - 1}\n"


@pytest.mark.more_tools
def test_dump_gcov_reads_version_1():
    write(PROFILE, "--gcov-version=1")
    assert run("dump_gcov", "-gcov_version=1", "out").stdout.startswith(
        "work total:3000 head:1000\n  2: 1000\n  5: 223  target:220  other:3\n  6: 1000\n"
        "  3: helper total:777\n    2: 777\n"
    )


def test_the_oldest_form_is_read_as_the_peer_reads_it():
    data = write(random_profile(0, "lines"), "--gcov-version=1")
    Path("out").write_bytes(data[:4] + b"*704" + data[8:])
    assert_same_text(read(), profdata("merge", "--text", "out").stdout)


@pytest.mark.more_tools
def test_reads_what_create_gcov_writes():
    program = build("tiny.c", "-O2", "-g", "-gdwarf-4", "-no-pie", compiler="gcc")
    recording = program.trace(stacks=False).data
    run("create_gcov", f"--binary={program.binary}", f"--profile={recording}", "--gcov=out")
    assert read().startswith("step:")
    assert_same_text(read(), profdata("merge", "--text", "out").stdout)


def test_source_files_of_version_3_are_skipped():
    data = write(PROFILE, "--gcov-version=3")
    files = data.index(struct.pack("<I", 0xAA000000)) + 8
    data = data[:files] + struct.pack("<II", 1, 7) + b"work.c\0" + data[files + 4 :]
    Path("out").write_bytes(data.replace(b"work\0\xff\xff\xff\xff", b"work\0" + bytes(4)))
    assert read() == PROFILE


def test_refusals():
    data = write(PROFILE)
    Path("newer").write_bytes(data[:4] + struct.pack("<I", 4) + data[8:])
    assert "version 4" in csprof_error("show", "newer")
    assert "1, 2 or 3" in csprof_error("merge", "out", "--gcc", "--gcov-version=4", "-o", "out")
    for kind, word in [("probes", "pseudo probes"), ("line-contexts", "layout=nest")]:
        assert word in csprof_error(
            "merge", "-", "--gcc", "-o", "out", input=random_profile(0, kind)
        )
    assert Path("out").read_bytes() == data


def test_a_name_does_not_make_the_file_look_like_text():
    Path("in.txt").write_text("f:1:1\n 1: 1\n")
    csprof("merge", "--gcc", "in.txt", "-o", "out.afdo")
    content = Path("out.afdo").read_bytes()
    Path("odd.afdo").write_bytes(content.replace(b"\2\0\0\0f\0", b"\7\0\0\0f:1:1\n\0"))
    assert Path("odd.afdo").read_bytes() != content
    assert "f:1:1" in csprof("show", "odd.afdo").stdout
