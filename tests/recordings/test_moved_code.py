"""Code that a program copied to other memory at the same address, as loaders of huge pages do."""

import json
import re
from dataclasses import replace
from pathlib import Path

import pytest

from support import PROBES, build, csprof, run, trace
from support.perf_files import Event, Mapping, Sample, load, perf_file
from support.rewritten import subject_built_with

EVENT = Event()
HUGE = 2 << 20
WORK = """\
volatile unsigned sink;
__attribute__((noinline)) void rare(unsigned x) { sink = x; }
void work(long rounds)
{
    while (rounds--)
        if (sink++ % 7 == 0)
            rare(rounds);
}
"""
MAIN = (
    "long atol(const char *); void work(long);\nint main(int c, char **v) { work(atol(v[1])); }\n"
)
MOVE = """\
#define _GNU_SOURCE
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
extern char _init[], etext[];
__attribute__((constructor)) static void move_code(void)
{
    uintptr_t start = (uintptr_t)_init & -4096, size = ((uintptr_t)etext + 4095 & -4096) - start;
    void *code = (void *)start;
    void *copy = mmap(0, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    memcpy(copy, code, size);
    if (mprotect(copy, size, PROT_READ | PROT_EXEC) ||
        mremap(copy, size, size, MREMAP_MAYMOVE | MREMAP_FIXED, code) == MAP_FAILED)
        abort();
    // perf hears of no mremap(), but of each change of protection.
    if (mprotect(code, size, PROT_READ | PROT_WRITE | PROT_EXEC) ||
        mprotect(code, size, PROT_READ | PROT_EXEC))
        abort();
}
"""


@pytest.mark.more_tools
@pytest.mark.parametrize("pie", ["-pie", "-no-pie"])
@pytest.mark.parametrize("recorder", ["csprof", "perf"])
def test_a_program_that_moves_its_code(pie, recorder):
    sources = {"work.c": WORK, "main.c": MAIN, "move.c": MOVE}
    binary = build(sources, *PROBES, "-fPIE", pie, "-fuse-ld=bfd").binary
    if recorder == "perf":
        run("perf", "record", "-qN", "-o", "perf.data", "-e", "cpu-clock:u", binary, "30000000")
    else:
        csprof("record", "-o", "perf.data", "--", binary, "30000000")
    profile = csprof("gen", "--binary", binary, "perf.data", "--format=text", "-o=-").stdout
    assert re.search(r"\bwork\]?:[1-9]", profile)


def recording(mappings, samples):
    maps = [EVENT.mmap(mapping, time) for time, mapping in enumerate(mappings, 1)]
    return perf_file([EVENT], [*maps, *map(EVENT.sample, samples)])


@pytest.mark.parametrize(
    "name",
    ["//anon", "/anon_hugepage (deleted)", "/memfd:text (deleted)", "/dev/zero (deleted)"],
)
def test_a_programs_samples_count_as_if_it_had_not(name):
    subject = subject_built_with()
    copy = replace(subject.mapping, path=name, offset=0)
    subject.check(recording([subject.mapping, copy, copy], subject.samples))
    for header in ("", "app 7/7 "):
        samples = "".join(sample.text(header) for sample in subject.samples)
        subject.check(subject.mapping.line() + copy.line() + samples)


class Library:
    """Its code fills the huge page at `huge`, and a little before and after it."""

    def __init__(self):
        padding = f'__asm__(".text; .balign {HUGE}; .skip 64, 0xcc");\n'
        tail = f'__asm__(".text; .skip {HUGE}, 0xcc");\n'
        self.program = build(
            {"head.c": "void head(void) {}\n", "work.c": padding + WORK, "tail.c": tail},
            *PROBES,
            "-shared",
            "-fPIC",
            "-Wl,-Bsymbolic",
        )
        main = build({"main.c": MAIN}, self.program.binary).binary
        mapping, samples = load(self.program, trace(main, "20000", limit=100))
        code = range(mapping.start, mapping.start + mapping.size)
        samples = [sample for sample in samples if sample.frames[0] in code]
        distance = -(samples[0].frames[0] // 4096 * 4096) % HUGE
        self.mapping = mapping.moved(distance)
        self.samples = [sample.moved(distance) for sample in samples]
        self.huge = self.samples[0].frames[0] // HUGE * HUGE

    def piece(self, start, end):
        offset = self.mapping.offset + start - self.mapping.start
        return Mapping(start, end - start, offset, self.mapping.path)

    def used(self, mappings, samples=None):
        Path("input").write_bytes(recording(mappings, samples or self.samples))
        gen = ["gen", "--binary", self.program.binary, "input", "--precise", "-o", "out"]
        csprof(*gen, "--stats=stats.json", check=False)
        return json.loads(Path("stats.json").read_text())["binaries"][0]["samples"]["used"]


@pytest.fixture(scope="module")
def library():
    library = Library()
    assert len(library.samples) > 50
    return library


def test_a_library_on_huge_pages(library):
    whole, everything = library.mapping, len(library.samples)
    for copy in [
        replace(whole, path="//anon"),
        Mapping(library.huge, HUGE, 0, "//anon"),
        Mapping(library.huge, HUGE, 0, "/mnt/pages/libhugetlbfs.tmp.Ab3 (deleted)"),
    ]:
        assert library.used([whole, copy]) == everything, copy


def test_code_that_was_moved_before_the_recording_began(library):
    whole = library.mapping
    head = library.piece(whole.start, library.huge)
    copy = Mapping(library.huge, HUGE, 0, "//anon")
    tail = library.piece(library.huge + HUGE, whole.start + whole.size)
    for mappings in ([head, copy, tail], [head, copy], [copy, tail]):
        assert library.used(mappings) == len(library.samples), mappings


def test_other_code_where_a_library_was_is_not_taken_for_it(library):
    whole = library.mapping
    for later in [
        Mapping(whole.start - 4096, whole.size + 8192, 0, "//anon"),
        Mapping(library.huge, 65536, 0, "//anon"),
        replace(whole, path="/lib/other.so"),
    ]:
        assert library.used([whole, later]) == 0, later

    # In exactly its place, only the branches tell.
    targets = [sample.branches[0][1] for sample in library.samples]
    others = [Sample((to,), ((to, to),) * 4) for to in targets]
    assert library.used([whole], others) == len(others)
    assert library.used([whole, replace(whole, path="//anon")], others) == 0
