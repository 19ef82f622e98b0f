"""With --precise, Clang's IR has the counts of every function that ran, and has them once."""

import re
from pathlib import Path

import pytest

from support import LINES, PROBES, build, cached, csprof, ir, profdata

KINDS = pytest.mark.parametrize("kind", [PROBES, LINES], ids=["probes", "lines"])
STACKS = pytest.mark.parametrize("stacks", [True, False], ids=["contexts", "no contexts"])
KEEP_POINTERS = ("-mllvm", "-disable-icp")  # A call that is inlined takes its share of the counts.

# Each function that holds LOOP is called once in each round, and turns 20 times.
HEAD = """
extern volatile unsigned sink;
#define LOOP \\
    _Pragma("nounroll") for (int i = 0; i < 20; i++) \\
        if ((x = x * 1664525u + 1013904223u) >> 29 == 0) \\
            sink = x;
"""


def function(declaration):
    return f"{declaration}\n{{\n    LOOP\n    return x;\n}}\n"


def main(*calls):
    body = "".join(f"        x = {call};\n" for call in calls)
    return (
        "volatile unsigned sink;\nint main(int argc, char **argv)\n{\n    unsigned x = argc;\n"
        f"    for (int n = 0; n < 1500; n++) {{\n{body}    }}\n    return x == 1;\n}}\n"
    )


def generate(program, *flags, stacks=True):
    """Writes app.prof, and returns the messages."""
    # Where samples fall depends on the checkout's path, so counts need enough of them to agree.
    samples = program.trace(stacks=stacks, period=67).data
    return csprof("gen", "--binary", program.binary, samples, *flags, "-o", "app.prof").stderr


def assert_ran_equally(functions, *names):
    entries = {name: functions[name].entry_count for name in names}
    assert min(entries.values()) > 50, entries
    assert max(entries.values()) < 1.4 * min(entries.values()), entries
    for name in names:
        assert functions[name].heaviest > 10 * entries[name], name


def named(functions, part):
    (name,) = [name for name in functions if part in name]
    return name


def as_text(profile):
    return csprof("merge", profile, "--text", "-o", "-").stdout


def cached_text(name, text):
    return cached([name, text], lambda folder: (folder / name).write_text(text)) / name


def total_count(profile):
    summary = profdata("show", "--detailed-summary", profile).stdout
    return int(re.search(r"Total count: (\d+)", summary)[1])


TWO_FILES = {
    "two_main.c": HEAD + "unsigned work(unsigned);\n" + main("work(x)"),
    "two_work.c": HEAD + function("unsigned work(unsigned x)"),
}

OBSTACLES = {
    "obstacles.c": HEAD
    + "unsigned other_file(unsigned), pointed_elsewhere(unsigned);\n"
    + function("__attribute__((noinline)) unsigned never_inlined(unsigned x)")
    + function("__attribute__((noinline, optnone)) unsigned unoptimized(unsigned x)")
    + function("__attribute__((weak)) unsigned interposable(unsigned x)")
    + function('__attribute__((target("sse4.2"))) unsigned other_features(unsigned x)')
    + function("__attribute__((noinline)) unsigned pointed_at(unsigned x)")
    + function("__attribute__((noinline)) unsigned aliased(unsigned x)")
    + function("__attribute__((noinline)) unsigned called_back(unsigned x)")
    + """
unsigned alias(unsigned) __attribute__((alias("aliased")));
unsigned (*volatile near)(unsigned) = pointed_at, (*volatile far)(unsigned) = pointed_elsewhere;
unsigned variadic(unsigned x, ...)
{
    __builtin_va_list more;
    __builtin_va_start(more, x);
    x += __builtin_va_arg(more, unsigned);
    __builtin_va_end(more);
    LOOP
    return x;
}
"""
    + main(
        *(f"{name}(x)" for name in ("never_inlined", "unoptimized", "interposable", "other_file")),
        *(f"{name}(x)" for name in ("other_features", "near", "far", "alias")),
        "variadic(x, n)",
    ),
    "elsewhere.c": HEAD
    + "unsigned called_back(unsigned);\n"
    + function("unsigned pointed_elsewhere(unsigned x)")
    + function("static __attribute__((noinline)) unsigned behind_other_file(unsigned x)")
    + "unsigned other_file(unsigned x)\n{\n    LOOP\n"
    + "    x = called_back(x);\n    return behind_other_file(x) + 1;\n}\n",
}


