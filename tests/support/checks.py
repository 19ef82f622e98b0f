"""Running csprof check, and the program of several files that its tests share."""

import json
from pathlib import Path

from .commands import csprof, run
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


def library_by(compiler):
    """An object file with more code than the program has, of which none runs."""
    function = "int idle{0}(volatile int *p) {{ int s = 0; while (*p) s += p[{0}]; return s; }}\n"
    Path("idle.c").write_text("".join(function.format(n) for n in range(200)))
    run(compiler, "-g", "-c", "idle.c")
    return "idle.o"
