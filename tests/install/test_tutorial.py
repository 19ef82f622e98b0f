"""The commands of docs/tutorial.md, typed as they stand."""

import os
import re
from pathlib import Path

import pytest

from support import ROOT, run

pytestmark = pytest.mark.install


def apt_with_sources(folder):
    """An APT_CONFIG that adds the deb-src lines, and leaves the system's lists as they are."""
    (folder / "lists/partial").mkdir(parents=True)
    fields = "--format=deb-src $(REPO_URI) $(RELEASE) $(COMPONENT)"
    lines = run("apt-get", "indextargets", "--no-release-info", fields).stdout.splitlines()
    (folder / "bookworm.list").write_text(
        "".join(f"{line}\n" for line in set(lines) if line.endswith(" bookworm main"))
    )
    (folder / "apt.conf").write_text(
        f'Dir::Etc::SourceList "/dev/null"; Dir::Etc::SourceParts "{folder}";\n'
        f'Dir::State::Lists "{folder}/lists"; Dir::Cache "{folder}";\n'
    )
    return str(folder / "apt.conf")


def test_the_tutorial_leaves_a_working_lua(own_prefix, tmp_path):
    environment = {
        "PATH": f"{own_prefix}/bin:/usr/bin:/bin",
        "APT_CONFIG": apt_with_sources(tmp_path / "apt"),
        **{name: value for name, value in os.environ.items() if name.lower().endswith("_proxy")},
    }
    run("apt-get", "update", env=environment)
    blocks = re.findall(r"```sh\n(.*?)```", (ROOT / "docs/tutorial.md").read_text(), re.S)
    result = run("bash", "-ec", "".join(blocks), env=environment, timeout=600)

    # Which build wins is up to the timing. That both recipes build and pass the test is not.
    assert len(re.findall(r"(?m)^lines\S* +\d\.\d+ \(", result.stdout)) == 2, result.stdout
    recipe = re.search(r"(?m)^recipe (\S+)", Path("lua-5.4.4/csprof-profile/recipe").read_text())[1]
    if recipe == "plain":
        assert "Your own build stays" in result.stdout
    else:
        assert f"The tree is built with {recipe}," in result.stdout
        assert f"built with {recipe}; the profile fits" in result.stderr
    assert run("lua-5.4.4/lua", "lua-5.4.4/train.lua").stdout == "10006\t832040\n"
