"""The call-frame reader agrees with readelf on every row of real libraries."""

import re
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
X86 = [
    "rax",
    "rdx",
    "rcx",
    "rbx",
    "rsi",
    "rdi",
    "rbp",
    "rsp",
    *(f"r{n}" for n in range(8, 16)),
    "ra",
]
ARM = [*(f"x{n}" for n in range(30)), "ra", "sp"]


@pytest.fixture(scope="module")
def rows_of(tmp_path_factory):
    tool = tmp_path_factory.mktemp("cfi") / "rows"
    sources = [ROOT / "tests/data/recorder/cfi_rows.c", ROOT / "src/elf/headers.c"]
    sources += (ROOT / "src/cfi").glob("*.c")
    subprocess.run(["gcc", "-O1", "-I", ROOT / "src", *sources, "-o", tool], check=True)

    def run(path, addresses):
        text = "\n".join(f"{address:x}" for address in addresses)
        done = subprocess.run([tool, path], input=text, capture_output=True, text=True, check=True)
        return [line.split() for line in done.stdout.splitlines()]

    return run


def readelf_rows(path, names):
    """Maps the first address of each row to its CFA rule and its registers' rules."""
    command = ["readelf", "-wN", "-wF", path]
    text = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    rows = {}
    for entry in re.sub(r"(r\d+) \(\w+\)", r"\1+0", text).split("\n\n"):
        head, *table = entry.strip().split("\n")
        if " FDE " not in head or not table:
            continue
        for line in table[1:]:
            address, cfa, *rules = line.split()
            if int(address, 16) == int(head.split("..")[1], 16):
                continue
            base = re.match(r"\w+", cfa)[0]
            cfa = "vexp" if cfa == "exp" else cfa.replace(base, f"r{names.index(base)}", 1)
            named = dict(zip(table[0].split()[2:], rules, strict=True))
            found = [named.get(name, "u") for name in names] + ["u"] * (32 - len(names))
            rows[int(address, 16)] = [cfa, *("u" if rule == "s" else rule for rule in found)]
    return rows


@pytest.mark.parametrize(
    ("path", "names"),
    [("/lib/x86_64-linux-gnu/libc.so.6", X86), ("/usr/aarch64-linux-gnu/lib/libc.so.6", ARM)],
)
def test_every_row_of_the_c_library(rows_of, path, names):
    expected = readelf_rows(path, names)
    assert len(expected) > 10_000
    assert (
        dict(zip(expected, (row[1:] for row in rows_of(path, expected)), strict=True)) == expected
    )


@pytest.mark.parametrize("index", ["--eh-frame-hdr", "--no-eh-frame-hdr"])
def test_frame_is_linked_only_between_prolog_and_epilog(rows_of, tmp_path, index):
    source, program = tmp_path / "f.c", tmp_path / "f"
    source.write_text("void _start(void) {}")  # push; mov (3 bytes); nop; pop; ret
    flags = ["-O0", "-nostdlib", "-static", "-fcf-protection=none", f"-Wl,{index},-Ttext=0x500000"]
    subprocess.run(["gcc", *flags, source, "-o", program], check=True)
    rows = rows_of(program, [0x500000 + offset for offset in (-1, 0, 1, 4, 5, 6, 7)])
    records = [row[0] if row else None for row in rows]
    assert records == [None, "absent", "absent", "linked", "linked", "absent", None]
