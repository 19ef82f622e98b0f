"""Generates a C program with very many calling contexts and a large probe section.

Functions stand in layers, and each calls FAN_OUT of the next, so every function of the first layer
is the root of 21,845 paths. main() walks them all. As in a real server, most of the probes are in
code that never runs: cold functions into which a tree of helpers is inlined.
"""

import random
from pathlib import Path

LAYERS = 8
FAN_OUT = 4
# At scale 1. The contexts and the probes both grow in proportion to the scale.
ROOTS = 12
FUNCTIONS_PER_LAYER = 100
COLD_FILES = 4
COLD_FUNCTIONS_PER_FILE = 100
INLINE_DEPTH = 9


def hot_function(layer: int, index: int, width: int, rng: random.Random) -> str:
    lines = [f"x = x * {rng.randrange(3, 999, 2)} + {index};"]
    for _ in range(FAN_OUT if layer + 1 < LAYERS else 0):
        lines.append(f"x += f{layer + 1}_{rng.randrange(width)}(x) >> 1;")
    if rng.random() < 0.5:
        lines.append(f"if (x >> {rng.randrange(8, 24)} & 1) sink = x;")
    body = "".join(f"    {line}\n" for line in lines)
    return f"NOINLINE unsigned f{layer}_{index}(unsigned x)\n{{\n{body}    return x;\n}}\n"


def hot_source(scale: int) -> str:
    rng = random.Random(1)
    width = FUNCTIONS_PER_LAYER * scale
    parts = ["#define NOINLINE __attribute__((noinline))\nvolatile unsigned sink;\n"]
    for layer in reversed(range(LAYERS)):
        parts += [hot_function(layer, index, width, rng) for index in range(width)]
    walk = "".join(f"    sink = f0_{root}(sink);\n" for root in range(ROOTS * scale))
    return "".join([*parts, f"int main(void)\n{{\n{walk}    return 0;\n}}\n"])


def cold_source(file: int) -> str:
    helper = "static inline __attribute__((always_inline)) unsigned"
    lines = [f"{helper} h0(unsigned x) {{ return x + 1; }}"]
    for depth in range(1, INLINE_DEPTH + 1):
        lines.append(f"{helper} h{depth}(unsigned x) {{ return h{depth - 1}(h{depth - 1}(x)); }}")
    for index in range(COLD_FUNCTIONS_PER_FILE):
        lines.append(f"unsigned cold{file}_{index}(unsigned x) {{ return h{INLINE_DEPTH}(x); }}")
    return "\n".join(lines) + "\n"


def write_sources(folder: Path, scale: int) -> list[Path]:
    texts = {f"cold{file}.c": cold_source(file) for file in range(COLD_FILES * scale)}
    texts["hot.c"] = hot_source(scale)
    for name, text in texts.items():
        (folder / name).write_text(text)
    return [folder / name for name in texts]
