"""Debug information that lies outside the binary: debug files, .dwo, .dwp and dwz."""

import re
import shutil
from pathlib import Path

import pytest

from support import LINES, PROBES, csprof, run
from support.binaries import LISTING, TWO_UNITS, assert_read_as_by_peer, counts_for, gen, two_units

GCC = ("-O2", "-g")


def failure(binary, counts, *flags):
    result = gen(binary, counts, *flags, check=False)
    assert result.returncode == 1, result.stderr
    return result.stderr


def strip(binary, *how, link=True):
    run("objcopy", "--only-keep-debug", binary, "app.debug")
    run(
        "objcopy",
        *(how or ["--strip-all"]),
        *["--add-gnu-debuglink=app.debug"] * link,
        binary,
        "app",
    )
    return Path("app").resolve()


@pytest.mark.parametrize("build_id", ["sha1", "none"])
@pytest.mark.parametrize("folder", [".", ".debug"])
def test_a_debug_link_is_followed(build_id, folder):
    original = two_units(*LINES, f"-Wl,--build-id={build_id}").binary
    stripped = strip(original)
    Path(folder).mkdir(exist_ok=True)
    Path("app.debug").rename(f"{folder}/app.debug")
    Path("elsewhere").mkdir()
    Path("elsewhere/link").symlink_to(stripped)
    assert_read_as_by_peer("elsewhere/link", original=original)


def test_probes_come_from_the_debug_file_too():
    original = two_units(*PROBES).binary
    stripped = strip(original, "--strip-all", "-R", ".pseudo_probe*", link=False)
    assert_read_as_by_peer(stripped, "--debug-binary=app.debug", original=original)


def test_debians_c_library_is_found_by_its_build_id():
    libc = run("gcc", "-print-file-name=libc.so.6").stdout.strip()
    flags = ["--show-source-locations", "--disassemble-functions=_int_malloc"]
    listing = csprof("gen", "--binary", libc, *LISTING, *flags).stdout
    assert re.search(r" checked_request2size:\d+ @ _int_malloc:\d+", listing)


@pytest.mark.parametrize("build_id", ["sha1", "none"])
def test_the_debug_file_of_another_build_is_not_used(build_id):
    original = two_units(*LINES, f"-Wl,--build-id={build_id}").binary
    stripped = strip(original)
    other = two_units(*LINES, "-O1", f"-Wl,--build-id={build_id}").binary
    shutil.copy(other, "app.debug")
    message = failure(stripped, counts_for(original))
    assert "is stripped" in message and f"{stripped}.debug (from another build)" in message
    if build_id != "none":
        assert "/usr/lib/debug/.build-id/" in message
        assert "build id differs" in failure(
            stripped, counts_for(original), "--debug-binary", other
        )


def test_what_is_missing_is_named():
    original = two_units(*LINES).binary
    counts = counts_for(original)
    assert re.search("no debug information.*-g", failure(strip(original, "-g", link=False), counts))
    assert re.search("is stripped.*--debug-binary", failure(strip(original, link=False), counts))
    assert "if it is a debug file" in failure("app.debug", counts)


def test_probes_do_without_a_lost_debug_file():
    original = two_units(*PROBES).binary
    stripped = strip(original, "--strip-debug")
    Path("app.debug").unlink()
    result = gen(stripped, counts_for(original))
    assert "its debug file is missing" in result.stderr and "main:" in result.stdout


def build_here(compiler, *flags):
    for name, text in TWO_UNITS.items():
        Path(name).write_text(text)
    run(compiler, "-c", "-O2", "-g", "-fno-exceptions", *flags, *TWO_UNITS)
    run(compiler, "first.o", "second.o", "-o", "app")
    return Path("app").resolve()


@pytest.mark.threads
@pytest.mark.parametrize(
    ("compiler", "flags", "packer"),
    [
        ("clang-22", ["-gdwarf-5", "-ffunction-sections"], "llvm-dwp-22"),
        ("clang-22", ["-gdwarf-4", "-fsplit-dwarf-inlining"], "llvm-dwp-22"),
        ("clang-22", ["-gdwarf-5", "-gdwarf64", "-gz=zstd"], None),
        ("clang-22", ["-gsplit-dwarf=single"], None),
        ("gcc", ["-gdwarf-4"], "dwp"),
        ("gcc", ["-gdwarf-5", "-fdebug-types-section"], None),
    ],
)
def test_split_dwarf_gives_the_profile_of_whole_dwarf(compiler, flags, packer):
    whole = two_units("-O2", "-g", "-fuse-ld=bfd", *flags, "-gno-split-dwarf", compiler=compiler)
    binary = build_here(compiler, "-gsplit-dwarf", *flags)
    assert "warning" not in assert_read_as_by_peer(binary, original=whole.binary).stderr
    if packer:
        run(packer, "first.dwo", "second.dwo", "-o", "app.dwp")
        for name in ("first.dwo", "second.dwo"):
            Path(name).unlink()
        assert_read_as_by_peer(binary, original=whole.binary)
        Path("app.dwp").rename("package")
        assert_read_as_by_peer(binary, "--dwp=package", original=whole.binary)


def test_dwo_files_are_found_beside_a_moved_binary_and_missed_aloud():
    binary = build_here("clang-22", "-gsplit-dwarf")
    counts = counts_for(binary)
    expected = gen(binary, counts).stdout
    Path("moved").mkdir()
    for name in ("app", "first.dwo", "second.dwo"):
        Path(name).rename(f"moved/{name}")
    assert gen("moved/app", counts).stdout == expected

    shutil.copy("moved/first.dwo", "moved/second.dwo")
    result = gen("moved/app", counts)
    assert re.search(r"missing: 1, such as /.*/second.dwo, which is from another", result.stderr)
    assert "main:" in result.stdout and "_Z12never_calledj:" not in result.stdout

    for name in ("first.dwo", "second.dwo"):
        Path("moved", name).unlink()
    message = failure("moved/app", counts)
    assert re.search(r"missing: 2, such as /.*/first.dwo.* moved/app.dwp.*--dwp", message)


@pytest.mark.parametrize("form", [[], ["--dwarf-5"]], ids=["gnu", "standard"])
def test_a_dwz_file_is_followed_and_missed_aloud(form):
    original = two_units(*GCC, compiler="gcc").binary
    shutil.copy(original, "app")
    shutil.copy(original, "sibling")
    run("dwz", *form, "-m", "common.debug", "-r", "app", "sibling")
    assert "warning" not in assert_read_as_by_peer("app", original=original).stderr
    Path("common.debug").unlink()
    assert re.search("dwz.*missing.*common.debug", gen("app", counts_for(original)).stderr)
