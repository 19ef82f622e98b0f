"""The table of compilers against the manual."""

import re

from support import ROOT

ROW = re.compile(r'(?m)^RECIPE\((\w+), (\d+), (\d+), "(.*?)", "(.*?)", "(.*?)", (\d), ".*"\)$')


def in_words(family, major, minor, probes, lines, use, gcov_version):
    return [
        {"CLANG": "Clang", "GCC": "GCC", "RUSTC": "rustc"}[family],
        f"{major}.{minor}".removesuffix(".0").removeprefix("0"),
        *(flags and f"`{flags}`" for flags in (probes, lines, f"{use}=FILE")),
        "LLVM's" if gcov_version == "0" else f"GCC's, version {gcov_version}",
    ]


def test_the_manual_has_the_same_table():
    table = (ROOT / "src" / "compiler" / "recipes.def").read_text()
    rows = [in_words(*row) for row in ROW.findall(table)]
    assert len(rows) == table.count("\nRECIPE(")
    page = (ROOT / "docs" / "builds.md").read_text().split("\n### ")[0]
    lines = re.findall(r"(?m)^\|(.*)\|$", page)[2:]
    assert [[cell.strip() for cell in line.split("|")] for line in lines] == rows
