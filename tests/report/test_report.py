"""What the HTML report shows of a profile, read in a real browser."""

import os
import re
from collections import Counter
from pathlib import Path

import pytest
from report_samples import BASE, PROFILE, column, number, saved

from support import LINES, PROBES, build, csprof, csprof_error, profdata

PROGRAM = """\
volatile long sink;

static inline __attribute__((always_inline)) void add(long amount)
{
    sink += amount; // inlined </script><img src=x onerror="alert(1)"> \t'&amp;
}

__attribute__((noinline)) void work(int kind)
{
    if (kind == 1) {
        sink *= 3; // ones
    } else if (kind == 2) {
        sink ^= sink >> 7; // twos
        add(kind); // call
    } else if (kind == 3) {
        sink = sink / 11 + 1; // never
    }
}

volatile int one = 1, two = 2;
__attribute__((noinline)) void ones(void) { for (int i = 0; i < 30000; i++) work(one); }
__attribute__((noinline)) void twos(void) { for (int i = 0; i < 10000; i++) work(two); }
int main(void) { ones(); twos(); return 0; }
"""


def generated(program, *flags):
    binary, recording = program.binary, program.trace().data
    csprof("gen", "--binary", binary, recording, "--format=text", "-o", "app.prof", *flags)
    return "app.prof"


def test_overview_and_table_have_the_profiles_numbers(page):
    page.report(saved(PROFILE))
    assert page.texts("#kind") == ["Profile by lines, with nested inlinees · pre-inlined"]
    assert page.texts("#cards strong") == ["✓ Dense enough", "Unknown", "10,000", "5"]
    assert page.texts("#chosen") == ["3 of 7 contexts"]
    assert page.texts("#left-out li") == []
    assert page.texts("#functions a") == ["scan", "Box<…>::put", "main", "parse", "print"]
    assert [list(row.values())[1:] for row in page.table("#functions")] == [
        ["50.00%", "5,000", "5,000", "220", "3", "60.00%"],
        ["25.00%", "2,500", "2,500", "300", "1", ""],
        ["10.00%", "1,000", "7,000", "10", "1", ""],
        ["10.00%", "1,000", "4,000", "1,000", "1", "100.00%"],
        ["5.00%", "500", "2,000", "500", "1", "100.00%"],
    ]
    assert "Mike Bostock" in page.texts("details pre")[0]
    assert page.script("return performance.getEntriesByType('resource').length") == 0


def test_says_how_many_more_samples_are_needed(page):
    page.report(saved("f:40:1\n 1: 30\n 2: 10\n"))
    assert page.texts("#verdict strong") == ["! Too few samples"]
    assert "20.0 counts for each line. To reach 50, record 2.5 times" in page.texts("#verdict")[0]


def test_profile_without_samples(page):
    page.report(saved("f:0:0\n 1: 0\n"))
    assert page.texts("#cards strong") == ["! No counts", "Unknown", "0", "1"]
    page.open_function("f")
    assert "NaN" not in page.script("return document.body.innerText")


def test_graph_marks_the_preinliners_choices_and_zooms(page):
    page.report(saved(PROFILE))
    whole = [
        (0, "All counts", 0, 1),
        (1, "main", 0, 0.7),
        (2, "parse", 0, 0.4),
        (3, "scan", 0, 0.3),
        (2, "print", 0.4, 0.2),
        (3, "scan", 0.4, 0.15),
        (1, "Box<…>::put", 0.7, 0.25),
        (1, "scan", 0.95, 0.05),
    ]
    assert page.frames() == whole
    assert page.legend_of("main") == "Top level"
    assert page.legend_of("parse") == "Chosen, was inlined already"
    assert page.legend_of("print") == "Chosen for inlining, was a call"

    page.click(".frame", "print")
    assert page.frames() == [(0, "print", 0, 1), (1, "scan", 0, 0.75)]
    page.move(page.point_of(".frame", "print"))
    assert page.texts("#pointed p")[1].startswith("2,000 counts (20.00%) · 500 its own")
    assert page.legend_of("scan") == "Was inlined, not chosen"
    page.click("#show-all")
    assert page.frames() == whole


