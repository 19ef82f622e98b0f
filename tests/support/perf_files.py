"""Writing perf.data in any layout, from the samples of a traced program or from made-up ones.

mapping, samples = load(program, recording)
event = Event()
Path("x.data").write_bytes(perf_file([event], [event.mmap(mapping), *map(event.sample, samples)]))
"""

import ctypes
import itertools
import json
import re
import struct
from dataclasses import dataclass, field, replace
from functools import cache

from .commands import csprof

# The bits of sample_type.
IP, TID, TIME, ADDR, READ, CALLCHAIN, ID, CPU, PERIOD, STREAM_ID = (1 << n for n in range(10))
RAW, BRANCHES, REGS_USER, STACK_USER, WEIGHT, DATA_SRC, IDENTIFIER = (1 << n for n in range(10, 17))
USUAL = IP | TID | TIME | PERIOD | CALLCHAIN | BRANCHES
# The bits of branch_sample_type.
ANY, ANY_CALL, CALL_STACK, HW_INDEX, COUNTERS = 1 << 3, 1 << 4, 1 << 11, 1 << 17, 1 << 19
KERNEL, USER, GUEST_USER = 1, 2, 5
CONTEXT_KERNEL, CONTEXT_USER = 2**64 - 128, 2**64 - 512
BUILD_IDS, EVENT_NAMES, DIRECTORY = 2, 12, 24


@dataclass(frozen=True)
class Mapping:
    start: int
    size: int
    offset: int
    path: str
    build_id: bytes = b""

    def moved(self, distance):
        return replace(self, start=self.start + distance)

    def line(self, pid=7, permissions="r-xp"):
        """As `perf script --show-mmap-events` prints it."""
        place = f"{self.start:#x}({self.size:#x}) @ {self.offset:#x}"
        identity = f"<{self.build_id.hex()}>" if self.build_id else "fe:01 1234 0"
        return f"PERF_RECORD_MMAP2 {pid}/{pid}: [{place} {identity}]: {permissions} {self.path}\n"


@dataclass(frozen=True)
class Sample:
    frames: tuple  # Leaf first.
    branches: tuple = ()  # Pairs, newest first.

    def moved(self, distance):
        return Sample(
            tuple(frame + distance for frame in self.frames),
            tuple((source + distance, target + distance) for source, target in self.branches),
        )

    def branch_text(self):
        return "".join(f" {source:#x}/{target:#x}/P/-/-/0/ " for source, target in self.branches)

    def text(self, header=""):
        """As `perf script -F ip,brstack` prints a sample with a call stack."""
        stack = "".join(f"\t{frame:16x}\n" for frame in self.frames)
        return f"{header}\n{stack}{self.branch_text()}\n"


@cache
def load(program, recording):
    """The program's mapping and all samples, from the text of a recording with stacks."""
    text = recording.text.read_text()
    path = re.escape(str(program.binary))
    place = re.search(rf"\[(\w+)\((\w+)\) @ (\w+) .* {path}$", text, re.MULTILINE).groups()
    samples = [
        Sample(
            tuple(int(frame, 16) for frame in stack.split()),
            tuple((int(a, 16), int(b, 16)) for a, b in re.findall(r"(0x\w+)/(0x\w+)", branches)),
        )
        for stack, branches in re.findall(r"((?:^\t.*\n)+)( 0x.*)", text, re.MULTILINE)
    ]
    return Mapping(*(int(number, 16) for number in place), str(program.binary)), samples


def words(*values):
    return struct.pack(f"<{len(values)}Q", *values)


def padded(text):
    data = text.encode(errors="surrogateescape")
    return data + bytes(8 - len(data) % 8)


def record(kind, body=b"", misc=0):
    return struct.pack("<IHH", kind, misc, 8 + len(body)) + body


ROUND = record(68)


