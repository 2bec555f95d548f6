"""The selection, its address, and what the page says when it selects nothing."""

import gzip
import json
import shutil

import pytest
from conftest import DATA, ROOT
from playwright.sync_api import expect

from .places import address_of, place_of
from .reading import assert_table, card, go, settle

DDP = ROOT / "examples" / "ddp"
RECORDED = DATA / "recorded"
[BEFORE] = (RECORDED / "regression-pair").glob("before.*")
[AFTER] = (RECORDED / "regression-pair").glob("after.*")
# Rank 0's two windows, then rank 1's.
STRAGGLER = sorted((RECORDED / "ddp2-straggler").glob("*.gz"))


def arrive(trace, folder):
    folder.mkdir(exist_ok=True)
    partial = shutil.copy(trace, folder.parent / "partial")
    shutil.move(partial, folder / trace.name)


def chooser(page, label):
    return page.get_by_label(label, exact=True)


def rows_shown(page, title):
    settle(page)
    return card(page, title).locator("tbody").inner_text()


def test_a_lower_rank_and_an_earlier_window_move_nothing(viewer, open_page, tmp_path):
    job = tmp_path / "job"
    arrive(STRAGGLER[3], job)
    place = {"worker": 0, "window": 0, "from": 20_000_000, "to": 60_000_000}
    page = viewer(job, screen="tables", table="ops", **place)
    rows = rows_shown(page, "ops")
    saved = page.evaluate("location.href")
    assert address_of(page)["rank"] == "1"

    for trace in STRAGGLER[:3]:
        arrive(trace, job)
    expect(chooser(page, "Rank")).to_have_value("1")
    expect(chooser(page, "Window")).to_have_value("1")
    assert int(place_of(page)["from"]) > 500_000_000
    assert rows_shown(page, "ops") == rows
    assert rows_shown(open_page(saved, saved.split("#")[0]), "ops") == rows


def test_the_selected_event_stays_when_a_lower_rank_arrives(viewer, tmp_path):
    job = tmp_path / "job"
    arrive(STRAGGLER[3], job)
    page = viewer(job, screen="timeline", event="0_200")
    page.wait_for_function("() => location.hash.includes('worker_1')")
    event = address_of(page)["event"]
    arrive(STRAGGLER[1], job)
    expect(chooser(page, "Rank")).to_be_visible()
    # The timeline writes where it is, event and all, once it has moved.
    view = address_of(page).get("view")
    page.locator("main canvas").last.hover()
    page.keyboard.press("w")
    page.wait_for_function(
        "view => new URLSearchParams(location.hash).get('view') !== (view ?? null)", arg=view
    )
    assert address_of(page)["event"] == event
    assert place_of(page)["event"] == "1_200"


def test_a_request_for_other_traces_is_refused_and_asked_again(viewer, stepscope, tmp_path):
    job = tmp_path / "job"
    arrive(STRAGGLER[3], job)
    page = viewer(job, screen="tables", table="ranks", worker=0)
    settle(page)
    # Another tab's poll makes the server count anew, while this one is hidden and does not poll.
    page.evaluate("Object.defineProperty(document, 'hidden', {value: true})")
    arrive(STRAGGLER[1], job)
    page.evaluate("fetch('api/state').then(reply => reply.json())")
    page.evaluate("location.hash = location.hash.replace('table=ranks', 'table=steps')")
    expect(chooser(page, "Rank")).to_have_value("1")
    assert_table(page, "steps", stepscope.report("steps", job, "--rank", "1"))


def test_a_name_that_is_gone_is_said_until_its_trace_arrives(viewer, tmp_path):
    job = tmp_path / "job"
    arrive(STRAGGLER[0], job)
    page = viewer(job, screen="operators", rank=1)
    expect(page.get_by_role("status")).to_contain_text("no rank 1")
    arrive(STRAGGLER[2], job)
    expect(chooser(page, "Rank")).to_have_value("1")
    expect(page.get_by_role("status")).to_have_count(0)

    page.evaluate("location.hash = 'screen=operators&clock=gone.json&from=1&to=2'")
    expect(page.get_by_role("status")).to_contain_text("gone.json")
    page.get_by_role("button", name="Dismiss").click()
    expect(page.get_by_role("status")).to_have_count(0)


@pytest.mark.parametrize("kind", ["folders", "files"])
def test_compare_follows_the_arguments(serve, open_page, stepscope, tmp_path, kind):
    # Against both the alphabet and the recording time.
    if kind == "folders":
        paths = [tmp_path / "old", tmp_path / "new"]
        arrive(AFTER, paths[0])
        arrive(BEFORE, paths[1])
    else:
        paths = [shutil.copy(AFTER, tmp_path / "old.json.gz")]
        paths += [shutil.copy(BEFORE, tmp_path / "new.json.gz")]
    url = serve(*paths)
    page = open_page(f"{url}#screen=compare", url)
    assert_table(page, "What changed", stepscope.rows("diff", *paths))
    assert [name[:3] for name in page.locator(".headline strong").all_inner_texts()] == [
        "old",
        "new",
    ]


