"""The History screen, on step logs that the tests write."""

import json
import re
import struct

from playwright.sync_api import expect
from synthetic import Rank

from .places import address_of, place_of
from .reading import card, figure, settle

EPOCH_NS = 1_800_000_000 * 10**9
STEP_NS = 10**8
SIGNATURE = b"Stepscope history 1\n"


def packed(*numbers):
    data = bytearray()
    for number in numbers:
        bits = number << 1
        while bits >= 0x80:
            data.append(bits & 0x7F | 0x80)
            bits >>= 7
        data.append(bits)
    return bytes(data)


def frame(first, last, each=1, slow=None):
    """Rank 0's steps of 100 ms, `each` to a row, as src/trace/step_log.h has them."""
    starts = range(first, last + 1, each)
    body = packed(2) + b"vm" + packed(9, 1, 0, 0, 6, 1, 1, 0, 0, 0, 0, len(starts))
    for step in starts:
        longest = (3 * STEP_NS, slow) if slow in range(step, step + each) else (STEP_NS, step)
        times = EPOCH_NS + step * STEP_NS, each * STEP_NS, STEP_NS, *longest
        parts = each * 10**7, each * 6 * 10**7, 0, 0, 0, 0
        body += packed(step, each, *times, each, 6, *parts, 2**30, 2**30)
    body += packed(0)
    checksum = 2166136261
    for byte in body:
        checksum = (checksum ^ byte) * 16777619 % 2**32
    return struct.pack("<II", len(body), checksum) + body


def write_log(folder, *frames):
    path = folder / "rank0_vm_9.1.history"
    path.write_bytes(SIGNATURE + b"".join(frames))
    return path


def write_trace(folder, first, last):
    trace = Rank(0, world=1, ahead=-1e6, steps=0)
    for step in range(first, last + 1):
        trace.span("user_annotation", f"ProfilerStep#{step}", step * 1e5, (step + 1) * 1e5)
        trace.compute(step * 1e5 + 10, step * 1e5 + 6e4)
    head = {"baseTimeNanoseconds": EPOCH_NS, "distributedInfo": trace.info}
    folder.mkdir(exist_ok=True)
    path = folder / f"rank0_vm_9.{first}.pt.trace.json"
    path.write_text(json.dumps(head | {"traceEvents": trace.events}))


def across(page, share):
    """The place that lies a share of the way along the axis of steps."""
    box = page.locator(".history-plot").bounding_box()
    return box["x"] + 58 + (box["width"] - 60) * share, box["y"] + 100


def test_a_click_opens_the_trace_of_that_step_or_says_that_there_is_none(viewer, tmp_path):
    write_log(tmp_path, frame(0, 49))
    write_trace(tmp_path, 40, 44)
    write_trace(tmp_path / "slow-step11", 10, 12)
    page = viewer(tmp_path, screen="history")
    settle(page)
    assert figure(page, "Steps") == "50"
    page.mouse.click(*across(page, 20.5 / 50))
    expect(card(page, "The whole job")).to_contain_text("No trace covers step 20. ")
    expect(page.get_by_role("link", name="Open the nearest, at step 12")).to_be_visible()

    for step, first, run in (42, 40, tmp_path), (11, 10, tmp_path / "slow-step11"):
        page.mouse.click(*across(page, (step + 0.5) / 50))
        page.wait_for_selector(".tl-tracks")
        place = place_of(page)
        assert place["run"] == str(run)
        assert int(place["from"]) == (step - first) * STEP_NS
        assert int(place["to"]) == (step - first + 1) * STEP_NS
        page.go_back()
        page.wait_for_selector(".history-plot")


def test_it_follows_a_job_that_has_no_trace_yet(viewer, tmp_path):
    log = write_log(tmp_path, frame(0, 9))
    page = viewer(tmp_path, screen="history")
    steps = page.locator(".figure-value").first
    expect(steps).to_have_text("10")
    with log.open("ab") as file:
        file.write(frame(10, 24))
    expect(steps).to_have_text("25")
    expect(page.locator(".history-plot .history-traced")).to_have_attribute("d", "")
    write_trace(tmp_path, 20, 22)
    expect(page.get_by_text("Has a trace")).to_be_visible()


def test_a_million_steps_come_as_few_points_that_keep_the_slowest(viewer, tmp_path):
    write_log(tmp_path, frame(0, 998_399, each=256, slow=500_123), frame(998_400, 999_999))
    page = viewer(tmp_path, screen="history")
    with page.expect_response(re.compile("api/history.*points=600")) as reply:
        page.reload()
    points = reply.value.json()["points"]
    assert len(points) <= 600
    assert sum(point["steps"] for point in points) == 10**6
    assert {point["duration_ns"] for point in points} == {STEP_NS}
    assert max(points, key=lambda point: point["max_ns"])["slowest_step"] == 500_123

    page.mouse.move(*across(page, 0.25))
    page.mouse.down()
    page.mouse.move(*across(page, 0.5))
    page.mouse.up()
    first, last = map(int, address_of(page)["span"].split("-"))
    assert abs(first - 250_000) < 5000
    assert abs(last - 500_000) < 5000
    page.get_by_role("button", name="Show all steps").click()
    assert "span" not in address_of(page)


def test_only_a_listed_log_is_read(viewer, tmp_path):
    (served := tmp_path / "served").mkdir()
    write_log(served, frame(0, 4))
    page = viewer(served, screen="history", log=write_log(tmp_path, frame(0, 9)))
    expect(card(page, "The whole job")).to_contain_text("There is no log")
    assert figure(page, "Steps") == "5"


def test_the_offline_report_draws_it(stepscope, open_page, tmp_path):
    write_log(tmp_path, frame(0, 49))
    write_trace(tmp_path, 40, 44)
    path = tmp_path / "report.html"
    stepscope.run("export", tmp_path, "--to", "html", "--output", path)
    page = open_page(f"{path.as_uri()}#screen=history", path.as_uri())
    assert figure(page, "Steps") == "50"
    page.mouse.click(*across(page, 0.85))
    expect(card(page, "The whole job")).to_contain_text("An exported file has no traces")
