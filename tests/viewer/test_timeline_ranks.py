"""What the timeline draws from one rank to another."""

import re

import pytest
from conftest import DATA
from playwright.sync_api import expect
from synthetic import Rank, write

from .tracks import Tracks

STEP_US = 1000


@pytest.fixture
def relay(tmp_path):
    """Rank 0 computes and sends at 300 us. Rank 1 computes and answers at 800 us."""
    first, second = (Rank(rank, length=STEP_US) for rank in range(2))
    first.compute(10, 290).gloo("send", 1, 300, 302).gloo("recv", 1, 320, 802).compute(810, 990)
    second.gloo("recv", 0, 20, 302).compute(310, 790).gloo("send", 0, 800, 802).compute(810, 850)
    return write([first, second], tmp_path)


def test_the_jobs_path_hops_from_rank_to_rank(viewer, relay):
    tracks = Tracks(viewer, relay, STEP_US)
    paths = [tracks.label("path", rank) for rank in range(2)]
    expect(paths[0]).to_have_text("Critical path, this rank")
    tracks.expect_colour(paths[0], 500, "comm")

    tracks.page.keyboard.press("c")
    expect(paths[0]).to_have_text("Job's critical path")
    expect(tracks.section("The job's critical path")).to_contain_text("in 2 hops")
    tracks.settle()
    tracks.expect_arrows_through(tracks.heading(1), [300, 800])
    for time, rank in [(150, 0), (500, 1), (900, 0)]:
        expect(tracks.hover(paths[rank], time)).to_contain_text("aten::mm")
        expect(tracks.hover(paths[1 - rank], time)).to_have_count(0)
    thread = tracks.label("thread", 1)
    expect(tracks.hover(thread, 500, lane=1)).to_contain_text("on the critical path")
    expect(tracks.hover(thread, 830, lane=1)).not_to_contain_text("on the critical path")

    tracks.page.keyboard.press("c")
    expect(tracks.section("The job's critical path")).to_have_count(0)
    tracks.expect_colour(paths[0], 500, "comm")


def test_the_paths_ranks_are_those_of_the_table_and_can_be_opened(viewer, stepscope):
    path = DATA / "recorded" / "collectives4-straggler"
    times = {}
    for row in stepscope.report("job_path", path, "--limit", 0):
        times[row["rank"]] = times.get(row["rank"], 0) + row["duration_ns"]
    most = max(times, key=times.get)
    tracks = Tracks(viewer, path, worker=(most + 1) % 4)
    tracks.page.set_viewport_size({"width": 1440, "height": 2000})  # only rows in sight exist
    tracks.page.keyboard.press("c")
    bar = tracks.section("The job's critical path")
    expect(bar.locator(".tl-rank").first).to_contain_text(f"rank {most}")
    bar.get_by_role("button", name="Open only").click()
    opened = tracks.page.locator(".tl-label-file [aria-expanded=true] b")
    expect(opened).to_have_text([f"rank {rank}" for rank in sorted(times)])

    tracks.page.keyboard.press("0")
    for rank, time in times.items():
        text = bar.get_by_role("button", name=f"rank {rank}").inner_text()
        share = float(re.search(r"([\d.]+)%", text)[1]) / 100
        assert share == pytest.approx(time / sum(times.values()), abs=0.001)


def test_a_single_rank_keeps_its_own_path(viewer):
    tracks = Tracks(viewer, DATA / "damaged" / "base")
    tracks.page.keyboard.press("c")
    expect(tracks.page.get_by_role("button", name="Critical path", pressed=True)).to_be_visible()
    expect(tracks.label("path")).to_have_text("Critical path")
    expect(tracks.section("The job's critical path")).to_have_count(0)


def test_arrows_lead_from_sends_to_their_receives(viewer, relay):
    tracks = Tracks(viewer, relay, STEP_US)
    tracks.expect_arrows_through(tracks.heading(1), [300, 800])


def test_a_receive_names_its_sender_and_leads_there(viewer, relay):
    tracks = Tracks(viewer, relay, worker=1, find="gloo:recv")
    expect(tracks.section("Receives from")).to_contain_text("waited 280 µs")
    tracks.section("Receives from").get_by_role("button", name="rank 0").click()
    expect(tracks.panel.locator("header")).to_contain_text(re.compile("gloo:send.*rank 0"))
    expect(tracks.section("Sends to").get_by_role("button")).to_contain_text("rank 1")


def test_a_selected_collective_points_at_itself_on_the_other_ranks(viewer, tmp_path):
    ranks = [Rank(rank, world=3, length=STEP_US) for rank in range(3)]
    for rank, start in zip(ranks, [200, 600, 200], strict=True):
        rank.reduce(start, 700, **{"Group size": 3})
    tracks = Tracks(viewer, write(ranks, tmp_path), STEP_US)
    tracks.expect_arrows_through(tracks.heading(2), [])
    tracks.click(tracks.label("stream"), 400)
    others = tracks.section("On the other ranks").get_by_role("button")
    expect(others).to_have_text(["rank 1arrived last", "rank 2waited 400 µs"])
    tracks.expect_arrows_through(tracks.heading(2), [200])
