"""Profiles as people save them, damaged ones, and files that are no profiles."""

import gzip
import random
import re
from pathlib import Path

import pytest

from support import CSPROF, csprof, csprof_error, profdata, run
from support.text_profiles import random_profile

SAVED_AS = {
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "cr": lambda text: text.replace("\n", "\r"),
    "byte-order mark": lambda text: "\ufeff" + text,
    "trailing blanks": lambda text: text.replace("\n", " \t \n"),
    "no final newline": lambda text: text.rstrip("\n"),
    "blank lines and comments": lambda text: "# a:1\n\n" + text.replace("\n", "\n \n  # note\n"),
    "all at once": lambda text: "\ufeff" + text.replace("\n", " \r\n").rstrip(),
}


def show(data, **options):
    Path("in").write_bytes(data.encode() if isinstance(data, str) else data)
    return csprof("show", "in", **options)


def refusal(data):
    result = show(data, check=False)
    assert (result.returncode, result.stdout) == (1, "")
    return result.stderr


@pytest.mark.parametrize("kind", ["vtables", "probe-contexts"])
def test_text_as_editors_save_it(kind):
    text = random_profile(0, kind)
    expected = show(text).stdout
    for name, change in SAVED_AS.items():
        assert show(change(text)).stdout == expected, name


def test_odd_text_is_read_as_the_peer_reads_it():
    text = (
        "a:b c:10:1\n   1: 3 x y:4 d:5x e:6  f::g:7\n 3: 4  x:1 x:2\n 4: 1 x:0\n"
        " 5: vtables:4\n    1: 1\n 3: 1 x:5\n70000:1:1x:2:3\na:b c:1:1\n"
    )
    assert show(text).stdout == profdata("show", "in").stdout
    assert show("[a:-1 @ b:2]:1:1\nc:2:1\n").stdout == profdata("show", "in").stdout


def test_a_function_may_be_named_like_a_magic_number():
    assert show("adcg:1:1\n").stdout.startswith("Function: adcg: 1, 1")


def test_standard_input():
    assert csprof("show", "-", input="f:1:1\n 1: 1\n").stdout == show("f:1:1\n 1: 1\n").stdout


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("\t2: 5", "tab"),
        (" 2:5", "OFFSET"),
        (" 2: 5 callee", "NAME:COUNT"),
        (" 2: 5 # note", "NAME:COUNT"),
        (" 2: 5x", "count"),
        (" 2: 18446744073709551616", "below 2^64"),
        (" 2.4294967296: 1", "OFFSET"),
        (" 65536: 1", "65535"),
        (" !Colour: 1", "!CFGChecksum"),
        ("g:1:1\r 1: 1 h:1:2", "carriage return"),
        ("g:1", "NAME:TOTAL:HEAD"),
        ("[a @ b]:1:1", "CALLER:OFFSET"),
        ("[a:1 @ b:1:1", "CALLER:OFFSET"),
    ],
)
def test_a_bad_line_is_named(line, cause):
    message = refusal(f"f:1:1\n 1: 1\n{line}\n")
    assert "in:3: " in message
    assert cause in message


def test_lines_in_the_wrong_place():
    assert "in:3: counts follow" in refusal("f:1:1\n !CFGChecksum: 1\n 1: 1\n")
    assert "in:3: a profile cannot have both" in refusal("f:1:1\n 1: g:1\n[g]:1:1\n")
    assert "in:1: expected NAME" in refusal(" 1: 1\n")


def test_nesting_has_a_limit():
    def context(frames):
        return f"[{'f:1 @ ' * (frames - 1)}f]:1:1\n 1: 1\n"

    assert show(context(10000)).stdout.count("f:1") == 9999
    assert "10000" in refusal(context(10001))
    header = bytes.fromhex("ffe5d0b1f4c994a85367") + bytes(6) + b"\x01f\0" + bytes([0, 0, 1, 0])
    assert "limit of 10000" in refusal(header + bytes([1, 1, 0, 0, 1, 0]) * 100_000 + b"\0")


