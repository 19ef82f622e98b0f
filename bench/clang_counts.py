"""Which functions get counts from Clang, by its IR and remarks right after the sample loader.

A function gets counts if the loader applied samples to one of its probes, in the function itself or
in an inlined copy, and the function around that probe has an entry count above zero. Counts that
Clang only infers are left out, and so are those in a body that is imported and never emitted.
"""

import hashlib
import re
import subprocess
from collections import defaultdict
from pathlib import Path

from measure import Command, in_parallel, run
from real_builds import RECIPES, bitcode, link_inputs, object_file
from real_sources import Unit, plan

Probe = tuple[str, int, int, int]  # The function around it, its line and column, and its number.
APPLIED = re.compile(
    r"^Name: +AppliedSamples\n(?:DebugLoc:[^}]*Line: (\d+),\s+Column: (\d+) }\n)?"
    r"Function: +'?([^'\n]+)'?\n(?: .*\n|Hotness.*\n|Args:\n)*?"
    r" +- NumSamples: +'(\d+)'\n.*\n +- ProbeId: +'(\d+)'",
    re.M,
)


def guid(function: str) -> int:
    return int.from_bytes(hashlib.md5(function.encode()).digest()[:8], "little", signed=True)


def passes_up_to_loader(command: Command) -> int:
    numbered = [*command, "-mllvm", "-opt-bisect-limit=-1", "-o", "/dev/null"]
    with subprocess.Popen(numbered, stderr=subprocess.PIPE, text=True) as compiler:
        messages = ""
        for line in compiler.stderr or ():
            if found := re.match(r"BISECT: running pass \((\d+)\) sample-profile ", line):
                compiler.kill()
                return int(found[1])
            messages += "" if line.startswith("BISECT") else line
    raise SystemExit(f"Clang did not run its sample loader:\n{messages}")


def probes_with_samples(remarks: str) -> set[Probe]:
    return {
        (function, int(line or 0), int(column or 0), int(number))
        for line, column, function, samples, number in APPLIED.findall(remarks)
        if int(samples)
    }


def owners_of_probes(ir: str) -> dict[Probe, set[int]]:
    """Whose probes they are, in the functions that have an entry count."""
    entered = set(re.findall(r'^(!\d+) = !{!"function_entry_count", i64 [1-9]', ir, re.M))
    location = r"^(!\d+) = (?:distinct )?!DILocation\(line: (\d+)(?:, column: (\d+))?"
    places = {n: (int(line), int(col or 0)) for n, line, col in re.findall(location, ir, re.M)}
    owners = defaultdict(set)
    for head, body in re.findall(r"^define ([^\n]*)\n(.*?)^}", ir, re.M | re.S):
        if "available_externally" in head or not entered & {*re.findall(r"!prof (!\d+)", head)}:
            continue
        function = re.findall(r'@"?([^"(]+)', head)[0]
        probe = r"@llvm.pseudoprobe\(i64 (-?\d+), i64 (\d+),.*\)(?:.*!dbg (!\d+))?"
        for owner, number, node in re.findall(probe, body):
            line, column = places.get(node, (0, 0))
            owners[function, line, column, int(number)].add(int(owner))
    return owners


def counted_in(command: Command, folder: Path) -> set[int]:
    folder.mkdir()
    command = [*command, "-S", "-emit-llvm"]
    stop = ["-mllvm", f"-opt-bisect-limit={passes_up_to_loader(command)}"]
    remarks = [f"-foptimization-record-file={folder}/remarks"]
    remarks += ["-foptimization-record-passes=sample-profile"]
    run([*command, *stop, "-mllvm", "-opt-bisect-verbose=0", *remarks, "-o", folder / "ir"])
    owners = owners_of_probes((folder / "ir").read_text(errors="replace"))
    sampled = probes_with_samples("".join(file.read_text() for file in folder.glob("remarks*")))
    # Without a line, a remark does not say which of several inlined probes it means.
    certain = [probe for probe in sampled & owners.keys() if probe[1] or len(owners[probe]) == 1]
    return {owner for probe in certain for owner in owners[probe]}


def thin_link(program: str, units: list[Unit], use: str, folder: Path) -> None:
    """Compiles these units with the profile, and plans a link of them with all the others."""

    def prepare(unit: Unit) -> Path:
        output = folder / f"{unit.name}.o"
        if unit in units:
            run([*RECIPES["thinlto"], use, "-c", bitcode(program, unit), "-o", output])
        else:
            output.symlink_to(object_file(program, "thinlto", unit))
        return output

    inputs = link_inputs(program, in_parallel(prepare, plan(program).units))
    run([*RECIPES["thinlto"], use, *inputs, "-Wl,--thinlto-index-only", "-o", folder / "unused"])


def counted(program: str, build: str, units: list[Unit], profile: Path, folder: Path) -> set[int]:
    """The GUIDs of the functions that get counts when these units are compiled."""
    use = f"-fprofile-sample-use={profile}"
    if build == "thinlto":
        thin_link(program, units, use, folder)

    def compile_one(unit: Unit) -> set[int]:
        inputs: Command = [bitcode(program, unit)]
        if build == "thinlto":
            module = folder / f"{unit.name}.o"
            inputs = [f"-fthinlto-index={module}.thinlto.bc", "-x", "ir", module]
        return counted_in([*RECIPES["clang"], use, *inputs], folder / unit.name)

    return set().union(*in_parallel(compile_one, units))
