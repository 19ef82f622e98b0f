"""The kept recipes, and one with the lines that they lack."""

from pathlib import Path

OTHER_LINES = """\
csprof-recipe 1
compiler GCC 12.2
recipe lines+lto+bolt
names plain
program - bin/a%20b
layout a.fdata bin/a%20b
source - crate:a
end
"""


def seeds(folder: Path) -> list[Path]:
    (folder / "other").write_text(OTHER_LINES)
    kept = Path(__file__).resolve().parents[1] / "tests" / "data" / "recipes"
    return [folder / "other", *sorted(kept.glob("*/recipe"))]
