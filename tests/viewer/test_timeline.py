import re
from dataclasses import replace
from urllib.parse import parse_qs, urlsplit

import pytest
from conftest import DATA, ROOT
from playwright.sync_api import expect

from bench.ranks import write_world
from bench.simulator import draw_job, run_job

BASE = DATA / "damaged" / "base"
GEMM = "sm80_xmma_gemm_f32f32_tn_n_tilesize128x128x8"
NANOSECONDS = {"ns": 1, "µs": 1e3, "ms": 1e6, "s": 1e9}
LANE_HEIGHT = 18


@pytest.fixture
def timeline(viewer):
    def timeline(path, **selection):
        page = viewer(path, screen="timeline", **selection)
        expect(page.locator(".tl-label-track").first).to_be_visible()
        expect(page.locator(".tl-tracks")).to_have_attribute("aria-busy", "false")
        return page

    return timeline


def nanoseconds(text):
    number, _, unit = text.partition(" ")
    return float(number) * NANOSECONDS[unit or "ns"]


def shown(ns):
    """Durations are rounded to three digits."""
    return pytest.approx(ns, rel=0.005)


def title(page):
    return page.locator(".tl-panel h2")


def fact(page, name):
    return page.locator(f".tl-facts div:has(dt:text-is('{name}')) dd").first.inner_text()


def in_url(page, key):
    expect(page).to_have_url(re.compile(f"[#&]{key}="))
    return parse_qs(urlsplit(page.evaluate("location.href")).fragment)[key][0]


def search(page, text):
    page.keyboard.press("/")
    page.keyboard.insert_text(text)
    page.keyboard.press("Enter")


def test_details_match_the_command_line_and_follow_a_launch(timeline, stepscope):
    [kernel] = [row for row in stepscope.report("kernels", BASE) if row["name"] == GEMM]
    page = timeline(BASE, find=GEMM)
    expect(title(page)).to_have_text(GEMM)
    assert (
        round(nanoseconds(fact(page, "End")) - nanoseconds(fact(page, "Start"))) == kernel["min_ns"]
    )
    assert nanoseconds(fact(page, "Duration")) == shown(kernel["min_ns"])
    assert (fact(page, "Operator"), fact(page, "Step")) == (kernel["op"], "1")
    for key, name in [("[", "cudaLaunchKernel"), ("]", GEMM), (",", "Memcpy HtoD"), (".", GEMM)]:
        page.keyboard.press(key)
        expect(title(page)).to_contain_text(name)


def test_a_dragged_range_sums_what_starts_in_it(timeline, stepscope):
    page = timeline(BASE)
    box = page.locator(".tl-tracks").bounding_box()
    page.mouse.move(box["x"] + 1, box["y"] + 40)
    page.mouse.down()
    page.mouse.move(box["x"] + box["width"] * 0.45, box["y"] + 40)  # late in the first step
    page.mouse.up()
    assert int(in_url(page, "from")) < int(in_url(page, "to"))
    for label, table, column in [
        ("Kernels", "kernels", "total_ns"),
        ("Operators", "ops", "host_self_ns"),
    ]:
        wanted = stepscope.report(table, BASE, "--step", 1, "--sort", f"{column}:desc")
        rows = page.get_by_role("table", name=label).locator("tbody tr")
        expect(rows).to_have_count(len(wanted))
        for row, expected in zip(rows.all(), wanted, strict=True):
            _, calls, time, *_ = row.locator("td").all_inner_texts()
            assert row.get_by_role("button").get_attribute("title") == expected["name"]
            assert (int(calls), nanoseconds(time)) == (expected["calls"], shown(expected[column]))


def test_search_goes_through_every_open_rank_and_wraps(timeline, stepscope):
    path = ROOT / "examples" / "ddp"
    rows = [
        row
        for row in stepscope.report("ops", path, "--group-by", "rank")
        if "addmm" in row["name"].lower()
    ]
    calls = [sum(row["calls"] for row in rows if row["rank"] == rank) for rank in (0, 1)]
    page = timeline(path)
    search(page, "ADDMM")
    count, header = page.locator(".tl-search output"), page.locator(".tl-panel header")
    expect(header).to_contain_text("addmm")
    rank = int("rank 1" in header.inner_text())  # whichever calls it first
    first = calls[0] * rank
    for key, move, on_rank in [
        ("Enter", 1, rank),
        ("Shift+Enter", 0, rank),
        ("Shift+Enter", -1, 1 - rank),
    ]:
        page.keyboard.press(key)
        expect(count).to_have_text(f"{(first + move) % sum(calls) + 1:,} of {sum(calls):,}")
        expect(header).to_contain_text(f"rank {on_rank}")
    search(page, "no such event")
    expect(page.locator(".tl-search output")).to_contain_text("No match")