@dataclass(frozen=True)
class Event:
    """An event's attributes. Its methods make the records that the kernel would."""

    name: str = "cycles:u"
    fields: int = USUAL
    id: int = 1
    type: int = 0
    config: int = 0
    branch_options: int = ANY
    read_format: int = 0
    attr_size: int = field(default=128, repr=False)
    config1: int = field(default=0, repr=False)

    REGISTERS = 0b10110

    def attr(self):
        sample_id_all = 1 << 18
        data = struct.pack("<II", self.type, self.attr_size)
        data += words(self.config, 1009, self.fields, self.read_format, sample_id_all)
        data += words(0, self.config1, 0)
        data += words(self.branch_options, self.REGISTERS, 64)
        return data.ljust(self.attr_size, b"\0")[: self.attr_size]

    def _pick(self, *parts):
        return b"".join(data for bit, data in parts if self.fields & bit)

    def _read_values(self):
        times = [5] * (self.read_format & 0b11).bit_count()
        value = [9] * (1 + (self.read_format & 0b10100).bit_count())
        return words(2, *times, *value, *value) if self.read_format & 8 else words(*times, *value)

    def _branches(self, branches):
        index = [3] if self.branch_options & HW_INDEX else []
        entries = itertools.chain.from_iterable((*pair, 2**64 - 2) for pair in branches)
        counters = [1] * len(branches) if self.branch_options & COUNTERS else []
        return words(len(branches), *index, *entries, *counters)

    def sample(self, sample, time=100, pid=7, tid=None, mode=USER):
        body = self._pick(
            (IDENTIFIER, words(self.id)),
            (IP, words(sample.frames[0])),
            (TID, struct.pack("<ii", pid, tid or pid)),
            (TIME, words(time)),
            (ADDR, words(0xDA7A)),
            (ID, words(self.id)),
            (STREAM_ID, words(77)),
            (CPU, words(1)),
            (PERIOD, words(1009)),
            (READ, self._read_values()),
            (CALLCHAIN, words(len(sample.frames) + 1, CONTEXT_USER, *sample.frames)),
            (RAW, struct.pack("<I", 12) + b"r" * 12),
            (BRANCHES, self._branches(sample.branches)),
            (REGS_USER, words(2, 11, 12, 14)),
            (STACK_USER, words(64) + b"s" * 64 + words(40)),
            (WEIGHT, words(3)),
            (DATA_SRC, words(4)),
            (1 << 40, b"a field of tomorrow....."),
        )
        return record(9, body, mode)

    def _record(self, kind, body, misc, pid, time):
        trailer = self._pick(
            (TID, struct.pack("<ii", pid, pid)),
            (TIME, words(time)),
            (ID, words(self.id)),
            (STREAM_ID, words(77)),
            (CPU, words(1)),
            (IDENTIFIER, words(self.id)),
        )
        return record(kind, body + trailer, misc)

    def mmap(self, mapping, time=1, pid=7, protection=5):
        """MMAP2, or for the kernel (pid -1) the older MMAP."""
        body = struct.pack("<ii", pid, pid) + words(mapping.start, mapping.size, mapping.offset)
        if pid == -1:
            return self._record(1, body + padded(mapping.path), KERNEL, pid, time)
        body += struct.pack("<I20sII", len(mapping.build_id), mapping.build_id, protection, 2)
        misc = USER | (1 << 14 if mapping.build_id else 0) | (0 if protection & 4 else 1 << 13)
        return self._record(10, body + padded(mapping.path), misc, pid, time)

    def comm(self, name, time=0, pid=7, tid=None, is_exec=False):
        body = struct.pack("<ii", pid, tid or pid) + padded(name)
        return self._record(3, body, 1 << 13 if is_exec else 0, pid, time)

    def fork(self, parent, pid, time, tid=None):
        body = struct.pack("<iiiiQ", pid, parent, tid or pid, parent, time)
        return self._record(7, body, 0, parent, time)


def build_id_entry(path, build_id, sized=True):
    body = struct.pack("<i20sI", -1, build_id, len(build_id) * sized) + padded(path)
    return record(67, body, USER | sized << 15)


def _event_names(events):
    table = struct.pack("<II", len(events), events[0].attr_size)
    for event in events:
        name = padded(event.name)
        table += event.attr() + struct.pack("<II", 1, len(name)) + name + words(event.id)
    return table


def perf_file(events, records, features=None, finished=True):
    """A perf.data file. An unfinished one is what a killed perf leaves."""
    features = dict(sorted({EVENT_NAMES: _event_names(events), **(features or {})}.items()))
    data = b"".join(records)
    ids = words(*(event.id for event in events))
    attrs = b"".join(event.attr() + words(104 + 8 * i, 8) for i, event in enumerate(events))
    start = 104 + len(ids) + len(attrs)
    header = b"PERFILE2" + words(104, len(attrs) // len(events), 104 + len(ids), len(attrs))
    header += words(start, len(data) * finished, 0, 0, sum(1 << n for n in features), 0, 0, 0)
    table, offset = b"", start + len(data) + 16 * len(features)
    for content in features.values():
        table += words(offset, len(content))
        offset += len(content)
    return header + ids + attrs + data + (table + b"".join(features.values())) * finished


def perf_pipe(events, records):
    """What `perf record -o -` writes."""
    attrs = [record(64, event.attr() + words(event.id)) for event in events]
    names = record(80, words(EVENT_NAMES) + _event_names(events))
    return b"".join([b"PERFILE2", words(16), *attrs, names, *records])


def compressed(records, kind=81, piece=5001):
    """The records as one zstd stream, in pieces that end anywhere."""
    data = b"".join(records)
    zstd = ctypes.CDLL("libzstd.so.1")
    out = ctypes.create_string_buffer(2 * len(data) + 100)
    size = zstd.ZSTD_compress(out, ctypes.c_size_t(len(out)), data, ctypes.c_size_t(len(data)), 1)
    stream = out.raw[:size]
    pieces = [stream[at : at + piece] for at in range(0, size, piece)]
    if kind == 83:
        pieces = [words(len(part)) + part + bytes(-len(part) % 8) for part in pieces]
    return [record(kind, part) for part in pieces]


def inspect(path, *flags, **options):
    """The result of `csprof inspect --json`, with its messages under "stderr"."""
    result = csprof("inspect", "--json", *flags, path, text=False, **options)
    return {**json.loads(result.stdout), "stderr": result.stderr}


def shares(report):
    return {binary["path"]: binary["samples"] for binary in report["binaries"]}
