"""A reader's way through the report, from a recording on, in Chromium and in Firefox."""

import json
import re
from pathlib import Path

import pytest
from report_samples import BASE, PROFILE, column, number, saved
from selenium.webdriver.common.keys import Keys

from support import LINES, PROBES, build, csprof, csprof_error, projects, run

PRINTING = """\
#include <stdio.h>
int main(void)
{
    char text[400];
    for (int i = 0; i < 60; i++)
        snprintf(text, sizeof text, "%.300f", 1e-300 * i);
    for (volatile int i = 0; i < 3000; i++)
        ;
}
"""

# `hottest` has eight callers. `small` is worth inlining, and `rare` is not.
DEEP = """\
#include <stdlib.h>
#define CALLED __attribute__((noinline, disable_tail_calls))
#define LEVEL(name, next) CALLED void parse_the_level_##name(int n) { next(n); sink++; }
volatile long sink;
CALLED void small(void) { sink++; }
CALLED void hottest(int n) { for (int i = 0; i < n; i++) if (sink & 1) small(); else sink += 3; }
CALLED void other(void) { for (int i = 0; i < 100; i++) sink ^= i; }
LEVEL(seven, hottest)
LEVEL(six, parse_the_level_seven)
LEVEL(five, parse_the_level_six)
LEVEL(four, parse_the_level_five)
LEVEL(three, parse_the_level_four)
LEVEL(two, parse_the_level_three)
LEVEL(one, parse_the_level_two)
int main(int count, char **words)
{
    for (int i = 0, n = atoi(words[1]); i < 1500; i++) {
        parse_the_level_one(n);
        other();
    }
}
"""
LEVELS = ["seven", "six", "five", "four", "three", "two", "one"]
CALLERS = [*(f"parse_the_level_{level}" for level in LEVELS), "main"]


@pytest.fixture(scope="module")
def deep():
    return build({"deep.c": DEEP}, *PROBES)


def generated(program, recording, name="app.prof"):
    csprof("gen", "--precise", "--binary", program.binary, recording.data, "-o", name)
    return name


def chain(depth, leaves):
    """A flat profile in which f0 calls f1 and so on, and the last of those calls the leaves."""
    callers = "".join(f"f{level}:1 @ " for level in range(depth))
    return "".join(f"[{callers}{name}]:{size}:1\n 1: {size}\n" for name, size in leaves.items())


def test_says_what_became_of_the_samples(any_page):
    page, program = any_page, build({"printing.c": PRINTING}, *PROBES)
    arguments = ("--binary", program.binary, program.trace().data)
    told = csprof("gen", "--precise", *arguments, "-o", "app.prof", "--stats=stats.json").stderr
    samples = json.loads(Path("stats.json").read_text())["binaries"][0]["samples"]
    used, total = samples["used"], samples["total"]
    assert 0 < used < total / 5

    account = told[told.index(f"  {total} samples read") :]
    advice = "to see other code, make a report with its file as --binary"
    account = account.replace("--all-binaries profiles the other code too", advice)
    assert advice in account and page.report(*arguments).endswith(account)
    assert page.in_view("#verdict strong") == ["! Most samples were dropped"]
    assert page.texts("#all-samples *") == ["Samples used", f"{used:,}", f"of {total:,} read"]
    dropped = [
        f"{number(row['Number'])} {row['Fate']}"
        for row in page.table("#fates")
        if row["Fate"].startswith("dropped")
    ]
    assert dropped == re.findall(r"^    (.*)", account, re.M)
    assert dropped[0].startswith(f"{total - used} dropped outside the binary")
    assert page.in_view("#files .code")[0] == "libc.so.6"

    page.report("app.prof")
    assert page.texts("#all-samples strong") == ["Unknown"]


def test_callers_lead_up_to_main(any_page, deep):
    page, recording = any_page, deep.trace("300")
    page.report(generated(deep, recording))
    of_profile = {row["Function"]: row["Own"] for row in page.table("#functions")}
    page.open_function("hottest")
    assert page.texts("#contexts tbody tr:first-child a") == CALLERS

    page.report(recording.data, "--binary", deep.binary)
    assert {row["Function"]: row["Own"] for row in page.table("#functions")} == of_profile
    assert [frame[1] for frame in page.frames()[1:10]] == [*reversed(CALLERS), "hottest"]
    page.click("#functions a")
    page.wait_for_function("hottest")
    for caller in CALLERS:
        page.click("#callers a")
        page.wait_for_function(caller)
    assert page.texts("#callers") == []


