"""libcsprof gives what the command line gives. test_library.c is its caller."""

import json
import re
from pathlib import Path

import pytest

from support import BUILD, LINES, PROBES, ROOT, assert_same_text, build, csprof, run

FUNCTIONS = {
    "csprof_convert",
    "csprof_error_destroy",
    "csprof_error_get_kind",
    "csprof_error_get_message",
    "csprof_generate",
    "csprof_merge",
    "csprof_profile_destroy",
    "csprof_profile_get_traits",
    "csprof_read",
    "csprof_version",
    "csprof_walk",
    "csprof_write",
}
# The values of the header's enums, written out because they may never change.
USAGE, BAD_DATA, UNSUPPORTED, IO = 1, 2, 3, 4
EXTBINARY, TEXT, BINARY, GCC = 0, 1, 2, 3
PRECISE, IGNORE_STACKS, ALL_CONTEXTS, COMPRESS, USE_MD5 = 1, 2, 4, 8, 16
NESTED, CONTEXTS, BY_FUNCTION = 1, 2, 3
CONTINUE, SKIP_CHILDREN, STOP = 0, 1, 2
PRINT = ("format", TEXT, "write", "-")

INLINED = """\
main:130:3
 1: 10
 2.1: 20 alpha:5 beta:15
 3: leaf:100
  1: 100 gamma:7
other:8:1
 1: 8
"""
FLAT = "[main:2 @ leaf]:9:4\n 1: 9\n !CFGChecksum: 77\n"


def library(*steps, check=True):
    return csprof(*steps, program=BUILD / "test-library", check=check)


@pytest.fixture(autouse=True)
def _profiles(_in_own_folder):
    Path("inlined").write_text(INLINED)
    Path("flat").write_text(FLAT)


def defined_symbols(*arguments):
    listed = run("nm", "--defined-only", "--extern-only", *arguments).stdout
    return set(re.findall(r"(?m)^\w+ [^A] (\S+)$", listed))


def test_only_the_headers_functions_can_be_linked():
    header = (ROOT / "include" / "csprof.h").read_text()
    assert set(re.findall(r"(?m)^CSPROF_API [^(]*?(\w+)\(", header)) == FUNCTIONS
    versioned = {f"{name}@@CSPROF_0.1" for name in FUNCTIONS}
    assert defined_symbols("--dynamic", BUILD / "libcsprof.so.0") == versioned
    assert defined_symbols(BUILD / "libcsprof.a") == FUNCTIONS


@pytest.mark.parametrize(
    ("kind", "steps", "flags"),
    [
        (PROBES, [], []),
        (
            LINES,
            ["format", BINARY, "flags", IGNORE_STACKS],
            ["--format=binary", "--ignore-stack-samples"],
        ),
        (PROBES, ["flags", PRECISE | USE_MD5], ["--precise", "--use-md5"]),
        (LINES, ["format", GCC, "gcov", 3], ["--format=gcc", "--gcov-version=3"]),
        (
            PROBES,
            ["format", TEXT, "flags", ALL_CONTEXTS],
            [
                "--format=text",
                "--csspgo-preinliner=0",
                "--gen-cs-nested-profile=0",
                "--csprof-merge-cold-context=0",
            ],
        ),
    ],
)
def test_generating_equals_the_command(kind, steps, flags):
    program = build("calls.c", *kind)
    inputs = [program.trace().data, program.trace().text]
    library(*steps, "stats", "ours.json", "generate", program.binary, 2, *inputs, "write", "ours")
    csprof("gen", "--binary", program.binary, *inputs, *flags, "--stats=cli.json", "-o", "cli")
    assert Path("ours").read_bytes() == Path("cli").read_bytes()
    ours, expected = (json.loads(Path(name).read_text()) for name in ("ours.json", "cli.json"))
    assert ours["binaries"][0]["samples"] == expected["binaries"][0]["samples"]


def test_separate_debug_information():
    program = build("calls.c", *LINES)
    run("objcopy", "--strip-all", program.binary, program.binary.name)
    inputs = (1, program.trace().data, *PRINT)
    stripped = library("debug", program.binary, "generate", program.binary.name, *inputs)
    assert_same_text(stripped.stdout, library("generate", program.binary, *inputs).stdout)


