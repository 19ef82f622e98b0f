"""Every command gives the same name and remedy for each kind of wrong file."""

import bz2
import gzip
import lzma
import re
import tarfile
import zipfile
from pathlib import Path

import pytest

from support import BUILD, CSPROF, LINES, PROGRAMS, build, csprof, csprof_error, run

PROFILE = "main:10:1\n 1: 10\n"
COMMENTS = "# A header.\n" * 30000
LONG_NAME = "f" * 300000
INSTRUMENTED = "f\n# Func Hash:\n1\n# Num Counters:\n1\n# Counter Values:\n5\n"
ALLOCATIONS = """\
---
HeapProfileRecords:
  - GUID: 0x1
    AllocSites:
      - Callstack:
          - { Function: 0x1, LineOffset: 1, Column: 1, IsInlineFrame: false }
        MemInfoBlock:
          AllocCount: 1
    CallSites: []
...
"""

# Each file, with a piece of its name and a piece of its remedy.
KINDS = {
    "empty": ("empty", "succeeded"),
    "comments": ("only blank lines and comments", "succeeded"),
    "folder": ("a directory", "name a file"),
    "perf.data": ("a recording (perf.data)", "csprof gen"),
    "perf.txt": ("`perf script`", "csprof gen"),
    "perf-header.txt": ("`perf script`", "csprof gen"),
    "big.data": ("big-endian", "little-endian"),
    "app.counts": ("a counts file", "csprof gen"),
    "ranges.txt": ("an unsymbolized profile", "--unsymbolized-profile"),
    "text.prof": ("a sample profile", "csprof show"),
    "header.prof": ("a sample profile", "csprof show"),
    "long.prof": ("a sample profile", "csprof show"),
    "ext.prof": ("a sample profile for LLVM", "csprof show"),
    "gcc.prof": ("a sample profile for GCC", "csprof show"),
    "a.profraw": ("an instrumentation profile", "llvm-profdata"),
    "a.profdata": ("an instrumentation profile", "llvm-profdata"),
    "a.proftext": ("an instrumentation profile", "llvm-profdata"),
    "a.memprofraw": ("a memory profile", "llvm-profdata"),
    "a.memprofdata": ("a memory profile", "llvm-profdata"),
    "a.memprof.yaml": ("a memory profile", "llvm-profdata"),
    "covered.gcda": (".gcda", "gcov-tool"),
    "covered.gcno": (".gcno", "gcov"),
    "app": ("an ELF binary", "--binary"),
    "app.o": ("an ELF object file", "linked into"),
    "core": ("a core dump", "the program itself"),
    "i386.o": ("32-bit", "x86-64"),
    "big.o": ("big-endian", "little-endian"),
    "windows.o": ("Windows", "Linux"),
    "macos.o": ("macOS", "Linux"),
    "app.bc": ("bitcode", "linked into"),
    "libapp.a": ("a static library", "linked into"),
    "vmlinuz": ("boot image", "vmlinux"),
    "run.sh": ("a script", "that it starts"),
    "a.tar": ("an archive", "unpack"),
    "a.zip": ("an archive", "unpack"),
    "a.gz": ("compressed", "gzip -d"),
    "a.xz": ("compressed", "xz -d"),
    "a.bz2": ("compressed", "bzip2 -d"),
    "a.zst": ("compressed", "zstd -d"),
    "marked.utf16": ("UTF-16", "UTF-8"),
    "unmarked.utf16": ("UTF-16", "UTF-8"),
    "cr.txt": ("carriage return", "tr "),
    "a.png": ("binary data", "check the path"),
    "diary.txt": ("text of no known kind", "check the path"),
}

SCRIPTS = {"perf.txt", "perf-header.txt"}
RECORDINGS = {"perf.data", *SCRIPTS}
PROFILES = {name for name in KINDS if name.endswith(".prof")}
BINARIES = {"app"}
# What a list holds is free, so only a file with NUL bytes is not one.
NOT_LISTS = {"perf.data", "app", "ext.prof", "a.gz", "marked.utf16", "a.png", "folder"}
LISTS = set(KINDS) - NOT_LISTS

