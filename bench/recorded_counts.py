"""What a recording says of each function, by perf and LLVM's binary tools alone.

The count of an instruction is the number of times that it lies between two recorded branches. It
belongs to the function in whose source it was written, even where that was inlined.
"""

import bisect
import itertools
import json
import re
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from measure import run

MAPPING = r"PERF_RECORD_MMAP2? .*\[(0x\w+)\((0x\w+)\) @ (\w+).*\]: r-xp {}$"


@dataclass(frozen=True)
class Place:
    functions: tuple[str, ...]  # The innermost first, and then those that it is inlined in.
    symbol: str
    file: str
    line: int


def plain_name(symbol: str) -> str:
    """Without the suffix of a compiler's copy or part, but with that of a static function."""
    return re.sub(r"\.(llvm|cold|part|isra|constprop|specialized|localalias)\b.*", "", symbol)


def mapping(text: str, binary: Path) -> tuple[str, int]:
    """The line that maps the binary's code, and the address that its first byte would have."""
    found = re.search("^.*" + MAPPING.format(re.escape(str(binary))), text, re.M)
    if not found:
        raise SystemExit(f"the recording does not map {binary}")
    return found[0], int(found[1], 16) - int(found[3], 16)


def perf_script(binary: Path, recording: Path) -> str:
    """The text that llvm-profgen needs. perf prints frames as offsets, and it wants addresses."""
    fields = ["--show-mmap-events", "--no-inline", "--max-stack=1024", "-F", "ip,dso,brstack"]
    text = run(["perf", "script", "-i", recording, *fields]).decode()
    line, base = mapping(text, binary)
    text = re.sub(r"^.*PERF_RECORD_.*\n", "", text, flags=re.M)
    frame = rf"^\s+(\w+) \({re.escape(str(binary))}\)$"
    text = re.sub(frame, lambda m: f"\t{int(m[1], 16) + base:16x}", text, flags=re.M)
    return line + "\n" + re.sub(r" ?\([^()\n]*\)", "", text)


def address_less_offset(binary: Path) -> int:
    segments = run(["readelf", "--segments", "--wide", binary]).decode()
    offset, address = re.findall(r"LOAD +(\w+) (\w+) .* R E ", segments)[0]
    return int(address, 16) - int(offset, 16)


def ranges(binary: Path, script: str) -> Counter[tuple[int, int]]:
    bias = mapping(script, binary)[1] - address_less_offset(binary)
    found: Counter[tuple[int, int]] = Counter()
    for line in script.splitlines():
        branches = re.findall(r"0x(\w+)/0x(\w+)/", line)
        for (end, _), (_, start) in itertools.pairwise(branches):
            found[int(start, 16) - bias, int(end, 16) - bias] += 1
    return found


def instructions(binary: Path) -> tuple[list[int], list[str]]:
    """The address of each instruction, and the symbol that holds it."""
    command = ["llvm-objdump-22", "-d", "--no-show-raw-insn", "--section=.text", str(binary)]
    addresses, symbols, symbol = [], [], ""
    for name, address in re.findall(r"^(?:\w+ <(.*)>:$| +(\w+):)", run(command).decode(), re.M):
        if name:
            symbol = name
        else:
            addresses.append(int(address, 16))
            symbols.append(symbol)
    return addresses, symbols


def counts_by_place(binary: Path, script: str) -> Counter[Place]:
    addresses, symbols = instructions(binary)
    counts: Counter[int] = Counter()
    for (start, end), count in ranges(binary, script).items():
        if addresses[0] <= start <= end <= addresses[-1]:
            first, last = bisect.bisect_left(addresses, start), bisect.bisect_right(addresses, end)
            counts.update(dict.fromkeys(range(first, last), count))
    queries = "".join(f"{addresses[index]:#x}\n" for index in counts).encode()
    symbolizer = ["llvm-symbolizer-22", f"--obj={binary}", "--no-demangle", "--output-style=JSON"]
    places: Counter[Place] = Counter()
    for index, answer in zip(counts, run(symbolizer, stdin=queries).splitlines(), strict=True):
        frames = json.loads(answer)["Symbol"]
        functions = tuple(plain_name(frame["FunctionName"] or symbols[index]) for frame in frames)
        file, line = Path(frames[0]["FileName"]).name, frames[0]["Line"]
        places[Place(functions, symbols[index], file, line)] += counts[index]
    return places
