"""The project's own scripts."""

import os
import re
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


def pretend_debian(installed, user_id):
    """An environment with stand-ins for Debian's tools, which note their calls in a file."""
    states = "".join(f"echo installed {name}\n" for name in installed)
    write("bin/dpkg-query", f"#!/bin/sh\n{states}echo config-files qemu-user\n", 0o755)
    write("bin/id", f"#!/bin/sh\necho {user_id}\n", 0o755)
    write("bin/sudo", '#!/bin/sh\necho sudo >>calls\nexec "$@"\n', 0o755)
    write("bin/apt-get", '#!/bin/sh\necho "apt-get $*" >>calls\n', 0o755)
    write("calls", "")
    return {"PATH": f"{Path.cwd()}/bin:{os.defpath}"}


def install(installed, user_id):
    """Installs the group `trace`. Returns messages and calls."""
    environment = pretend_debian(installed, user_id)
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


def test_make_can_be_told_to_only_list_what_is_missing():
    for name in ("Makefile", "packages.txt", "tools"):
        Path(name).symlink_to(ROOT / name)
    environment = pretend_debian(["cmake", "gcc"], 0)
    result = run("make", "INSTALL_PACKAGES=0", env=environment, check=False)
    listed = re.search(r"apt-get install --no-install-recommends (.*)", result.stderr)[1].split()
    assert "ninja-build" in listed and "cmake" not in listed
    assert result.returncode and not Path("build").exists()
    assert Path("calls").read_text() == ""


@pytest.mark.parametrize(
    ("other", "fault"),
    [
        ("struct step {", "src/cli/b.c:1: the tag step is also defined at src/base/a.h:2"),
        ("    static const struct step { int n; } steps[2];", "the tag step is also"),
        ("enum step { FIRST };", "the tag step is also"),
        ("struct __attribute__((packed)) step\n{", "the tag step is also"),
        ("struct step; struct step first = {0}; return (struct step){0};", None),
        ('// struct step {\nputs("struct step {");', None),
    ],
)
def test_a_tag_is_defined_once(other, fault):
    write("src/base/a.h", "// A file.\nstruct step {\n};\n")
    write("src/cli/b.c", f"{other}\n")
    result = run(ROOT / "tools" / "check-layers", "src", check=False)
    assert result.returncode == bool(fault)
    assert (fault or "") in result.stderr


def test_each_cpu_may_define_a_tag_its_own_way():
    for cpu in ("x86_64", "aarch64"):
        write(f"src/base/{cpu}/a.h", "struct registers {};\n")
    run(ROOT / "tools" / "check-layers", "src")
    write("src/base/x86_64/b.h", "struct registers {};\n")
    write("src/base/aarch64/b.h", "struct registers {};\n")
    assert run(ROOT / "tools" / "check-layers", "src", check=False).returncode
