"""csprof merge: its inputs, its errors, and where it does better than llvm-profdata."""

import os
from pathlib import Path

import pytest

from support import csprof, csprof_error, profdata
from support.profiles import ProfileMaker, guid, parse_profile, write_profile

LARGEST = 2**64 - 1
PROFILE = "main:30:1\n 1: 10 bar:10\n 2: foo:20\n  1: 20\nbar:10:10\n 1: 10\n"
CONTEXTS = (
    "[main:1 @ foo]:20:20\n 1: 20 bar:3\n !CFGChecksum: 8\n !Attributes: 2\n"
    "[main]:10:1\n 1: 10 foo:10\n !CFGChecksum: 7\n"
)


def save(**texts):
    for name, text in texts.items():
        Path(name).write_bytes(text.encode())


def merged(*arguments):
    return csprof("merge", "--text", *arguments).stdout


def test_ext_binary_goes_through_pipes():
    binary = csprof("merge", "--sample", "-", "-o", "-", input=PROFILE.encode(), text=False).stdout
    Path("piped").write_bytes(binary)
    assert profdata("merge", "--text", "piped", "-o", "-").stdout == PROFILE


def test_an_input_may_be_the_output():
    save(a=PROFILE)
    csprof("merge", "a", "a", "-o", "a")
    assert parse_profile(merged("a"))["main"].total == 60


@pytest.mark.threads
def test_the_thread_count_does_not_show():
    maker = ProfileMaker(1, probes=True, attributes=(0, 1, 2, 3))
    paths = []
    for number in range(40):
        profile = maker.contexts(300 if number % 7 == 0 else 10)
        for samples in profile.values():
            samples.checksum += number % 5 == 0
        paths.append(write_profile(f"{number}.txt", profile))
    results = [csprof("merge", f"-j={threads}", *paths, text=False) for threads in (1, 2, 9)]
    assert len({(result.stdout, result.stderr) for result in results}) == 1
    assert "checksum differs" in results[0].stderr
    assert merged(*paths) == profdata("merge", "--text", *paths, "-o", "-").stdout


@pytest.mark.threads
def test_the_first_bad_input_is_reported_and_the_old_output_stays():
    save(good=PROFILE, bad="main:1\n", worse="", out="old")
    message = csprof_error("merge", "-j=4", *["good"] * 9, "bad", "worse", "good", "-o", "out")
    assert "bad:1:" in message and "worse" not in message
    assert Path("out").read_text() == "old"


def test_lists_and_directories_of_inputs():
    os.makedirs("fleet/deep")
    save(a=PROFILE, **{"fleet/b": PROFILE, "fleet/deep/c": PROFILE, "with,comma": PROFILE})
    save(list="# weights\n3,fleet/\n\n  a\n1,with,comma\n")
    arguments = ["-f", "list", "--weighted-input=5,a", "a"]
    listed = csprof("merge", "--dump-input-file-list", *arguments).stdout
    assert listed == profdata("merge", "--dump-input-file-list", *arguments).stdout
    assert parse_profile(merged(*arguments))["bar"].head == 10 * (3 + 3 + 1 + 1 + 5 + 1)


@pytest.mark.parametrize(
    ("flag", "text"),
    [("-f", "2,a\na\n"), ("-r", "foo new\nbar\tother\n"), ("--prof-sym-list", "one\ntwo\n")],
)
def test_lists_as_windows_saves_them(flag, text):
    save(a=PROFILE, clean=text, saved="\ufeff" + text.replace("\n", " \r\n\r\n").rstrip())
    outputs = [csprof("merge", "a", flag, name, text=False).stdout for name in ("clean", "saved")]
    assert outputs[0] == outputs[1] != csprof("merge", "a", text=False).stdout


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "no input file"),
        (["missing"], "missing: cannot open"),
        (["--weighted-input=0,a"], "'0,a' is not WEIGHT,FILE"),
        (["--weighted-input=a"], "'a' is not WEIGHT,FILE"),
        (["-f", "list"], "list:2: missing: cannot open"),
        (["a", "-r", "list"], "list:1: expected two names"),
        (["a", "--function=("], "'(' is not a regular expression"),
        (["a", "contexts"], "cannot merge contexts, which is probe-based, with a"),
        (["a", "flat"], "cannot merge flat, which has flat contexts, with a"),
        (["a", "--instr"], "llvm-profdata"),
        (["flat", "--sample-merge-cold-context", "--sample-frame-depth-for-cold-context=0"], "0 f"),
        (["a", "--sample-trim-cold-context", "--profile-summary-cutoff-cold=1000000"], "999999"),
    ],
)
def test_errors(arguments, message):
    save(a=PROFILE, contexts=CONTEXTS, flat="[main]:1:1\n 1: 1\n", list="a\nmissing\n")
    assert message in csprof_error("merge", *arguments, "-o", "out")
    assert not Path("out").exists()


@pytest.mark.parametrize("mode", ["warn", "all"])
def test_unreadable_inputs_may_be_left_out(mode):
    save(a=PROFILE, bad="main:1\n")
    result = csprof("merge", "--text", f"--failure-mode={mode}", "bad", "a")
    assert result.stdout == PROFILE
    assert "bad:1:" in result.stderr and "left out" in result.stderr
    result = csprof("merge", "--text", f"--failure-mode={mode}", "bad", "bad", check=False)
    assert (result.returncode != 0) == (mode == "all")


