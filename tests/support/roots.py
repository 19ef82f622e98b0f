"""Programs for systems with another C library, which are built on this one."""

from dataclasses import dataclass
from pathlib import Path

from .commands import ROOT, run
from .programs import PROBES, build

DEBIAN_NAMES = {"x86_64": "amd64", "aarch64": "arm64"}
LIBRARIES = {
    "musl": ("musl", "bookworm"),
    "glibc 2.31": ("glibc", "bullseye"),
    "glibc 2.36": ("glibc", "bookworm"),
}
QUERIES = ROOT / "examples" / "queries.c"


@dataclass(frozen=True)
class System:
    library: str
    cpu: str = "x86_64"

    def root(self):
        """It holds the C library and no other."""
        words = (DEBIAN_NAMES[self.cpu], *LIBRARIES[self.library])
        return Path(run(ROOT / "tools" / "debian-root", *words, timeout=900).stdout[:-1])

    def triple(self):
        return f"{self.cpu}-linux-{'musl' if self.library == 'musl' else 'gnu'}"

    def build(self, source, *flags):
        root, triple = self.root(), self.triple()
        folder = root / "usr" / "lib" / triple
        target = [f"--target={triple}", f"--sysroot={root}", f"-isystem{root}/usr/include/{triple}"]
        start = ["-nostdlib", *(folder / name for name in ("Scrt1.o", "crti.o", "crtn.o"))]
        libraries = [f"-L{root}/lib/{triple}", f"-L{folder}", "-lc"]
        return build(source, *PROBES, *target, *start, *flags, *libraries).binary
