"""The shell steps of examples/github-actions.yml, on a small project with a local remote."""

import hashlib
import os
import re
import shutil
from pathlib import Path

import yaml

from support import ROOT, run
from support.roots import QUERIES

WORKFLOW = yaml.safe_load((ROOT / "examples" / "github-actions.yml").read_text())
MAKEFILE = "app: queries.c\n\tclang-22 -O2 $< -o $@\nclean:\n\trm -f app\n"
TRAINING = ("'./app typical-input'", "'./app 3000' --effort=2 --timing=5")


def run_job(name, branch):
    """Returns its summary."""
    (tarball,) = (ROOT / "build").glob("csprof-*-linux-x86_64.tar.gz")
    runner = Path(name).resolve()
    run("git", "clone", f"--branch={branch}", "origin", runner / "checkout")
    environment = {
        "HOME": str(runner),
        "RUNNER_TEMP": str(runner),
        "GITHUB_PATH": str(runner / "path"),
        "GITHUB_STEP_SUMMARY": str(runner / "summary"),
        "CSPROF_URL": tarball.as_uri(),
        "CSPROF_SHA256": hashlib.sha256(tarball.read_bytes()).hexdigest(),
    }
    (runner / "path").write_text(f"{os.getcwd()}/bin\n")
    (runner / "summary").touch()
    for step in WORKFLOW["jobs"][name]["steps"]:
        if "run" in step:
            path = ":".join([*(runner / "path").read_text().splitlines(), "/usr/bin"])
            folder = runner if "working-directory" in step else runner / "checkout"
            settings = {**environment, **step.get("env", {}), "PATH": path}
            run(
                "bash", "-ec", step["run"].replace(*TRAINING), cwd=folder, env=settings, timeout=900
            )
    return (runner / "summary").read_text()


def test_the_weekly_job_proposes_a_profile_that_a_push_builds_with():
    for folder in ("bin", "origin"):
        Path(folder).mkdir()
    Path("bin/gh").write_text(f'#!/bin/sh\necho "$1 $2" >>{os.getcwd()}/gh-calls\necho 0\n')
    Path("bin/gh").chmod(0o755)
    Path("origin/Makefile").write_text(MAKEFILE)
    shutil.copy(QUERIES, "origin")
    git = ["git", "-C", "origin", "-c", "user.name=test", "-c", "user.email="]
    run(*git, "init", "--initial-branch=main")
    run(*git, "add", ".")
    run(*git, "commit", "--no-gpg-sign", "-m", "Start")

    summary = run_job("optimize", "main")
    assert re.fullmatch(r".+: [\d.]+ times as fast \([\d.]+ to [\d.]+\)\n", summary)
    assert Path("gh-calls").read_text() == "pr list\npr create\n"

    run_job("build", "new-csprof-profile")
    run("make", "-C", "origin")
    assert Path("build/checkout/app").read_bytes() != Path("origin/app").read_bytes()
