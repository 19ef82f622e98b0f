"""csprof check, on profiles of Clang's and GCC's builds."""

import json
import re
from pathlib import Path

import pytest

from support import LINES, PROBES, PROGRAMS, build, csprof, csprof_error, ir, run
from support.checks import DOES_NOT_FIT, TEXT, build_text, causes, check, generate, library_by

# The compiler, the flags of both builds, and those of gen.
RECIPES = {
    "probes": ("clang-22", PROBES, []),
    "lines": ("clang-22", LINES, []),
    "probes-md5": ("clang-22", PROBES, ["--use-md5"]),
    "lines-md5": ("clang-22", LINES, ["--use-md5"]),
    "gcc": ("gcc-12", ("-O2", "-g"), ["--format=gcc"]),
}
HOT = {"count_words", "longest_run", "hash_text"}


def rebuild(program, compiler, flags, *more):
    use = "-fprofile-sample-use" if "clang" in compiler else "-fauto-profile"
    run(compiler, *flags, *more, f"{use}=app.prof", *program.sources, "-o", "rebuilt")
    return "rebuilt"


@pytest.mark.parametrize("recipe", RECIPES)
def test_a_fresh_profile_fits_its_program_and_no_other(recipe):
    compiler, flags, gen_flags = RECIPES[recipe]
    program = build_text(*flags, compiler=compiler)
    generate(program, "--precise", *gen_flags)
    before = check("app.prof", program.binary)
    assert (before["fit"], before["functions"]) == (100, [])
    assert before["compiler"]["name"] == ("GCC" if recipe == "gcc" else "Clang")
    assert before["compiler"]["major"] == int(compiler[-2:])

    assert check("app.prof", rebuild(program, compiler, flags, f"-I{TEXT}"))["fit"] == 100

    other = check("app.prof", build("calls.c", *flags, compiler=compiler).binary)
    assert other["fit"] < 5 and other["functions"][0]["cause"] == "gone"


@pytest.mark.parametrize("recipe", ["probes", "lines", "gcc"])
def test_cxx_fits_after_inlining_cloning_and_splitting(recipe):
    compiler, flags, gen_flags = RECIPES[recipe]
    compiler = compiler.replace("clang", "clang++").replace("gcc", "g++")
    flags = (*flags, f"-fmacro-prefix-map={PROGRAMS}=.")
    program = build("shapes.cc", *flags, compiler=compiler)
    generate(program, "--precise", *gen_flags)
    assert check("app.prof", program.binary)["fit"] == 100
    splitting = ["-fsplit-machine-functions"] * (recipe == "lines")
    assert check("app.prof", rebuild(program, compiler, flags, "-O3", *splitting))["fit"] > 98


def edit_hot_functions(source):
    test = '\n    if (size > 9999)\n        __asm__ volatile("nop");'
    return re.sub(r"(?m)^unsigned \w+\(const char.*\n\{", lambda head: head[0] + test, source)


@pytest.mark.parametrize("recipe", ["probes", "lines", "gcc"])
def test_edited_functions_are_named(recipe):
    compiler, flags, gen_flags = RECIPES[recipe]
    # The edited files are in other folders, which must not show in the names.
    flags = (*flags, *["-fno-unique-internal-linkage-names"] * (recipe == "lines"))
    generate(build_text(*flags, compiler=compiler), "--precise", *gen_flags)
    edited = build_text(*flags, compiler=compiler, edit=edit_hot_functions).binary
    verdict = check("app.prof", edited)
    assert {name for name, cause in causes(verdict).items() if cause == "changed"} == HOT
    assert not verdict["passed"]

    result = csprof("check", "app.prof", "--binary", edited, check=False)
    assert result.returncode == DOES_NOT_FIT
    assert all(re.search(rf"%  changed +{name}\n", result.stdout) for name in HOT)
    assert ("-fauto-profile" if recipe == "gcc" else "-fprofile-sample-use") in result.stdout
    inspected = json.loads(csprof("inspect", "--json", "app.prof", "--binary", edited).stdout)
    assert inspected["fit"] is False and inspected["stale"]["functions"] == 3


