"""Seeded random profiles in the text format."""

import random

KINDS = ("lines", "vtables", "probes", "preinlined", "line-contexts", "probe-contexts")

NAMES = ("main", "foo", "bar", "Zed", "_Z3bazi", "_ZN1A1fEv", "f", "ff", "g.__uniq.123", "h.cold")
ODD_NAMES = ("ns::f(int, char)", "-[A b:]", "café")  # LLVM cannot read these in a context.


def _count(rng):
    return rng.choice([0, 1, 7, rng.randrange(300), rng.randrange(10**5), rng.randrange(10**12)])


def _location(rng):
    offset = rng.choice([0, 1, 2, 3, 9, 10, 200, 65535])
    return f"{offset}.{rng.choice([1, 2, 257, 70000, 2**31 + 1])}" if rng.random() < 0.3 else offset


def _pairs(rng, names):
    return "".join(f" {name}:{_count(rng)}" for name in rng.sample(names, rng.choice([1, 1, 3])))


def _body(rng, kind, names, name, depth):
    indent = " " * depth
    for _ in range(rng.randrange(6)):
        at = _location(rng)
        yield f"{indent}{at}: {_count(rng)}{_pairs(rng, names) if rng.random() < 0.4 else ''}"
        if kind == "vtables" and rng.random() < 0.3:
            yield f"{indent}{at}: vtables{_pairs(rng, ['_ZTV1B', '_ZTV1A', '_ZTV1C'])}"
    for _ in range(0 if "contexts" in kind or depth > 3 else rng.choice([0, 0, 1, 3])):
        at, callee = _location(rng), rng.choice(names)
        yield f"{indent}{at}: {callee}:{_count(rng)}"
        yield from _body(rng, kind, names, callee, depth + 1)
        if kind == "vtables" and rng.random() < 0.3:
            yield f"{indent}{at}: vtables _ZTV1A:{_count(rng)}"
    if kind in ("probes", "probe-contexts"):
        yield f"{indent}!CFGChecksum: {2**48 + names.index(name)}"
    if kind == "preinlined" or "contexts" in kind:
        yield f"{indent}!Attributes: {len(name) % 4 or 2}"


def random_profile(seed, kind, functions=8):
    """A profile of one of KINDS, in no particular order and with some repeated entries."""
    rng = random.Random(f"{kind} {seed}")
    names = NAMES if "contexts" in kind else NAMES + ODD_NAMES
    lines = []
    for name in rng.sample(names, functions):
        headers = [name]
        if "contexts" in kind:
            callers = [f"{rng.choice(names[:3])}:{_location(rng)} @ " for _ in range(3)]
            headers = [f"[{''.join(callers[:n])}{name}]" for n in rng.sample(range(4), 2)]
        for header in headers:
            lines.append(f"{header}:{_count(rng)}:{_count(rng)}")
            lines += _body(rng, kind, names, name, 1)
    return "\n".join(lines) + "\n"
