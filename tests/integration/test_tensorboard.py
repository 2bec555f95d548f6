"""A real TensorBoard, in Chromium."""

import json
import os
import re
import shutil
import subprocess
import sys
from urllib.request import ProxyHandler, build_opener

import pytest
from conftest import DATA, ROOT
from playwright.sync_api import expect

ENTRY_POINT = "stepscope._tensorboard:Plugin"


@pytest.fixture
def tensorboard(tmp_path):
    """Starts TensorBoard with the plugin registered as pip would, and returns its URL."""
    assert ENTRY_POINT in (ROOT / "pyproject.toml").read_text()
    info = tmp_path / "site" / "stepscope-0.dist-info"
    info.mkdir(parents=True)
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: stepscope\nVersion: 0\n")
    (info / "entry_points.txt").write_text(f"[tensorboard_plugins]\nstepscope = {ENTRY_POINT}\n")
    path = f"{info.parent}{os.pathsep}{os.environ['PYTHONPATH']}"
    servers = []

    def start(*flags):
        command = [sys.executable, "-m", "tensorboard.main", "--host=127.0.0.1", "--port=0"]
        servers.append(
            subprocess.Popen(
                [*command, "--load_fast=false", *flags],
                env=os.environ | {"PYTHONPATH": path, "TMPDIR": str(tmp_path)},
                stderr=subprocess.PIPE,
                text=True,
            )
        )
        said = []
        for line in servers[-1].stderr:
            if url := re.search(r"http://127\.0\.0\.1:\d+/\S*", line):
                return url.group()
            said.append(line)
        pytest.fail("".join(said))

    yield start
    for server in servers:
        server.terminate()
        assert "Traceback" not in server.communicate(timeout=60)[1]


def fetch(url):
    with build_opener(ProxyHandler({})).open(url) as reply:
        return json.load(reply)


def test_the_viewer_is_a_tab(tensorboard, browser, stepscope, tmp_path):
    logs = tmp_path / "logs"
    shutil.copytree(ROOT / "examples" / "ddp", logs / "ddp")
    url = tensorboard(f"--logdir={logs}", "--path_prefix=/behind/proxy")
    with browser.new_context(viewport={"width": 1440, "height": 900}) as context:
        context.route(lambda address: not address.startswith(url), lambda route: route.abort())
        page = context.new_page()
        page.goto(url)
        expect(page.get_by_role("tab", name="Stepscope")).to_be_visible()
        viewer = page.frame_locator("iframe")
        expect(viewer.get_by_text("The other ranks wait for rank 1")).to_be_visible()
        viewer.get_by_role("link", name="Operators", exact=True).click()
        top = stepscope.report("ops", logs)[0]["name"]
        expect(viewer.get_by_text(top, exact=True).first).to_be_visible()
        viewer.get_by_role("link", name="Timeline", exact=True).click()
        expect(viewer.locator("canvas").first).to_be_visible()


def test_the_tab_wakes_when_a_trace_arrives(tensorboard, tmp_path):
    first, second = tmp_path / "first", tmp_path / "second"
    first.mkdir()
    second.mkdir()
    url = tensorboard(f"--logdir_spec=named:{first},{second}")
    state = f"{url}data/plugin/stepscope/page/api/state"
    assert not fetch(f"{url}data/plugins_listing")["stepscope"]["enabled"]
    assert fetch(state)["runs"] == []

    shutil.copy(DATA / "damaged" / "base" / "job.pt.trace.json", first)
    assert fetch(f"{url}data/plugins_listing")["stepscope"]["enabled"]
    assert [run["name"] for run in fetch(state)["runs"]] == [str(first)]
