"""The kept counts files, and unsymbolized profiles of each kind."""

from pathlib import Path

UNSYMBOLIZED = [
    "1\n7a0-7b4:12\n2\nfffffffffffff001->7a0:1\n7b4->7a0:11\n",
    "[]\n  0\n  1\n  1->7a0:3\n[main:3 @ foo:2.1 @ bar]\n  1\n  7a0-7b4:12\n  0\n",
    "[0x9c0 @ 0x898]\n  1\n  7a0-7b4:12\n  1\n  7b4->7a0:11\n",
]


def seeds(folder: Path) -> list[Path]:
    for number, text in enumerate(UNSYMBOLIZED):
        (folder / f"{number}.txt").write_text(text)
    kept = Path(__file__).resolve().parents[1] / "tests" / "data" / "counts"
    return [*sorted(folder.iterdir()), *sorted(kept.glob("*.counts"))]
