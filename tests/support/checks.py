"""Running csprof check, and the program of several files that its tests share."""

import json

from .commands import csprof
from .programs import PROGRAMS, build

TEXT = PROGRAMS / "text"
DOES_NOT_FIT = 3


def check(profile, binary, *flags):
    """The JSON of the verdict, which the exit status must agree with."""
    result = csprof("check", profile, f"--binary={binary}", "--json", *flags, check=False)
    verdict = json.loads(result.stdout)
    assert result.returncode == (0 if verdict["passed"] else DOES_NOT_FIT), result.stderr
    return verdict


def causes(verdict):
    return {function["name"]: function["cause"] for function in verdict["functions"]}


def build_text(*flags, compiler=None, edit=lambda source: source):
    sources = {name: edit((TEXT / name).read_text()) for name in ("main.c", "words.c", "hash.c")}
    return build(sources, f"-I{TEXT}", *flags, compiler=compiler)


def generate(program, *flags, output="app.prof"):
    csprof("gen", "--binary", program.binary, program.trace().data, "-o", output, *flags)
    return output
