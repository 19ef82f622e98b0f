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


def rustc(folder, *flags, source=SOURCE):
    (folder / "app.rs").write_text(source)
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
    assert "legacy" not in csprof("gen", *recorded(), "--precise", "-o", "app.prof").stderr
    rustc(Path.cwd(), "-Zprofile-sample-use=app.prof", "--emit=llvm-ir")
    functions = ir.functions(Path("app.ll").read_text())
    (steps,) = [function for name, function in functions.items() if "3app5steps" in name]
    assert steps.entry_count > 100
    assert steps.heaviest > 10 * steps.entry_count


METHOD = """
trait Run { fn run(&self, n: u64) -> u64; }
impl Run for u8 {
    #[inline(never)]
    fn run(&self, n: u64) -> u64 { (0..n).map(std::hint::black_box).sum() }
}
fn main() { println!("{}", (1..500).map(|n| 0u8.run(n)).sum::<u64>()); }
"""


def test_legacy_names_that_rustc_cannot_look_up_are_warned_of():
    legacy = ("-Zunstable-options", "-Csymbol-mangling-version=legacy")
    binary = cached(["rustc", METHOD], lambda folder: rustc(folder, *legacy, source=METHOD)) / "app"
    result = csprof("gen", "--binary", binary, trace(binary).data, "--precise", "-o", "app.prof")
    assert "-Csymbol-mangling-version=v0" in result.stderr
    rustc(Path.cwd(), *legacy, "-Zprofile-sample-use=app.prof", "--emit=llvm-ir", source=METHOD)
    functions = ir.functions(Path("app.ll").read_text())
    assert [found.entry_count for name, found in functions.items() if "$3run" in name] == [0]
