"""Fixtures that drive the viewer in the system's Chromium.

This folder is a package so that this file does not take the name `conftest` from the one above.
"""

import re
import shutil
import subprocess
from urllib.parse import urlencode

import pytest
from conftest import BINARY
from playwright.sync_api import expect, sync_playwright

BROWSER_FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
TIMEOUT_MS = 15_000


@pytest.fixture(scope="session")
def browser():
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    assert program, "The viewer's tests need Chromium on PATH."
    expect.set_options(timeout=TIMEOUT_MS)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program, args=BROWSER_FLAGS)
        yield browser
        browser.close()


@pytest.fixture
def open_page(browser):
    """Opens a URL, and fails the test on an error, a dialog or a request outside `home`.

    A test that provokes a failed request passes `allow`, a pattern of console errors to accept.
    """
    context = browser.new_context(viewport={"width": 1440, "height": 900})
    context.set_default_timeout(TIMEOUT_MS)
    problems = []

    def open_page(url, home, allow=None):
        def on_console(message):
            if message.type == "error" and not (allow and re.search(allow, message.text)):
                problems.append(f"console: {message.text}")

        def on_dialog(dialog):
            problems.append(f"dialog: {dialog.message}")
            dialog.dismiss()

        def on_request(request):
            if not request.url.startswith((home, "data:", "blob:")):
                problems.append(f"request: {request.url}")

        page = context.new_page()
        page.on("pageerror", lambda error: problems.append(f"error: {error}"))
        page.on("console", on_console)
        page.on("dialog", on_dialog)
        page.on("request", on_request)
        page.goto(url)
        return page

    yield open_page
    context.close()
    assert problems == []


@pytest.fixture
def serve():
    """Starts `stepscope view` on a path, and returns its URL."""
    servers = []

    def serve(path):
        command = [BINARY, "view", path, "--no-browser"]
        servers.append(subprocess.Popen(command, stdout=subprocess.PIPE, text=True))
        for line in servers[-1].stdout:
            if url := re.search(r"http://\S+", line):
                return url.group()
        pytest.fail("The server printed no URL.")

    yield serve
    for server in servers:
        server.terminate()
        server.communicate(timeout=30)


@pytest.fixture
def viewer(serve, open_page):
    """`viewer(path, screen="memory")` is a page that shows that selection.

    `serve` is set up first, so pages close before their servers stop.
    """

    def viewer(path, allow=None, **selection):
        url = serve(path)
        origin = re.match(r"http://[^/]+/", url).group()
        return open_page(f"{url}#{urlencode(selection)}", origin, allow)

    return viewer
