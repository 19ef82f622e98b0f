"""Files that are slow to make, shared by all tests, workers and builds of csprof."""

import fcntl
import hashlib
import shutil
from pathlib import Path

from .commands import ROOT

CACHE = (ROOT / "build" / "test-cache").resolve()


def _fingerprint(part):
    if isinstance(part, Path) and part.is_file():
        return part.name.encode() + hashlib.sha256(part.read_bytes()).digest()
    return repr(part).encode()


def cached(key, make):
    """The folder that make(folder) filled, once, for this key. Tests must not change it.

    `key` lists all that the result depends on; a Path stands for the file's name and content.
    Never cache what csprof itself makes.
    """
    digest = hashlib.sha256(b"\0".join(map(_fingerprint, key))).hexdigest()[:20]
    folder, done = CACHE / digest, CACHE / f"{digest}.done"
    CACHE.mkdir(parents=True, exist_ok=True)
    with open(CACHE / f"{digest}.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not done.exists():
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir()
            make(folder)
            done.touch()
    return folder
