"""A copy of csprof that is cloned, built, installed and packaged as a user would do it."""

import os
import re
import shutil
import tempfile
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from .commands import ROOT, run

NOBODY = 65534
ENVIRONMENT = {"PATH": "/usr/bin:/bin"}


@dataclass(frozen=True)
class Installation:
    prefix: Path  # From make install, and then moved.
    staged: Path  # The DESTDIR of another.
    deb: Path
    tarball: Path


@contextmanager
def public_folder():
    """pytest's own folders are closed to other users."""
    with tempfile.TemporaryDirectory(prefix="csprof-") as name:
        os.chmod(name, 0o755)
        yield Path(name)


def run_unprivileged(*command, **options):
    user = {"user": NOBODY, "group": NOBODY, "extra_groups": []} if os.getuid() == 0 else {}
    return run(*command, **user, **options)


def unpack_tarball(tarball, folder):
    """Returns the prefix."""
    run("tar", "-xf", tarball, "-C", folder)
    return folder / tarball.name.removesuffix(".tar.gz")


def needed_libraries(file):
    return re.findall(r"\(NEEDED\).*\[(.*)\]", run("readelf", "-d", file).stdout)


def _commit_working_tree(repository):
    """So that changes are tested before they are committed."""
    git = ["git", f"--git-dir={repository}", f"--work-tree={ROOT}"]
    run("git", "init", "--bare", repository)
    run(*git, "add", "--all", cwd=ROOT)
    run(*git, "-c", "user.name=test", "-c", "user.email=", "commit", "--no-gpg-sign", "-m", "Test")


def install_from_clone(folder):
    """Leaves neither the clone nor its origin."""
    origin, clone = folder / "origin.git", folder / "clone"
    _commit_working_tree(origin)
    run("git", "clone", origin.as_uri(), clone)
    (clone / "build").mkdir()
    (ROOT / "build" / "debian").mkdir(parents=True, exist_ok=True)
    (clone / "build" / "debian").symlink_to(ROOT / "build" / "debian")  # Fetched only once.
    make = {
        "cwd": clone,
        "env": {**ENVIRONMENT, "HOME": str(folder)},
        "timeout": 900,
        "umask": 0o22,
    }
    run("make", "install", "PREFIX=~/first place", **make)
    run("make", "install", f"DESTDIR={folder}/staged", "package", **make)
    deb, tarball = (
        Path(shutil.move(next((clone / "build").glob(f"csprof*.{suffix}")), folder))
        for suffix in ("deb", "tar.gz")
    )
    shutil.rmtree(clone)
    shutil.rmtree(origin)
    prefix = (folder / "first place").rename(folder / "moved")
    return Installation(prefix, folder / "staged", deb, tarball)
