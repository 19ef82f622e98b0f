"""The Cargo recipes of docs/builds.md, typed as they stand."""

import os
import re
from pathlib import Path

import pytest

from support import CSPROF, ROOT, build, csprof, run
from support.checks import causes, check

SOURCE = """\
#[inline(never)]
fn steps(mut n: u64) -> u64 {
    let mut count = 0;
    while n > 1 {
        n = if n % 2 == 0 { n / 2 } else { std::hint::black_box(3 * n + 1) };
        count += 1;
    }
    count
}
#[inline(never)]
fn spread<T: Into<u64>>(value: T) -> u64 {
    let mut bits = value.into();
    let mut sum = 0;

    for _ in 0..60 {
        bits = std::hint::black_box(bits.rotate_left(7) ^ 5);
        sum += bits & 3;
    }
    sum
}
fn main() {
    let mut sum = (1..600_000).map(steps).sum::<u64>();
    for n in 0..400_000u32 {
        sum += spread(n);
        sum += spread(n as u16);
    }
    println!("{sum}");
}
"""
BINARY = "target/release/app"


def write_crate(version, source=SOURCE):
    Path("src").mkdir(exist_ok=True)
    Path("src/main.rs").write_text(source)
    Path("Cargo.toml").write_text(f'[package]\nname="app"\nversion="{version}"\nedition="2021"\n')


def loss():
    """In percent, but for the legacy names that rustc cannot look up."""
    misfits = check("app.prof", BINARY)["functions"]
    assert all(".." in f["name"] for f in misfits if f["cause"] == "unusable name")
    return sum(f["share"] for f in misfits if f["cause"] != "unusable name")


def type_in(script):
    # Debian's compilers come before any of the user's own.
    environment = {**os.environ, "PATH": f"{CSPROF.parent}:/usr/bin:/bin"}
    run("bash", "-ec", script, env=environment)


@pytest.mark.parametrize("mangling", ["v0", "legacy"])
def test_a_profile_outlives_the_version_of_its_crate(mangling):
    section = (ROOT / "docs" / "builds.md").read_text().split("## Cargo")[1].split("\n## ")[0]
    first, after_upgrade = re.findall(r"```sh\n(.*?)```", section, re.S)
    if mangling == "legacy":
        first, after_upgrade = (
            script.replace("=v0", "=legacy -Zunstable-options").replace(
                "check", "check --min-fit=50"
            )
            for script in (first, after_upgrade)
        )
    exports = "".join(re.findall(r"(?m)^export .*\n", first))
    write_crate("0.1.0")
    type_in(first)
    assert loss() < 2 and check("app.prof", BINARY)["compiler"]["name"] == "rustc"
    assert re.search(r"steps[^:]*:[1-9]", csprof("merge", "--text", "app.prof").stdout)
    assert check("app.prof", build("calls.c", "-O2", "-g").binary)["fit"] < 1

    write_crate("0.1.1")
    type_in(exports + "cargo build --release")
    verdict = check("app.prof", BINARY)
    assert not verdict["passed"] and verdict["functions"][0]["cause"] == "renamed"
    type_in(exports + after_upgrade)
    assert loss() < 2

    write_crate("0.1.1", SOURCE.replace("-> u64 {\n", "-> u64 {\n    std::hint::black_box(1);\n"))
    type_in(exports + "cargo build --release")
    changed = [
        name for name, cause in causes(check("app.prof", BINARY)).items() if cause == "changed"
    ]
    assert sorted(re.search("steps|spread|$", name)[0] for name in changed) == [
        "spread",
        "spread",
        "steps",
    ]
