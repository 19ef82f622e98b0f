"""The manual against itself and against the program."""

import re

import pytest

from support import ROOT, csprof

PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])
FENCED = re.compile(r"^```.*?^```", re.M | re.S)
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", FENCED.sub("", page.read_text()))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@each_page
def test_links_lead_somewhere(page):
    def leads_somewhere(link):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        return target.exists() and (not anchor or anchor in anchors(target))

    links = re.findall(r"\]\((?!https:)([^)]+)\)", FENCED.sub("", page.read_text()))
    assert [link for link in links if not leads_somewhere(link)] == []


@each_page
def test_named_source_files_exist(page):
    paths = re.findall(r"`([a-z][a-z/]*/[a-z_]+\.(?:c|cc|h|py|map))`", page.read_text())
    assert [
        path for path in paths if not any((ROOT / at / path).exists() for at in (".", "src"))
    ] == []


@each_page
def test_commands_have_the_flags_that_they_are_shown_with(page):
    text = page.read_text().replace("\\\n", " ")
    commands = re.findall(r"(?m)^  (\w+)  ", csprof("--help").stdout.split("Example:")[0])
    for command in commands:
        known = set(re.findall(r"--[\w-]+", csprof(command, "--help-all").stdout))
        for line in re.findall(rf"csprof {command} ([^`|#\n]*)", text):
            shown = set(re.findall(r"--[\w-]+", f" {line}".split(" -- ")[0]))
            assert shown - {"--help", "--help-all"} <= known, line


def test_the_readme_lists_every_page():
    listed = set(re.findall(r"\(docs/([\w-]+\.md)\)", (ROOT / "README.md").read_text()))
    assert listed >= {page.name for page in ROOT.glob("docs/*.md")}
