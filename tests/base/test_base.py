"""Runs the checks in test_base.c, which are built with csprof's own flags and sanitizers."""

import pytest

from support import BUILD, run


@pytest.mark.parametrize("check", ["cursor", "leb128", "map", "arena", "names", "sort"])
def test_containers_and_readers(check):
    assert run(BUILD / "test-base", check).stderr == ""


@pytest.mark.threads
def test_a_parallel_loop_runs_each_task_once_and_reports_the_first_failure():
    assert run(BUILD / "test-base", "parallel").stderr == ""
