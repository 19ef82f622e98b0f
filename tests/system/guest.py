"""Runs commands under Debian's own kernel, in a QEMU machine that has no disk and no network.

The guest's clock counts instructions, so a busy host changes nothing that the guest can see.
"""

import base64
import io
import re
import shutil
import tarfile
from dataclasses import dataclass
from pathlib import Path

from support import CSPROF, ROOT, run
from support.roots import System


@dataclass(frozen=True)
class Machine:
    architecture: str  # Debian's name for it.
    triple: str
    qemu: str
    console: str
    csprof: Path
    system: System | None = None  # Whose C library it has, if not Debian 12's.

    def libraries(self):
        if self.system:
            return self.system.root()
        return Path("/") if self.architecture == "amd64" else unpacked(self.architecture, "sysroot")


X86_64 = Machine("amd64", "x86_64-linux-gnu", "qemu-system-x86_64 -cpu Nehalem", "ttyS0", CSPROF)
# The signatures of return addresses are QEMU's own, as the architecture's take long to compute.
ARM64 = Machine(
    "arm64",
    "aarch64-linux-gnu",
    "qemu-system-aarch64 -machine virt -cpu max,pauth-impdef=on,sve=off",
    "ttyAMA0",
    ROOT / "build" / "arm64" / "csprof",
)


@dataclass(frozen=True)
class Step:
    """A shell command, which a user who is not root runs in a folder of its own."""

    command: str
    ptrace_scope: int = 0  # Once it is 3, the kernel lets nobody lower it.
    paranoid: int = 2


@dataclass(frozen=True)
class Outcome:
    status: int
    stdout: str
    stderr: str
    folder: Path  # A copy of the one that it ran in.


INIT = """#!/bin/busybox sh
/bin/busybox --install -s /bin
mkdir -p /proc /sys /dev /tmp /out /etc /home
mount -t proc proc /proc; mount -t sysfs sysfs /sys; mount -t devtmpfs dev /dev
echo user:x:1000:1000::/home:/bin/sh >/etc/passwd; echo user:x:1000: >/etc/group
chmod 755 /; chmod 1777 /tmp; chown user /home
sleep 2 # Timers are coarse until the kernel has checked its clock.

step() {
    mkdir /out/$1; chown user /out/$1; cd /out/$1
    sysctl -qw kernel.yama.ptrace_scope=$2 kernel.perf_event_paranoid=$3 &&
        su user -c "timeout -s KILL 10 sh /steps/$1" >stdout 2>stderr </dev/null &&
        echo 0 >status || echo $? >status
}
. /plan
echo BEGIN-RESULTS; tar -czC /out . | base64; echo END-RESULTS
stty sane # Waits for the console to drain.
reboot -f
"""


def unpacked(architecture, group):
    return Path(run(ROOT / "tools" / "debian-root", architecture, group, timeout=900).stdout[:-1])


def _copy(source, destination):
    destination.parent.mkdir(parents=True, exist_ok=True)
    shutil.copy(source, destination)


def _add_libraries(machine, file, root):
    headers = run("readelf", "--program-headers", "--dynamic", file).stdout
    system = machine.libraries()
    triple = machine.system.triple() if machine.system else machine.triple
    folders = [system / prefix / name for name in (triple, "") for prefix in ("lib", "usr/lib")]
    for name in re.findall(r"(?:interpreter: |Shared library: \[)(.*)\]", headers):
        place = root / "lib" / name if "/" not in name else root / name[1:]
        if not place.exists():
            _copy(next(f / place.name for f in folders if (f / place.name).exists()), place)
            _add_libraries(machine, place, root)


def _make_initramfs(machine, programs, steps, root):
    busybox = unpacked(machine.architecture, "guest") / "bin" / "busybox"
    for name, file in {"busybox": busybox, "csprof": machine.csprof, **programs}.items():
        _copy(file, root / "bin" / name)
        _add_libraries(machine, file, root)
        if name.startswith("set-uid"):
            (root / "bin" / name).chmod(0o4755)
    (root / "steps").mkdir()
    with open(root / "plan", "w") as plan:
        for name, step in sorted(steps.items(), key=lambda item: item[1].ptrace_scope):
            (root / "steps" / name).write_text(step.command)
            print("step", name, step.ptrace_scope, step.paranoid, file=plan)
    (root / "init").write_text(INIT)
    (root / "init").chmod(0o755)
    run("chmod", "-R", "go+rX", root)
    names = "".join(f"{path.relative_to(root)}\n" for path in sorted(root.rglob("*")))
    archive = root.with_suffix(".cpio")
    run("cpio", "-o", "-Hnewc", "-R0:0", "-O", archive, input=names, cwd=root)
    shutil.rmtree(root)
    return archive


def _outcome(folder):
    status, stdout, stderr = ((folder / n).read_text() for n in ("status", "stdout", "stderr"))
    return Outcome(int(status), stdout, stderr, folder)


def boot(machine, programs, steps, folder):
    """Runs the steps in one boot, and returns their outcomes by name.

    `programs` are put in /bin by the names given; one named set-uid... is set-uid root.
    """
    initramfs = _make_initramfs(machine, programs, steps, folder / "root")
    (kernel,) = (unpacked(machine.architecture, "guest") / "boot").glob("vmlinuz-*")
    options = f"console={machine.console} quiet panic=-1 cryptomgr.notests mitigations=off"
    console = run(
        *machine.qemu.split(),
        *("-accel", "tcg", "-icount", "shift=0,sleep=off", "-m", "512", "-no-reboot"),
        *("-nodefaults", "-nic", "none", "-display", "none", "-serial", "stdio"),
        *("-kernel", kernel, "-initrd", initramfs, "-append", options),
        timeout=900,
    ).stdout
    results = re.search(r"BEGIN-RESULTS(.*)END-RESULTS", console, re.DOTALL)
    assert results, console
    with tarfile.open(fileobj=io.BytesIO(base64.b64decode(results[1]))) as archive:
        archive.extractall(folder)
    return {name: _outcome(folder / name) for name in steps}