def test_keys_move_the_view_and_the_url_restores_it(timeline):
    page = timeline(BASE)
    span = page.locator(".tl-span")
    whole = span.inner_text()
    page.keyboard.press("w")
    assert nanoseconds(span.inner_text()) < nanoseconds(whole)
    page.keyboard.press("0")
    expect(span).to_have_text(whole)
    page.keyboard.press("?")
    expect(page.get_by_role("dialog", name="Keys")).to_be_visible()
    page.keyboard.press("Escape")
    page.keyboard.press("c")
    expect(page.get_by_role("button", name="Critical path", pressed=True)).to_be_visible()

    search(page, "relu")
    expect(title(page)).to_have_text("aten::relu")
    page.keyboard.press("f")
    fitted = span.inner_text()
    assert nanoseconds(fitted) < 2 * nanoseconds(fact(page, "Duration"))
    page.wait_for_url(lambda url: "event=" in url and "view=" in url)
    page.wait_for_timeout(500)  # the URL is written at most every 400 ms
    page.reload()
    expect(title(page)).to_have_text("aten::relu")
    expect(span).to_have_text(fitted)


def test_a_link_to_a_step_zooms_there(timeline, stepscope):
    step = stepscope.report("steps", BASE)[1]
    page = timeline(BASE, step=step["step"], find="ProfilerStep*")
    expect(title(page)).to_have_text("ProfilerStep#2")
    start, end = map(int, in_url(page, "view").split("_"))
    assert start < step["start_ns"] < step["start_ns"] + step["duration_ns"] < end
    assert end - start < 1.2 * step["duration_ns"]


def test_overlapping_kernels_are_both_drawn(timeline):
    # The view is the 40 us in which both run.
    page = timeline(DATA / "damaged" / "overlapping_kernels", view="412000_450000")
    stream = page.locator(".tl-label[data-kind=stream]").first.bounding_box()
    canvas = page.locator(".tl-tracks")
    pixel = """(canvas, y) => "#" + [...canvas.getContext("2d").getImageData(600, y, 1, 1).data]
        .map((value) => value.toString(16).padStart(2, "0")).join("")"""
    compute = canvas.evaluate("(c) => getComputedStyle(c).getPropertyValue('--c-compute').trim()")
    for lane, name in enumerate([GEMM, "elementwise_kernel"]):
        y = stream["y"] - canvas.bounding_box()["y"] + (lane + 0.5) * LANE_HEIGHT
        canvas.click(position={"x": 600, "y": y})
        expect(page.get_by_role("tooltip")).to_contain_text(name)
        expect(title(page)).to_contain_text(name)
        assert canvas.evaluate(pixel, y) == f"{compute}ff"


def test_markup_in_names_is_only_text(timeline):
    page = timeline(DATA / "damaged" / "markup_in_names", **{"from": 0, "to": 3_000_000})
    names = ["</script><script>document.title='x'</script>", '<b onclick="void 0">a & b</b>']
    for name in names:
        page.get_by_role("button", name=name, exact=True).click()
        expect(title(page)).to_have_text(name)
        expect(page.locator(".tl script, .tl [onclick]")).to_have_count(0)
        page.keyboard.press("Escape")
    assert page.title() != "x"


def test_ranks_load_only_when_opened(timeline, tmp_path):
    job = replace(draw_job(0, nvidia=True), ranks=2, layers=1, steps=2)
    write_world(run_job(job), 512, tmp_path)
    page = timeline(tmp_path, worker=300)
    expect(page.locator(".tl-label-file").first).to_contain_text("rank 300")
    page.locator(".tl-scroller").evaluate("(list) => list.scrollTo(0, list.scrollHeight)")
    with page.expect_response(re.compile(r"api/tracks.*file=511")):
        page.locator(".tl-label-file", has_text="rank 511").get_by_role("button").click()
    urls = page.evaluate("performance.getEntriesByType('resource').map((entry) => entry.name)")
    assert set(re.findall(r"file=(\d+)", " ".join(urls))) <= {"300", "511"}
    assert page.locator(".tl-label").count() < 60
