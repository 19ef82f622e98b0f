"""Which source lines get counts from GCC, by the dump of its afdo pass.

A line gets counts if one of its statements is in a block with a count above zero, in a function
with an entry count above zero. Both must come from the profile: GCC's guesses are left out.
"""

import itertools
import re
import shutil
import struct
import subprocess
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

from measure import in_parallel, run
from real_builds import gcc
from real_sources import Unit
from recorded_counts import Place, plain_name

FROM_PROFILE = r"count[ :][1-9]\d* \((auto FDO|adjusted)\)"
Lines = set[tuple[str, int]]


def body_name(symbol: str) -> str:
    """A constructor or destructor has several symbols for one body."""
    return re.sub(r"(?<=[CD])[12](?=[EI])", "4", plain_name(symbol))


def counted_lines(body: str) -> Lines:
    lines: Lines = set()
    blocks = body.split(";;   basic block ")[1:]
    if blocks and re.search(rf"pred: +ENTRY .*{FROM_PROFILE}", blocks[0]):
        for block in blocks:
            if re.match(rf".*{FROM_PROFILE}", block):
                statements = re.sub(r"^;;.*|.*__PHI .*", "", block, flags=re.M)
                found = re.findall(r"\[(?:[^][ ]*/)?([^][ /]+):(\d+):\d+\]", statements)
                lines |= {(file, int(line)) for file, line in found}
    return lines


def lines_by_symbol(afdo_dump: str, call_graph_dump: str) -> dict[str, Lines]:
    """The dump heads a body with its name in the source, which a node's number ties to a symbol."""
    bodies: dict[str, Lines] = defaultdict(set)
    function = r"__GIMPLE \(.*\n(.*?) \(.*\n{\n((?:(?!}).*\n)*)"
    for name, body in re.findall(function, afdo_dump):
        bodies[name] |= counted_lines(body)
    symbols = {n: name for name, n in re.findall(r"^(\S+)/(\d+) \(", call_graph_dump, re.M)}
    found: dict[str, Lines] = defaultdict(set)
    for name, number in set(re.findall(r"Analyzing function body size: (.*)/(\d+)", afdo_dump)):
        # Without -flto, a name in C++ comes after its type.
        for start, end in itertools.product(re.finditer(r"^| ", name), re.finditer(r"\(|$", name)):
            if start.end() < end.start() and name.find("(", 0, start.end()) < 0:
                lines = bodies.get(name[start.end() : end.start()], set())
                found[body_name(symbols.get(number, name))] |= lines
    return found


def counted(
    program: str, units: list[Unit], profile: Path, folder: Path, places: Iterable[Place]
) -> set[Place]:
    """Those of the places that get counts when these units are compiled."""

    def compile_one(unit: Unit) -> set[Place]:
        afdo, graph = folder / f"{unit.name}.afdo", folder / f"{unit.name}.cgraph"
        dumps = [f"-fdump-ipa-afdo-gimple-details-blocks-lineno={afdo}"]
        dumps += [f"-fdump-ipa-cgraph={graph}"]
        # A precompiled header would leave the call graph's dump empty, so GCC reads a plain copy.
        compiler = [
            shutil.copy(word, folder / f"{unit.name}.h") if Path(f"{word}.gch").exists() else word
            for word in gcc(program, unit)
        ]
        command = [*compiler, f"-fauto-profile={profile}", "-S", "-o/dev/null", *dumps]
        # With -flto, GCC stops soon after that pass, but it crashes on some C++.
        if subprocess.run([*command, "-flto"], cwd=unit.folder, capture_output=True).returncode:
            run(command, unit.folder)
        own = lines_by_symbol(afdo.read_text(errors="replace"), graph.read_text())
        here = [(place, name) for place in places if (name := body_name(place.symbol)) in own]
        # The dump does not name inlined functions, so their lines count anywhere in the unit.
        anywhere = set().union(*own.values())
        # Any sampled line of a body will do: those of its prolog and epilog have no statements.
        bodies = {name for place, name in here if (place.file, place.line) in own[name]}
        return {
            place
            for place, name in here
            if ((place.file, place.line) in anywhere if place.functions[1:] else name in bodies)
        }

    return set().union(*in_parallel(compile_one, units))


def as_version_2(profile: bytes) -> bytes:
    """Debian's create_gcov pads its names to words, as GCC 11 did. Nothing else differs."""
    (count,), offset, names = struct.unpack_from("<I", profile, 20), 24, b""
    for _ in range(count):
        size = 4 * struct.unpack_from("<I", profile, offset)[0]
        name = profile[offset + 4 : offset + 4 + size].rstrip(b"\0") + b"\0"
        names += struct.pack("<I", len(name)) + name
        offset += 4 + size
    return profile[:4] + struct.pack("<I", 2) + profile[8:24] + names + profile[offset:]
