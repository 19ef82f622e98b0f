"""Binaries from each compiler, linker and form of debug information give the peer's profile."""

import re

import pytest

from support import AARCH64, FRAMES, LINES, PROBES, assert_same_text, build, csprof, profgen
from support.binaries import (
    LISTING,
    assemble,
    assert_read_as_by_peer,
    counts_for,
    gen,
    peer_gen,
    two_units,
)
from support.peer import assert_same_as_peer

GCC = ("-O2", "-g", *FRAMES)
BFD = ("-fuse-ld=bfd",)
FS = ("-mllvm", "-enable-fs-discriminator")
DISCARD = ("-ffunction-sections", "-Wl,--gc-sections")

KINDS = {
    "lines": ("clang-22", *LINES),
    "lines only": ("clang-22", *LINES, "-gline-tables-only"),
    "unoptimized": ("clang-22", "-g"),
    "dwarf 2": ("clang-22", *LINES, "-gdwarf-2"),
    "dwarf 3": ("clang-22", *LINES, "-gdwarf-3"),
    "dwarf 4": ("clang-22", *LINES, "-gdwarf-4", *DISCARD),
    "dwarf64": ("clang-22", *LINES, "-gdwarf64"),
    "dwarf64 4": ("clang-22", *LINES, "-gdwarf64", "-gdwarf-4"),
    "type units": ("clang-22", *LINES, "-fdebug-types-section"),
    "address offsets": ("clang-22", *LINES, "-mllvm", "-minimize-addr-in-v5=Form"),
    "zlib": ("clang-22", *LINES, "-gz=zlib"),
    "zstd": ("clang-22", *LINES, "-gz=zstd"),
    "lto": ("clang-22", *LINES, "-flto"),
    "block sections": ("clang-22", *LINES, "-fbasic-block-sections=all"),
    "flow-sensitive": ("clang-22", *LINES, *FS),
    "gnu ld": ("clang-22", *LINES, *BFD, *DISCARD, "-no-pie"),
    "shared library": ("clang-22", *LINES, "-shared", "-fPIC"),
    "aarch64": ("clang-22", *LINES, *AARCH64, "-mbranch-protection=standard", "-march=armv8.3-a"),
    "probes": ("clang-22", *PROBES, *DISCARD),
    "probes without dwarf": ("clang-22", *PROBES, "-g0"),
    "probes, gnu ld": ("clang-22", *PROBES, *BFD),
    "probes, thin lto": ("clang-22", *PROBES, "-flto=thin"),
    "probes, flow-sensitive": ("clang-22", *PROBES, *FS),
    "probes, aarch64": ("clang-22", *PROBES, *AARCH64),
    "clang 14": ("clang-14", *LINES),
    "clang 14 probes": ("clang-14", *PROBES),
    "clang 14 probes, sections": ("clang-14", *PROBES, *DISCARD),
    "clang 16 probes": ("clang-16", *PROBES),
    "gcc": ("gcc", *GCC),
    "gcc dwarf 2": ("gcc", *GCC, "-gdwarf-2"),
    "gcc dwarf64": ("gcc", *GCC, "-gdwarf64", *DISCARD),
    "gcc lto": ("gcc", *GCC, "-O3", "-flto"),
}


@pytest.mark.parametrize("kind", KINDS)
def test_every_instruction_is_placed_as_by_the_peer(kind):
    compiler, *flags = KINDS[kind]
    result = assert_read_as_by_peer(two_units(*flags, compiler=compiler).binary)
    assert "warning" not in result.stderr


# Contexts also depend on the classes of instructions, and the pre-inliner on the sizes of code.
@pytest.mark.parametrize(
    "kind", ["gnu ld", "probes, gnu ld", "probes, thin lto", "clang 14 probes", "gcc", "gcc lto"]
)
def test_contexts_are_the_peers(kind):
    compiler, *flags = KINDS[kind]
    program = two_units(*flags, compiler=compiler)
    assert_same_as_peer(program, program.trace())


