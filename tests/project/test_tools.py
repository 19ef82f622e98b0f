"""The project's own scripts."""

import os
from pathlib import Path

import pytest

from support import ROOT, run


def write(path, text, mode=0o644):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(text)
    Path(path).chmod(mode)


@pytest.mark.parametrize(
    ("layer", "header", "fault"),
    [
        ("cli", "base/vec.h", None),
        ("trace", "linux/perf_event.h", None),
        ("base", "cli/command.h", "src/base/a.c:2: the layer base may not use cli"),
        ("profile", "../binary/binary.h", "the layer profile may not use binary"),
        ("extras", "base/vec.h", "is in no layer"),
    ],
)
def test_layers_depend_one_way(layer, header, fault):
    write(f"src/{layer}/a.c", f'// A file.\n#include "{header}"\n')
    result = run(ROOT / "tools" / "check-layers", "src", check=False)
    assert result.returncode == bool(fault)
    assert (fault or "") in result.stderr


def install(installed, user_id):
    """Installs the group `trace` with stand-ins for Debian's tools. Returns messages and calls."""
    states = "".join(f"echo installed {name}\n" for name in installed)
    write("bin/dpkg-query", f"#!/bin/sh\n{states}echo config-files qemu-user\n", 0o755)
    write("bin/id", f"#!/bin/sh\necho {user_id}\n", 0o755)
    write("bin/sudo", '#!/bin/sh\necho sudo >>calls\nexec "$@"\n', 0o755)
    write("bin/apt-get", '#!/bin/sh\necho "apt-get $*" >>calls\n', 0o755)
    write("calls", "")
    environment = {"PATH": f"{Path.cwd()}/bin:{os.defpath}"}
    result = run(ROOT / "tools" / "install-packages", "trace", env=environment)
    return result.stderr, Path("calls").read_text().splitlines()


@pytest.mark.parametrize(("user_id", "sudos"), [(0, 0), (1000, 2)])
def test_missing_packages_are_named_and_installed(user_id, sudos):
    messages, calls = install(["clang-22", "binutils", "lld-2"], user_id)
    assert messages.endswith("lacks: lld-22 qemu-user\n")
    assert calls[-1].endswith("install -y --no-install-recommends lld-22 qemu-user")
    assert calls.count("sudo") == sudos


def test_nothing_happens_when_no_package_is_missing():
    assert install(["clang-22", "lld-22", "binutils", "qemu-user"], 1000) == ("", [])
