"""`view` on one large trace (the overview, the timeline's replies, the heap) and on many ranks."""

import json
import random
import re
import shutil
import statistics
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from urllib.parse import urlencode, urljoin
from urllib.request import ProxyHandler, build_opener

from playwright.sync_api import Page, sync_playwright

from bench.measure import compare, show
from bench.ranks import write_world
from bench.simulator import draw_job, run_job

WINDOWS = 400
PIXELS = 1600
LANES = 50
COUNTERS = 4
SHORTEST_NS = 2000
BROWSER_FLAGS = ["--disable-gpu", "--disable-background-networking", "--disable-component-update"]
OVERVIEW_DRAWN = "body:has(.figures):not(:has([aria-busy=true])) .figures"
DISTRIBUTED_DRAWN = "body:has(.rank-facts):not(:has([aria-busy=true])) .heat-map canvas"
WORLD = 512
STEPS = 20
OPENER = build_opener(ProxyHandler({}))


@contextmanager
def serving(program: Path, trace: Path) -> Iterator[str]:
    command = [str(program), "view", str(trace), "--no-browser"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            for line in server.stdout or ():
                if url := re.search(r"http://\S+", line):
                    yield url.group()
                    return
            raise RuntimeError("The server printed no URL.")
        finally:
            server.terminate()


def get(url: str, route: str, query: dict[str, object]) -> bytes:
    with OPENER.open(urljoin(url, f"api/{route}?{urlencode(query)}")) as reply:
        return bytes(reply.read())


def listed(numbers: range) -> str:
    return ",".join(map(str, numbers))


def time_windows(url: str) -> None:
    run = json.loads(get(url, "state", {}))["runs"][0]
    file = run["files"][0]
    scope: dict[str, object] = {"run": run["name"], "file": file["file"]}
    start = time.perf_counter()
    listing = json.loads(get(url, "tracks", scope))
    show("list of tracks, once", f"{time.perf_counter() - start:.3f} s")
    lanes = sum(track["lanes"] for track in listing["tracks"])
    counters = listed(range(len(listing["counters"]))[:COUNTERS])

    draw = random.Random(0)
    whole = file["end_ns"] - file["start_ns"]
    times, sizes = [], []
    for index in range(WINDOWS):
        # As many windows at each power of ten, from the whole trace down.
        length = round(whole * (SHORTEST_NS / whole) ** (index / (WINDOWS - 1)))
        begin = file["start_ns"] + draw.randint(0, whole - length)
        first = draw.randint(0, max(0, lanes - LANES))
        window = {"from": begin, "to": begin + length, "width": PIXELS}
        rows = {"lanes": listed(range(lanes)[first : first + LANES]), "counters": counters}
        start = time.perf_counter()
        sizes.append(len(get(url, "slices", {**scope, **window, **rows})))
        times.append((time.perf_counter() - start) * 1e3)
    show(f"window of {min(lanes, LANES)} lanes, median", f"{statistics.median(times):.1f} ms")
    slow = statistics.quantiles(times, n=20)[-1]
    show("95th percentile", f"{slow:.1f} ms", f"the slowest {max(times):.1f} ms")
    show("largest reply", f"{max(sizes) / 1e3:.0f} kB")


def heap_while_exploring(page: Page, url: str) -> float:
    """The most that the heap holds after any key, garbage included."""
    session = page.context.new_cdp_session(page)
    page.goto(f"{url}#screen=timeline")
    page.wait_for_selector(".tl-label-track")
    page.hover(".tl-tracks")
    most = 0.0
    for key in ("wwwdda" * 10 + "sssaad" * 10) * 2:
        page.keyboard.press(key)
        page.wait_for_selector(".tl-tracks[aria-busy=false]")
        most = max(most, session.send("Runtime.getHeapUsage")["usedSize"])
    return most


@contextmanager
def blank_page() -> Iterator[Page]:
    with sync_playwright() as playwright:
        chromium = shutil.which("chromium") or shutil.which("chromium-browser")
        browser = playwright.chromium.launch(executable_path=chromium, args=BROWSER_FLAGS)
        yield browser.new_page(viewport={"width": PIXELS, "height": 1000})
        browser.close()


def on_many_ranks(program: Path, folder: Path) -> None:
    """A new server's first page, so that none of its tables has been built before."""
    job = replace(draw_job(0, nvidia=True), ranks=8, layers=2, steps=STEPS, last_step="whole")
    files = write_world(run_job(job, "straggler"), WORLD, folder)
    size = sum(file.stat().st_size for file in files)
    print(f"view of {WORLD} ranks with {STEPS} steps each, {size / 1e6:.0f} MB")
    with blank_page() as page:
        start = time.perf_counter()
        with serving(program, folder) as url:
            ready = time.perf_counter()
            show("traces read", f"{ready - start:.3f} s")
            page.goto(f"{url}#screen=distributed")
            # wait_for_selector looks only twice a second.
            page.wait_for_function("drawn => document.querySelector(drawn)", arg=DISTRIBUTED_DRAWN)
            show("Distributed drawn, after that", f"{time.perf_counter() - ready:.3f} s")
    shutil.rmtree(folder)


def in_browser(program: Path, trace: Path) -> None:
    summary = compare({"summary": [program, "summary", trace]}, 1)["summary"].seconds
    print(f"view of {trace.stat().st_size / 1e6:.0f} MB")
    show("summary, the yardstick", f"{summary:.3f} s")
    with blank_page() as page:
        start = time.perf_counter()
        with serving(program, trace) as url:
            page.goto(url)
            page.wait_for_selector(OVERVIEW_DRAWN)
            drawn = time.perf_counter() - start
            show("overview drawn", f"{drawn:.3f} s", f"{drawn - summary:+.2f} s on the yardstick")
            time_windows(url)
            show(
                "page's heap, zooming and panning",
                f"{heap_while_exploring(page, url) / 1e6:.0f} MB",
            )
