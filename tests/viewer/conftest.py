"""Fixtures that drive the viewer in the system's Chromium.

This folder is a package so that this file does not take the name `conftest` from the one above.
"""

import re
import select
import shutil
import socket
import socketserver
import subprocess
import threading
from contextlib import suppress
from urllib.parse import urlencode, urlsplit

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
TIMEOUT_MS = 60_000  # On a busy machine, some waits take over ten seconds.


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
            # With 409 the server tells the page to catch up with traces that have just changed.
            accepted = f"status of 409|{allow}" if allow else "status of 409"
            if message.type == "error" and not re.search(accepted, message.text):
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
    """Starts `stepscope view` on paths, and returns its URL."""
    servers = []

    def serve(*paths):
        command = [BINARY, "view", *paths, "--no-browser"]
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


class Relay(socketserver.BaseRequestHandler):
    def handle(self):
        if not self.server.is_up:
            return
        with socket.create_connection(self.server.target) as far, suppress(OSError):
            other = {self.request: far, far: self.request}
            while True:
                for source in select.select(list(other), [], [])[0]:
                    if not (data := source.recv(1 << 16)) or not self.server.is_up:
                        return
                    other[source].sendall(data)


@pytest.fixture
def forward():
    """Like `ssh -L` with another local port. `forward(url)` has the new `url`, and `is_up`."""
    tunnels = []

    def forward(url):
        far = urlsplit(url)
        tunnel = socketserver.ThreadingTCPServer(("127.0.0.1", 0), Relay)
        tunnel.daemon_threads = tunnel.is_up = True
        tunnel.target = ("127.0.0.1", far.port)
        tunnel.url = far._replace(netloc=f"localhost:{tunnel.server_address[1]}").geturl()
        threading.Thread(target=tunnel.serve_forever, args=(0.05,), daemon=True).start()
        tunnels.append(tunnel)
        return tunnel

    yield forward
    for tunnel in tunnels:
        tunnel.shutdown()
        tunnel.server_close()
