"""csprof show: llvm-profdata's output, readable names, and exports for viewers."""

import json
import random
import re
from collections import Counter
from pathlib import Path

import pytest

from support import assert_same_text, csprof, csprof_error, profdata, run
from support.text_profiles import KINDS, random_profile

FLAGS = (
    "--detailed-summary",
    "--hot-func-list",
    "--topn=2",
    "--function=foo",
    "--function=absent",
    "--all-functions",
    "--json",
    "--show-format=json",
    "--show-format=text",
    "--counts",
    "--text",
    "--value-cutoff=5",
    "--profile-isfs --fs-discriminator-pass=Base",
    "--profile-summary-contextless=0",
)
NESTED = "main:100:1\n 1: 30\n 2: foo:50\n  1: 30\n  4: bar:20\n   1: 20\n 3: bar:20\nbar:7:1\n"
FLAT = (
    "[main]:30:1\n[main:2 @ foo:4 @ bar]:20:1\n[main:2 @ foo]:30:1\n"
    "[main:3 @ bar]:20:1\n[bar]:7:1\n"
)


def save(text):
    Path("in").write_text(text)
    return "in"


def with_distinct_totals(text):
    """The peer orders hot functions of equal total by a hash table."""
    numbers = iter(random.Random(0).sample(range(10**9), 1000))
    return re.sub(r"(?m)^(\S.*):\d+:(\d+)$", lambda m: f"{m[1]}:{next(numbers)}:{m[2]}", text)


def assert_as_peer(*arguments):
    expected = profdata("show", *arguments, check=False)
    ours = csprof("show", "--sample", *arguments, check=False)
    assert ours.returncode == expected.returncode, arguments
    assert_same_text(ours.stdout, expected.stdout, arguments)


@pytest.mark.parametrize("kind", KINDS)
def test_combinations_of_flags_print_what_the_peer_prints(kind):
    rng = random.Random(kind)
    Path("symbols").write_text("zeta\nalpha\n")
    options = ["--prof-sym-list=symbols", "--extbinary-write-vtable-type-prof"]
    options += rng.sample(["--use-md5", "--compress-all-sections", "--gen-partial-profile"], 2)
    save(with_distinct_totals(random_profile(0, kind)))
    profdata("merge", "in", *options, "-o", "in.ext")
    assert_as_peer("in", "--detailed-summary", "--hot-func-list")
    assert_as_peer("in.ext", "--show-sec-info-only")
    assert_as_peer("in.ext", "--show-prof-sym-list", "--json")
    for path in ["in", "in.ext"] * 3:
        assert_as_peer(path, *" ".join(rng.sample(FLAGS, 3)).split())


def test_sections_of_the_split_layout():
    save("f.__uniq.1:1:1\n")
    profdata("merge", "in", "--split-layout", "--profile-isfs", "-o", "split")
    assert_as_peer("split", "--show-sec-info-only")
    assert_as_peer("in", "--show-sec-info-only")


def test_a_profile_without_a_symbol_list_has_an_empty_one():
    shown = csprof("show", save(NESTED), "--show-prof-sym-list").stdout
    assert shown.endswith("\n======== Dump profile symbol list ========\n")


def test_json_escapes_names():
    Path("in").write_bytes(
        b'a"\\\t\x01\x7f \xc3\xa9 \xff \xe2\x82 \xed\xa0\x80 \xf0\x9f\x98\x80:1:1\n'
    )
    assert_as_peer("in", "--json")
    assert json.loads(csprof("show", "in", "--json").stdout)[0]["name"].startswith('a"\\\t\x01')


def test_a_function_that_is_not_there_is_pointed_out():
    assert (
        "no top-level profile is named 'foo'"
        in csprof("show", save(NESTED), "-function=foo").stderr
    )