def test_narrow_contexts_can_be_reached(page):
    tail = "".join(f"cold{i:03}:1:1\n 1: 1\n" for i in range(500))
    page.report(saved("hot:9500:1\n 1: 9500\n" + tail))
    assert page.frames()[1:] == [(1, "hot", 0, 0.95), (1, "500 smaller contexts", 0.95, 0.05)]
    page.click(".frame", "500 smaller contexts")
    page.click(".frame.rest:not(:first-child)")
    assert page.frames()[-1][1] == "cold499"
    assert len(page.table("#functions")) == 25
    page.click("#more")
    assert len(page.table("#functions")) == 225


def test_search_and_sort(page):
    page.report(saved(PROFILE))
    page.click("th button", "Total")
    assert column(page.table("#functions"), "Total")[:2] == ["7,000", "5,000"]
    page.click("th button", "Total")
    assert column(page.table("#functions"), "Total")[:2] == ["2,000", "2,500"]
    page.click("th button", "Function")
    assert page.texts("#functions a") == ["Box<…>::put", "main", "parse", "print", "scan"]

    for words in ("PUT box<int>", "_ZN2ns"):
        page.search(words)
        assert page.texts("#functions a") == ["Box<…>::put"]
    assert page.texts("#matches") == ["1 function with 25.00% of the counts"]
    assert page.legend_of("Box<…>::put") == "Matches the search"
    assert page.legend_of("main") is None


def test_function_has_its_contexts_side_by_side(page):
    page.report(saved(PROFILE))
    page.open_function("scan")
    assert page.texts("dialog .card strong") == ["5,000", "5,000", "220"]
    contexts = page.table("#contexts")
    assert [text.removesuffix(" Show in graph") for text in column(contexts, "Called from")] == [
        "parse at line +5 ← main at line +2",
        "print at line +7.1 ← main at line +3",
        "Any other caller, mostly parse ← main",
    ]
    assert page.table("#callers") == [
        {"Calls": "100", "Caller": "parse"},
        {"Calls": "100", "Caller": "print"},
    ]
    assert column(contexts, "Own counts") == ["3,000", "1,500", "500"]
    assert [list(row.values())[:5] for row in page.table("#counts")] == [
        ["1", "220", "100", "100", "20"],
        ["2", "3,380", "2,900", "0", "480"],
        ["3", "1,400", "0", "1,400", ""],
    ]
    assert page.texts("#counts .differs td:first-child") == ["2", "3"]
    assert page.table("#targets") == [
        {"Offset": "3", "All": "70", "A": "", "B": "70", "C": "", "Callee": "puts"}
    ]
    page.click("#contexts input")
    assert page.texts("#counts th") == ["Offset", "All", "B", "C", ""]

    page.click("#contexts a", "main")
    page.wait_for_function("main")
    assert [(row["Callee"], row["All"]) for row in page.table("#targets")] == [
        ("parseinlined", "1,000"),
        ("printinlined", "500"),
        ("Box<…>::put", "300"),
        ("puts", "100"),
    ]
    page.driver.back()
    page.wait_for_function("scan")


def test_long_numbers_are_grouped_and_stay_on_one_line(page):
    page.resize(420)
    page.report(saved("f:123456789012:2\n 1: 123456789012\n"))
    height = "return document.querySelector(arguments[0]).offsetHeight"
    heights = [page.script(height, f"#all-{key} strong") for key in ("counts", "functions")]
    assert heights[0] == heights[1]
    page.open_function("f")
    assert column(page.table("#contexts"), "Counts a start") == ["61,728,394,506.0"]


@pytest.mark.parametrize("base_flags", [["--text"], ["--extbinary", "--use-md5"]])
def test_comparison(page, base_flags):
    profdata("merge", *base_flags, saved(BASE, "base.txt"), "-o", "old.prof")
    page.report(saved(PROFILE), "--base=old.prof")
    assert page.texts("#moved strong") == ["2 functions changed"]
    assert "55.00% of the counts moved" in page.texts("#moved")[0]
    assert "2 are not chosen in the base, and 1 are chosen only there" in page.texts("#chosen")[0]
    rows = page.table("#functions")
    assert [(row["Trend"], row["Change"], row["Base share"], row["Share"]) for row in rows] == [
        ("shrank", "−50.00", "60.00%", "10.00%"),  # noqa: RUF001
        ("grew", "+50.00", "0.00%", "50.00%"),
        ("noise", "+5.00", "0.00%", "5.00%"),
        ("noise", "−5.00", "5.00%", "0.00%"),  # noqa: RUF001
        ("noise", "0.00", "25.00%", "25.00%"),
        ("noise", "0.00", "10.00%", "10.00%"),
    ]
    assert page.texts("#functions .tag") == ["new"]  # The other two may be chance.
    page.click("#colouring button", "Inlining")
    assert page.legend_of("main") == "Top level"
    page.open_function("parse")
    assert page.table("#counts") == [{"Offset": "1", "All": "1,000", "Base": "12,000", "": ""}]


