"""Fetches Debian's source packages, with lists of its own: the system's stay as they are."""

import tempfile
from pathlib import Path

from measure import run

RELEASE = "bookworm"


def source_lines() -> str:
    """A deb-src line for each of the machine's own sources of Debian's main component."""
    fields = "--format=$(REPO_URI) $(RELEASE) $(COMPONENT)"
    targets = run(["apt-get", "indextargets", "--no-release-info", fields]).decode().splitlines()
    wanted = sorted({line for line in targets if line.endswith(f" {RELEASE} main")})
    if not wanted:
        raise SystemExit(f"apt has no source of Debian's {RELEASE} main: add one, and run again")
    return "".join(f"deb-src {line}\n" for line in wanted)


def unpack(package: str, destination: Path) -> None:
    """Makes `destination` the package's source, with Debian's patches."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "lists" / "partial").mkdir(parents=True)
        (folder / "parts").mkdir()
        (folder / "sources.list").write_text(source_lines())
        apt = ["apt-get", f"-oDir::Etc::SourceList={folder}/sources.list", f"-oDir::Cache={folder}"]
        apt += [f"-oDir::Etc::SourceParts={folder}/parts", f"-oDir::State::Lists={folder}/lists"]
        run([*apt, "update"])
        run([*apt, "source", "--download-only", f"{package}/{RELEASE}"], folder)
        run(["dpkg-source", "--no-copy", "-x", *folder.glob("*.dsc"), destination])
