"""Traces that are late, damaged or full of markup, and the exported page."""

import csv
import json
import shutil
from dataclasses import replace

import pytest
from conftest import DATA, ROOT
from playwright.sync_api import expect
from synthetic import serving

from bench.ranks import write_world
from bench.simulator import draw_job, run_job

from .reading import assert_table, card, figure, go, settle, shows

DDP = ROOT / "examples" / "ddp"
MARKUP = DATA / "damaged" / "markup_in_names"


@pytest.fixture
def exported(stepscope, open_page, tmp_path):
    def exported(path, *flags):
        file = tmp_path / "report.html"
        result = stepscope.run("export", path, "--to", "html", "--output", file, *flags)
        assert result.returncode == 0, result.stderr
        return open_page(file.as_uri(), file.as_uri())

    return exported


@pytest.mark.parametrize("opener", ["viewer", "exported"])
def test_markup_in_names_stays_text(request, stepscope, opener):
    page = request.getfixturevalue(opener)(MARKUP)
    shown = ""
    for screen in ("Overview", "Operators", "Kernels", "Distributed", "Memory", "All tables"):
        go(page, screen)
        shown += page.locator("main").text_content()
        expect(page).to_have_title(f"{screen} · Stepscope")
        assert page.locator("#app script, #app img, [onclick], [onerror]").count() == 0
    assert "</script><script>" in shown
    go(page, "ops", "Tables")
    assert_table(page, "ops", stepscope.report("ops", MARKUP))


def test_traces_that_appear_later_are_picked_up(viewer, tmp_path):
    page = viewer(tmp_path)
    expect(page.locator("main")).to_contain_text("No traces yet")
    shutil.copytree(DDP, tmp_path / "late")
    expect(page.locator(".figure", has_text="Ranks")).to_contain_text("2 traces")


def test_damaged_files_give_messages(viewer, tmp_path):
    shutil.copy(DATA / "damaged" / "truncated_json" / "job.pt.trace.json", tmp_path)
    (tmp_path / "broken.pt.trace.json").write_text("This is no trace.")
    page = viewer(tmp_path)
    expect(page.get_by_role("status")).to_contain_text("broken.pt.trace.json")
    expect(card(page, "Trace health")).to_contain_text("partial")


def test_a_bad_selection_gives_a_message(viewer):
    page = viewer(DDP, allow="status of 400", step="first")
    expect(page.get_by_role("alert").first).to_contain_text("first")
    page.get_by_role("textbox", name="Steps").fill("")
    page.keyboard.press("Enter")
    settle(page)


def test_the_exported_page_works_alone(exported, stepscope):
    page = exported(DDP)
    settle(page)
    assert shows(figure(page, "Mean step"), stepscope.report("runs", DDP)[0]["step_ns"])
    expect(page.locator(".finding").first).to_contain_text("straggler")
    assert page.locator("a[href*='screen=timeline'], a[href*='screen=compare']").count() == 0
    go(page, "Modules and stacks")

    go(page, "Operators")
    page.get_by_role("button", name="Host total").click()
    page.get_by_label("Search").fill("conv")
    page.wait_for_url("**/*search=conv*")
    rows = stepscope.report("ops", DDP, "--sort", "host_total_ns")
    rows = [row for row in rows if "conv" in row["name"].lower()]
    assert_table(page, "Operators", rows)
    with page.expect_download() as download:
        page.get_by_role("button", name="CSV").click()
    saved = csv.DictReader(download.value.path().read_text().splitlines())
    assert [row["name"] for row in saved] == [row["name"] for row in rows]


def test_the_exported_page_says_when_rows_were_left_off(exported, tmp_path):
    job = replace(draw_job(0, nvidia=True), ranks=2, layers=1, steps=50)
    write_world(run_job(job, None), 64, tmp_path / "run")
    page = exported(tmp_path / "run")
    go(page, "All tables")
    go(page, "steps", "Tables")
    expect(card(page, "steps")).to_contain_text("only the first 3,000 of")
    page.get_by_label("Search").fill("no such text")
    expect(card(page, "steps")).to_contain_text("No row has")
    expect(card(page, "steps")).to_contain_text("Search, sorting, totals and the CSV cover only")
    with page.expect_download() as download:
        page.get_by_role("button", name="CSV").click()
    assert download.value.suggested_filename == "steps-of-first-3000-rows.csv"


def stored(page):
    return json.loads(page.locator("#report").text_content())


def test_the_exported_page_says_how_it_was_cut(exported, stepscope):
    step = stepscope.report("steps", DDP)[1]["step"]
    page = exported(DDP, "--rank", 1, "--step", step, "--range", "1ms-9s")
    expect(page.locator(".selection-bar")).to_contain_text(
        f"only rank 1 (1 of 2); step {step}; 1.000 ms to 9000.000 ms"
    )


def test_the_exported_page_has_the_budget_of_each_phase(exported, stepscope, tmp_path):
    run = serving([("prefill", 512, 30_000), *[("decode", 20, 5000)] * 10] * 2, tmp_path / "run")
    budgets = {
        table["phase"]: table["page"]["rows"]
        for table in stored(exported(run))["tables"]
        if "phase" in table and table["name"] == "budget"
    }
    assert set(budgets) == {"prefill", "decode"}
    for phase, rows in budgets.items():
        assert rows == [
            list(row.values())[1:] for row in stepscope.report("budget", run, "--phase", phase)
        ]
    page = exported(run, "--phase", "decode", "--force")
    expect(page.locator(".selection-bar")).to_contain_text("only phase decode")


def test_the_exported_csv_is_the_command_lines(exported, stepscope, tmp_path):
    names = ["=HYPERLINK(1)", " +1", "@a;b", '-"c"', "plain"]
    common = {"ph": "X", "cat": "cpu_op", "pid": 1, "tid": 1}
    events = [
        common | {"name": name, "ts": 100 * at, "dur": 10 + at} for at, name in enumerate(names)
    ]
    trace = tmp_path / "job.pt.trace.json"
    trace.write_text(json.dumps({"traceEvents": events}))
    page = exported(trace)
    go(page, "All tables")
    go(page, "ops", "Tables")
    with page.expect_download() as download:
        page.get_by_role("button", name="CSV").click()
    saved = download.value.path().read_text()
    printed = stepscope.run("report", "ops", trace, "--format", "csv").stdout
    assert "'=HYPERLINK(1)" in saved
    assert saved.splitlines() == [line.partition(",")[2] for line in printed.splitlines()]
