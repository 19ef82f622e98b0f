"""A small project with several build systems, for the tests of optimize and build.

No test here measures time. The script `judge` prints a figure that says which build is to win.
"""

import hashlib
import json
import os
import shutil
from pathlib import Path

from .commands import ROOT, csprof, run

ROUNDS = 20_000_000
# Debian's compilers come before any of the user's own.
ENVIRONMENT = {**os.environ, "PATH": "/usr/bin:/bin"}
for _name in ("MAKEFLAGS", "MAKELEVEL", "MFLAGS", "CC", "CFLAGS"):
    ENVIRONMENT.pop(_name, None)

# The first program that it sees is the plain build, and any other is twice as good.
LIKES_ANY_RECIPE = """\
test -f "$0.plain" || cp "$1" "$0.plain"
"$1" >/dev/null || exit
cmp -s "$1" "$0.plain" && echo 100 points || echo 200 points
"""


def checkout(folder=".", *, only=None):
    """`only` keeps the file of one build system."""
    others = {"Makefile", "CMakeLists.txt", "meson.build"} - {only} if only else set()
    source = ROOT / "tests" / "data" / "project"
    shutil.copytree(source, folder, dirs_exist_ok=True, ignore=lambda *_: others)
    return Path(folder)


def shell(command, cwd=".", **options):
    return run("sh", "-c", command, cwd=cwd, env=ENVIRONMENT, **options)


def optimize_flags(program="./app", judge=LIKES_ANY_RECIPE, cwd="."):
    """Later flags override these."""
    Path(cwd, "judge").write_text(judge)
    return [
        *("optimize", "--effort=1", "--timing=1", "--figure=higher", "--json=result.json"),
        *(f"--train={program} {ROUNDS}", f"--test=sh judge {program}"),
    ]


def optimize(*flags, program="./app", judge=LIKES_ANY_RECIPE, cwd=".", env=ENVIRONMENT, **options):
    """The result has the JSON as `json`, if there is any."""
    arguments = [*optimize_flags(program, judge, cwd), *flags]
    result = csprof(*arguments, cwd=cwd, env=env, timeout=300, **options)
    file = Path(cwd, "result.json")
    result.json = json.loads(file.read_text()) if file.exists() else None
    return result


def build(*arguments, env=ENVIRONMENT, **options):
    return csprof("build", *arguments, env=env, **options)


def sections(file):
    return run("readelf", "--sections", "--wide", file).stdout


def has_hot_code(object_file):
    """Compilers give a function this section only if a profile says that it is hot."""
    return ".text.hot" in sections(object_file)


def code(binary):
    dump = ["llvm-objcopy-22", "-O", "binary", "--only-section=.text", binary, "-"]
    return hashlib.sha256(run(*dump, text=False).stdout).hexdigest()


def contents(folder):
    return {file.name: file.read_bytes() for file in Path(folder).iterdir()}
