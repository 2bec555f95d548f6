"""A row's link opens that row's events, and no others."""

import json
import re
from dataclasses import replace
from functools import cache
from urllib.parse import parse_qs, urlencode, urljoin
from urllib.request import ProxyHandler, build_opener

import pytest
from conftest import DATA, ROOT
from playwright.sync_api import expect

from bench.ranks import write_world
from bench.simulator import draw_job, run_job

BASE = DATA / "damaged" / "base"
CPU = ROOT / "examples" / "ddp" / "rank0.pt.trace.json.gz"
LINK = "Show in the timeline"

# Table, groupings, and the column that counts a row's events.
CPU_SUMS = [
    ("ops", ["", "shape", "stack"], "calls"),
    ("roofline", ["", "shape"], "calls"),
    ("stacks", [""], "calls"),
    ("modules", [""], "calls"),
    ("threads", [""], "calls"),
    ("bottlenecks", ["", "name"], "stretches"),
]
GPU_SUMS = [
    ("kernels", ["", "category", "op", "annotation", "launch"], "calls"),
    ("copies", ["", "op", "line", "route"], "calls"),
    ("syncs", [""], "calls"),
    ("sequences", [""], "calls"),
    ("idle", ["line"], "gaps"),
    ("streams", [""], "events"),
    ("bottlenecks", ["name"], "stretches"),
]


@pytest.fixture(scope="module")
def job(tmp_path_factory):
    """Two ranks whose clocks are milliseconds apart."""
    folder = tmp_path_factory.mktemp("job")
    drawn = replace(draw_job(0, nvidia=True), ranks=2, layers=1, steps=3, reads_loss=True)
    write_world(run_job(replace(drawn, clock_offset=5e6)), 2, folder)
    return folder


def span(name, category, start, length, pid=1, tid=1, **args):
    event = {"ph": "X", "cat": category, "name": name, "ts": start, "dur": length}
    return {**event, "pid": pid, "tid": tid, "args": args}


def write_trace(path, events, rank=0):
    path.write_text(json.dumps({"distributedInfo": {"rank": rank}, "traceEvents": events}))


def open_table(page, table, **selection):
    fragment = urlencode({"screen": "tables", "table": table, **selection})
    page.goto(urljoin(page.url, f"#{fragment}"))
    page.reload()
    expect(page.get_by_role("link", name=LINK).first).to_be_visible()


def row_keys(page):
    """Of each row, or None where it has no link."""
    links = page.locator("tbody tr").evaluate_all(
        "(rows) => rows.map((row) => row.querySelector('.jump a')?.hash.slice(1))"
    )
    return [json.loads(parse_qs(link or "").get("row", ["null"])[0]) for link in links]


@cache
def fetch(url):
    with build_opener(ProxyHandler({})).open(url) as reply:
        return json.load(reply)


def ask(page, route, **query):
    run = fetch(urljoin(page.url, "api/state"))["runs"][0]["name"]
    return fetch(urljoin(page.url, f"api/{route}?{urlencode({'run': run, **query})}"))


def search_row(page, key, file=0, **scope):
    cells = {f"cell.{column}": cell for column, cell in key["cells"].items()}
    columns = ",".join(key["cells"])
    return ask(page, "search", file=file, table=key["table"], columns=columns, **cells, **scope)


def check_counts(page, stepscope, path, sums, step=None):
    flags, scope = (["--step", step], {"step": step}) if step else ([], {})
    for table, groupings, column in sums:
        for by in groupings:
            open_table(page, table, **{f"{table}.group": by}, **scope)
            rows = stepscope.report(table, path, *(["--group-by", by] if by else []), *flags)
            for row, key in list(zip(rows, row_keys(page), strict=False))[:25]:
                if row[column]:
                    assert search_row(page, key, **scope)["count"] == row[column], key


def test_each_host_row_has_as_many_events_as_it_counts(viewer, stepscope):
    check_counts(viewer(CPU), stepscope, CPU, CPU_SUMS)