@pytest.mark.threads
@pytest.mark.parametrize("kind", ["zlib", "probes"])
def test_the_thread_count_changes_nothing(kind):
    binary = two_units(*KINDS[kind][1:]).binary
    assert_read_as_by_peer(binary, "--threads=1")
    assert_read_as_by_peer(binary, "--threads=5")


def test_units_of_different_versions_mix():
    old = build({"old.c": "int old(int x)\n{\n  return x / 3;\n}\n"}, "-c", "-O2", "-gdwarf-2")
    program = two_units(*LINES, old.binary)
    assert re.search(r"^old:", assert_read_as_by_peer(program.binary).stdout, re.MULTILINE)


def test_the_old_form_of_compressed_sections_is_read():
    plain = two_units(*GCC, compiler="gcc").binary
    packed = two_units(*GCC, "-Wl,--compress-debug-sections=zlib-gnu", compiler="gcc").binary
    assert b".zdebug_info" in packed.read_bytes()
    assert_read_as_by_peer(packed, original=plain)


COROUTINE = """
#include <coroutine>
struct Task {
    struct promise_type {
        using Handle = std::coroutine_handle<promise_type>;
        Task get_return_object() { return {Handle::from_promise(*this)}; }
        std::suspend_always initial_suspend() { return {}; }
        std::suspend_always final_suspend() noexcept { return {}; }
        void return_void() {}
        void unhandled_exception() {}
    };
    std::coroutine_handle<> handle;
};
volatile int sink;
__attribute__((noinline)) Task ticker(int count)
{
    for (int i = 0; i < count; i++) {
        sink = i;
        co_await std::suspend_always{};
    }
}
int main()
{
    Task task = ticker(9000);
    while (!task.handle.done())
        task.handle.resume();
    task.handle.destroy();
}
"""


@pytest.mark.parametrize("flags", [LINES, PROBES, (*PROBES, "-g0")], ids=["lines", "probes", "g0"])
def test_the_parts_of_a_coroutine_count_as_by_the_peer(flags):
    program = build({"coroutine.cc": COROUTINE}, "-std=c++20", *flags)
    assert_read_as_by_peer(program.binary)
    assert_same_as_peer(program, program.trace())


@pytest.mark.parametrize(
    "layout",
    [
        ("-Wl,--no-rosegment",),  # Code in the first segment, at address 0.
        ("-Wl,-z,max-page-size=65536", "-Wl,-z,separate-code"),
        ("-no-pie", "-Wl,--section-start=.init=0x900000", "-Wl,--section-start=.text=0x500000"),
        ("-Wl,--build-id=fast",),
        ("-Wl,--build-id=md5",),
    ],
    ids=["address 0", "64k pages", "several segments", "8-byte id", "16-byte id"],
)
def test_the_layout_does_not_change_the_profile(layout):
    def profile(*flags):
        # Position-dependent linking keeps the same instructions, as they are compiled alike.
        program = two_units(*LINES, *DISCARD, "-fPIE", *flags)
        samples = program.trace(stacks=False, period=1).data
        return csprof("gen", "--binary", program.binary, samples, "--format=text", "-o", "-").stdout

    assert_same_text(profile(*layout), profile())


@pytest.mark.parametrize(
    "flags",
    [
        ("clang-22", *LINES, "-Wl,--icf=all"),
        ("clang-22", *PROBES, "-Wl,--icf=all"),
        ("clang-22", *PROBES, "-g0", "-Wl,--icf=all"),
        ("gcc", *GCC, "-fuse-ld=gold", "-Wl,--icf=all"),
    ],
    ids=["lines", "probes", "probes without dwarf", "gold"],
)
def test_folded_functions_are_reported(flags):
    binary = two_units("-ffunction-sections", *flags[1:], compiler=flags[0]).binary
    messages = assert_read_as_by_peer(binary).stderr
    assert re.search(r"folded with identical ones: \d, such as _Z.*--icf=none", messages)


def test_without_symbol_functions_a_binary_without_dwarf_has_none():
    binary = two_units(*PROBES, "-g0").binary
    result = gen(binary, counts_for(binary), "--load-function-from-symbol=0", check=False)
    assert result.returncode == 1 and "build it with -g" in result.stderr


