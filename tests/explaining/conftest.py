import os
import shutil

import pytest

QUIET = "background-networking component-update sync quic gpu"


@pytest.fixture(scope="session")
def browser():
    names = os.environ.get("QLEARN_CHROMIUM") or "chromium chromium-browser google-chrome"
    found = shutil.which(names) or next(filter(None, map(shutil.which, names.split())), None)
    if found is None:
        give_up = pytest.fail if os.environ.get("QLEARN_REQUIRE_CHROMIUM") else pytest.skip
        give_up("The page's tests need Chromium: install it, or give its path in QLEARN_CHROMIUM.")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        flags = [f"--disable-{name}" for name in QUIET.split()]
        yield playwright.chromium.launch(executable_path=found, args=flags)


@pytest.fixture
def visit(browser, tmp_path):
    """Opens a page or an address. A script's error, or a request elsewhere, fails the test."""
    faults, contexts = [], []

    def open_tab(page, fragment="", **options):
        served = isinstance(page, str)
        if not served:
            page.save(tmp_path / "page.html")
        address = page if served else (tmp_path / "page.html").as_uri()
        contexts.append(browser.new_context(**{"locale": "en", "offline": not served} | options))
        tab = contexts[-1].new_page()
        tab.on("pageerror", faults.append)
        tab.on("request", lambda x: x.url.startswith(address) or faults.append(x.url))
        tab.goto(address + fragment)
        tab.wait_for_selector(".panel, iframe")
        return tab

    yield open_tab
    for context in contexts:
        context.close()
    assert faults == []
