"""Fixtures for all tests. The functions that they call are in the package `support`."""

import pytest

pytest.register_assert_rewrite("support")


@pytest.fixture(autouse=True)
def _in_own_folder(tmp_path, monkeypatch):
    """Each test starts in an empty folder, so it may use relative paths."""
    monkeypatch.chdir(tmp_path)


@pytest.fixture(params=["tracer", "agent"])
def recorder(request):
    """Each of the software mode's recorders, for the functions of support.recorder."""
    return request.param


@pytest.fixture(scope="session")
def installed():
    from support.installed import install_from_clone, public_folder

    with public_folder() as folder:
        yield install_from_clone(folder)