def test_probes_can_be_ignored():
    binary = two_units(*PROBES).binary
    flag = "--use-dwarf-correlation"
    assert_same_text(gen(binary, counts_for(binary), flag).stdout, peer_gen(binary, flag))


def without_spelling(listing):
    return re.sub(
        r"(?m)^( *[0-9a-f]+:)\t.*?([A-Za-z_][\w.]*:\d+(?:\.\d+)?(?: @ .*)?)?$", r"\1 \2", listing
    )


@pytest.mark.parametrize(
    ("kind", "flags"),
    [
        ("probes, flow-sensitive", ("--show-pseudo-probe", "--show-source-locations")),
        ("probes, thin lto", ("--show-source-locations", "--show-canonical-fname")),
        ("probes, aarch64", ("--show-pseudo-probe",)),
        ("clang 14 probes", ("--show-pseudo-probe",)),
        ("gcc", ("--show-source-locations", "--disassemble-functions=main,_Z8twin_twoj,absent")),
        ("gcc lto", ()),
    ],
)
def test_the_listing_is_the_peers_but_for_spelling(kind, flags):
    binary = two_units(*KINDS[kind][1:], compiler=KINDS[kind][0]).binary
    arguments = ["--binary", binary, *LISTING, *flags]
    expected = without_spelling(profgen(*arguments).stdout)
    assert "<main>:" in expected
    assert_same_text(without_spelling(csprof("gen", *arguments).stdout), expected)


PREFIXES = """
.globl _start
_start:
    lock cmpxchg %eax, (%rdi)
    .byte 0x66, 0xf0, 0x0f, 0xb1, 0x07  # lock, not first
    .byte 0xf2, 0xf0, 0x0f, 0xb1, 0x07  # xacquire lock
    .byte 0xf3, 0x89, 0x07              # xrelease mov
    .byte 0xf2, 0x87, 0x07              # xacquire xchg
    .byte 0xf3, 0x48, 0x89, 0x07
    pause
    rep stosq
    repz ret
    .byte 0x66, 0x66, 0x48, 0xe8, 0, 0, 0, 0  # The call to __tls_get_addr.
    .byte 0x2e, 0x2e, 0x2e, 0x48, 0x31, 0xc0  # Padding that aligns a branch.
    notrack jmp *%rax
    fstcw (%rax)
    vaddph %zmm1, %zmm2, %zmm3
    .byte 0x06
alias:
cut_short:
    .byte 0xb8
overlapped:
    nop; nop; nop; nop; ret
at_the_end:
.section .other, "ax"
    nop
late: ret
"""


def test_odd_instructions_and_symbols_have_the_peers_boundaries():
    arguments = ["--binary", assemble(PREFIXES), *LISTING]
    ours = csprof("gen", *arguments).stdout
    assert_same_text(without_spelling(ours), without_spelling(profgen(*arguments).stdout))
    assert "\tlock\n" in ours and "\t<unknown>\n" in ours and "\tpause\n" in ours


def test_an_alias_in_assembly_is_not_taken_for_folding():
    names = ("one", "other")
    text = "".join(f".globl {name}\n.type {name}, @function\n{name}:\n" for name in names)
    text += "nop\nret\n" + "".join(f".size {name}, 2\n" for name in names)
    binary = two_units(*GCC, build({"alias.s": text}, "-c", "-g", compiler="gcc").binary).binary
    result = assert_read_as_by_peer(binary)
    assert re.search("(?m)^(one|other):", result.stdout) and "folded" not in result.stderr


def test_an_empty_function_is_not_taken_for_folding():
    source = "void empty(void) { __builtin_unreachable(); }\n"
    source += "int main(int count, char **words) { return count > 2 ? *words[2] : count; }\n"
    binary = build({"empty.c": source}, *PROBES, "-fomit-frame-pointer").binary
    first_lines = dict(
        re.findall(r"(?m)^<(\w+)>:\n(.*)", csprof("gen", "--binary", binary, *LISTING).stdout)
    )
    assert first_lines["empty"] == ""
    assert "folded" not in assert_read_as_by_peer(binary).stderr