def test_only_a_change_beyond_the_noise_is_new_or_gone(page):
    text = "steady:5000:1\n 1: 5000\n{0}_hot:5000:1\n 1: 5000\n{0}_rare:3:1\n 1: 3\n"
    page.report(saved(text.format("b")), "--base", saved(text.format("a"), "old.prof"))
    shown = set(column(page.table("#functions"), "Function"))
    assert shown == {"steady", "a_hotgone", "b_hotnew", "a_rare", "b_rare"}


@pytest.mark.parametrize(
    "text",
    [
        "main:400:0\n 1: 350\n 2: inlined:50\n  1: 50\n",
        "[main]:350:0\n 1: 350\n[main:2 @ inlined]:50:0\n 1: 50\n",
    ],
    ids=["nested", "flat"],
)
def test_a_function_that_was_never_seen_called_has_no_starts(page, text):
    page.report(saved(text))
    assert column(page.table("#functions"), "Est. starts") == ["0", "50"]
    page.open_function("main")
    assert column(page.table("#contexts"), "Est. starts") == ["0"]


def test_a_probe_is_not_written_as_a_line(page):
    page.report(saved("[main:60 @ f]:9:1\n 1: 9\n !CFGChecksum: 1\n"))
    page.open_function("f")
    assert page.texts("#contexts .step") == ["main at probe 60"]


def test_probes_of_changed_code_are_not_compared(page):
    text = "f:100:1\n 1: 100\n !CFGChecksum: {}\n"
    page.report(saved(text.format(1)), "--base", saved(text.format(2), "old.prof"))
    assert page.texts("#functions .tag") == ["code changed"]
    page.open_function("f")
    assert "Base" not in page.texts("#counts th")


def test_recursion_and_base_copies_count_once(page):
    flat = saved("[f]:100:1\n 1: 100\n[f:1 @ g]:30:1\n 1: 30\n[f:1 @ g:1 @ f]:7:1\n 1: 7\n")
    nest = ["--convert-sample-profile-layout=nest", "--generate-merged-base-profiles"]
    profdata("merge", *nest, "--text", flat, "-o", "nested.prof")
    assert "Attributes: 4" in Path("nested.prof").read_text()
    for profile in (flat, "nested.prof"):
        page.report(profile)
        rows = page.table("#functions")
        assert [(row["Own"], row["Total"]) for row in rows] == [("107", "137"), ("30", "37")]


def test_every_function_of_a_real_profile(page):
    profile = generated(build("shapes.cc", *PROBES), "--gen-cs-nested-profile=0")
    own = Counter()
    for context, total in re.findall(r"^\[(.*)\]:(\d+):", Path(profile).read_text(), re.M):
        own[context.split(" @ ")[-1]] += int(total)
    page.report(profile)
    page.script("const more = document.querySelector('#more'); while (!more.hidden) more.click()")
    shown = [number(text) for text in column(page.table("#functions"), "Own")]
    assert len(own) > 10
    assert [n for n in shown if n] == sorted((n for n in own.values() if n), reverse=True)
    assert number(page.texts("#all-counts strong")[0]) == own.total()


def test_density_is_the_same_on_the_page_and_in_the_terminal(page):
    program = build("shapes.cc", *PROBES)
    binary, recording = ("--binary", program.binary), program.trace().data
    flags = ("--precise", "--show-density", "--format=text")
    told = csprof("gen", *binary, recording, *flags, "-o", "app.prof").stdout
    assert re.search(r"Attributes: [4-7]", Path("app.prof").read_text())  # Some counts are copies.
    density = re.search(r">= ([\d.]+)", told)[1]
    assert f"has {density} counts" in csprof("check", "app.prof", *binary).stdout
    page.report("app.prof")
    assert f"has {float(density):,} counts" in page.texts("#verdict")[0]