def test_each_device_row_has_as_many_events_as_it_counts_in_a_step(viewer, stepscope, job):
    path = sorted(job.iterdir())[0]
    step = stepscope.report("steps", path)[1]["step"]
    check_counts(viewer(path), stepscope, path, GPU_SUMS, step)


def test_a_shape_s_link_steps_through_that_shape_alone(viewer, tmp_path):
    sizes = [4, 8, 4, 8, 8]
    events = [
        span("aten::relu", "cpu_op", 100 * at, 10 + size, **{"Input Dims": [[size, 77]]})
        for at, size in enumerate(sizes)
    ]
    write_trace(tmp_path / "trace.json", events)
    page = viewer(tmp_path, screen="tables", table="ops", **{"ops.group": "name,shape"})
    page.locator("tr", has_text="[[8").get_by_role("link", name=LINK).click()
    for position, event in [(1, 1), (2, 3), (3, 4), (1, 1)]:
        expect(page.locator(".tl-search output")).to_have_text(f"{position} of 3")
        expect(page).to_have_url(re.compile(f"event=[^&]*_{event}_"))
        expect(page.locator(".tl-panel")).to_contain_text("[[8")
        page.get_by_role("button", name="Next match").click()
    expect(page).to_have_url(re.compile("event=[^&]*_3_"))
    page.reload()
    expect(page.locator(".tl-search output")).to_have_text("2 of 3")
    page.get_by_role("button", name="Leave the row").click()
    page.wait_for_url(lambda url: "row=" not in url)


def test_a_row_of_a_closed_rank_opens_that_rank_or_says_that_it_has_no_event(viewer, tmp_path):
    for rank in range(9):
        name = "only_here" if rank == 7 else "everywhere"
        write_trace(tmp_path / f"{rank}.json", [span(name, "cpu_op", 0, 10)], rank)
    page = viewer(tmp_path, screen="tables", table="ops")
    link = page.locator("tr", has_text="only_here").get_by_role("link", name=LINK)
    fragment = link.get_attribute("href")
    link.click()
    expect(page.locator(".tl-panel h2")).to_have_text("only_here")
    expect(page.locator(".tl-panel header")).to_contain_text("rank 7")
    page.evaluate("(hash) => { location.hash = hash }", f"{fragment}&worker=2")
    expect(page.locator(".tl-search output")).to_contain_text("No event of this row")
    expect(page.locator(".tl-panel")).to_have_count(0)


def test_a_counter_s_row_opens_the_launch_that_was_measured(viewer, tmp_path):
    events = []
    for at, op in enumerate(["aten::add", "aten::mul"]):
        events += [
            span(op, "cpu_op", 100 * at, 50),
            span("cudaLaunchKernel", "cuda_runtime", 100 * at + 10, 5, correlation=at + 1),
            span("k", "cuda_profiler_range", 100 * at + 20, 5, 0, 0, **{"dram__bytes.sum": 1}),
        ]
    write_trace(tmp_path / "trace.json", events)
    page = viewer(tmp_path, screen="tables", table="counters")
    page.locator("tr", has_text="aten::mul").get_by_role("link", name=LINK).click()
    expect(page.locator(".tl-search output")).to_have_text("1 of 1")
    expect(page.locator(".tl-facts").first).to_contain_text("aten::mul")


def test_memory_rows_open_their_own_allocations(viewer, stepscope):
    def size_of(key, index=0):
        match = search_row(page, key, index=index)["match"]
        return int(dict(ask(page, "event", file=0, id=match["id"])["args"])["Bytes"])

    page = viewer(CPU)
    for table, column in [("allocations", "bytes"), ("memory_curve", "change_bytes")]:
        open_table(page, table)
        for row, key in list(zip(stepscope.report(table, CPU), row_keys(page), strict=False))[:20]:
            assert abs(size_of(key)) == abs(row[column])
    open_table(page, "memory_owners", **{"memory_owners.group": "module"})
    rows = stepscope.report("memory_owners", CPU, "--group-by", "module")
    for row, key in list(zip(rows, row_keys(page), strict=True))[:12]:
        if row["op"] == "(before recording)":
            assert key is None
            continue
        sizes = [size_of(key, index) for index in range(search_row(page, key)["count"])]
        assert sum(sizes) == (row["at_peak_bytes"] or row["allocated_bytes"])