def test_a_profile_without_functions_goes_with_any_kind():
    save(a=PROFILE, contexts=CONTEXTS)
    assert "leave no function" in csprof("merge", "a", "--function=none", "-o", "empty").stderr
    assert merged("empty", "contexts", "empty") == CONTEXTS


def test_marks_carry_over_from_any_input():
    save(plain=PROFILE, preinlined=PROFILE + " !Attributes: 2\n")
    csprof("merge", "--profile-isfs", "--gen-partial-profile", "preinlined", "-o", "marked")
    csprof("merge", "marked", "plain", "-o", "out")
    assert "{preInlined,fs-discriminator}" in profdata("show", "--show-sec-info-only", "out").stdout


def test_vtable_counts_add_up():
    save(
        a="f:9:0\n 1: 9\n 1: vtables _ZTV1A:4 \n",
        b="f:1:0\n 1: 1\n 1: vtables _ZTV1A:1 _ZTV1B:2 \n",
    )
    assert merged("a", "--weighted-input=2,b").endswith(" 1: vtables _ZTV1A:6 _ZTV1B:4 \n")


def test_renaming_keeps_contexts_checksums_and_attributes():
    save(contexts=CONTEXTS, renames="main start\nfoo bar\nbar foo\n")
    expected = CONTEXTS.replace("main", "start").replace("foo", "bar").replace("bar:3", "foo:3")
    assert merged("contexts", "-r", "renames") == expected


def test_a_windows_name_is_not_a_regular_expression():
    save(a="?f@@YAXXZ:2:0\n 1: 2\nf:1:0\n 1: 1\n")
    assert list(parse_profile(merged("a", "--function=?f@@YAXXZ"))) == ["?f@@YAXXZ"]


@pytest.mark.parametrize("text", [PROFILE, CONTEXTS], ids=["nested", "contexts"])
@pytest.mark.parametrize("inputs", [["plain", "hashed", "plain"], ["hashed", "plain", "hashed"]])
def test_md5_names_are_matched_throughout_and_stay_hashes(text, inputs):
    save(plain=text)
    profdata("merge", "--use-md5", "plain", "-o", "hashed")
    profdata("merge", "--use-md5", "--weighted-input=3,plain", "-o", "expected")
    csprof("merge", *inputs, "-o", "ours")
    assert "md5" in profdata("show", "--show-sec-info-only", "ours").stdout
    assert profdata("show", "ours").stdout == profdata("show", "expected").stdout


def test_plain_names_find_md5_names():
    save(plain=PROFILE, renames="bar baz\n")
    profdata("merge", "--use-md5", "plain", "-o", "hashed")
    assert merged("hashed", "-r", "renames", "--function=baz") == f"{guid('baz')}:10:10\n 1: 10\n"


def test_dangling_probes_stay_unknown():
    def probes(total, *lines):
        return f"f:{total}:0\n" + "".join(f" {line}\n" for line in lines) + " !CFGChecksum: 7\n"

    save(old=probes(10, "1: 10", f"2: {LARGEST}", f"3: {LARGEST}"), new=probes(5, "2: 5"))
    result = csprof("merge", "--text", "--weighted-input=3,old", "new")
    assert (result.stdout, result.stderr) == (probes(35, "1: 30", "2: 5"), "")


def test_counts_saturate_and_say_so_once():
    save(a=f"f:{2**63}:1\n 1: {2**63} g:{2**63}\ng:{2**63}:0\n 1: 1\n")
    for arguments in (["a", "a", "a"], ["--weighted-input=3,a"]):
        result = csprof("merge", "--text", *arguments)
        assert result.stdout == f"f:{LARGEST}:3\n 1: {LARGEST} g:{LARGEST}\ng:{LARGEST}:0\n 1: 3\n"
        assert result.stderr.count("overflowed") == 1


def test_the_summary_saturates_too():
    save(a=f"f:1:1\n 1: {2**63}\n 2: {2**63}\n 3: 5\n")
    csprof("merge", "a", "-o", "out")
    assert f"Total count: {LARGEST}\n" in profdata("show", "--detailed-summary", "out").stdout


def test_lost_marks_of_base_copies_are_reported():
    save(a=CONTEXTS.replace(" !Attributes: 2\n", ""))
    nest = ["merge", "a", "--convert-sample-profile-layout=nest", "--generate-merged-base-profiles"]
    assert "add --text" in csprof(*nest, "-o", "out").stderr
    assert csprof(*nest, "--text").stderr == ""


def test_supplementing_is_left_to_the_peer():
    save(a=PROFILE)
    assert "llvm-profdata" in csprof_error("merge", "a", "--supplement-instr-with-sample=a")


@pytest.mark.parametrize("end", ["\r\n", "\r"])
def test_lists_with_other_line_ends(end):
    save(a=PROFILE, inputs=f"a{end}2,a{end}", names=f"bar baz{end}foo qux", symbols=f"x{end}y{end}")
    csprof("merge", "-f", "inputs", "-r", "names", "--prof-sym-list=symbols", "-o", "out")
    assert merged("out").startswith("main:90:3\n 1: 30 baz:30\n 2: qux:60\n")
    assert csprof("show", "out", "--show-prof-sym-list", text=False).stdout.endswith(b"=\nx\ny\n")
