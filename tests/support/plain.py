"""Programs of hand-written instructions, and made-up samples at their labels."""

import re
from collections import Counter
from pathlib import Path

from .commands import csprof, profdata, run
from .perf_files import CALLCHAIN, IP, TID, TIME, Event, Mapping, Sample, perf_file
from .programs import build

PLAIN = Event("cpu-clock:u", IP | TID | TIME | CALLCHAIN, branch_options=0)
UNWOUND_STACKS_MARK = int.from_bytes(b"csprof\1", "little")  # In the event's config1.


class Assembly:
    """Each keyword is a function and its instructions, separated by semicolons."""

    def __init__(self, *flags, **functions):
        functions.setdefault("main", "ret")
        source = "".join(
            f'__attribute__((naked)) void {name}(void) {{ __asm__("{body}"); }}\n'
            for name, body in functions.items()
        )
        linking = ("-no-pie", "-nostdlib", "-Wl,-e,main", "-ffreestanding")
        self.binary = build({"code.c": source}, "-g", "-w", *linking, *flags).binary
        symbols = map(str.split, run("llvm-nm-22", self.binary).stdout.splitlines())
        self.labels = {name: int(address, 16) for address, _, name in symbols}
        segments = run("llvm-readelf-22", "-lW", self.binary).stdout
        place = re.search(r"LOAD +(\w+) (\w+) \w+ (\w+) \w+ R E", segments).groups()
        offset, start, size = (int(number, 16) for number in place)
        self.mapping = Mapping(start, size, offset, str(self.binary))

    def address(self, place):
        """Of `label` or `label+OFFSET`."""
        label, _, offset = place.partition("+")
        return self.labels[label] + int(offset or 0)

    def record(self, hits, event=PLAIN):
        """Writes perf.data. A key of `hits` is a place and then its return addresses."""
        records = [event.mmap(self.mapping)]
        for stack, count in hits.items():
            records += [event.sample(Sample(tuple(map(self.address, stack.split()))))] * count
        Path("perf.data").write_bytes(perf_file([event], records))

    def counts(self, *flags, **options):
        command = ["--skip-symbolization", "--use-offset=0", "-o", "-", *flags]
        return Counts(
            self, csprof("gen", "--binary", self.binary, "perf.data", *command, **options)
        )


class Counts:
    """An unsymbolized profile of an Assembly. Contexts are lists of functions, such as "main f"."""

    def __init__(self, program, result):
        self.program, self.text, self.messages = program, result.stdout, result.stderr
        self.ranges, self.branches = Counter(), Counter()
        context = ""
        for line in self.text.splitlines():
            if line.startswith("["):
                context = " ".join(re.findall(r"(?:\[|@ )(\w+)", line))
            elif entry := re.fullmatch(r" *(\w+)-(>?)(\w+):(\d+)", line):
                key = context, int(entry[1], 16), int(entry[3], 16)
                (self.branches if entry[2] else self.ranges)[key] += int(entry[4])

    def runs(self, place, context=None):
        address = self.program.address(place)
        return sum(
            count
            for (under, first, last), count in self.ranges.items()
            if first <= address <= last and context in (None, under)
        )

    def calls(self, source, callee, context=None):
        ends = self.program.address(source), self.program.address(callee)
        return sum(
            count
            for (under, *branch), count in self.branches.items()
            if tuple(branch) == ends and context in (None, under)
        )


def similarity(base, test):
    """In percent, by llvm-profdata, once both profiles are flattened."""
    for profile in base, test:
        profdata("merge", "--convert-sample-profile-layout=flat", profile, "-o", f"{profile}.flat")
    report = profdata("overlap", f"{base}.flat", f"{test}.flat").stdout
    return float(re.search(r"Whole program profile similarity: ([\d.]+)", report)[1])
