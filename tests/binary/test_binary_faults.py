"""Binaries that are of the wrong kind, flawed or damaged."""

import random
import re
import struct
from pathlib import Path

import pytest

from support import LINES, PROBES, build, run
from support.binaries import (
    counts_for,
    descriptors,
    gen,
    section_bytes,
    sections,
    two_units,
    with_section,
)

ADD = "_ZN7Counter3addEj"


def failure(binary):
    result = gen(binary, counts_for(two_units(*LINES).binary), check=False)
    assert result.returncode == 1, result.stderr
    return result.stderr


@pytest.mark.parametrize(
    ("contents", "description"),
    [
        (b"", "empty"),
        (b"MZ\x90\0" + bytes(200), "Windows"),
        (b"#!/bin/sh\nexec app\n", "a script"),
        (b"PERFILE2" + bytes(200), "a recording"),
        (b"main:10:1\n 1: 10\n", "text"),
        (b"\xfd7zXZ\0", "xz -d"),
        (b"\x7fELF\1\1" + bytes(200), "32-bit"),
        (b"\x7fELF\2\1" + bytes(12) + b"\xf3" + bytes(200), "machine 243"),
        (b"\x7fELF\2\1", "ends early"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_file_of_another_kind_is_described(contents, description):
    Path("app").write_bytes(contents)
    assert re.search(f"app: .*{description}", failure("app"))


def test_a_cut_binary_is_refused():
    Path("app").write_bytes(two_units(*LINES).binary.read_bytes()[:-100])
    assert re.search(r"app: file\+0x\w+: the section headers end early", failure("app"))


@pytest.mark.parametrize("name", [".debug_info", ".pseudo_probe", ".pseudo_probe_desc"])
def test_a_cut_section_is_named(name):
    binary = two_units(*PROBES).binary
    message = failure(with_section(binary, name, section_bytes(binary, name)[:-1]))
    assert re.search(rf"changed: {name}\+0x\w+: .* ends early", message)


def test_a_newer_dwarf_is_refused_by_its_number():
    binary = two_units(*LINES).binary
    info = section_bytes(binary, ".debug_info")
    assert "version 6" in failure(with_section(binary, ".debug_info", info[:4] + b"\6" + info[5:]))


def with_overflowed_string(binary, name):
    offset = section_bytes(binary, ".debug_str").index(b"\0" + name.encode() + b"\0") + 1
    table = section_bytes(binary, ".debug_str_offsets")
    offsets = [0xFFFFFFF0 if at == offset else at for (at,) in struct.iter_unpack("<I", table)]
    return with_section(binary, ".debug_str_offsets", struct.pack(f"<{len(offsets)}I", *offsets))


def test_the_symbol_table_names_a_function_whose_string_is_lost():
    binary = two_units(*LINES).binary
    result = gen(with_overflowed_string(binary, "_Z8twin_onej"), counts_for(binary))
    assert result.stdout == gen(binary, counts_for(binary)).stdout
    assert re.search("no readable name.*: 1, such as _Z8twin_onej", result.stderr)


def top_level_totals(profile):
    return re.findall(r"(?m)^\S+", profile)


def test_a_nameless_inlined_call_counts_in_its_caller():
    binary = two_units(*LINES).binary
    clean = gen(binary, counts_for(binary)).stdout
    result = gen(with_overflowed_string(binary, ADD), counts_for(binary))
    assert ADD in clean and ADD not in result.stdout
    assert top_level_totals(result.stdout) == top_level_totals(clean)
    assert re.search("inlined call that has no name: 1, such as _Z7in_bothj", result.stderr)


def test_probes_without_a_descriptor_are_counted_and_the_rest_stands():
    binary = two_units(*PROBES).binary
    kept = b"".join(raw for name, raw in descriptors(binary).items() if name != ADD)
    result = gen(with_section(binary, ".pseudo_probe_desc", kept), counts_for(binary))
    clean = gen(binary, counts_for(binary)).stdout
    assert ADD in clean and ADD not in result.stdout
    changed = set(top_level_totals(clean)) - set(top_level_totals(result.stdout))
    assert [header.split(":")[0] for header in changed] == ["_Z7in_bothj"]
    assert re.search(r"have no descriptor: [1-9]\d*, such as _Z7in_bothj", result.stderr)


def test_the_first_of_conflicting_descriptors_holds():
    binary = two_units(*PROBES).binary
    main = descriptors(binary)["main"]
    both = section_bytes(binary, ".pseudo_probe_desc") + main[:8] + bytes(8) + main[16:]
    result = gen(with_section(binary, ".pseudo_probe_desc", both), counts_for(binary))
    assert result.stdout == gen(binary, counts_for(binary)).stdout
    assert re.search("descriptors that conflict.*: 1, such as main", result.stderr)


def test_a_dangling_probe_gets_no_count():
    binary = two_units(*PROBES, compiler="clang-14").binary
    main = int(re.search(r"(\w+) T main", run("nm", binary).stdout)[1], 16)
    block, dangling_block = 0x80, 0xA0
    record = descriptors(binary)["main"][:8] + struct.pack("<BBBBQ", 3, 0, 1, 0, main)
    record += bytes([2, dangling_block, 0, 3, block, 0])
    profile = gen(with_section(binary, ".pseudo_probe", record), counts_for(binary)).stdout
    assert re.search(r"(?m)^main:\d+:(\d+)\n 1: \1\n 3: \1\n !", profile)


def test_instructions_that_the_decoder_lacks_are_reported():
    source = 'int main(void)\n{\n  __asm__(".byte 0xd5, 0x10, 0x01, 0xc0"); // APX\n}\n'
    binary = build({"apx.c": source}, *LINES).binary
    assert re.search("cannot be decoded: 1, such as main", gen(binary, counts_for(binary)).stderr)


@pytest.mark.parametrize("flags", [PROBES, (*LINES, "-gdwarf-4")], ids=["probes", "lines"])
def test_random_damage_gives_a_profile_or_an_error(flags):
    binary = two_units(*flags).binary
    original = binary.read_bytes()
    headers = struct.unpack_from("<Q", original, 0x28)[0]
    parts = [(0, 0x300), (headers, len(original) - headers)]
    parts += [
        part for name, part in sections(binary).items() if re.search("debug|probe|tab$", name)
    ]
    dice = random.Random(1)
    outcomes = set()
    for _ in range(60):
        damaged = bytearray(original)
        offset, size = dice.choice(parts)
        for _ in range(dice.choice([1, 4, 30])):
            damaged[offset + dice.randrange(size)] = dice.choice([0, 0xFF, dice.randrange(256)])
        Path("app").write_bytes(damaged)
        result = gen("app", counts_for(binary), check=False, limited=True)
        assert result.returncode == 0 or "error" in result.stderr
        outcomes.add(result.returncode)
    assert outcomes == {0, 1}