@pytest.mark.parametrize("recipe", ["lines", "gcc"])
def test_an_edit_inside_a_small_loop_is_noticed(recipe):
    compiler, flags, gen_flags = RECIPES[recipe]
    flags = (*flags, *["-fno-unique-internal-linkage-names"] * (recipe == "lines"))
    generate(build_text(*flags, compiler=compiler), "--precise", *gen_flags)
    line = "            last = hash;\n"
    longer = line + "        if (hash == 7) last = 0;\n"
    edited = build_text(*flags, compiler=compiler, edit=lambda text: text.replace(line, longer))
    assert causes(check("app.prof", edited.binary)) == {"hash_text": "changed"}


@pytest.mark.parametrize("recipe", ["lines", "gcc"])
def test_lines_between_functions_change_nothing(recipe):
    compiler, flags, gen_flags = RECIPES[recipe]
    flags = (*flags, *["-fno-unique-internal-linkage-names"] * (recipe == "lines"))
    generate(build_text(*flags, compiler=compiler), "--precise", *gen_flags)
    spaced = build_text(*flags, compiler=compiler, edit=lambda s: s.replace("\n}\n", "\n}\n\n\n"))
    assert check("app.prof", spaced.binary)["fit"] == 100


def test_counts_nested_under_another_file_fit_only_with_lto():
    program = build_text(*PROBES)
    generate(program)
    verdict = check("app.prof", program.binary)
    lost = {name for name, cause in causes(verdict).items() if cause == "out of reach"}
    assert lost and lost <= HOT and not verdict["passed"]
    assert "--precise" in verdict["functions"][0]["remedy"]

    compiled = ir.rebuild(program.sources, "app.prof", *PROBES, f"-I{TEXT}")
    assert {name for name in HOT if not compiled[name].entry_count} == lost

    with_lto = rebuild(program, "clang-22", PROBES, f"-I{TEXT}", "-flto=thin", "-fuse-ld=lld")
    assert check("app.prof", with_lto)["fit"] == 100


def write_profile(**counts):
    Path("app.prof").write_text("".join(f"{name}:{n}:0\n 2: {n}\n" for name, n in counts.items()))
    return "app.prof"


def test_names_that_the_compiler_does_not_look_up():
    write_profile(**{"hash_text.cold.1": 30, "count_words": 60, "absent": 10})
    verdict = check("app.prof", build_text(*LINES).binary)
    assert causes(verdict) == {"hash_text.cold.1": "unusable name", "absent": "gone"}
    assert [function["share"] for function in verdict["functions"]] == [30, 10]

    source = """static int square(int n) { return n * n; }
        [[gnu::noinline]] int work(int n) { return square(n); }
        int main(int n, char **) { return work(n); }"""
    unmangled = build({"plain.cc": source}, "-O2", "-gline-tables-only").binary
    verdict = check(write_profile(work=5), unmangled)
    assert causes(verdict) == {"work": "unusable name"}
    assert "-fdebug-info-for-profiling" in verdict["functions"][0]["remedy"]


def test_a_missing_inlinee_is_gone_unless_it_may_have_been_optimized_away():
    """Line 5 of hash_text() calls is_space(), which is not in the profile. Line 2 calls nothing."""
    binary = build_text(*LINES).binary
    for line, size, expected in ((2, 2, {}), (2, 9, {"old": "gone"}), (5, 2, {"old": "gone"})):
        body = "".join(f"  {offset}: 1\n" for offset in range(size))
        Path("app.prof").write_text(f"hash_text:{size}:0\n {line}: old:{size}\n{body}")
        assert causes(check("app.prof", binary)) == expected


def test_the_threshold_is_reached_exactly_and_inspect_agrees():
    binary = build_text(*LINES).binary
    for fitting, passed in ((900000, True), (899999, False)):
        write_profile(count_words=fitting, absent=1000000 - fitting)
        verdict = check("app.prof", binary)
        assert (verdict["passed"], verdict["fit"]) == (passed, 90 if passed else 89.99)
        inspected = csprof("inspect", "--json", "app.prof", "--binary", binary).stdout
        assert json.loads(inspected)["fit"] is passed
    assert check("app.prof", binary, "--min-fit=89.5")["passed"]


