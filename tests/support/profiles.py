"""Seeded random profiles, and reading and writing their text form.

A profile is a dict from a header's name, such as "main" or "[main:3 @ foo]", to its Samples.
"""

import dataclasses
import hashlib
import random

NAMES = ["main", "a", "b", "ab", "walk", "_Z3fooi", "_ZN1A3barEv", "f.__uniq.12", "g.cold", "Z"]


@dataclasses.dataclass
class Samples:
    """Locations are (offset, discriminator). `targets` and `inlinees` go by (location, name)."""

    total: int = 0
    head: int = 0
    checksum: int | None = None
    attributes: int = 0
    body: dict = dataclasses.field(default_factory=dict)
    targets: dict = dataclasses.field(default_factory=dict)
    inlinees: dict = dataclasses.field(default_factory=dict)


def guid(name):
    return int.from_bytes(hashlib.md5(name.encode()).digest()[:8], "little")


def location_text(at):
    return f"{at[0]}.{at[1]}" if at[1] else str(at[0])


def _lines(samples, indent):
    for at, count in sorted(samples.body.items()):
        calls = "".join(f" {f}:{n}" for (site, f), n in samples.targets.items() if site == at)
        yield f"{indent}{location_text(at)}: {count}{calls}\n"
    for (at, name), inlinee in samples.inlinees.items():
        yield f"{indent}{location_text(at)}: {name}:{inlinee.total}\n"
        yield from _lines(inlinee, indent + " ")
    if samples.checksum is not None:
        yield f"{indent}!CFGChecksum: {samples.checksum}\n"
    if samples.attributes:
        yield f"{indent}!Attributes: {samples.attributes}\n"


def profile_text(profile):
    return "".join(
        f"{name}:{samples.total}:{samples.head}\n" + "".join(_lines(samples, " "))
        for name, samples in profile.items()
    )


def _parse_indented(line, open_profiles):
    del open_profiles[len(line) - len(line.lstrip()) :]
    samples = open_profiles[-1]
    key, first, *calls = line.split()
    if key == "!CFGChecksum:":
        samples.checksum = int(first)
    elif key == "!Attributes:":
        samples.attributes = int(first)
    else:
        offset, _, discriminator = key[:-1].partition(".")
        at = (int(offset), int(discriminator or 0))
        if first.isdigit():
            samples.body[at] = int(first)
            for name, count in (call.rsplit(":", 1) for call in calls):
                samples.targets[at, name] = int(count)
        else:
            name, total = first.rsplit(":", 1)
            open_profiles.append(samples.inlinees.setdefault((at, name), Samples(int(total))))


def parse_profile(text):
    profile, open_profiles = {}, []
    for line in text.splitlines():
        if line.startswith(" "):
            _parse_indented(line, open_profiles)
        else:
            name, total, head = line.rsplit(":", 2)
            open_profiles = [profile.setdefault(name, Samples(int(total), int(head)))]
    return profile


class ProfileMaker:
    """Makes profiles of one imaginary program, with few names and locations so that they overlap.

    Totals and head counts need not agree with the bodies, as they often do not in real profiles.
    """

    def __init__(self, seed, probes=False, attributes=(0,), names=NAMES):
        self.random = random.Random(seed)
        self.probes = probes
        self.attributes = attributes
        self.names = names

    def count(self):
        return self.random.randrange(self.random.choice([1, 4, 50, 1000, 10**6, 10**6]))

    def location(self):
        return self.random.randint(1, 5), self.random.choice([0, 0, 0, 0, 1, 300])

    def call(self):
        return self.location(), self.random.choice(self.names)

    def samples(self, name):
        samples = Samples(
            head=self.random.choice([0, self.count()]),
            checksum=guid(name) >> 12 if self.probes else None,
            attributes=self.random.choice(self.attributes),
            body={self.location(): self.count() for _ in range(self.random.randrange(6))},
        )
        for _ in range(self.random.randrange(3)):
            self._add_target(samples, self.call())
        samples.total = self.random.choice([sum(samples.body.values())] * 4 + [self.count()])
        return samples

    def _add_target(self, samples, call):
        site_count = samples.body.setdefault(call[0], self.count())
        samples.targets[call] = self.random.choice([site_count, self.count()])

    def _with_inlinees(self, name, depth):
        samples = self.samples(name)
        for call in dict.fromkeys(self.call() for _ in range(self.random.randrange(depth + 1))):
            samples.inlinees[call] = self._with_inlinees(call[1], depth - 1)
            samples.total += samples.inlinees[call].total
        return samples

    def nested(self):
        chosen = self.random.sample(self.names, self.random.randint(1, len(self.names)))
        return {name: self._with_inlinees(name, 3) for name in chosen}

    def contexts(self, size=60):
        """Flat contexts. Some are recursive, and some have no profile of their caller."""
        profile = {}
        known = [(name, name) for name in self.random.sample(self.names, 3)]
        for _ in range(size):
            context, leaf = self.random.choice(known)
            if self.random.random() < 0.8:
                caller = profile.get(f"[{context}]")
                at, leaf = self.call()
                if caller and self.random.random() < 0.7:
                    self._add_target(caller, (at, leaf))
                context += f":{location_text(at)} @ {leaf}"
                known.append((context, leaf))
            if self.random.random() < 0.85:
                profile[f"[{context}]"] = self.samples(leaf)
        return profile


def write_profile(path, profile):
    with open(path, "w") as file:
        file.write(profile_text(profile))
    return path
