"""The timeline says why a GPU is idle, and which tracks are only samples."""

import pytest
from playwright.sync_api import expect
from synthetic import Rank, write

from .tracks import Tracks

STEP_US = 1000


def unlaunched(trace, name, start, end):
    args = {"correlation": 1000 + start, "device": 0, "stream": 7}
    return trace.span("kernel", name, start, end, args, 7)


@pytest.fixture
def gaps(tmp_path):
    """Idle until work from before the recording, then for a slow host, then for a lost launch."""
    trace = Rank(0, world=1, length=STEP_US)
    unlaunched(unlaunched(trace, "first", 10, 50), "early", 250, 300)
    trace.span("cpu_op", "aten::unrelated", 60, 240).span("cpu_op", "aten::slow", 290, 590)
    trace.kernel("launched", 600, 700, launch=(590, 598))
    return write([unlaunched(trace, "lost", 900, 990)], tmp_path)


@pytest.mark.parametrize("track", ["idle", "stream"])
def test_a_click_on_a_gap_shows_the_gap_and_its_cause(viewer, gaps, track):
    tracks = Tracks(viewer, gaps, STEP_US)
    for time, length, cause, ended_by in [
        (150, "200 µs", "Queued before recording began", "early"),
        (400, "300 µs", "aten::slow", "launched"),
        (800, "200 µs", "No launch in the trace", "lost"),
    ]:
        tracks.click(tracks.label(track), time)
        expect(tracks.section("Why")).to_contain_text(cause)
        expect(tracks.panel.locator("h2")).to_have_text(f"GPU 0 idle for {length}")
        expect(tracks.section("Ended by").get_by_role("button")).to_contain_text(ended_by)
        expect(tracks.panel).not_to_contain_text("aten::unrelated")


def test_a_gap_survives_a_reload_and_leads_to_work_that_says_why_it_has_no_launch(viewer, gaps):
    tracks = Tracks(viewer, gaps, STEP_US)
    expect(tracks.hover(tracks.label("idle"), 150)).to_contain_text("queued before recording began")
    tracks.click(tracks.label("idle"), 150)
    expect(tracks.section("Why")).to_be_visible()
    tracks.page.reload()
    tracks.section("Ended by").get_by_role("button").click()
    expect(tracks.section("No launch")).to_contain_text("queued before recording began")
    tracks.click(tracks.label("stream"), 950)
    expect(tracks.section("No launch")).to_contain_text("the profiler lost it")
    tracks.click(tracks.label("stream"), 650)
    expect(tracks.section("Comes from")).to_contain_text("cudaLaunchKernel")
    expect(tracks.section("No launch")).to_have_count(0)


def test_an_idle_rows_link_opens_its_gap(viewer, gaps):
    page = viewer(gaps, screen="tables", table="idle")
    page.get_by_role("row").filter(has_text="before_recording").get_by_role("link").first.click()
    expect(page.get_by_role("region", name="Why")).to_contain_text("Queued before recording began")


def test_the_idle_table_has_the_same_causes(gaps, stepscope):
    totals = {row["cause"]: row["total_ns"] for row in stepscope.report("idle", gaps)}
    assert totals == {
        "before_recording": 200_000,
        "host": 290_000,
        "launch": 10_000,
        "unknown": 200_000,
    }


def test_with_only_kernels_idle_time_is_not_blamed_on_python(viewer, stepscope, tmp_path):
    trace = unlaunched(unlaunched(Rank(0, world=1, steps=0), "a", 0, 200), "b", 800, STEP_US)
    path = write([trace], tmp_path)
    summary = stepscope.run("summary", path).stdout
    assert "Python, other" not in summary
    assert "Idle, host not recorded" in summary

    tracks = Tracks(viewer, path, STEP_US)
    expect(tracks.hover(tracks.label("path"), 500)).to_contain_text("· Idle")
    expect(tracks.hover(tracks.label("idle"), 500)).to_contain_text("launches not recorded")
    tracks.click(tracks.label("path"), 500)
    expect(tracks.section("Ended by")).to_contain_text("The trace has no runtime calls")


def test_samples_collections_and_gil_waits_have_tracks_of_their_own(viewer, tmp_path):
    trace = Rank(0, world=1, length=STEP_US).compute(10, 100)
    trace.span("python_function", "train.py(3): load", 200, 900, {"sampled": True, "samples": 7})
    trace.span("python_function", "Python GC", 300, 500, {"generation": 2})
    trace.span("gil", "Waiting for the GIL", 600, 800, {"sampled": True, "holder": 2})
    tracks = Tracks(viewer, write([trace], tmp_path), STEP_US)
    for kind, name, category, time, note in [
        ("samples", "Python samples", "sampled", 550, "Seen in 7 samples"),
        ("gil", "GIL waits, sampled", "gil", 700, "Seen in samples"),
        ("gc", "Garbage collection", "gc", 400, None),
    ]:
        label = tracks.label(kind)
        expect(label).to_contain_text(name)
        tracks.expect_colour(label, time, category)
        tracks.click(label, time)
        if note:
            expect(tracks.section("Event")).to_contain_text(note)
    expect(tracks.panel.locator("h2")).to_have_text("Python GC")
    expect(tracks.panel).not_to_contain_text("estimates")
