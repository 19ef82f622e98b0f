"""The work that SQLite, Redis and gdb are recorded on."""

from pathlib import Path

import recorder_programs
from measure import CSPROF, Command, run
from redis_server import serving
from workloads import announce

REDIS_SECONDS = 10
GDB_COMMANDS = ["info functions parse", "info types json", "info line main", "disassemble /s main"]


def record(program: str, binary: Path, output: Path, gdb_rounds: int = 8) -> None:
    announce(f"recording {binary}")
    command: Command = [CSPROF, "record", "-o", output, "--", binary]
    if program == "redis":
        with serving(command) as server:
            server.load_for(REDIS_SECONDS)
    elif program == "sqlite":
        run([*command, "--memdb", "--size", "150"])
    else:
        subject = recorder_programs.binary(recorder_programs.named("cxx"), "ordinary")
        lines = [f"file -readnow {subject}", *GDB_COMMANDS, "file"] * gdb_rounds
        run([*command, "-nx", "-batch", *(f"-ex={line}" for line in lines)])
