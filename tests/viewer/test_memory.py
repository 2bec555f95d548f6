"""The Memory screen."""

import pickle

import pytest
from conftest import ROOT
from playwright.sync_api import expect
from synthetic import Rank, write

from .reading import READ_ROWS, assert_table, card, figure, settle, shows

DDP = ROOT / "examples" / "ddp"
MIB = 1 << 20
AHEAD = 30_000


def allocate(rank, module, start, changes, totals, gpu=True):
    rank.span("python_function", f"nn.Module: {module}", start, start + 100)
    rank.compute(start + 1, start + 99)
    for place, change in enumerate(changes):
        totals[gpu] += change * MIB
        args = {"Device Type": int(gpu), "Device Id": 0, "Addr": abs(change)}
        args |= {"Bytes": change * MIB, "Total Allocated": totals[gpu]}
        event = {"ph": "i", "name": "[memory]", "pid": 9, "tid": 1, "args": args}
        rank.events.append(event | {"ts": 1e6 + rank.ahead + start + 10 + place})


@pytest.fixture(scope="module")
def job(tmp_path_factory):
    """Busy allocates the most but holds nothing at a peak. Rank 1's clock is ahead."""
    ranks = [Rank(rank, ahead=AHEAD * rank, steps=4) for rank in range(2)]
    for rank in ranks:
        totals = [0, 0]
        for step, size in enumerate((80, 50, 40, 40)):
            start = step * 1e5
            allocate(rank, "Busy_0", start + 1e4, [30, -30] * 4, totals)
            allocate(rank, "Loader_0", start + 2e4, [7, -7], totals, gpu=False)
            allocate(rank, f"Holder_{step}", start + 5e4, [size, -size], totals)
            for place in range(4):
                rank.reduce(start + 6e4 + 5e3 * place, start + 6.1e4 + 5e3 * place)
    return write(ranks, tmp_path_factory.mktemp("job"))


def column(page, title, name):
    settle(page)
    return [row[name] for row in card(page, title).locator("table").evaluate(READ_ROWS)]


def extent(page):
    settle(page)
    curve = page.get_by_role("slider")
    return [int(curve.get_attribute(f"aria-value{end}")) / 1000 for end in ("min", "now", "max")]


def test_only_what_holds_memory_is_alive_at_the_peak(viewer, job):
    page = viewer(job, screen="memory")
    assert column(page, "Alive at the peak", "module") == ["Holder_0"]
    assert column(page, "Alive at the peak", "at_peak_bytes") == ["80.0 MiB"]


def test_steps_and_device_narrow_the_whole_screen(viewer, job):
    page = viewer(job, screen="memory", step=1)
    assert column(page, "Alive at the peak", "module") == ["Holder_1"]
    assert column(page, "Allocations", "bytes") == ["50.0 MiB"] + ["30.0 MiB"] * 4
    assert figure(page, "Peak allocated") == "50.0 MiB"
    assert extent(page) == [100_000, 150_010, 200_000]

    page.get_by_label("Device", exact=True).select_option("cpu")
    expect(card(page, "Alive at the peak")).to_contain_text("Loader_0")
    assert column(page, "Alive at the peak", "module") == ["Loader_0"]
    assert column(page, "Allocations", "bytes") == ["7.00 MiB"]
    assert figure(page, "Peak allocated") == "7.00 MiB"
    assert extent(page) == [100_000, 120_010, 200_000]


def test_a_ranks_clock_offset_is_subtracted_once(viewer, stepscope, job):
    assert stepscope.report("ranks", job)[1]["clock_offset_ns"] == AHEAD * 1000
    page = viewer(job, screen="memory")
    first = extent(page)
    page.get_by_label("Rank", exact=True).select_option(label="rank 1")
    expect(card(page, "Memory over time")).to_contain_text("rank 1")
    assert extent(page) == first == [0, 50_010, 400_000]


def test_a_click_shows_what_is_alive_then(viewer, stepscope):
    page = viewer(DDP, screen="memory", worker=1)
    settle(page)
    [memory] = stepscope.report("memory", DDP, "--rank", 1)
    assert shows(figure(page, "Peak allocated"), memory["peak_allocated_bytes"])
    with page.expect_response("**/api/table?*name=memory_owners*") as response:
        page.get_by_role("slider").click()
    at = extent(page)[1] * 1000 + stepscope.report("ranks", DDP)[1]["clock_offset_ns"]
    curve = stepscope.report("memory_curve", DDP, "--rank", 1)
    alive = [row for row in curve if row["start_ns"] <= at][-1]["allocated_bytes"]
    sums = {column["name"]: column["sum"] for column in response.value.json()["columns"]}
    assert sums["at_peak_bytes"] == alive


def test_a_quiet_range_is_not_taken_for_a_trace_without_memory(viewer, job):
    page = viewer(job, screen="memory", **{"from": 70_000_000, "to": 80_000_000})
    expect(page.locator("main")).to_contain_text("Nothing is allocated or freed on gpu0")
    assert "profile_memory" not in page.locator("main").inner_text()


def test_an_exported_page_lists_only_what_holds_memory(open_page, stepscope, job, tmp_path):
    path = tmp_path / "report.html"
    assert stepscope.run("export", job, "--to", "html", "--output", path).returncode == 0
    page = open_page(f"{path.as_uri()}#screen=memory", path.as_uri())
    assert column(page, "Alive at the peak", "module") == ["Holder_0", "Loader_0"]


def test_a_snapshot_says_what_its_peak_is_made_of(viewer, stepscope, tmp_path):
    def allocation(address, size, frames):
        frames = [{"name": name, "filename": file, "line": 12} for file, name in frames]
        entry = {"action": "alloc", "addr": address * MIB, "size": size * MIB, "frames": frames}
        return entry | {"time_us": 1_780_000_000_000_000 + 50 * address}

    module = "/lib/site-packages/torch/nn/modules/module.py"
    history = [
        allocation(1, 1, [(module, "_apply"), (module, "to"), ("train.py", "main")]),
        allocation(2, 3, [("model.py", "forward"), (module, "_call_impl")]),
    ]
    segment = {"device": 0, "address": MIB, "total_size": 20 * MIB, "blocks": []}
    path = tmp_path / "snapshot.pickle"
    path.write_bytes(pickle.dumps({"segments": [segment], "device_traces": [history]}))
    page = viewer(path, screen="memory")
    expect(card(page, "What the peak is made of").locator("tr")).to_have_text(
        [
            "activations3.00 MiB75.0%most from model.py(12): forward",
            "parameters1.00 MiB25.0%most from train.py(12): main",
        ]
    )
    assert_table(page, "Alive at the peak", stepscope.report("memory_owners", path))
    assert page.locator("[data-series=allocated] .curve").get_attribute("d")