@pytest.mark.parametrize("width", [1280, 640])
def test_a_chain_of_callers_is_shown_whole(any_page, deep, width):
    page = any_page
    page.resize(width)
    page.report(deep.trace("300").data, "--binary", deep.binary)
    page.open_function("hottest")
    assert page.in_view("#contexts a") == CALLERS

    page.report(saved(chain(30, {"leaf": 9})))
    page.open_function("leaf")
    assert page.in_view("#contexts a")[-1] == "f0"
    page.click("#contexts button", "22 more")
    assert page.in_view("#contexts a") == [f"f{level}" for level in reversed(range(30))]
    page.click("#contexts button", "Show in graph")
    page.wait_for_function(None)
    assert page.zoomed() == "leaf"


def test_back_and_reload_keep_the_view(any_page):
    def settings():
        search = page.script("return document.querySelector('#search').value")
        return search, page.texts("th[aria-sort=ascending]"), page.texts("#functions a")

    page = any_page
    page.report(saved(PROFILE))
    page.click(".frame", "main")
    page.click(".frame", "parse")
    page.search("a")
    page.click("th button", "Total")
    page.click("th button", "Total")
    chosen = ("a", ["Total"], ["parse", "scan", "main"])
    page.open_function("scan")
    page.driver.reload()
    page.wait_for_function("scan")
    page.click("#contexts a", "main")
    page.wait_for_function("main")
    page.click("dialog button", "Close")
    page.wait_for_function(None)
    page.open_function("parse")
    page.press(Keys.ESCAPE)
    page.wait_for_function(None)
    assert (page.zoomed(), settings()) == ("parse", chosen)
    for outer in ("main", "All counts"):
        page.driver.back()
        page.wait_until(lambda: page.zoomed() == outer)  # noqa: B023
        assert settings() == chosen and page.texts("dialog[open]") == []


def test_any_address_opens(page):
    page.report(saved(PROFILE))
    address = Path("report.html").resolve().as_uri()
    page.driver.navigate(address + "#zoom=99&from=x&function=-1&sort=length&colour=1&calls=2")
    assert page.zoomed() == "All counts" and len(page.table("#functions")) == 5
    page.driver.navigate(address + "#function=0&search=scan")
    page.wait_for_function("scan")
    page.press(Keys.ESCAPE)
    page.wait_for_function(None)
    assert page.texts("#functions a") == ["scan"]


def test_a_zoom_shows_what_is_below_and_the_way_out(any_page):
    page = any_page
    page.report(saved(chain(40, {"wide": 9814, **{f"small{i}": 1 for i in range(186)}})))
    assert page.in_view("#zoomed") == []
    page.click(".frame", "f38")
    assert page.in_view(".frame") == ["f39", "wide", "186 smaller contexts"]
    page.click(".frame", "186 smaller contexts")
    assert page.in_view("#zoomed") == ["Zoomed to 1.86% of all counts"]
    assert page.in_view("#path button") == ["36 more", "f36", "f37", "f38", "f39"]
    assert len(page.in_view(".frame")) == 1 + 186
    assert page.texts("#pointed p") == ["186 smaller contexts", "186 counts (1.86%)"]

    page.click("#kind")
    page.press(Keys.ESCAPE)
    assert page.zoomed() == "f39"
    page.click("#zoom-out")
    assert page.zoomed() == "f38"
    page.click("#path button", "f35")
    assert page.zoomed() == "f35"
    page.click("#show-all")
    assert page.zoomed() == "All counts" and page.in_view("#zoomed") == []


