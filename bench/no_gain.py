"""How often `csprof optimize` claims a gain on a program that no recipe can speed up."""

import argparse
import json
import tempfile
from pathlib import Path

from measure import CSPROF, run

MOST_CLAIMS = 1 / 20
# Each multiplication waits for the last, wherever the compiler puts the loop.
PROGRAM = """\
#include <stdio.h>

int main(void)
{
    unsigned long value = 3;
    for (long i = 0; i < 20000000; i++) {
        value *= value + 2;
        __asm__ volatile("" : "+r"(value));
    }
    printf("%lu\\n", value);
    return 0;
}
"""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=20, help="half by Clang, half by GCC")
    parser.add_argument("--timing", default="120", help="for csprof optimize")
    args = parser.parse_args()
    claims = 0
    for number in range(args.runs):
        compiler = ["clang-22", "gcc-12"][number % 2]
        with tempfile.TemporaryDirectory() as name:
            Path(name, "chain.c").write_text(PROGRAM)
            steps = [f"--build={compiler} -O2 chain.c -o chain", "--train=./chain", "--json=-"]
            output = run([CSPROF, "optimize", *steps, f"--timing={args.timing}"], Path(name))
        result = json.loads(output)
        claims += result["recipe"] != "plain"
        detail = result.get("reason")
        if best := result.get("finalist"):
            detail = f"{best['speed_up']:.3f} ({best['low']:.3f} to {best['high']:.3f})"
        print(f"{compiler:9} {result['recipe']:8} {detail}", flush=True)
    missed = " !" if claims > MOST_CLAIMS * args.runs else ""
    print(f"It claimed a gain in {claims} of {args.runs} runs{missed}; the most is 1 in 20.")


if __name__ == "__main__":
    main()