@KINDS
@STACKS
def test_callees_that_cannot_be_inlined_get_their_counts_once(kind, stacks):
    program = build(OBSTACLES, *kind)
    assert "--precise" not in generate(program, "--precise", stacks=stacks)
    functions = ir.rebuild(program.sources, "app.prof", *kind)
    assert_ran_equally(
        functions,
        *("never_inlined", "unoptimized", "interposable", "other_features", "variadic", "aliased"),
        *("pointed_at", "pointed_elsewhere", "other_file", "called_back"),
        named(functions, "behind_other_file"),
    )


def test_copies_are_left_out_of_the_summary_and_can_be_taken_out_again():
    program = build(OBSTACLES, *PROBES)
    generate(program, "--precise")
    assert "!Attributes: 6" in as_text("app.prof")
    copied = total_count("app.prof")
    csprof("merge", "app.prof", "--convert-sample-profile-layout=cs", "-o", "undone.prof")
    generate(program, "--precise", "--gen-cs-nested-profile=0")
    assert copied == pytest.approx(total_count("app.prof"), rel=0.02)
    assert total_count("undone.prof") == pytest.approx(total_count("app.prof"), rel=0.01)


def test_the_default_warns_of_a_callee_in_another_file():
    program = build(TWO_FILES, *PROBES)
    assert re.search(r"warning: .* 9\d% .* other files.*--precise", generate(program))
    assert not ir.rebuild(program.sources, "app.prof", *PROBES)["work"].branches
    assert "--precise\n" not in generate(program, "--precise")
    assert_ran_equally(ir.rebuild(program.sources, "app.prof", *PROBES), "work")


def test_the_default_is_silent_where_it_loses_nothing():
    source = (
        HEAD + function("__attribute__((noinline)) unsigned work(unsigned x)") + main("work(x)")
    )
    program = build({"one_file.c": source}, *PROBES)
    assert "may lose" not in generate(program)
    assert_ran_equally(ir.rebuild(program.sources, "app.prof", *PROBES), "work")


def test_static_functions_get_counts_under_md5_names():
    source = HEAD + function("static __attribute__((noinline)) unsigned work(unsigned x)")
    program = build({"hashed.c": source + main("work(x)")}, *PROBES)
    assert re.search("MD5 names.*--precise", generate(program, "--use-md5"))
    generate(program, "--use-md5", "--precise")
    csprof("merge", "app.prof", "-o", "merged.prof")
    functions = ir.rebuild(program.sources, "merged.prof", *PROBES)
    assert_ran_equally(functions, named(functions, "work"))


def test_every_target_of_a_table_of_functions_gets_counts():
    names = [f"operation{n}" for n in range(6)]
    source = HEAD + "".join(function(f"unsigned {name}(unsigned x)") for name in names)
    source += f"unsigned (*table[])(unsigned) = {{{', '.join(names)}}};\n"
    program = build({"table.c": source + main("table[n % 6](x)")}, *PROBES)

    def without_counts():
        functions = ir.rebuild(program.sources, "app.prof", *PROBES)
        return [name for name in names if not functions[name].heaviest]

    assert re.search("indirect calls.*--precise", generate(program))
    assert len(without_counts()) > 3
    generate(program, "--precise")
    assert not without_counts()


def test_thin_lto_still_inlines_across_files():
    program = build(TWO_FILES, *PROBES)
    generate(program, "--precise")
    assert " work:" in as_text("app.prof")
    rebuilt = ir.rebuild_with_thin_lto(program.sources, "app.prof", *PROBES)["main"]
    assert "work" not in rebuilt.callees
    assert len(rebuilt.branches) >= 3


@KINDS
@STACKS
def test_what_lto_inlined_has_counts_in_a_build_without_it(kind, stacks):
    program = build(TWO_FILES, *kind, "-flto=thin")
    generate(program, "--precise", stacks=stacks)
    csprof("merge", "app.prof", "-o", "merged.prof")
    assert total_count("merged.prof") == total_count("app.prof")
    assert ir.rebuild(program.sources, "merged.prof", *kind)["work"].heaviest > 1000


