"""LLVM's formats: csprof writes what llvm-profdata writes, and each reads the other's files."""

import random
import struct
from pathlib import Path

import pytest

from support import ROOT, assert_same_text, csprof, csprof_error, profdata, run
from support.text_profiles import KINDS, random_profile

KEPT = ROOT / "tests" / "data" / "profiles"
VTABLES = "--extbinary-write-vtable-type-prof"
EXTBINARY_OPTIONS = (
    "--compress-all-sections",
    "--use-md5",
    "--gen-partial-profile",
    "--split-layout",
    "--prof-sym-list=symbols",
    "--profile-isfs",
    VTABLES,
)
DANGLING = 2**64 - 1


def save(text, name="in.txt"):
    Path(name).write_text(text)
    return name


def as_text(path, *options):
    return csprof("merge", "--text", path, "-o", "-", *options).stdout


def peer_text(path, *options):
    return profdata("merge", "--text", path, *options).stdout


def sections(data):
    (count,) = struct.unpack_from("<Q", data, 10)
    return [struct.unpack_from("<4Q", data, 18 + 32 * i) for i in range(count)]


def without_metadata(data):
    """The peer orders that section's entries by a hash table. It is always the last."""
    *others, (kind, flags, offset, _) = sections(data)
    assert kind == 5
    return others, flags, data[others[0][2] : offset]


@pytest.mark.parametrize("kind", KINDS)
def test_text_is_the_peers(kind):
    for seed, options in enumerate([[], ["--split-layout"], []]):
        path = save(random_profile(seed, kind))
        assert_same_text(as_text(path, *options), peer_text(path, *options), f"seed {seed}")


@pytest.mark.parametrize("kind", ["lines", "vtables", "preinlined"])
def test_binary_is_the_peers(kind):
    path = save(random_profile(1, kind))
    profdata("merge", path, "--binary", "-o", "peer")
    csprof("merge", path, "--binary", "-o", "ours")
    assert Path("ours").read_bytes() == Path("peer").read_bytes()
    assert_same_text(as_text("peer"), peer_text("peer"))


