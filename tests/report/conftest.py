"""A browser for each test file, which starts when a test first needs it."""

import pytest

from support import SANITIZED
from support.browser import Browser
from support.browser_drivers import Chromium, Firefox


@pytest.fixture(scope="module")
def started(tmp_path_factory):
    browsers = {}

    def browser(kind):
        if kind not in browsers:
            browsers[kind] = Browser(kind(tmp_path_factory.mktemp(kind.__name__)))
        browsers[kind].resize(1280)
        return browsers[kind]

    yield browser
    for running in browsers.values():
        running.driver.quit()


@pytest.fixture
def page(started):
    browser = started(Chromium)
    yield browser
    assert browser.driver.console() == []


# A sanitized csprof writes the same pages, so one browser is enough for it.
@pytest.fixture(params=[Chromium] if SANITIZED else [Chromium, Firefox])
def any_page(request, started):
    browser = started(request.param)
    yield browser
    assert browser.driver.console() == []