@KINDS
def test_an_inlinee_is_not_added_to_its_copy(kind):
    source = HEAD + function("unsigned inlined(unsigned x)")
    source += function("__attribute__((noinline)) unsigned called(unsigned x)")
    program = build({"inlinee.c": source + main("inlined(x)", "called(x)")}, *kind)
    generate(program, "--precise", stacks=False)
    functions = ir.rebuild(program.sources, "app.prof", *kind, "-fno-inline")
    assert functions["inlined"].heaviest == pytest.approx(functions["called"].heaviest, rel=0.3)


@KINDS
def test_a_target_that_an_earlier_profile_promoted_keeps_its_counts(kind):
    sources = {
        "caller.c": HEAD + "extern unsigned (*pointer)(unsigned);\n" + main("pointer(x)"),
        "target.c": HEAD
        + function("static unsigned target(unsigned x)")
        + "unsigned (*volatile pointer)(unsigned) = target;\n",
    }
    generate(build(sources, *kind), "--precise", "--format=text")
    first = cached_text("first.prof", Path("app.prof").read_text())
    program = build(sources, *kind, "-flto=thin", f"-fprofile-sample-use={first}")
    generate(program, "--precise", stacks=False)
    assert re.search(r"^ +[\d.]+: _ZL6target", as_text("app.prof"), re.M)
    functions = ir.rebuild(program.sources, "app.prof", *kind)
    assert functions[named(functions, "target")].heaviest > 1000


RECURSIVE = """
unsigned pong(unsigned, int);
__attribute__((noinline)) unsigned itself(unsigned x, int depth)
{
    LOOP
    return depth ? itself(x, depth - 1) / 3 : x;
}
__attribute__((noinline)) unsigned ping(unsigned x, int depth)
{
    LOOP
    return pong(x, depth) / 3;
}
__attribute__((noinline)) unsigned pong(unsigned x, int depth)
{
    LOOP
    return depth ? ping(x, depth - 1) / 3 : x;
}
"""


@KINDS
def test_recursive_functions_get_the_counts_of_every_level(kind):
    source = HEAD + RECURSIVE + function("__attribute__((noinline)) unsigned plain(unsigned x)")
    calls = main("itself(x + n, 2)", "ping(x + n, 2)", "plain(plain(plain(x)))")
    program = build({"recursive.c": source + calls}, *kind)
    generate(program, "--precise")
    functions = ir.rebuild(program.sources, "app.prof", *kind)
    assert_ran_equally(functions, "itself", "ping", "pong", "plain")


def test_a_call_that_is_all_of_its_block_stays_hot_by_lines():
    source = HEAD + "__attribute__((noinline)) void work(unsigned x)\n{\n    LOOP\n}\n"
    source += "__attribute__((noinline)) unsigned mostly(unsigned x)\n{\n"
    source += "    if (x % 16)\n        work(x);\n    return x * 5 + 1;\n}\n"
    program = build({"mostly.c": source + main("mostly(x)")}, *LINES)
    generate(program, "--precise")
    ((skipped, called),) = ir.rebuild(program.sources, "app.prof", *LINES)["mostly"].branches
    assert called > 5 * skipped


def test_the_copy_left_out_of_line_keeps_its_own_context():
    source = HEAD + "unsigned pick(unsigned x, int odd)\n{\n    if (odd) {\n        LOOP\n"
    source += "    }\n    return x + 1;\n}\nunsigned (*volatile pointer)(unsigned, int) = pick;\n"
    source += "volatile int yes = 1;\n"
    program = build({"pick.c": source + main("pick(x, yes)", "pointer(x, 0)")}, *PROBES)
    generate(program, "--precise", stacks=False)
    pick = ir.rebuild(program.sources, "app.prof", *PROBES, *KEEP_POINTERS)["pick"]
    assert pick.entry_count > 50 and pick.heaviest < 2 * pick.entry_count


MERGED_CALLS = """
volatile unsigned left, right, rarely;
__attribute__((noinline)) unsigned choose(unsigned x)
{
    if (%s) {
        left = x;
        x = work(x);
    } else {
        right = rarely = x;
        x = work(x);
    }
    return x / 3;
}
"""


