"""`csprof gen` on a long perf.data file that comes through a pipe.

The file is a workload's recording with its samples sent again and again, and with the build ids in
its mappings, as `perf record --buildid-mmap` writes them.
"""

import contextlib
import json
import os
import struct
import subprocess
import sys
import time
from collections.abc import Iterator
from dataclasses import dataclass

from measure import CSPROF, SCRATCH, Cost, Session
from workloads import workload

WORKLOAD = "gdb.probe"  # Of the real programs, its samples repeat least.
GIGABYTES = (1, 10)
MEMORY_GROWTH = 1.1  # The target.

MMAP2, SAMPLE, FINISHED_ROUND, HAS_BUILD_ID = 10, 9, 68, 1 << 14
DATA_SECTION = 40  # Where the header has its offset and size.


@dataclass(frozen=True)
class Recording:
    header: bytes
    records: bytes  # All of them, to be sent once.
    samples: bytes  # With the ends of their rounds.
    sample_count: int
    build_ids: bytes


def records_in(data: bytes) -> Iterator[tuple[int, bytes]]:
    at = 0
    while at < len(data):
        kind, _, size = struct.unpack_from("<IHH", data, at)
        yield kind, data[at : at + size]
        at += size


def with_build_id(mapping: bytes, ids: dict[bytes, bytes]) -> bytes:
    build_id = ids.get(mapping[72:].split(b"\0")[0])
    if not build_id:
        return mapping
    kind, misc, size = struct.unpack_from("<IHH", mapping)
    header = struct.pack("<IHH", kind, misc | HAS_BUILD_ID, size)
    return header + mapping[8:40] + struct.pack("<I20s", len(build_id), build_id) + mapping[64:]


def load(file: bytes) -> Recording:
    """From a file of lbrsim's, whose only feature is the table of build ids."""
    start, size = struct.unpack_from("<QQ", file, DATA_SECTION)
    table = file[start + size + 16 :]
    ids = {entry[36:].split(b"\0")[0]: entry[12 : 12 + entry[32]] for _, entry in records_in(table)}
    records = list(records_in(file[start : start + size]))
    return Recording(
        file[:start],
        b"".join(with_build_id(body, ids) if kind == MMAP2 else body for kind, body in records),
        b"".join(body for kind, body in records if kind in (SAMPLE, FINISHED_ROUND)),
        sum(kind == SAMPLE for kind, _ in records),
        table,
    )


def pieces_of(recording: Recording, copies: int) -> Iterator[bytes]:
    size = len(recording.records) + (copies - 1) * len(recording.samples)
    header = bytearray(recording.header)
    struct.pack_into("<Q", header, DATA_SECTION + 8, size)
    yield bytes(header)
    yield recording.records
    yield from [recording.samples] * (copies - 1)
    yield struct.pack("<QQ", len(header) + size + 16, len(recording.build_ids))
    yield recording.build_ids


def stream(recording: Recording, copies: int) -> Cost:
    """There is no room for a temporary file, so a run that needs one fails."""
    peak, stats = SCRATCH / "peak", SCRATCH / "stats.json"
    command = ["/usr/bin/time", "--format=%M", f"--output={peak}", str(CSPROF), "gen", "-", "-j2"]
    command += [f"--binary={workload(WORKLOAD)}/binary", f"--stats={stats}", f"-o={SCRATCH}/ours"]
    environment = {**os.environ, "TMPDIR": str(SCRATCH / "no such folder")}
    start = time.perf_counter()
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stderr=subprocess.PIPE, env=environment
    ) as child:
        assert child.stdin
        with contextlib.suppress(BrokenPipeError):  # Its message says why.
            child.stdin.writelines(pieces_of(recording, copies))
        messages = child.communicate()[1].decode()
    seconds = time.perf_counter() - start
    if child.returncode:
        sys.exit(f"csprof gen failed on the pipe:\n{messages}")
    read = json.loads(stats.read_text())["binaries"][0]["samples"]["total"]
    if read != copies * recording.sample_count:
        sys.exit(f"csprof gen read {read} samples of {copies * recording.sample_count}")
    return Cost(seconds, int(peak.read_text()) / 1024)


def through_a_pipe(session: Session) -> None:
    recording = load((workload(WORKLOAD) / "cs.data").read_bytes())
    print(f"\n{WORKLOAD} through a pipe")
    costs = []
    for gigabytes in GIGABYTES:
        copies = -(-gigabytes * 10**9 // len(recording.samples))
        costs.append(stream(recording, copies))
        size = copies * len(recording.samples) / 1e9
        print(f"{size:5.1f} GB {costs[-1]} {size / costs[-1].seconds:5.2f} GB/s")
    growth = costs[-1].mebibytes / costs[0].mebibytes
    print("memory x" + session.at_most("ten times the pipe, memory", growth, MEMORY_GROWTH))
