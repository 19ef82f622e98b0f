"""Small profiles of each kind, in each format."""

from pathlib import Path

from support import profdata, run
from support.text_profiles import KINDS, random_profile

OPTIONS = [
    ["--extbinary-write-vtable-type-prof"],
    ["--use-md5"],
    ["--compress-all-sections"],
    ["--split-layout"],
]


def seeds(folder: Path) -> list[Path]:
    for kind in KINDS:
        text = folder / f"{kind}.txt"
        text.write_text(random_profile(0, kind, functions=3))
        for number, options in enumerate(OPTIONS):
            profdata("merge", text, *options, "-o", folder / f"{kind}.{number}")
    lines = folder / "lines.txt"
    profdata("merge", lines, "--binary", "-o", folder / "binary")
    run("llvm-profdata-14", "merge", "--sample", lines, "--compbinary", "-o", folder / "compact")
    kept = Path(__file__).resolve().parents[1] / "tests" / "data" / "profiles"
    return [*sorted(folder.iterdir()), *sorted(kept.iterdir())]
