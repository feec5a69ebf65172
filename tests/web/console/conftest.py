import os
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.support.serving import client_for, serving


@pytest.fixture
def console(ledger):
    with client_for(ledger) as client:
        yield client


@pytest.fixture(scope="module")
def browser():
    """For one module only: Playwright's event loop is in the way of any other while it runs."""
    names = "chromium-headless-shell", "chromium", "chromium-browser"  # the first is the lightest
    path = next(filter(None, map(shutil.which, names)), None)
    if path is None:
        (pytest.fail if os.environ.get("ADVICE_LEDGER_TEST_STRICT") else pytest.skip)("NO CHROMIUM on PATH")
    expect.set_options(timeout=20_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


@pytest.fixture
def site(sqlite_ledger):
    with serving(sqlite_ledger) as address:
        yield address


@pytest.fixture
def visit(browser):
    """Open a page as a new visitor. A script error or a breach of the security policy fails the test."""
    contexts, faults = [], []

    def note_breach(message):
        if "Content Security Policy" in message.text:
            faults.append(message.text)

    def open_page(site, path, **options):
        contexts.append(browser.new_context(base_url=site, **options))
        page = contexts[-1].new_page()
        page.on("pageerror", faults.append)
        page.on("console", note_breach)
        page.goto(path)
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert faults == []