def test_short_names(page):
    names = {
        "_ZNKSt6vectorIiSaIiEE4sizeEv": "vector<…>::size",
        "_Z3maxIiET_S0_S0_": "max<…>",
        "_ZN1AlsEi": "A::operator<<",
        "_ZN1AclEv": "A::operator()",
        "_ZNK1AcvbEv": "A::operator bool",
        "_ZN12_GLOBAL__N_11fEv": "(anonymous\u00a0namespace)::f",
        "_ZZ4mainENKUliE_clEi": "{lambda#1}::operator()",
        "_ZL1gv.__uniq.123": "g",
        "_ZSteqIiEbT_S0_": "std::operator==<…>",
        "_ZN4core3fmt5write17h0123456789abcdefE": "fmt::write",
    }
    page.report(saved("".join(f"{name}:{99 - i}:1\n 1: 1\n" for i, name in enumerate(names))))
    assert page.texts("#functions a") == list(names.values())


def test_names_stay_text(page):
    names = ["</script><img/src=x/onerror=alert(1)>", "<!--<script>", "\"'\\&lt;${x}{{data}}"]
    names += ["__proto__", "é\u2028\x01", "bad\udcff\udcc3"]
    text = "".join(f"{name}:{99 - i}:1\n 1: 9 {name}:5\n" for i, name in enumerate(names))
    page.report(saved(text, "<b>&.prof"))
    shown = [*names[:-1], "bad\ufffd\ufffd"]
    assert page.texts("#functions a") == shown
    assert [frame[1] for frame in page.frames()[1:]] == shown
    assert page.texts("#title") == ["<b>&.prof"]
    page.open_function(names[0])
    assert column(page.table("#targets"), "Callee") == names[:1]
    assert page.texts("img, b") == []
    Path("report.html").read_text(encoding="utf-8")


def test_says_what_it_leaves_out(page):
    wide = "".join(f"[f{i % 21000}:{i} @ g]:{i + 1}:1\n 1: 1\n" for i in range(30000))
    deep = "[" + "r:1 @ " * 249 + f"r]:{2**60}:1\n 1: 1\n"
    page.report(saved(wide + deep))
    graph, table, rounding = page.texts("#left-out li")
    assert f"the {21000 + 30000 + 250 - 50000:,} coldest or deepest contexts" in graph
    assert "the 1,002 coldest functions" in table
    assert "rounded" in rounding
    page.open_function("g")
    assert number(page.texts("#own strong")[0]) == sum(range(30001))
    assert page.table("#counts")[0]["All"] == "30,000"
    assert "The 24 hottest of 30,000" in page.texts("#contexts p")[0]


def source_rows(page):
    """The rows of the open function's source, by the first word of their comments."""
    marked = ((re.search(r"// (\w+)", row["Source"]), row) for row in page.table("#counts"))
    return {mark[1]: row for mark, row in marked if mark}


@pytest.mark.parametrize("flags", [PROBES, LINES], ids=["probes", "lines"])
def test_source_lines_have_their_counts(page, flags):
    program = build({"kinds.c": PROGRAM}, *flags)
    profile = generated(program, "--csspgo-preinliner=0", "--gen-cs-nested-profile=0")
    assert page.report(profile, "--binary", program.binary) == ""
    page.open_function("work")
    callers = [text.split(" at ")[0] for text in column(page.table("#contexts"), "Called from")]
    letters = dict(zip(callers, "ABC", strict=False))
    rows = source_rows(page)
    assert rows["ones"]["Line"] == "11"
    for mark, other in (("ones", "twos"), ("twos", "ones")):
        assert number(rows[mark][letters[mark]]) > 100
        assert number(rows[mark][letters[other]]) == 0
    assert number(rows["ones"]["All"]) / number(rows["twos"]["All"]) == pytest.approx(3, rel=0.2)
    assert number(rows["never"]["All"]) == 0
    twos = number(rows["twos"]["All"])

    page.click("#targets a", "add")
    page.wait_for_function("add")
    inlined = source_rows(page)["inlined"]
    assert inlined["Source"] == PROGRAM.splitlines()[4]
    assert number(inlined["All"]) == twos


