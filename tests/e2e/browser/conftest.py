import os
import shutil
from importlib.util import find_spec

import pytest
from django.db import connections
from django.utils.csp import CSP

from tests.support.dependencies import require_dependency
from tests.support.search_page import DESKTOP, PHONE, SearchPage

STRICT_CSP = {
    "default-src": [CSP.SELF, CSP.NONCE],
    "base-uri": [CSP.NONE],
    "require-trusted-types-for": ["'script'"],
}
BROWSER_EXECUTABLES = ("chromium", "chromium-browser", "google-chrome")


@pytest.fixture(scope="module")
def browser():
    names = [os.environ["CHROMIUM"]] if os.environ.get("CHROMIUM") else BROWSER_EXECUTABLES
    path = require_dependency(next(filter(None, map(shutil.which, names)), None), "Chromium")
    require_dependency(find_spec("playwright"), "Playwright")
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=20_000)
    # Playwright runs an event loop in this thread, so Django would reject synchronous queries.
    with pytest.MonkeyPatch.context() as patch, sync_playwright() as playwright:
        patch.setenv("DJANGO_ALLOW_ASYNC_UNSAFE", "1")
        yield playwright.chromium.launch(executable_path=path)
        connections.close_all()


@pytest.fixture
def open_search(_indexed_shop, browser, live_server, shop, settings):
    """Open a path in a new browser context. A script error or CSP violation fails the test."""
    settings.SECURE_CSP = STRICT_CSP
    searches = []

    def open_page(path="/search/", device=DESKTOP, **options):
        context = browser.new_context(
            base_url=live_server.url, reduced_motion="reduce", **device, **options
        )
        searches.append(SearchPage(context.new_page(), device, options))
        return searches[-1].open_path(path)

    yield open_page
    for search in searches:
        search.page.context.close()
    assert [error for search in searches for error in search.errors] == []
    requested_urls = {url for search in searches for url in search.requested_urls}
    assert all(url.startswith(f"{live_server.url}/") for url in requested_urls)


@pytest.fixture(params=[PHONE, DESKTOP], ids=["phone", "desktop"])
def device(request):
    return request.param