def test_compare_follows_the_recording_time_and_leaves_the_run_alone(viewer, tmp_path):
    runs = tmp_path / "runs"
    runs.mkdir()
    arrive(BEFORE, runs / "before")
    arrive(AFTER, runs / "after")
    page = viewer(runs, screen="compare", worker=0)
    headline = page.locator(".headline")
    expect(headline).to_contain_text("From before to after.")
    assert "-" not in headline.inner_text().split("%")[0].split(":")[-1]
    run = address_of(page)["run"]
    page.get_by_role("button", name="Swap").click()
    expect(headline).to_contain_text("From after to before.")
    assert address_of(page)["run"] == run
    expect(chooser(page, "Run")).to_have_count(0)

    page.evaluate("location.hash = 'screen=compare&before=gone'")
    expect(page.get_by_role("status")).to_contain_text("no run or trace named gone")


@pytest.mark.parametrize("place", [{"from": 10**12, "to": 10**12 + 1}, {"from": 10**12}])
def test_an_empty_range_does_not_blame_the_recording(viewer, place):
    page = viewer(DDP, screen="operators", **place)
    main = page.locator("main")
    expect(main).to_contain_text("Nothing in this selection")
    assert "record" not in main.inner_text().lower()
    page.get_by_role("button", name="Drop the time range filter").first.click()
    expect(main.locator("tbody tr").first).to_be_visible()


@pytest.mark.parametrize(("key", "value"), [("step", "9999"), ("phase", "decode")])
def test_an_unknown_step_or_phase_is_said_once_and_can_be_dropped(viewer, key, value):
    page = viewer(DDP, allow="status of 400", **{key: value})
    expect(page.locator(".refusal")).to_contain_text(value)
    expect(page.get_by_role("alert")).to_have_count(1)
    assert "--" not in page.locator("main").inner_text()
    page.get_by_role("button", name=f"Drop the {key} filter").click()
    expect(page.locator(".refusal")).to_have_count(0)
    settle(page)


def test_the_phase_is_chosen_for_all_screens(viewer, stepscope, tmp_path):
    def call(name, start, length, kind="cpu_op"):
        return {
            "ph": "X",
            "cat": kind,
            "name": name,
            "pid": 1,
            "tid": 1,
            "ts": start,
            "dur": length,
        }

    events = []
    for step in range(8):
        start = 1000 * step
        events += [call(f"ProfilerStep#{step}", start, 990, "user_annotation")]
        events += [call("aten::linear", start + 10, 200)]
        if step < 4:
            events += [
                call("autograd::engine::evaluate_function: MmBackward0", start + 300, 200),
                call("Optimizer.step#SGD.step", start + 600, 200, "user_annotation"),
            ]
    (tmp_path / "job.pt.trace.json").write_text(json.dumps({"traceEvents": events}))
    page = viewer(tmp_path)
    chooser(page, "Phase").select_option("eval")
    go(page, "All tables")
    expect(chooser(page, "Phase")).to_have_value("eval")
    page.evaluate("location.hash += '&table=steps'")
    expect(card(page, "steps")).to_be_visible()
    assert_table(page, "steps", stepscope.report("steps", tmp_path, "--phase", "eval"))


def test_many_ranks_are_chosen_by_typing(viewer, stepscope, tmp_path):
    event = {"ph": "X", "cat": "cpu_op", "name": "aten::mm", "pid": 1, "tid": 1, "ts": 0, "dur": 5}
    for rank in range(100, 140):
        trace = {"distributedInfo": {"rank": rank}, "traceEvents": [event | {"pid": rank}]}
        (tmp_path / f"{rank}.json.gz").write_bytes(gzip.compress(json.dumps(trace).encode()))
    page = viewer(tmp_path, screen="tables", table="ranks")
    field = page.get_by_role("textbox", name="Rank", exact=True)
    field.fill("7")
    field.press("Enter")
    assert "no rank 7" in field.evaluate("field => field.validationMessage")
    field.fill("103, 120-122")
    field.press("Enter")
    expect(card(page, "ranks").locator("tbody tr")).to_have_count(4)
    assert_table(page, "ranks", stepscope.report("ranks", tmp_path, "--rank", "103,120-122"))
    page.get_by_role("button", name="Show all: rank").click()
    expect(card(page, "ranks").locator("tbody tr")).to_have_count(40)


def test_a_refusal_names_the_pages_controls(viewer):
    page = viewer(
        RECORDED / "regression-pair", allow="status of 500", screen="compare", by="kernel"
    )
    expect(page.get_by_role("alert")).to_contain_text("Choose another grouping or measure.")


def test_errors_go_when_a_forwarded_port_comes_back(serve, forward, open_page, stepscope):
    tunnel = forward(serve(DDP))
    page = open_page(f"{tunnel.url}#screen=tables&table=steps", tunnel.url, allow="net::ERR_")
    assert_table(page, "steps", stepscope.report("steps", DDP))
    tunnel.is_up = False
    chooser(page, "Rank").select_option("1")
    expect(page.locator("main").get_by_role("alert")).to_contain_text("does not answer")
    tunnel.is_up = True
    expect(page.get_by_role("alert")).to_have_count(0)
    assert_table(page, "steps", stepscope.report("steps", DDP, "--rank", "1"))


def test_a_phone_gives_the_screen_its_whole_width(viewer):
    page = viewer(DDP, screen="operators", worker=1)
    page.set_viewport_size({"width": 375, "height": 700})
    assert page.locator("main").bounding_box()["width"] == 375
    assert page.evaluate("document.documentElement.scrollWidth") == 375