@pytest.mark.parametrize(("condition", "site"), [("x % 16", 3), ("x % 16 == 0", 5)])
def test_a_call_that_lost_its_probe_is_given_the_hotter_site(condition, site):
    source = HEAD + function("__attribute__((noinline)) unsigned work(unsigned x)")
    source += MERGED_CALLS % condition + main("choose(x + n)")
    program = build({"merged.c": source}, *PROBES)
    flags = ("--csspgo-preinliner=0", "--gen-cs-nested-profile=0", "--csprof-merge-cold-context=0")

    def contexts_of_work():
        return re.findall(r"^\[(.*work)\]", Path("app.prof").read_text(), re.M)

    assert re.search("no probe; pass --precise", generate(program, *flags, "--format=text"))
    assert contexts_of_work() == ["work"]
    generate(program, *flags, "--format=text", "--precise")
    assert contexts_of_work() == [f"main:5 @ choose:{site} @ work"]


JSON = """
#include <nlohmann/json.hpp>
int main()
{
    nlohmann::json table = {{"id", 1}, {"v", 1.5}, {"s", "some text"}, {"a", {1, 2, 3}}};
    size_t size = 0;
    for (int i = 0; i < 500; i++)
        size += table.dump().size();
    return size == 0;
}
"""


@pytest.mark.more_tools
def test_every_context_of_a_json_writer_starts_at_main():
    program = build({"json.cc": JSON}, *PROBES)
    flags = ("--csspgo-preinliner=0", "--gen-cs-nested-profile=0", "--csprof-merge-cold-context=0")

    def share_under_main(*more):
        generate(program, *flags, "--format=text", *more)
        totals = re.findall(r"^\[(\w+).*\]:(\d+)", Path("app.prof").read_text(), re.M)
        return sum(int(n) for top, n in totals if top == "main") / sum(int(n) for _, n in totals)

    assert share_under_main() < 0.8
    assert share_under_main("--precise") > 0.98


COPIES = (
    "#include <coroutine>\n"
    + HEAD
    + function(
        'extern "C" __attribute__((target_clones("sse4.2", "default")))\n'
        "unsigned cloned(unsigned x)"
    )
    + function('__attribute__((target("default"))) unsigned versioned(unsigned x)')
    + function('__attribute__((target("sse4.2"))) unsigned versioned(unsigned x)')
    + """
struct task {
    struct promise_type {
        using handle = std::coroutine_handle<promise_type>;
        task get_return_object() { return {handle::from_promise(*this)}; }
        std::suspend_always initial_suspend() { return {}; }
        std::suspend_always final_suspend() noexcept { return {}; }
        void return_void() {}
        void unhandled_exception() {}
    };
    std::coroutine_handle<promise_type> handle;
};
__attribute__((noinline)) task resumed(unsigned x)
{
    for (;;) {
        LOOP
        co_await std::suspend_always{};
    }
}
task running = resumed(1);
static unsigned triple(unsigned x) { return sink = x * 3; }
static unsigned halve(unsigned x) { return sink = x / 2; }
__attribute__((noinline)) static unsigned special(unsigned x, unsigned (*last)(unsigned))
{
    LOOP
    return last(x) + 1;
}
"""
    + main(
        "cloned(x)",
        "versioned(x)",
        "(running.handle.resume(), x)",
        "special(x, triple)",
        "special(x, halve)",
    )
)


@KINDS
@STACKS
def test_versions_coroutines_and_specializations_get_counts(kind, stacks):
    flags = (*kind, "-std=c++20", "-mllvm", "-force-specialization")
    program = build({"copies.cc": COPIES}, *flags)
    assert "may lose" in generate(program, stacks=stacks)
    generate(program, "--precise", stacks=stacks)
    functions = ir.rebuild(program.sources, "app.prof", *flags)
    assert_ran_equally(functions, "cloned.sse4.2.0", "_Z9versionedj.sse4.2")
    assert functions["_Z7resumedj.resume"].heaviest > 1000
    specialized = [copy for name, copy in functions.items() if ".specialized." in name]
    assert len(specialized) == 2 and all(copy.entry_count > 50 for copy in specialized)
    if kind is LINES:
        text = as_text("app.prof")
        heads = dict(re.findall(r"^(_ZL7special|cloned)[^:]*:\d+:(\d+)", text, re.M))
        assert int(heads["_ZL7special"]) == pytest.approx(2 * int(heads["cloned"]), rel=0.3)