def test_few_samples_are_told_and_do_not_fail():
    binary = build_text(*LINES).binary
    assert check(write_profile(count_words=50), binary)["enough_samples"]
    verdict = check(write_profile(count_words=5), binary)
    assert verdict["passed"] and not verdict["enough_samples"]
    assert "record 10.0 times as many" in csprof("check", "app.prof", "--binary", binary).stdout


def test_nothing_fits_what_the_compiler_would_refuse():
    lines, gcc = build_text(*LINES), build_text("-O2", "-g", compiler="gcc-12")

    def obstacle(profile, program):
        verdict = check(profile, program.binary)
        assert verdict["fit"] == 0 and not verdict["passed"]
        return verdict["obstacle"]

    assert "-fpseudo-probe-for-profiling" in obstacle(generate(build_text(*PROBES)), lines)
    assert "--format=gcc" in obstacle(generate(lines), gcc)
    assert "not read GCC's format" in obstacle(generate(gcc, "--format=gcc"), lines)
    assert "--gcov-version=2" in obstacle(generate(gcc, "--format=gcc", "--gcov-version=3"), gcc)
    assert "no samples" in obstacle(write_profile(main=0), lines)


@pytest.mark.parametrize(
    ("recipe", "flag"),
    [("gcc", "-g"), ("lines", "-grecord-command-line"), ("lines", "-frecord-command-line")],
)
def test_a_binary_that_records_its_flags_shows_its_profile(recipe, flag):
    compiler, flags, gen_flags = RECIPES[recipe]
    program = build("tiny.c", *flags, flag, compiler=compiler)
    generate(program, "--precise", *gen_flags)
    assert check("app.prof", program.binary)["built_with_profile"] is False
    assert check("app.prof", rebuild(program, compiler, flags, flag))["built_with_profile"] is True


def test_other_binaries_leave_that_open():
    assert "built_with_profile" not in check(write_profile(main=1), build_text(*LINES).binary)


def test_probes_are_enough_in_a_stripped_binary():
    program = build_text(*PROBES)
    run("strip", program.binary, "-o", "stripped")
    assert check(generate(program, "--precise"), "stripped")["fit"] == 100


def test_mistakes_are_errors_and_no_verdicts():
    write_profile(main=1)
    binary = build_text(*LINES).binary
    assert "--binary=app" in csprof_error("check", "app.prof")
    for percent in ("101", "-1", "nan"):
        assert "--min-fit" in csprof_error(
            "check", "app.prof", "--binary", binary, f"--min-fit={percent}"
        )
    result = csprof("check", "app.prof", "--binary", build_text("-O2").binary, check=False)
    assert result.returncode == 1 and "-g" in result.stderr and not result.stdout


@pytest.mark.parametrize("recipe", ["probes", "lines", "gcc"])
def test_a_larger_library_of_another_compiler_changes_nothing(recipe):
    compiler, flags, gen_flags = RECIPES[recipe]
    other = "clang-22" if recipe == "gcc" else "gcc-12"
    program = build_text(*flags, compiler=compiler)
    generate(program, "--precise", *gen_flags)
    run(compiler, *flags, f"-I{TEXT}", *program.sources, library_by(other), "-o", "mixed")
    verdict = check("app.prof", "mixed")
    assert verdict["fit"] == 100
    assert verdict["compiler"] == check("app.prof", program.binary)["compiler"]


def test_a_library_does_not_make_the_programs_compiler_read_a_format():
    program = build_text(*LINES)
    generate(program, "--precise")
    Path("idle.c").write_text("int idle(void) { return 1; }")
    run("clang-22", "-g", "-c", "idle.c")
    run("gcc-12", "-O2", "-g", f"-I{TEXT}", *program.sources, "idle.o", "-o", "mixed")
    assert "does not read" in check("app.prof", "mixed")["obstacle"]