def test_the_tree_of_modules_and_the_roofline_s_dots_link_to_their_rows(viewer, stepscope):
    page = viewer(CPU, screen="modules")
    expect(page.get_by_role("link", name=LINK).first).to_be_visible()
    calls = {row["path"]: row["calls"] for row in stepscope.report("modules", CPU)}
    for key in row_keys(page):
        assert search_row(page, key)["count"] == calls[key["cells"]["path"]]
    page.goto(urljoin(page.url, "#screen=operators&tab=roofline"))
    page.locator("svg circle").last.hover(force=True)
    link = page.locator("svg a").get_attribute("href")
    key = json.loads(parse_qs(link[1:])["row"][0])
    [row] = [
        row
        for row in stepscope.report("roofline", CPU, "--group-by", "shape")
        if all((row[column] or "") == cell for column, cell in key["cells"].items())
    ]
    assert "shape" in key["cells"]
    assert search_row(page, key)["count"] == row["calls"]


def test_the_memory_screen_s_links_stay_in_the_trace_that_it_shows(viewer):
    page = viewer(CPU.parent, screen="memory")
    page.get_by_role("link", name=LINK).first.click()
    expect(page.locator(".tl-row")).to_contain_text("memory_owners")
    expect(page.locator(".tl-panel header")).to_contain_text("rank 0")
    expect(page).to_have_url(re.compile("[#&]rank=0"))


@pytest.mark.parametrize("table", ["launches", "collectives", "events", "critical_path"])
def test_a_rank_s_clock_offset_is_subtracted_once(viewer, stepscope, job, table):
    offset = stepscope.report("ranks", job)[1]["clock_offset_ns"]
    assert abs(offset) > 100_000
    page = viewer(job)
    open_table(page, table, worker=1)
    rows = zip(stepscope.report(table, job, "--rank", 1), row_keys(page), strict=False)
    at, row, key = [(at, row, key) for at, (row, key) in enumerate(rows) if key][2]
    match = search_row(page, key, file=1)["match"]
    assert match["start_ns"] <= row["start_ns"] - offset + row["duration_ns"]
    assert match["start_ns"] + match["duration_ns"] >= row["start_ns"] - offset
    page.locator("tbody tr").nth(at).get_by_role("link", name=LINK).click()
    expect(page.locator(".tl-search output")).to_have_text("1 of 1")
    name = ask(page, "event", file=1, id=match["id"])["short_name"]
    expect(page.locator(".tl-panel header")).to_contain_text(name)
    expect(page.locator(".tl-panel header")).to_contain_text("rank 1")


def test_an_idle_row_shows_its_gap_and_no_operator(viewer, stepscope):
    row = stepscope.report("idle", BASE)[0]
    page = viewer(BASE, screen="tables", table="idle")
    page.get_by_role("link", name=LINK).first.click()
    expect(page.locator(".tl-search output")).to_have_text(f"1 of {row['gaps']}")
    expect(page.locator(".tl-row")).to_contain_text(row["cause"])
    expect(page.get_by_role("button", name="Fit selection")).to_be_enabled()
    assert "event=" not in page.url


def test_a_damaged_link_opens_nothing(viewer):
    page = viewer(BASE, screen="timeline", row='{"table":"ops","cells":{}}')
    expect(page.get_by_role("alert")).to_contain_text("damaged")
    expect(page.locator(".tl-panel")).to_have_count(0)
