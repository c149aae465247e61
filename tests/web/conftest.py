from contextlib import ExitStack

import pytest
from playwright.sync_api import expect

from support.browser import launch_chromium
from support.site import open_web_client
from support.stores import PipelineHarness

expect.set_options(timeout=30_000)


@pytest.fixture
def site(harness):
    """Parametrized over the database engines."""
    with open_web_client(harness) as site:
        yield site


@pytest.fixture
def open_site(tmp_path):
    """Starts a site on SQLite, with the given settings."""
    with ExitStack() as sites:
        harness = PipelineHarness(f"sqlite:///{tmp_path}/site.db")
        sites.callback(harness.store.database.close)
        yield lambda **settings: sites.enter_context(open_web_client(harness, **settings))


@pytest.fixture(scope="module")
def browser():
    with launch_chromium() as browser:
        yield browser


@pytest.fixture
def page(browser):
    """Fails the test on a script error, a CSP violation or a request to another host."""
    page, errors = browser.new_page(), []
    page.on("pageerror", lambda error: errors.append(error))
    page.on("console", lambda entry: "Security Policy" in entry.text and errors.append(entry.text))
    page.on("request", lambda r: r.url.startswith("http://127.0.0.1:") or errors.append(r.url))
    yield page
    page.close()
    assert errors == []