def test_other_files_are_named_for_what_they_are():
    Path("counts.txt").write_text("f\n# Func Hash:\n1\n# Num Counters:\n1\n# Counter Values:\n5\n")
    run("llvm-profdata-22", "merge", "counts.txt", "-o", "counts")
    for data, kind in [
        (b"", "empty"),
        (b"# nothing\n\n", "only blank lines and comments"),
        (Path("counts").read_bytes(), "llvm-profdata"),
        (Path("counts.txt").read_bytes(), "llvm-profdata"),
        (b"\x81rforpl\xff" + bytes(80), "llvm-profdata"),
        (b"adcg*22B" + bytes(40), "gcov-tool"),
        (b"PERFILE2" + bytes(96), "a recording"),
        (b" 4005dc 0x4005dc/0x4005b0/P/-/-/1\n", "a recording"),
        (CSPROF.read_bytes()[:4096], "an ELF binary"),
        (gzip.compress(b"f:1:1\n"), "decompress"),
        ("f:1:1\n".encode("utf-16"), "UTF-8"),
        (b"f:1:1\n 1: 1\n" + bytes(512), "offset 12"),
    ]:
        assert kind in refusal(data)


@pytest.mark.parametrize("form", ["--binary", "--extbinary"])
def test_version_104_is_read_and_others_are_refused_by_number(form):
    data = bytearray(csprof("merge", "-", form, "-o", "-", input=b"f:1:1\n", text=False).stdout)
    expected = show(data).stdout
    data[9] = 104
    assert show(data).stdout == expected
    for version, words in [(102, "102"), (105, "105, with composite sections"), (106, "106")]:
        data[9] = version
        assert f"version {words}" in refusal(data)


@pytest.mark.parametrize(
    ("section", "new_type", "bit", "words"),
    [
        (2, 2, 35, "NameTableSection has names in search-tree"),
        (4, 4, 33, "FuncOffsetTableSection has offsets parallel"),
        (3, 3, 32, "ProfileSymbolListSection has a symbol list of MD5"),
        (1, 1, 35, "ProfileSummarySection has an unknown flag (bit 3 of its own"),
        (5, 5, 63, "FunctionMetadata has an unknown flag (bit 31 of its own"),
        (32, 32, 2, "LBRProfileSection has an unknown flag (bit 2 of its common"),
        (32, 33, 1, "unknown type 33"),
        (4, 7, 1, "unknown type 7"),
    ],
)
def test_unknown_flags_and_sections_are_refused_by_name(section, new_type, bit, words):
    data = csprof("merge", "-", "--extbinary", "-o", "-", input=b"f:1:1\n", text=False).stdout
    data = bytearray(data)
    at = next(at for at in range(18, 242, 32) if data[at] == section)
    data[at] = new_type
    data[at + 8 + bit // 8] |= 1 << bit % 8
    assert words in refusal(data)


FORMS = [
    ("lines", ["--binary"]),
    ("vtables", ["--extbinary-write-vtable-type-prof", "--split-layout"]),
    ("probes", ["--compress-all-sections"]),
    ("probe-contexts", ["--use-md5"]),
    ("lines", ["--gcc", "--gcov-version=3"]),
]


@pytest.mark.parametrize(("kind", "options"), FORMS)
def test_damage_gets_an_error_with_its_place(kind, options):
    text = random_profile(0, kind).encode()
    whole = csprof("merge", "-", *options, "-o", "-", input=text, text=False).stdout
    needed = len(whole) - (128 * 12 + 12 if "--gcc" in options else 0)
    rng = random.Random(0)
    for size in rng.sample(range(10, needed), 15):
        assert re.search(r"in: offset \d+", refusal(whole[:size])), size
    for _ in range(25):
        data = bytearray(whole)
        data[rng.randrange(16, needed)] = rng.choice([0, 0x7F, 0xFF, rng.randrange(256)])
        result = show(data, check=False, limited=True)
        assert result.returncode == 0 or re.search(r"in: offset \d+", result.stderr)


def test_a_binary_profile_cut_between_records_is_refused():
    Path("in.txt").write_text("f:2:1\ng:1:1\n")
    whole = csprof("merge", "in.txt", "--binary", "-o", "-", text=False).stdout
    assert "fewer functions" in refusal(whole[:-5])


def test_a_missing_file_and_a_directory():
    assert "absent: cannot open" in csprof_error("show", "absent")
    assert "name a file" in csprof_error("show", ".")
