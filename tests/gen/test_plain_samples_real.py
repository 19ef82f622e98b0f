"""Real recordings of perf's timer, against the branch-sampled profile of the same run."""

import re

import pytest

from support import LINES, PROBES, build, csprof, run
from support.plain import similarity

pytestmark = pytest.mark.more_tools

PROGRAM = "lexer.c"
STACKS = ["-g", "--user-callchains"]


@pytest.mark.parametrize("flags, stacks", [(LINES, STACKS), (PROBES, STACKS), (LINES, [])])
def test_the_estimate_is_close_and_clang_uses_it(flags, stacks):
    program = build(PROGRAM, *flags)
    record = ["perf", "record", "--no-buildid-cache", "--no-bpf-event", "-e", "cpu-clock:u"]
    run(*record, "-o", "perf.data", "-F", "10000", *stacks, program.binary, "3000")
    result = csprof("gen", "--binary", program.binary, "perf.data", "-o", "plain")
    assert ("with contexts" in result.stderr) == bool(stacks)
    branches = program.trace("30", stacks=bool(stacks)).data
    csprof("gen", "--binary", program.binary, branches, "--precise", "-o", "branches")
    # Well below the usual result, since the processor and its load decide where samples fall.
    assert similarity("branches", "plain") > 70

    use = ["-fprofile-sample-use=plain", "-S", "-emit-llvm", "-o", "-"]
    code = run("clang-22", *flags, *use, *program.sources).stdout
    assert re.search(r'"function_entry_count", i64 [1-9]\d\d', code) and "branch_weights" in code
