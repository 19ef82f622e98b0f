"""Small programs with a PLT, realigned stacks and signed return addresses."""

from pathlib import Path

from support import AARCH64, build


def seeds(folder: Path) -> list[Path]:
    return [
        build("tiny.c", "-O2", "-s", "-mstackrealign", compiler="gcc").binary,
        build("calls.c", "-O2", "-s", "-Wl,--no-eh-frame-hdr").binary,
        build("calls.c", "-O2", "-s", *AARCH64, "-mbranch-protection=standard").binary,
    ]
