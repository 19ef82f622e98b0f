"""Running csprof, its peers and other tools."""

import difflib
import itertools
import os
import shlex
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = ROOT / os.environ.get("CSPROF_BUILD", "build")
CSPROF = ROOT / os.environ.get("CSPROF_PROGRAM", BUILD / "csprof")
SANITIZED = CSPROF.exists() and b"__sanitizer_" in CSPROF.read_bytes()

SANITIZER_EXIT = 86
# Set for every child, so that it also holds where a test starts csprof in its own way.
for _sanitizer in ("ASAN", "UBSAN", "TSAN"):
    os.environ[f"{_sanitizer}_OPTIONS"] = (
        f"exitcode={SANITIZER_EXIT}:halt_on_error=1:print_stacktrace=1"
        ":allocator_may_return_null=1:max_allocation_size_mb=2048"
        ":external_symbolizer_path=/usr/bin/llvm-symbolizer-22"
    )


def _describe(result):
    return f"{shlex.join(result.args)}\nexited with {result.returncode}:\n{result.stderr}"


def run(*command, check=True, text=True, timeout=120, **options):
    """As subprocess.run, with output captured. With text=False, stdout and `input` are bytes."""
    if text and options.get("input") is not None:
        options["input"] = options["input"].encode(errors="surrogateescape")
    if options.get("input") is None:
        options.setdefault("stdin", subprocess.DEVNULL)
    options.setdefault("stdout", subprocess.PIPE)
    result = subprocess.run(
        [str(word) for word in command], stderr=subprocess.PIPE, timeout=timeout, **options
    )
    result.stderr = result.stderr.decode(errors="replace")
    if text and result.stdout is not None:
        result.stdout = result.stdout.decode(errors="surrogateescape")
    assert not (check and result.returncode), _describe(result)
    return result


def csprof(*arguments, check=True, limited=False, program=CSPROF, **options):
    """Runs csprof. A crash or a sanitizer's report fails the test, even with check=False.

    `limited` allows 10 seconds and 2 GiB of address space, as promised for damaged input. The
    sanitizers cannot run in so little, and limit each allocation instead. `program` may be a link.
    """
    prefix = []
    if limited and not SANITIZED:
        prefix = ["prlimit", f"--as={2 << 30}"]
        options["timeout"] = 10
    result = run(*prefix, program, *arguments, check=check, **options)
    assert result.returncode >= 0 and result.returncode != SANITIZER_EXIT, _describe(result)
    return result


def csprof_error(*arguments, **options):
    """Runs csprof, which must fail cleanly, and returns its messages."""
    result = csprof(*arguments, check=False, **options)
    assert result.returncode != 0 and "error" in result.stderr, _describe(result)
    return result.stderr


def profgen(*arguments, **options):
    return run("llvm-profgen-22", *arguments, **options)


def profdata(command, *arguments, **options):
    return run("llvm-profdata-22", command, "--sample", *arguments, **options)


def assert_same_text(ours, expected, about=""):
    """Fails with the first differences. pytest's own comparison takes minutes on long texts."""
    if ours == expected:
        return
    left, right = expected.splitlines(keepends=True), ours.splitlines(keepends=True)
    first = next(i for i, (a, b) in enumerate(itertools.zip_longest(left, right)) if a != b)
    window = slice(max(first - 10, 0), first + 40)
    diff = "".join(difflib.unified_diff(left[window], right[window], "expected", "ours", n=10))
    raise AssertionError(f"{about}\nthe texts first differ at line {first + 1}:\n{diff}")
