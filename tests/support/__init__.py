"""What the tests share: running csprof and its peers, and building and tracing small programs.

from support import build, csprof, profgen

program = build("calls.c", *PROBES)
recording = program.trace()
ours = csprof("gen", "--binary", program.binary, recording.data, "--format=text", "-o", "-")
"""

from .cache import cached
from .commands import (
    BUILD,
    CSPROF,
    ROOT,
    SANITIZED,
    assert_same_text,
    csprof,
    csprof_error,
    profdata,
    profgen,
    run,
)
from .programs import AARCH64, FRAMES, LINES, PROBES, PROGRAMS, Program, Recording, build, trace

__all__ = [
    "AARCH64",
    "BUILD",
    "CSPROF",
    "FRAMES",
    "LINES",
    "PROBES",
    "PROGRAMS",
    "ROOT",
    "SANITIZED",
    "Program",
    "Recording",
    "assert_same_text",
    "build",
    "cached",
    "csprof",
    "csprof_error",
    "profdata",
    "profgen",
    "run",
    "trace",
]