def test_a_walk_shows_every_count_and_can_be_cut_short():
    main = "0 0.0 main 130 3 0 1.0=10 2.1=20,beta:15,alpha:5\n"
    leaf = "1 3.0 leaf 100 0 0 1.0=100,gamma:7\n"
    other = "0 0.0 other 8 1 0 1.0=8\n"
    assert library("read", "inlined", "walk", CONTINUE).stdout == main + leaf + other
    assert library("read", "inlined", "walk", SKIP_CHILDREN).stdout == main + other
    assert library("read", "inlined", "walk", STOP).stdout == main
    flat = "0 0.0 main 0 0 0\n1 2.0 leaf 9 4 77 1.0=9\n"
    assert library("read", "flat", "walk", CONTINUE).stdout == flat


def test_traits_and_compression():
    library("read", "inlined", "flags", USE_MD5 | COMPRESS, "write", "hashed")
    csprof("merge", "inlined", "--extbinary", "--use-md5", "--compress-all-sections", "-o", "cli")
    assert Path("hashed").read_bytes() == Path("cli").read_bytes()
    steps = [word for name in ("inlined", "flat", "hashed") for word in ("read", name, "traits")]
    assert library(*steps).stdout.split() == ["0", "3", "4"]


@pytest.mark.parametrize("hashing", [[], ["--use-md5"]])
def test_merging_equals_the_command(hashing):
    csprof("merge", "inlined", "--extbinary", *hashing, "-o", "second")
    ours = library("read", "inlined", "weight", 2, "read", "second", "weight", 5, "merge", *PRINT)
    weighted = ["--weighted-input=2,inlined", "--weighted-input=5,second"]
    assert ours.stdout == csprof("merge", *weighted, "--text").stdout
    assert ":910:21\n" in ours.stdout


@pytest.mark.parametrize(
    ("layout", "name"), [(NESTED, "nest"), (CONTEXTS, "cs"), (BY_FUNCTION, "flat")]
)
@pytest.mark.parametrize("flags", [0, ALL_CONTEXTS])
def test_converting_equals_the_command(layout, name, flags):
    program = build("calls.c", *PROBES)
    generate = ("flags", flags, "generate", program.binary, 1, program.trace().data)
    ours = library(*generate, "write", "in", "convert", layout, *PRINT)
    expected = csprof("merge", "in", "--text", f"--convert-sample-profile-layout={name}")
    assert_same_text(ours.stdout, expected.stdout)


def test_losses_are_warned_of():
    Path("changed").write_text(FLAT.replace("77", "78"))
    result = library("read", "flat", "read", "changed", "merge", *PRINT)
    assert result.stdout == FLAT
    assert "warning: profiles[1]: left out the samples of leaf" in result.stderr
    assert "passed 2^64" in library("read", "flat", "weight", 1 << 63, "merge").stderr


@pytest.mark.parametrize(
    ("steps", "kind", "message"),
    [
        ("read absent", IO, "absent"),
        ("read /bin/sh", BAD_DATA, "/bin/sh"),
        ("generate /bin/sh 0", USAGE, "no recording"),
        ("generate flat 1 flat", BAD_DATA, "flat"),
        ("merge", USAGE, "no profile"),
        ("read inlined read flat merge", BAD_DATA, "cannot merge profiles[1]"),
        ("read flat weight 0 merge", USAGE, "weight is 0"),
        ("read flat convert 0", USAGE, "no layout 0"),
        ("read flat format 3 write inlined", UNSUPPORTED, "cannot hold"),
        ("size 0 read flat", USAGE, "sizeof(struct csprof_options)"),
        ("size 64 later 1 read flat", UNSUPPORTED, "upgrade"),
        ("flags 32 read flat", UNSUPPORTED, "upgrade"),
        ("format 4 read flat", UNSUPPORTED, "upgrade"),
    ],
)
def test_errors(steps, kind, message):
    result = library(*steps.split(), check=False)
    assert result.returncode == 10 + kind and message in result.stderr
    assert Path("inlined").read_text() == INLINED


def test_a_newer_callers_unused_options_are_accepted():
    assert library("size", 64, "read", "flat", *PRINT).stdout == FLAT


@pytest.mark.threads
@pytest.mark.parametrize("flags", [0, ALL_CONTEXTS])
def test_threads_share_a_profile_and_generate_their_own(flags):
    program = build("calls.c", *PROBES)
    generate = ("generate", program.binary, 1, program.trace().data)
    library("flags", flags, *generate, "write", "in")
    start = ("read", "in", "flags", flags | USE_MD5)
    work = ("write", "copy", "walk", SKIP_CHILDREN, *generate, "read", "in", "merge")
    work += ("convert", BY_FUNCTION, "write", "sum")
    library(*start, *work)
    library(*start, "threads", *work)
    for name in ("copy", "sum"):
        made = [path.read_bytes() for path in Path().glob(f"{name}.*")]
        assert made == [Path(name).read_bytes()] * 4
