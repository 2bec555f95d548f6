"""The main paths in Firefox, through a forwarded port.

Playwright drives only its own build of Firefox, so these use Mozilla's Marionette.
"""

import json
import shutil
import subprocess
import time
from dataclasses import replace

import pytest
from conftest import DATA, ROOT
from marionette_driver import By, Wait
from marionette_driver.keys import Keys
from marionette_driver.marionette import Marionette

from bench.simulator import draw_job, run_job

from .reading import READ_ROWS, shows

DDP = ROOT / "examples" / "ddp"
TIMEOUT_S = 30
PREFERENCES = {
    "marionette.port": 0,
    "network.dns.disabled": True,  # Keeps it from calling home.
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
}
WATCH_ERRORS = """
  window.failures = [];
  addEventListener("error", event => failures.push(event.message));
  addEventListener("unhandledrejection", event => failures.push(String(event.reason)));
"""


class Tab:
    def __init__(self, driver):
        self.driver = driver

    def evaluate(self, script, *arguments):
        return self.driver.execute_script(script, arguments, sandbox=None)

    def until(self, expression, *arguments):
        wait = Wait(self.driver, timeout=TIMEOUT_S, interval=0.05)
        script = f"return {expression}"
        return wait.until(lambda _: self.evaluate(script, *arguments), message=expression)

    def find(self, selector):
        self.until("!!document.querySelector(arguments[0])", selector)
        return self.driver.find_element(By.CSS_SELECTOR, selector)

    def open(self, url):
        self.driver.navigate(url)
        self.evaluate(WATCH_ERRORS)

    def settle(self):
        self.find("main .card, main canvas, main .empty:not(.waiting)")
        self.driver.execute_async_script("requestAnimationFrame(() => setTimeout(arguments[0]))")
        self.until("!document.querySelector('[aria-busy=true]')")
        alerts = self.driver.find_elements(By.CSS_SELECTOR, "[role=alert]")
        assert [alert.text for alert in alerts] + self.evaluate("return window.failures") == []

    def assert_table(self, expected):
        self.settle()
        rows = self.evaluate(f"return ({READ_ROWS})(document.querySelector('main table'))")
        assert len(rows) == min(len(expected), 100) > 0
        for row, wanted in zip(rows, expected, strict=False):
            assert row
            assert all(shows(text, wanted[column]) for column, text in row.items()), (row, wanted)


@pytest.fixture(scope="module")
def firefox(tmp_path_factory):
    program = shutil.which("firefox-esr")
    if not program:
        pytest.skip("Debian's firefox-esr is not installed.")
    profile = tmp_path_factory.mktemp("firefox")
    lines = [f'user_pref("{name}", {json.dumps(value)});\n' for name, value in PREFERENCES.items()]
    (profile / "user.js").write_text("".join(lines))
    command = [program, "--headless", "--marionette", "--no-remote", "--profile", profile]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        try:
            port = profile / "MarionetteActivePort"
            deadline = time.monotonic() + 4 * TIMEOUT_S
            while not (port.exists() and port.read_text()):
                assert process.poll() is None, "Firefox ended."
                assert time.monotonic() < deadline, "Firefox did not start."
                time.sleep(0.1)
            driver = Marionette("127.0.0.1", int(port.read_text()))
            driver.start_session()
            driver.set_window_rect(width=1440, height=900)
            yield driver
            driver.delete_session()
        finally:
            process.terminate()


@pytest.fixture
def tab(firefox, serve, forward):
    def tab(path, fragment=""):
        tab = Tab(firefox)
        tab.open(f"{forward(serve(path)).url}#{fragment}")
        return tab

    return tab


def test_every_screen_in_the_menu_draws(tab, tmp_path):
    job = replace(draw_job(0, nvidia=True), ranks=2, layers=2, steps=4)
    run_job(job, "straggler").write(tmp_path)
    page = tab(tmp_path)
    page.settle()
    titles = page.evaluate("return [...document.querySelectorAll('.menu a')].map(a => a.ariaLabel)")
    assert {"Overview", "Timeline", "SQL"} < set(titles)
    for title in titles:
        page.find(f".menu a[aria-label='{title}']").click()
        page.until("document.querySelector('h1').textContent === arguments[0]", title)
        page.settle()


def test_filters_links_and_back(tab, stepscope):
    page = tab(DDP, "screen=tables&table=steps")
    steps = stepscope.report("steps", DDP)
    page.assert_table(steps)
    page.find("select[aria-label=Rank] option[value='1']").click()
    step = str(steps[1]["step"])
    page.find(".steps-input").send_keys(step + Keys.ENTER)
    page.until("location.hash.includes('rank=1') && location.hash.includes('step=')")
    page.assert_table(stepscope.report("steps", DDP, "--rank", "1", "--step", step))
    page.driver.go_back()
    page.until("!document.querySelector('.steps-input').value")
    page.assert_table(stepscope.report("steps", DDP, "--rank", "1"))


def test_the_timeline_paints_searches_and_zooms(tab):
    page = tab(DDP, "screen=timeline")
    page.until("""[...document.querySelectorAll('main canvas')].some(canvas => canvas.height > 200
        && new Set(new Uint32Array(canvas.getContext('2d')
             .getImageData(0, 0, canvas.width, canvas.height).data.buffer)).size > 20)""")
    page.find("main input[type=search]").send_keys("aten::addmm" + Keys.ENTER)
    page.until("location.hash.includes('event=rank')")
    page.until("document.querySelector('main').innerText.includes('aten::addmm')")
    page.find("h1").click()
    view = "new URLSearchParams(location.hash).get('view')"
    before = page.evaluate(f"return {view}")
    page.driver.actions.sequence("key", "keys").key_down("s").key_up("s").perform()
    page.until(f"{view} !== arguments[0]", before)
    page.settle()


def test_compare_and_sql(tab, stepscope):
    folder = DATA / "recorded" / "regression-pair"
    [before], [again] = folder.glob("before.*"), folder.glob("before-again.*")
    page = tab(folder, "screen=compare")
    page.find("main table")
    page.assert_table(stepscope.rows("diff", before, again))
    page.find(".menu a[aria-label=SQL]").click()
    editor = page.find("main textarea")
    page.settle()
    editor.clear()
    editor.send_keys("SELECT 6 * 7 AS answer")
    page.driver.find_element(By.XPATH, "//main//button[normalize-space()='Run query']").click()
    page.find("[data-column=answer]")
    page.assert_table([{"answer": 42}])