# Each place where a file is read, with the files that belong there.
PLACES = [
    ("csprof gen --binary=app {} -o out", RECORDINGS | {"app.counts"}),
    ("csprof gen --binary=app --perfdata={} -o out", {"perf.data"}),
    ("csprof gen --binary=app --perfscript={} -o out", SCRIPTS),
    ("csprof gen --binary=app --unsymbolized-profile={} -o out", {"ranges.txt"}),
    ("csprof gen --binary=app --llvm-sample-profile={} -o out", PROFILES),
    ("csprof gen --binary={} perf.data -o out", BINARIES),
    ("csprof gen --binary=app --debug-binary={} perf.data -o out", BINARIES),
    ("csprof count --binary=app {} -o out", RECORDINGS | {"app.counts"}),
    ("csprof count --binary={} perf.data -o out", BINARIES),
    ("csprof merge text.prof {} -o out", PROFILES | {"folder"}),
    ("csprof merge --input-files={} -o out", LISTS),
    ("csprof merge @{} -o out", LISTS),
    ("csprof merge text.prof --match={} -o out", BINARIES | {"app.o"}),
    ("csprof check {} --binary=app", PROFILES),
    ("csprof check text.prof --binary={}", BINARIES | {"app.o"}),
    ("csprof optimize --recording={} --build=: --test=: -o out", RECORDINGS | {"app.counts"}),
    (
        "csprof optimize --recording=perf.data --binary={} --build=: --test=: -o out",
        BINARIES | {"app.o"},
    ),
    ("csprof show {}", PROFILES),
    ("csprof overlap text.prof {}", PROFILES),
    ("csprof report {} --binary=app -o out", PROFILES | RECORDINGS | {"app.counts"}),
    ("csprof report text.prof --binary={} -o out", BINARIES | {"app.o"}),
    ("csprof inspect {}", RECORDINGS | PROFILES | BINARIES | {"app.counts", "app.o", "core"}),
    ("csprof inspect text.prof --binary={}", BINARIES | {"app.o"}),
    ("llvm-profdata show --sample {}", PROFILES),
    ("create_gcov --binary=app --profile={} --gcov=out", RECORDINGS | {"app.counts"}),
    ("test-library read {}", PROFILES),
]


def _write_profiles(folder):
    def ours(*arguments):
        csprof(*arguments, cwd=folder)

    ours("count", "--binary=app", "perf.data", "-o", "app.counts")
    ours("gen", "--binary=app", "perf.data", "--skip-symbolization", "-o", "ranges.txt")
    ours("merge", "text.prof", "--extbinary", "-o", "ext.prof")
    ours("merge", "text.prof", "--gcc", "-o", "gcc.prof")
    run("llvm-profdata-22", "merge", "a.proftext", "-o", "a.profdata", cwd=folder)
    run("llvm-profdata-22", "merge", "a.memprof.yaml", "-o", "a.memprofdata", cwd=folder)
    run("gcc", "--coverage", "covered.c", "-o", "covered", cwd=folder)
    run("./covered", cwd=folder)