def test_open_function_opens_the_frame_that_was_pointed_at(any_page):
    page = any_page
    sizes = {"wide": 800, "middling": 100, "thin": 40, "thinner": 30, "slim": 20, "last": 10}
    page.report(saved("".join(chain(1, {f"{name}:1 @ leaf": n}) for name, n in sizes.items())))
    for name in ("wide", "middling", "thin", "last"):
        x, y = page.point_of(".frame", name)
        page.move((x, y))
        goal_x, goal_y = page.point_of("[aria-label='Open function']")
        page.click_at(*((x + (goal_x - x) * i // 4, y + (goal_y - y) * i // 4) for i in range(5)))
        page.wait_for_function(name)
        page.press(Keys.ESCAPE)
        page.wait_for_function(None)


def test_colour_and_text_of_a_change_agree(any_page):
    def flat(inner, outer, few):
        text = chain(1, {"steady": 10**6, "few": few, "wrapper": outer, "wrapper:1 @ inner": inner})
        return text + f"[f0]:{4 * 10**6 - inner - outer}:1\n 1: 1\n"

    def told(name):
        page.move(page.point_of(".frame", name))
        return page.legend_of(name), *page.texts("#pointed .more, #pointed .less")

    page = any_page
    base = saved(flat(inner=2_400_000, outer=100_000, few=17), "old.prof")
    page.report(saved(flat(inner=100_000, outer=500_000, few=24)), "--base", base)
    assert told("wrapper") == ("Halved", "−38.00")  # noqa: RUF001
    assert told("steady") == ("Within the noise",)
    page.click("#colouring button", "Function change")
    assert told("wrapper") == ("Doubled or new", "+8.00")
    assert {row["Function"]: row["Trend"] for row in page.table("#functions")}["few"] == "noise"

    page.click("th button", "Change")
    assert page.texts("#functions a") == ["f0", "wrapper", "few", "steady", "inner"]
    page.click("th button", "Change")
    assert page.texts("#functions a") == ["inner", "steady", "few", "wrapper", "f0"]


def test_two_runs_of_one_input_are_within_the_noise(any_page, deep):
    page, first = any_page, deep.trace("300")
    for second, has_changed in [(deep.trace("300", period=1009), False), (deep.trace("30"), True)]:
        profiles = generated(deep, first, "old.prof"), generated(deep, second)
        for old, new in (profiles, (first.data, second.data)):
            page.report(new, "--base", old, "--binary", deep.binary)
            assert set(column(page.table("#functions"), "Change")) != {"0.00"}
            assert (page.texts("#moved strong") != ["Within the noise"]) == has_changed
            assert (page.legend_of("hottest") != "Within the noise") == has_changed


def test_names_can_be_told_apart_and_found(any_page):
    lexer = "_ZN8nlohmann6detail5lexerINS_10basic_jsonISt3mapSt6vectorEEPKcE"
    adapter = "_ZN8nlohmann6detail37a_very_long_name_for_an_input_adapterIPKcE"
    names = {
        f"{lexer}3getEv": "lexer<…>::get",
        f"{adapter}13get_characterEv": "a_very_long_name_for_an_input_adapter<…>::get_character",
        "_Z5weighi": "weigh(int)",
        "_Z5weighRKSt6vectorIiSaIiEE": "weigh(vector<…> const&)",
        "_ZNSt6vectorIiSaIiEE5clearEv": "vector<…>::clear [int]",
        "_ZNSt6vectorI4ItemSaIS0_EE5clearEv": "vector<…>::clear [Item]",
        "_ZN1A4sizeEv": "A::size",
        "_ZNK1A4sizeEv": "A::size [const]",
        "_ZN1AC1Ev": "A::A",
        "_ZN1AC2Ev": "A::A [#2]",
    }
    page = any_page
    page.resize(640)
    page.report(saved("".join(f"{name}:{99 - i}:1\n 1: 1\n" for i, name in enumerate(names))))
    assert page.script("return document.documentElement.scrollWidth") <= 640
    page.point_of("#functions a", "A::A [#2]")
    assert page.in_view("#functions a") == list(names.values())
    for words, found in [
        ("lexer::get", "lexer<…>::get"),
        ("lexer<...>::get", "lexer<…>::get"),
        ("detail::lexer::get", "lexer<…>::get"),
        ("weigh(vector<…> const&)", "weigh(vector<…> const&)"),
        ("vector::clear [item]", "vector<…>::clear [Item]"),
    ]:
        page.search(words)
        assert page.texts("#functions a") == [found]


def test_all_works_by_keyboard(any_page):
    page = any_page
    page.report(saved(PROFILE))
    page.press("/", Keys.TAB, Keys.TAB)
    assert page.focused() == "All counts"
    page.press(Keys.DOWN, Keys.DOWN, Keys.RIGHT, Keys.ENTER)
    assert page.zoomed() == "print"
    page.press("o")
    page.wait_for_function("print")
    page.press(Keys.ESCAPE)
    page.wait_for_function(None)
    assert page.focused() == "print"
    page.press(Keys.ESCAPE)
    assert page.frames()[:2] == [(0, "main", 0, 1), (1, "parse", 0, 0.57)]
    page.press("/", "pars", Keys.ENTER, Keys.ENTER)
    page.wait_for_function("parse")


def test_theme_is_the_systems_until_it_is_switched(any_page):
    def is_dark():
        colour = page.script("return getComputedStyle(document.documentElement).backgroundColor")
        return int(re.findall(r"\d+", colour)[0]) < 128

    page = any_page
    page.report(saved(PROFILE), "--base", saved(BASE, "old.prof"))
    assert is_dark() == page.driver.prefers_dark
    page.click("#theme")
    assert is_dark() != page.driver.prefers_dark


def test_fits_a_phone(page, deep):
    page.resize(360)
    page.report(deep.trace("30").data, "--base", deep.trace("300").data, "--binary", deep.binary)
    page.click("#account summary")
    assert page.script("return document.documentElement.scrollWidth") <= 360


def test_choices_are_those_in_the_profile(page, deep):
    def choices():
        return sorted(list(row.values())[1] for row in page.table("#calls"))

    recording = deep.trace("300")
    page.report(generated(deep, recording))
    of_profile = choices()
    assert any(call.startswith("small in hottest at probe") for call in of_profile)
    page.report(recording.data, "--binary", deep.binary)
    assert choices() == of_profile
    assert page.legend_of("small") == "Chosen for inlining, was a call"
    page.click("#call-kinds button", "Not chosen")
    assert choices() and not set(choices()) & set(of_profile)


# The profile has `outer` only as a copy of the inlinee in `often`, with `middle` inlined. That is
# no choice for the one call from main, which is not sampled, and under which alone `leaf` runs.
COPIED = """\
#define CALLED __attribute__((noinline, disable_tail_calls))
volatile long sink;
CALLED void leaf(void) { sink++; }
CALLED void middle(int n) { for (volatile int i = 0; i < n; i++) leaf(); }
CALLED void outer(int n) { middle(n); }
CALLED void often(void) { for (int i = 0; i < 30000; i++) outer(0); }
int main(void) { outer(30000); often(); }
"""


def test_a_copy_in_the_profile_is_not_taken_for_a_choice(page):
    def own_counts(*arguments):
        page.report(*arguments)
        rows = page.table("#functions")
        return {row["Function"]: row["Own"] for row in rows if number(row["Own"])}

    program = build({"copied.c": COPIED}, *PROBES)
    recording = program.trace(period=1009)
    of_profile = own_counts(generated(program, recording))
    assert own_counts(recording.data, "--binary", program.binary) == of_profile
    assert page.legend_of("leaf") == "Chosen for inlining, was a call"


@pytest.mark.parametrize("flags", [[], ["--precise"], ["--use-dwarf-correlation"]])
def test_counts_files_give_the_page_of_their_recordings(page, deep, flags):
    def shown(*arguments):
        page.report(*arguments, "--binary", deep.binary)
        return page.texts("#cards, #fates"), page.table("#functions"), page.frames()

    inputs = deep.trace("300").data, deep.trace("30").text
    csprof("count", "--binary", deep.binary, *inputs, *flags, "-o", "app.counts")
    of_counts = shown("app.counts")
    if "--use-dwarf-correlation" in flags:
        assert page.texts("#kind")[0].startswith("Recording, counted by lines")
    else:
        assert shown(*inputs, f"--precise={int(bool(flags))}") == of_counts


@pytest.mark.parametrize("path", ["-", "/dev/stdin"])
def test_only_a_profile_may_be_piped(deep, path):
    recording, arguments = deep.trace("30"), ("report", path, "--binary", deep.binary)
    for piped in (recording.data, recording.text):
        assert "save them to a file" in csprof_error(
            *arguments, input=piped.read_bytes(), text=False
        )
    csprof(*arguments, input=Path(generated(deep, recording)).read_bytes(), text=False)


def test_recording_without_stacks_and_a_base_of_another_binary(page):
    old, new = (build({"deep.c": DEEP}, *LINES, *flags) for flags in ([], ["-O1"]))
    base, recording = (program.trace("30", stacks=False).data for program in (old, new))
    arguments = (recording, "--binary", new.binary, "--base", base)
    assert "binary that ran" in csprof_error("report", *arguments)
    assert "--binary=FILE" in csprof_error("report", recording)
    page.report(*arguments, "--base-binary", old.binary)
    assert "without call stacks" in page.texts("#kind")[0]
    assert {"hottest", "other"} <= set(page.texts("#functions a"))


# A recipe with probes fails, with a message that is full of paths.
REFUSES_PROBES = """\
if readelf --sections --wide "$1" | grep -q pseudo_probe; then
    echo "<b>$PWD/work.c: no -I/usr/include/x in '/opt/some/file.h' or a/b" >&2
    exit 1
fi
"""


@pytest.fixture(scope="module")
def optimized(tmp_path_factory):
    folder = projects.checkout(tmp_path_factory.mktemp("optimized") / "my app", only="Makefile")
    judge = REFUSES_PROBES + projects.LIKES_ANY_RECIPE
    return folder, projects.optimize("--effort=2", judge=judge, cwd=folder).json


def symbol_sizes(binary):
    symbols = (line.split() for line in run("nm", "-S", binary).stdout.splitlines())
    return {words[3]: f"{int(words[1], 16):,}" for words in symbols if len(words) == 4}


def test_page_of_optimize(any_page, optimized):
    page, (folder, result) = any_page, optimized
    path = folder / "csprof-profile" / "report.html"
    assert path.stat().st_size < 40_000
    assert not re.search(r"/(tmp|usr|opt)/|my app", path.read_text())
    page.resize(640)
    page.open(path)
    assert page.script("return document.documentElement.scrollWidth") <= 640
    assert page.texts("#result strong") == ["2.00 times as fast as your build"]
    assert page.texts("#recipe strong") == [result["recipe"]] == ["lines+thinlto"]
    rows = [text.replace(" ", "") for text in page.texts("#speed-ups tr:has(.plot)")]
    assert rows[1:] == [
        f"lines+thinlto2.0002.000to2.000{result['rounds']}rounds",
        f"acopyofyourbuild1.0001.000to1.000{result['control']['rounds']}rounds",
    ]
    assert len(page.texts(".plot.faster")) == 2
    [reason] = page.texts("#speed-ups .rest-of-row")
    assert "<b>./work.c: no -Ix in 'file.h' or a/b" in reason

    functions = {row["Function"]: row for row in page.table("#programs")}
    plain = symbol_sizes(folder / "judge.plain")
    shares = [float(row["Share"].strip("<>%")) for row in functions.values()]
    assert sum(shares) == pytest.approx(100, abs=0.1)
    assert "No longer calls step." in functions["churn"]["What changed"]
    kept = functions["scramble"]
    now = next(size for name, size in symbol_sizes(folder / "app").items() if "scramble" in name)
    assert kept["Bytes"] == f"{plain['scramble']} → {now}"
    assert functions["churn"]["Call sites"] == "2 → 1"


def test_page_of_optimize_explains_nocontexts(page, optimized):
    text = (optimized[0] / "csprof-profile" / "report.html").read_text()
    page.open(saved(text.replace("lines+thinlto", "lines+nocontexts"), "other.html"))
    assert "made without calling contexts" in page.script("return document.body.innerText")


def test_page_of_optimize_when_nothing_is_faster(page):
    projects.checkout(only="Makefile")
    result = projects.optimize(judge='"$1" >/dev/null; echo 100 points').json
    page.open("csprof-profile/report.html")
    assert page.texts("#result *")[1:] == ["Your own build stays", result["reason"]]
    assert len(page.texts(".plot")) == 3 and page.texts(".faster, #programs *") == []
