"""Testing how binaries are read, without running them."""

import random
import re
import struct
from pathlib import Path

from .cache import cached
from .commands import assert_same_text, csprof, profgen, run
from .programs import PROGRAMS, build

_TEXT = (PROGRAMS / "two_units.cc").read_text()
TWO_UNITS = {"first.cc": "#define FIRST_UNIT\n" + _TEXT, "second.cc": "\n" + _TEXT}

LISTING = ("--show-disassembly-only", "-o", "/dev/null")


def two_units(*flags, compiler="clang-22"):
    return build(TWO_UNITS, "-fno-exceptions", *flags, compiler=compiler)


def assemble(text, *flags):
    return build({"code.s": text}, "-nostdlib", "-static", *flags).binary


def _count_everything(binary):
    listing = profgen("--binary", binary, *LISTING).stdout
    base = int(
        re.search(r"LOAD +\S+ (\S+).* [R ][W ]E ", run("readelf", "-lW", binary).stdout)[1], 16
    )
    base &= ~0xFFF
    entries = [int(at, 16) for at in re.findall(r">:\n(?: \[.*\n)* *(\w+):\t", listing)]
    is_entry = set(entries)
    dice = random.Random(1)
    ranges, branches = [], []
    for at, text in re.findall(r"^ *([0-9a-f]+):\t(?!<unknown>)(.*)", listing, re.MULTILINE):
        offset = int(at, 16) - base
        ranges.append(f"{offset:x}-{offset:x}:{dice.randrange(1, 1000)}\n")
        if re.match(r"call|jmp|bl?r?\t", text):
            direct = re.search(r"\t0x(\w+)$", text)
            target = int(direct[1], 16) if direct else dice.choice(entries)
            if target in is_entry:
                branches.append(f"{offset:x}->{target - base:x}:{dice.randrange(1, 1000)}\n")
    return f"{len(ranges)}\n{''.join(ranges)}{len(branches)}\n{''.join(branches)}"


def counts_for(binary):
    """An unsymbolized profile in which every instruction and call has a count of its own."""

    def make(folder):
        (folder / "counts").write_text(_count_everything(binary))

    return cached(["counts", Path(__file__), Path(binary)], make) / "counts"


def _arguments(binary, counts, flags):
    return [
        "--binary",
        binary,
        "--unsymbolized-profile",
        counts,
        "--format=text",
        *flags,
        "-o",
        "-",
    ]


def gen(binary, counts, *flags, **options):
    return csprof("gen", *_arguments(binary, counts, flags), **options)


def peer_gen(binary, *flags):
    profile = profgen(*_arguments(binary, counts_for(binary), flags)).stdout
    assert profile.count("\n") > 3
    return profile


def assert_read_as_by_peer(binary, *flags, original=None, peer_flags=()):
    """Compares the profiles of counts_for(). The peer reads `original`, if it is given."""
    original = original or binary
    result = gen(binary, counts_for(original), *flags)
    assert_same_text(result.stdout, peer_gen(original, *peer_flags), str(binary))
    return result


def sections(binary):
    """Each section's name, with its offset in the file and its size."""
    rows = re.findall(r"\] (\.\S+) +\S+ +\w{16} (\w+) (\w+)", run("readelf", "-SW", binary).stdout)
    return {name: (int(offset, 16), int(size, 16)) for name, offset, size in rows}


def section_bytes(binary, name):
    offset, size = sections(binary)[name]
    return Path(binary).read_bytes()[offset : offset + size]


def with_section(binary, name, contents, output="changed"):
    Path("contents").write_bytes(contents)
    run("llvm-objcopy-22", f"--update-section={name}=contents", binary, output)
    return Path(output)


def descriptors(binary):
    """The probe descriptors, as bytes, by name."""
    rest, found = section_bytes(binary, ".pseudo_probe_desc"), {}
    while rest:
        _, _, length = struct.unpack_from("<QQB", rest)
        assert length < 128
        found[rest[17 : 17 + length].decode()] = rest[: 17 + length]
        rest = rest[17 + length :]
    return found