def test_calls_on_one_line_do_not_add_up(page):
    profile = saved("work:250:50\n 3: 50\n 3: f:100\n  1: 100\n 3: g:100\n  1: 100\n")
    page.report(profile, "--binary", build({"kinds.c": PROGRAM}, *LINES).binary)
    page.open_function("work")
    assert source_rows(page)["ones"]["All"] == "100"


def test_source_that_has_moved(page):
    program = build({"kinds.c": PROGRAM}, *PROBES, "-fdebug-prefix-map=/=/gone/")
    profile = generated(program)
    assert "--source-dir" in page.report(profile, "--binary", program.binary)
    assert "no source for" in page.texts("#left-out")[0]

    os.mkdir("checkout")
    saved(
        "\ufeff" + PROGRAM.replace("\n", "\r\n").replace("ones", "ones \udcff\0"),
        "checkout/kinds.c",
    )
    os.utime("checkout/kinds.c", (0, program.binary.stat().st_mtime + 10))
    assert page.report(profile, "--binary", program.binary, "--source-dir=checkout") == ""
    page.open_function("work")
    assert source_rows(page)["ones"]["Source"] == "        sink *= 3; // ones \ufffd "
    assert "newer than the binary" in page.texts("dialog .notice")[0]

    os.remove("checkout/kinds.c")
    os.mkfifo("checkout/kinds.c")
    result = csprof("report", profile, "--binary", program.binary, "--source-dir=checkout")
    assert "missing" in result.stderr


def test_binary_of_other_code_gives_no_source():
    profile = generated(build({"kinds.c": PROGRAM}, *PROBES))
    other = build({"kinds.c": PROGRAM.replace("sink *= 3;", "while (sink--);")}, *PROBES)
    messages = csprof("report", profile, "--binary", other.binary).stderr
    assert "1 function whose code is not the profile's, such as work" in messages
    assert "while (sink--)" not in Path("report.html").read_text()
    without_probes = build({"kinds.c": PROGRAM}, *LINES).binary
    assert "has no probes" in csprof_error("report", profile, "--binary", without_probes)


@pytest.mark.threads
def test_page_depends_on_neither_threads_nor_format():
    program = build("shapes.cc", *PROBES)
    arguments = ["report", generated(program), "--binary", program.binary, "-o", "-"]
    first = csprof(*arguments, "-j1").stdout
    csprof("merge", "app.prof", "--extbinary", "-o", "app.prof")
    assert csprof(*arguments, "-j4").stdout == first


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "one profile"),
        (["missing.prof"], "missing.prof"),
        (["app.prof", "--base=missing.prof"], "missing.prof"),
        (["./report.html"], "replace the input"),
        (["app.prof", "--base=report.html"], "replace the input"),
        (["app.prof", "--binary=report.html"], "replace the input"),
        (["app.prof", "--base=probes.prof"], "probe-based"),
        (["app.prof", "--binary=app.prof"], "ELF"),
        (["app.prof", "--source-dir=."], "--binary"),
        (["app.prof", "--binary=app", "--source-dir=typo"], "typo: no such directory"),
        (["app.prof", "probes.prof"], "csprof merge"),
        (["app.prof", "--base-binary=app"], "add --base"),
        (["-", "--base=-"], "only one profile"),
    ],
)
def test_failure_keeps_the_old_page(arguments, message):
    saved(PROFILE)
    saved("f:1:1\n 1: 1\n !CFGChecksum: 1\n", "probes.prof")
    saved("old page", "report.html")
    assert message in csprof_error("report", *arguments)
    assert Path("report.html").read_text() == "old page"


def test_equal_functions_are_ranked_alike_whichever_was_named_first():
    pages = []
    for calls in ("x:5 y:5", "y:5 x:5"):
        Path("in.prof").write_text(f"main:10:1\n 1: 10 {calls}\nx:5:5\n 1: 5\ny:5:5\n 1: 5\n")
        pages.append(csprof("report", "in.prof", "-o", "-").stdout)
    assert pages[0] == pages[1]
