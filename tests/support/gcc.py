"""What GCC made of a profile, read from its dump.

counts = gcc.rebuild(gcc.compiler(12), program.sources, "app.afdo", "-O2", "-g")
assert counts.at(source, 17) > 100 and counts.entries["work"] > 10
"""

import re
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from .commands import ROOT, run

_FUNCTION = re.compile(r"^([^\n]*)\n\{\n(.*?)^\}", re.M | re.S)
_FROM_PROFILE = r"count:? ?(\d+) \((?:auto FDO|adjusted|guessed)[,)]"
_STATEMENT = re.compile(r"^  \[([^\s:]+):(\d+):\d+[^\]]*\] (?!# DEBUG)", re.M)


@cache
def compiler(version, language="c"):
    """The command of GCC 11 or 12, from Debian, or of GCC 16 for tests marked gcc16."""
    driver = {"c": "gcc", "c++": "g++"}[language]
    if version < 16:
        return f"{driver}-{version}"
    tool = ROOT / "tools" / "conda-package"
    fetch = ["flock", tool, tool, "gxx_impl_linux-64", version]  # One worker at a time.
    return f"{run(*fetch, timeout=900).stdout.strip()}/bin/x86_64-conda-linux-gnu-{driver}"


@dataclass
class Counts:
    """Only counts that came from the profile. GCC 16 multiplies them all by one large number."""

    entries: dict[str, int] = field(default_factory=dict)  # By a function's name in the dump.
    lines: dict[tuple[str, int], int] = field(default_factory=dict)  # The largest of a line's.

    def at(self, source, line):
        """None if no block with a count has a statement of that line."""
        return self.lines.get((Path(source).name, line))

    def add_dump(self, text):
        for heading, body in _FUNCTION.findall(text):
            if entered := re.search(rf"ENTRY .*{_FROM_PROFILE}", body):
                self.entries[re.search(r"(\S+) \(", heading)[1]] = int(entered[1])
            for block in body.split(";;   basic block ")[1:]:
                if count := re.match(rf".*{_FROM_PROFILE}", block):
                    for path, line in _STATEMENT.findall(block):
                        key = (Path(path).name, int(line))
                        self.lines[key] = max(self.lines.get(key, 0), int(count[1]))


def rebuild(command, sources, profile, *flags):
    """Compiles each source by itself with the profile."""
    counts = Counts()
    for source in sources:
        dump = "-fdump-ipa-afdo-details-blocks-lineno=afdo.dump"
        Path("afdo.dump").unlink(missing_ok=True)
        run(command, *flags, f"-fauto-profile={profile}", dump, "-S", source, "-o", "/dev/null")
        counts.add_dump(Path("afdo.dump").read_text(errors="replace"))
    return counts


def marked_lines(source, mark):
    """The number of each line that ends in a comment "// MARK: WHAT", by WHAT."""
    lines = enumerate(Path(source).read_text().splitlines(), 1)
    return {line.split(f"// {mark}: ")[1]: n for n, line in lines if f"// {mark}: " in line}
