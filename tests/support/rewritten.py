"""One traced program, whose samples the tests of the readers write again in other ways."""

from functools import cache
from pathlib import Path

from .commands import assert_same_text, csprof, csprof_error
from .peer import peer_profile
from .perf_files import load
from .programs import PROBES, build


class Subject:
    def __init__(self, *flags):
        self.program = build("calls.c", *PROBES, "-Wl,--build-id=sha1", *flags)
        self.recording = self.program.trace(period=101, limit=600)
        self.mapping, self.samples = load(self.program, self.recording)
        self.expected = peer_profile(self.program, self.recording)
        assert len(self.samples) == 600 and self.expected.count("\n") > 50

    def _command(self, content, flags):
        if isinstance(content, (bytes, str)) and content != "-":
            Path("input").write_bytes(content if isinstance(content, bytes) else content.encode())
            content = "input"
        return ["gen", "--binary", self.program.binary, content, "--format=text", *flags, "-o", "-"]

    def gen(self, content, *flags, **options):
        """Runs `csprof gen` on a Path, on "-", or on a file with this content."""
        return csprof(*self._command(content, flags), text=False, **options)

    def error(self, content, *flags, **options):
        return csprof_error(*self._command(content, flags), text=False, **options)

    def profile_of(self, samples):
        text = self.mapping.line() + "".join(sample.text() for sample in samples)
        return self.gen(text).stdout.decode()

    def check(self, content, *flags, expected=None, **options):
        """Asserts that this gives the original's profile, and returns the messages."""
        result = self.gen(content, *flags, **options)
        assert_same_text(result.stdout.decode(), expected or self.expected, result.stderr)
        return result.stderr


@cache
def subject_built_with(*flags):
    return Subject(*flags)
