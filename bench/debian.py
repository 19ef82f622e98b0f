"""Fetches Debian's source packages, with lists of its own: the system's stay as they are."""

import tempfile
from pathlib import Path

from measure import ROOT, run

RELEASE = "bookworm"


def source_lines() -> str:
    """A deb-src line for the machine's own mirror of Debian."""
    return f"deb-src {run([ROOT / 'tools' / 'debian-mirrors']).decode().splitlines()[0]}\n"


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
