"""Comparing `csprof gen` with llvm-profgen."""

import shlex

from .commands import assert_same_text, csprof, profgen


def peer_profile(program, recording, *flags):
    source = ["--binary", program.binary, "--perfscript", recording.text]
    return profgen(*source, "--format=text", *flags, "-o", "-").stdout


def assert_profile_is(expected, program, samples, *flags):
    """`samples` is the path of a recording, in either form."""
    command = ["gen", "--binary", program.binary, samples, "--format=text", *flags, "-o", "-"]
    assert_same_text(csprof(*command).stdout, expected, shlex.join(map(str, command)))


def assert_same_as_peer(program, recording, *flags):
    """Compares the text profiles, and returns the profile."""
    expected = peer_profile(program, recording, *flags)
    assert_profile_is(expected, program, recording.data, *flags)
    return expected