@pytest.mark.parametrize("kind", KINDS)
def test_extbinary_is_the_peers_with_any_options(kind):
    save("zeta\nalpha\nmain\n", "symbols")
    rng = random.Random(kind)
    possible = [o for o in EXTBINARY_OPTIONS if o != "--split-layout" or "contexts" not in kind]
    chosen = rng.sample(possible, len(possible) // 2)
    for seed, options in enumerate([[], chosen, sorted({*possible} - {*chosen}), possible]):
        path = save(random_profile(seed, kind))
        profdata("merge", path, *options, "-o", "peer")
        ours = csprof("merge", path, *options, "-o", "-", text=False).stdout
        Path("ours").write_bytes(ours)
        assert without_metadata(ours) == without_metadata(Path("peer").read_bytes()), options
        expected = peer_text("peer")
        assert_same_text(peer_text("ours"), expected, options)
        assert_same_text(as_text("peer"), expected, options)


@pytest.mark.parametrize("form", ["--text", "--binary", "--extbinary"])
def test_size_limit_drops_what_the_peer_drops(form):
    path = save(random_profile(3, "lines", functions=13))
    profdata("merge", path, form, "-o", "whole")
    limit = f"--output-size-limit={Path('whole').stat().st_size * 4 // 5}"
    profdata("merge", path, form, limit, "-o", "peer")
    csprof("merge", path, form, limit, "-o", "ours")
    assert Path("ours").read_bytes() == Path("peer").read_bytes() != Path("whole").read_bytes()
    assert "raise the limit" in csprof_error(
        "merge", path, form, "--output-size-limit=5", "-o", "x"
    )


def test_a_size_limit_keeps_the_mark_of_unique_names():
    path = save(f"main:9:1\n{'f' * 200}.__uniq.1:1:1\n")
    csprof("merge", path, "--output-size-limit=500", "-o", "out")
    assert peer_text("out") == "main:9:1\n"
    assert "{uniq}" in profdata("show", "out", "--show-sec-info-only").stdout


@pytest.mark.parametrize("stage", ["Base", "Pass1", "Pass2", "Pass3", "PassLast"])
def test_discriminator_masks(stage):
    entries = "".join(f" 1.{1 << bit | 1}: {bit} f:1\n" for bit in range(32))
    path = save(f"main:9:1\n{entries} 2.{2**31}: f:4\n  1: 4\n 2: f:3\n  1: 3\n")
    profdata("merge", path, "--profile-isfs", "-o", "marked")
    mask = f"--fs-discriminator-pass={stage}"
    assert as_text("marked", mask) == peer_text("marked", mask)
    assert as_text(path, mask, "--profile-isfs") == peer_text("marked", mask)
    assert as_text(path, mask) == peer_text(path)


@pytest.mark.more_tools
@pytest.mark.parametrize("kind", ["lines", "probes", "line-contexts", "probe-contexts"])
def test_reads_what_llvm_14_writes(kind):
    path = save(random_profile(2, kind))
    old = ("llvm-profdata-14", "merge", "--sample", path, "-o", "old")
    for options in (["--extbinary"], ["--extbinary", "--use-md5", "--compress-all-sections"]):
        run(*old, *options)
        assert_same_text(as_text("old"), peer_text("old"), options)


@pytest.mark.more_tools
def test_reads_the_compact_format():
    path = save(random_profile(2, "lines"))
    run("llvm-profdata-14", "merge", "--sample", path, "--compbinary", "-o", "compact")
    profdata("merge", path, "--use-md5", "-o", "hashed")
    assert_same_text(as_text("compact"), peer_text("hashed"))


@pytest.mark.parametrize("name", ["contexts", "probes"])
def test_reads_what_llvm_13_wrote(name):
    assert as_text(KEPT / f"{name}.llvm13") == (KEPT / f"{name}.txt").read_text()


def test_reads_uleb_guids_and_skips_empty_sections():
    summary = bytes([5, 5, 2, 1, 1, 0])
    names = bytes([1, 0xAC, 0x02])
    records = bytes([2, 0, 5, 1, 3, 0, 5, 0, 0])
    parts = [(1, 0, summary), (77, 0, b""), (2, 1 << 32, names), (32, 0, records)]
    header, offset = bytes.fromhex("84e4d0b1f4c994a85367") + struct.pack("<Q", 4), 18 + 4 * 32
    for kind, flags, content in parts:
        header += struct.pack("<4Q", kind, flags, offset, len(content))
        offset += len(content)
    Path("old").write_bytes(header + b"".join(content for _, _, content in parts))
    assert as_text("old") == "300:5:2\n 3: 5\n"


def test_md5_names_stay_hashes_through_every_step():
    profdata("merge", save(random_profile(4, "lines")), "--use-md5", "-o", "hashed")
    csprof("merge", save(as_text("hashed"), "hashes.txt"), "-o", "again")
    assert "fixlenmd5" in profdata("show", "again", "--show-sec-info-only").stdout
    assert_same_text(peer_text("again"), peer_text("hashed"))
    assert "MD5" in csprof_error("merge", "hashed", "--binary", "-o", "out")


def test_a_name_and_its_hash_in_one_file_are_one_function():
    foo = 6699318081062747564
    assert (
        as_text(save(f"foo:3:1\n 1: 3\n{foo}:4:1\n 1: 4 foo:2\n")) == f"{foo}:7:2\n 1: 7 {foo}:2\n"
    )


def test_flat_contexts_in_the_split_layout_can_be_read():
    path = save(random_profile(0, "probe-contexts"))
    assert "split layout" in csprof("merge", path, "--split-layout", "-o", "out").stderr
    assert_same_text(peer_text("out"), peer_text(path))


def test_the_summary_saturates():
    csprof("merge", save(f"f:1:1\n 1: {2**63}\n 2: {2**63}\n 3: 5\n"), "-o", "out")
    assert f"Total count: {2**64 - 1}\n" in profdata("show", "out", "--detailed-summary").stdout


@pytest.mark.parametrize("form", ["--text", "--extbinary"])
def test_a_dangling_probe_is_unknown(form):
    facts = " !CFGChecksum: 9\n"
    text = (
        f"f:{DANGLING}:3\n 1: 3\n 2: {DANGLING}\n 3: 0\n 4: g:5\n  1: 5\n  2: {DANGLING}\n {facts}"
    )
    profdata("merge", save(text + facts), form, "-o", "old")
    assert as_text("old") == f"f:8:3\n 1: 3\n 3: 0\n 4: g:5\n  1: 5\n {facts}{facts}"
    assert "Total count: 8\n" in csprof("show", "old", "--detailed-summary").stdout


def test_the_largest_count_of_a_line_is_a_count():
    text = f"f:1:1\n 1: {DANGLING}\n"
    assert as_text(save(text)) == text


def test_a_saturated_probe_is_not_written_as_dangling():
    path = save(f"f:1:1\n 1: {2**63}\n 1: {2**63}\n !CFGChecksum: 9\n")
    assert f" 1: {DANGLING - 1}\n" in as_text(path)


@pytest.mark.parametrize(
    ("role", "name"),
    [
        ("top", "a\nb"),
        ("top", "#abc"),
        ("top", "[abc"),
        ("top", " abc"),
        ("inl", "1abc"),
        ("inl", "vtables x"),
        ("tgt", "a:1 b"),
        ("tgt", "a\rb"),
    ],
)
def test_names_that_text_cannot_hold_are_refused(role, name):
    placeholder = role.ljust(len(name), "_")
    text = "top:9:1\n 1: 4 tgt:4\n 2: inl:5\n  1: 5\n".replace(role, placeholder)
    csprof("merge", save(text), "-o", "in")
    Path("in").write_bytes(Path("in").read_bytes().replace(placeholder.encode(), name.encode()))
    save("old", "out")
    assert "cannot hold the name" in csprof_error("merge", "in", "--text", "-o", "out")
    assert Path("out").read_text() == "old"
    csprof("merge", "in", "-o", "out")
    assert name.encode() in Path("out").read_bytes()


def test_colons_in_a_context_survive_with_a_warning():
    text = "[a::b:1 @ c::d]:1:1\n 1: 1\n"
    result = csprof("merge", "--text", save(text), "-o", "-")
    assert result.stdout == text
    assert "LLVM cuts the name 'a::b'" in result.stderr


def test_a_large_offset_is_written_so_that_llvm_reads_it():
    csprof("merge", "--text", save("f:1:1\n 70000.0: 1\n"), "-o", "out")
    assert " 70000: 1\n" in peer_text("out")


def test_what_a_format_cannot_hold_is_refused_or_reported():
    for kind, word in [("probes", "probes"), ("line-contexts", "nest")]:
        assert word in csprof_error("merge", save(random_profile(0, kind)), "--binary", "-o", "out")
    result = csprof("merge", save("f:1:1\n"), "--text", "--use-md5", "-o", "-")
    assert result.stdout == "f:1:1\n"
    assert result.stderr.count("MD5") == 1


@pytest.mark.parametrize("form", ["--text", "--extbinary"])
@pytest.mark.parametrize(
    ("old", "known"),
    [
        (f"f:3:3\n 1: 3 g:{DANGLING} h:2\n", "f:3:3\n 1: 3 h:2\n"),
        (f"f:3:{DANGLING}\n 1: 3\n", "f:3:3\n 1: 3\n"),
        (
            f"f:{DANGLING}:3\n 1: 3\n 2: g:{DANGLING}\n  2: 5\n  !CFGChecksum: 8\n",
            "f:8:3\n 1: 3\n 2: g:5\n  2: 5\n  !CFGChecksum: 8\n",
        ),
    ],
)
def test_a_count_taken_from_a_dangling_probe_is_unknown(old, known, form):
    facts = " !CFGChecksum: 9\n"
    profdata("merge", save(old + facts), form, "-o", "old")
    assert as_text("old") == known + facts


def test_a_saturated_call_target_is_not_written_as_dangling():
    line = f" 1: 1 g:{2**63}\n"
    assert f" g:{DANGLING - 1}\n" in as_text(save(f"f:1:1\n{line * 2} !CFGChecksum: 9\n"))


@pytest.mark.parametrize("command", [("merge", "-o", "out"), ("show", "--detailed-summary")])
@pytest.mark.parametrize("offset", [1, 2])
def test_saturation_is_reported_once(command, offset):
    path = save(f"f:1:1\n 1: {2**63}\n {offset}: {2**63}\n 3: 1\n")
    assert csprof(*command, path).stderr.count("overflowed") == 1