OUTLINE_COLD_CODE = ("-mllvm", "-hot-cold-split", "-mllvm", "-hotcoldsplit-threshold=0")
UNLIKELY = """
__attribute__((cold, noinline)) void complain(unsigned x) { sink = x; }
unsigned split(unsigned x)
{
    if (x % 16) {
        complain(x);
        LOOP
        sink = x;
    }
    return x * 5 + 1;
}
unsigned (*volatile pointer)(unsigned) = split;
"""


@STACKS
@pytest.mark.parametrize(
    ("kind", "splitting", "part"),
    [
        (LINES, OUTLINE_COLD_CODE, "split.cold.1"),
        (PROBES, OUTLINE_COLD_CODE, "split.cold.1"),
        (LINES, ("-fbasic-block-sections=all",), "split.__part.1"),
    ],
    ids=["outlined by lines", "outlined by probes", "sections"],
)
def test_a_split_function_gets_the_counts_of_its_parts(kind, splitting, part, stacks):
    source = HEAD + UNLIKELY + function("__attribute__((noinline)) unsigned whole(unsigned x)")
    program = build({"split.c": source + main("pointer(x)", "whole(x)")}, *kind, *splitting)
    assert part.encode() in program.binary.read_bytes()
    generate(program, "--precise", stacks=stacks)
    assert_ran_equally(
        ir.rebuild(program.sources, "app.prof", *kind, *KEEP_POINTERS), "split", "whole"
    )


NAMESPACED = (
    HEAD
    + "namespace geo {\ninline unsigned next(unsigned x) { return x / 3 + sink; }\n"
    + "__attribute__((noinline)) unsigned work(unsigned x)\n{\n    LOOP\n    return next(x);\n}\n"
    + function("__attribute__((noinline)) unsigned work(unsigned x, int)").replace("x;", "next(x);")
    + "}\n"
    + main("geo::work(x + n)", "geo::work(x, n)")
)


@pytest.mark.parametrize("more", ["-fpseudo-probe-for-profiling", "-fdebug-info-for-profiling"])
@STACKS
def test_line_tables_are_enough_with_a_profiling_flag(more, stacks):
    flags = ("-O2", "-gline-tables-only", more)
    program = build({"tables.cc": NAMESPACED}, *flags)
    messages = generate(program, "--precise", stacks=stacks)
    assert "get no profile" not in messages and "line tables" not in messages
    functions = ir.rebuild(program.sources, "app.prof", *flags)
    assert_ran_equally(functions, "_ZN3geo4workEj", "_ZN3geo4workEji")


def test_line_tables_alone_are_warned_of():
    program = build({"tables.cc": NAMESPACED}, "-O2", "-gline-tables-only")
    assert re.search("only line tables.*-fdebug-info-for-profiling", generate(program, "--precise"))


def test_recursion_is_not_unrolled():
    # A copy of each level would have all the levels below, and Clang would inline them all.
    source = """
        volatile unsigned sink;
        static unsigned walk(unsigned x, int depth);
        #define KIND(name, factor) __attribute__((noinline)) static unsigned name(unsigned x, \\
            int depth) { x = walk(x * factor + 1, depth - 1); sink = x; return x; }
        KIND(one, 69069) KIND(two, 1664525) KIND(three, 22695477)
        __attribute__((noinline)) static unsigned walk(unsigned x, int depth) {
            if (!depth) return x;
            x = x >> 30 == 0 ? one(x, depth) : x >> 30 == 1 ? two(x, depth) : three(x, depth);
            return sink = x;
        }
        int main(void) { for (unsigned n = 0, x = 1; n < 20000; n++) x = walk(x, 4); }"""
    room = ["--sample-profile-inline-limit-min=5000", "--sample-profile-cold-inline-threshold=5000"]
    generate(build({"walk.c": source}, *PROBES), "--precise", *room)
    path, deepest = [], 0
    for line in csprof("merge", "--text", "app.prof").stdout.splitlines():
        if header := re.fullmatch(r"( *)(?:[\d.]+: )?([a-z_][^: ]*):\d+(?::\d+)?", line):
            path[len(header[1]) :] = [header[2]]
            assert len(set(path)) == len(path), path
            deepest = max(deepest, len(path))
    assert deepest > 1
