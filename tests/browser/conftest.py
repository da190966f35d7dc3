import os
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.browser.screen import Screen

PATIENCE_MS = 20_000
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]


@pytest.fixture(scope="package")
def browser():
    """Playwright holds this thread's event loop, so it must end with this package."""
    # The shell is the same engine, without the windows that make each new page slow to open.
    if not (chromium := shutil.which("chromium-headless-shell") or shutil.which("chromium")):
        give_up = pytest.fail if os.getenv("CI") else pytest.skip
        give_up("the browser tests need `chromium` on PATH")
    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=QUIET)


@pytest.fixture
def screen(browser, server):
    """Home, signed in. A console error or a request to another host fails the test."""
    with browser.new_context(viewport={"width": 1280, "height": 800}) as context:
        context.set_default_timeout(PATIENCE_MS)
        opened = Screen(context.new_page(), server.url)
        opened.page.goto(server.sign_in_link)
        yield opened
        assert opened.faults == []