@pytest.mark.parametrize(
    ("mangled", "readable"),
    [
        ("_ZN2ns1A1fEic", "ns::A::f(int, char)"),
        ("_ZL1gv.__uniq.123", "g() [clone .__uniq.123]"),
        ("_ZN4core3fmt5write17h0123456789abcdefE", "core::fmt::write"),
        ("_RNvCs1234_7mycrate3run", "mycrate::run"),
        ("_ZNK1A3fixIiTnNSt9enable_ifILb1EiE4typeELi0EEEvT_", "void A::fix<int, 0>(int) const"),
        ("_Z3addIiQ8IntegralIT_EES0_S0_", "T add<int>(T)"),
        ("_ZN1A3cutIiTn", "A::cut<...>"),
        ("i", "i"),
        ("_Znonsense", "_Znonsense"),
    ],
)
def test_demangle(mangled, readable):
    text = "NAME:9:1\n 1: 4 NAME:4\n 2: NAME:5\n  1: 5\n"
    for flags in (["--topn=1"], ["--json"], ["--show-format=folded"]):
        plain = csprof("show", save(text), *flags).stdout
        shown = csprof("show", save(text.replace("NAME", mangled)), "--demangle", *flags).stdout
        assert shown == plain.replace("NAME", readable)


def _substitution(number):
    return f"S{'0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ'[number]}_"


@pytest.mark.parametrize(
    "parameters",
    [
        "P" * 4000 + "i",
        "P" * 100000 + "i",
        "DT" + "ng" * 2000 + "Li1EE",
        "1pIiE" + "".join(f"S0_I{_substitution(n) * 3}E" for n in range(1, 35)),
    ],
    ids=["deep", "too deep", "deep expression", "exponential"],
)
def test_demangling_has_limits(parameters):
    profile = save(f"_Z1fITniLi0EEv{parameters}:9:1\n 1: 9\n")
    shown = csprof("show", profile, "--demangle", "--show-format=folded", limited=True).stdout
    assert shown.startswith(("f<...> ", "void f<0>(")) and len(shown) < 20000


@pytest.mark.parametrize("text", [NESTED, FLAT])
def test_folded_stacks(text):
    assert csprof("show", save(text), "--show-format=folded").stdout == (
        "bar 7\nmain 30\nmain;foo 30\nmain;foo;bar 20\nmain;bar 20\n"
    )


def test_folded_stacks_keep_their_separators_out_of_names():
    assert (
        csprof("show", save("f<[u8; 4]>:3:1\n"), "--show-format=folded").stdout == "f<[u8, 4]> 3\n"
    )


def test_an_inlinee_that_is_also_in_its_own_profile_is_exported_once():
    save("main:30:1\n 2: foo:20\n  1: 20\n  !Attributes: 4\nfoo:20:1\n 1: 20\n")
    assert csprof("show", "in", "--show-format=folded").stdout == "foo 20\nmain 10\n"


def pprof_table(path):
    """The total, and each function's own and cumulative samples."""
    top = run("go", "tool", "pprof", "-top", "-nodefraction=0", "-nodecount=0", path).stdout
    rows = re.findall(r"(?m)^ *(\d+) +\S+% +\S+% +(\d+) +\S+% +(.*)$", top)
    total = int(re.search(r"of (\d+) total", top)[1])
    return total, {name: (int(own), int(cumulative)) for own, cumulative, name in rows}


@pytest.mark.more_tools
@pytest.mark.parametrize("text", [NESTED, FLAT])
def test_pprof_opens_the_export(text):
    csprof("show", save(text), "--show-format=pprof", "-o", "out.pb.gz")
    assert pprof_table("out.pb.gz") == (107, {"main": (30, 100), "foo": (30, 50), "bar": (47, 47)})


@pytest.mark.more_tools
def test_a_large_pprof_export_has_the_right_totals():
    rng = random.Random(0)
    contexts = [
        (rng.randrange(900), rng.randrange(900), rng.randrange(1, 99)) for _ in range(20000)
    ]
    save("".join(f"[main:{i} @ f{a}:1 @ f{b}]:{n}:0\n" for i, (a, b, n) in enumerate(contexts)))
    csprof("show", "in", "--show-format=pprof", "-o", "out.pb.gz")
    expected = Counter()
    for _, leaf, samples in contexts:
        expected[f"f{leaf}"] += samples
    total, rows = pprof_table("out.pb.gz")
    assert total == expected.total()
    assert {name: own for name, (own, _) in rows.items() if own} == expected


def test_requests_that_cannot_be_met():
    save(NESTED)
    assert "tables" in csprof_error("show", "in", "--show-format=folded", "--topn=1")
    assert "llvm-profdata" in csprof_error("show", "in", "--instr")
    assert "one profile" in csprof_error("show", "in", "in")
    assert "one profile" in csprof_error("show")
