"""Fixtures for all tests. The functions that they call are in the package `support`."""

import fcntl

import pytest

pytest.register_assert_rewrite("support")


def pytest_itemcollected(item):
    if "installed" in item.fixturenames:
        item.add_marker("package")


@pytest.fixture(autouse=True)
def _in_own_folder(tmp_path, monkeypatch):
    """Each test starts in an empty folder, so it may use relative paths."""
    monkeypatch.chdir(tmp_path)


@pytest.fixture(autouse=True)
def _in_turn(request, tmp_path_factory):
    """Keeps the other workers out while a test marked `alone` runs."""
    shared = tmp_path_factory.getbasetemp().parent
    is_alone = request.node.get_closest_marker("alone")
    with open(shared / "running.lock", "w") as running:
        with open(shared / "waiting.lock", "w") as waiting:  # Or the others could always go first.
            fcntl.flock(waiting, fcntl.LOCK_EX)
            fcntl.flock(running, fcntl.LOCK_EX if is_alone else fcntl.LOCK_SH)
        yield


@pytest.fixture(params=["tracer", "agent"])
def recorder(request):
    """Each of the software mode's recorders, for the functions of support.recorder."""
    return request.param


@pytest.fixture(scope="session")
def own_prefix(tmp_path_factory):
    """The build under test, installed."""
    from support import BUILD, run

    prefix = tmp_path_factory.mktemp("prefix")
    # Naming the only component keeps the manifest of the developer's own install as it is.
    run("cmake", "--install", BUILD, "--prefix", prefix, "--component", "Unspecified")
    return prefix


@pytest.fixture(scope="session")
def installed():
    from support.installed import install_from_clone, public_folder

    with public_folder() as folder:
        yield install_from_clone(folder)