def _write_objects(folder):
    run("clang-22", *LINES, "-c", PROGRAMS / "tiny.c", "-o", "app.o", cwd=folder)
    run("ar", "rc", "libapp.a", "app.o", cwd=folder)
    for name, flag in [
        ("i386.o", "--target=i386-linux-gnu"),
        ("big.o", "--target=aarch64_be-linux-gnu"),
        ("windows.o", "--target=x86_64-windows-msvc"),
        ("macos.o", "--target=x86_64-apple-macos"),
        ("app.bc", "-emit-llvm"),
    ]:
        run("clang-22", flag, "-c", "covered.c", "-o", name, cwd=folder)


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("kinds")
    program = build("tiny.c", *LINES)
    recording = program.trace()
    binary, data = program.binary.read_bytes(), recording.data.read_bytes()
    script = recording.text.read_text()
    for name, contents in {
        "empty": "",
        "comments": "# Nothing.\n\n",
        "perf.data": data,
        "perf.txt": script,
        "perf-header.txt": COMMENTS + script,
        "big.data": b"2ELIFREP" + data[8:],
        "text.prof": PROFILE,
        "header.prof": COMMENTS + PROFILE,
        "long.prof": PROFILE.replace("main", LONG_NAME),
        "a.profraw": b"\x81rforpl\xff\x0a" + bytes(119),
        "a.proftext": INSTRUMENTED,
        "a.memprofraw": b"\x81rforpm\xff\x04" + bytes(39),
        "a.memprof.yaml": ALLOCATIONS,
        "covered.c": "int main(void) { return 0; }\n",
        "core": binary[:16] + b"\4" + binary[17:],
        "vmlinuz": b"MZ" + bytes(512) + b"HdrS",
        "run.sh": '#!/bin/sh\nexec app "$@"\n',
        "a.gz": gzip.compress(data[:999]),
        "a.xz": lzma.compress(PROFILE.encode()),
        "a.bz2": bz2.compress(PROFILE.encode()),
        "a.zst": b"\x28\xb5\x2f\xfd\x00\x58\x31\x00\x00f:1:1\n",
        "marked.utf16": PROFILE.encode("utf-16"),
        "unmarked.utf16": script[:999].encode("utf-16-be"),
        "cr.txt": script[:9999].replace("\n", "\r"),
        "a.png": b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR",
        "diary.txt": "Dear diary,\nnothing ran today.\n",
    }.items():
        (folder / name).write_bytes(contents.encode() if isinstance(contents, str) else contents)
    (folder / "folder").mkdir()
    (folder / "app").symlink_to(program.binary)
    _write_profiles(folder)
    _write_objects(folder)
    with tarfile.open(folder / "a.tar", "w") as tar, zipfile.ZipFile(folder / "a.zip", "w") as zip_:
        tar.add(folder / "text.prof", "text.prof")
        zip_.writestr("text.prof", PROFILE)
    for name in "csprof", "llvm-profdata", "create_gcov":
        (folder / name).symlink_to(CSPROF)
    (folder / "test-library").symlink_to(BUILD / "test-library")
    return folder


def name_and_remedy(path, message):
    found = re.search(rf" {re.escape(path)}: (.*), where .* is expected; (.*)", message)
    assert found, message
    return found.groups()


@pytest.mark.parametrize("name", KINDS)
def test_a_wrong_file_has_one_name_and_remedy(files, name):
    answers = {}
    for line, fitting in PLACES:
        if name not in fitting:
            program, *arguments = line.format(name).split()
            result = csprof(*arguments, program=files / program, cwd=files, check=False)
            assert result.returncode and not (files / "out").exists(), line
            answers[line] = name_and_remedy(name, " " + result.stderr + result.stdout)
    assert len(set(answers.values())) == 1, answers
    for expected, said in zip(KINDS[name], answers.popitem()[1], strict=True):
        assert expected in said


@pytest.mark.parametrize("name", ["a.gz", "header.prof", "long.prof", "perf-header.txt", "app"])
def test_a_pipe_is_named_as_its_file_is(files, name):
    command = ["show"] if name in SCRIPTS else ["gen", "--binary", files / "app", "-o", "out"]
    piped = csprof_error(*command, "/dev/stdin", input=(files / name).read_bytes(), text=False)
    named = csprof_error(*command, files / name)
    assert name_and_remedy("/dev/stdin", piped) == name_and_remedy(str(files / name), named)


@pytest.mark.parametrize(
    "name",
    ["main", LONG_NAME, "MZ", "adcg", "PERFILE2", "CSPROFCT", "!<arch>", "on_PERF_RECORD_MMAP"],
    ids=lambda name: name[:20],
)
@pytest.mark.parametrize("header", ["", "#!/bin/cat\n", COMMENTS], ids=["bare", "#!", "long"])
def test_an_odd_profile_is_still_a_profile(header, name):
    text = PROFILE.replace("main", name)
    Path("in").write_text(header + text)
    assert csprof("merge", "in", "--text", "-o", "-").stdout == text
    assert csprof("merge", "-", "--text", "-o", "-", input=header + text).stdout == text
    assert '"profile"' in csprof("inspect", "--json", "in", check=False).stdout
    Path("llvm-profdata").symlink_to(CSPROF)
    drop_in = csprof(
        "merge", "in", "--text", "-o", "-", program="./llvm-profdata", env={"PATH": ""}
    )
    assert drop_in.stdout == text


def test_a_long_header_does_not_change_a_recording(files):
    command = ["gen", "--binary", files / "app", "--format=text", "-o", "-"]
    expected = csprof(*command, files / "perf.txt").stdout
    assert "main" in expected
    assert csprof(*command, files / "perf-header.txt").stdout == expected
    assert csprof(*command, "-", input=(files / "perf-header.txt").read_text()).stdout == expected
