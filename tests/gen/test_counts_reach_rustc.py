"""A Rust program's counts reach rustc's IR with --precise; without, there are none."""

import os
from pathlib import Path

import pytest

from support import cached, csprof, csprof_error, ir, run, trace

pytestmark = pytest.mark.more_tools

SOURCE = """
#[inline(never)]
fn steps(mut n: u64) -> u64 {
    let mut count = 0;
    while n > 1 {
        n = if n % 2 == 0 { n / 2 } else { std::hint::black_box(3 * n + 1) };
        count += 1;
    }
    count
}
fn main() {
    println!("{}", (1..3000).map(steps).sum::<u64>());
}
"""


def rustc(folder, *flags):
    (folder / "app.rs").write_text(SOURCE)
    always = ("-O", "-Cdebuginfo=1", "-Ccodegen-units=1", "-Zdebug-info-for-profiling")
    run("rustc", *always, *flags, "app.rs", cwd=folder, env={**os.environ, "RUSTC_BOOTSTRAP": "1"})


def recorded():
    binary = cached(["rustc", SOURCE], rustc) / "app"
    return "--binary", binary, trace(binary).data


def test_a_profile_without_counts_is_refused_and_the_old_one_kept():
    # The first samples are of the start-up code, which runs outside main.
    *flags, data = recorded()
    parts = data.with_suffix(".txt").read_text().split("\n\n")
    mappings = [part for part in parts if "MMAP" in part]
    Path("perf.txt").write_text("\n\n".join([*mappings, *parts[len(parts) // 2 : -10]]) + "\n")
    Path("app.prof").write_text("old")
    assert "no counts" in (message := csprof_error("gen", *flags, "perf.txt", "-o", "app.prof"))
    assert "pass --precise" in message
    assert Path("app.prof").read_text() == "old"


def test_a_function_that_is_never_inlined_gets_its_counts():
    csprof("gen", *recorded(), "--precise", "-o", "app.prof")
    rustc(Path.cwd(), "-Zprofile-sample-use=app.prof", "--emit=llvm-ir")
    functions = ir.functions(Path("app.ll").read_text())
    (steps,) = [function for name, function in functions.items() if "3app5steps" in name]
    assert steps.entry_count > 100
    assert steps.heaviest > 10 * steps.entry_count
