"""Walks the screens, and checks their numbers against the command line's."""

import csv
import json
import shutil
from dataclasses import replace
from urllib.parse import parse_qsl, urlsplit

import pytest
from conftest import DATA, ROOT
from playwright.sync_api import expect

from bench.ranks import write_world
from bench.simulator import draw_job, run_job

from .places import place_of
from .reading import assert_table, card, figure, go, settle, shows

DDP = ROOT / "examples" / "ddp"


@pytest.fixture(scope="module")
def simulation():
    return run_job(replace(draw_job(0, nvidia=True), ranks=4, layers=2, steps=5), "straggler")


@pytest.fixture(scope="module")
def gpu_job(simulation, tmp_path_factory):
    folder = tmp_path_factory.mktemp("gpu_job")
    simulation.write(folder)
    return folder


def selection_in(url):
    return dict(parse_qsl(urlsplit(url).fragment))


def test_the_overview_leads_to_a_findings_place(viewer, stepscope, gpu_job):
    page = viewer(gpu_job)
    [run] = stepscope.report("runs", gpu_job)
    assert_table(page, "GPU", stepscope.report("gpu", gpu_job))
    assert shows(figure(page, "Mean step"), run["step_ns"])
    assert shows(figure(page, "GPU busy"), run["gpu_utilization"])
    assert shows(page.locator("[data-part=compute_ns] td").nth(1).inner_text(), run["compute_ns"])
    expect(page.locator(".stack")).to_have_count(len(stepscope.report("steps", gpu_job)))

    finding = stepscope.report("findings", gpu_job)[0]
    shown = page.locator(".finding").first
    expect(shown).to_contain_text(finding["message"])
    assert shows(shown.locator("strong").inner_text(), finding["lost_ns"])
    shown.get_by_role("link").click()
    expect(page.get_by_role("heading", level=1)).to_have_text("Timeline")
    offset = stepscope.report("ranks", gpu_job)[finding["rank"]]["clock_offset_ns"]
    place = place_of(page)
    assert int(place["worker"]) == finding["rank"]
    assert int(place["from"]) == finding["start_ns"] - offset
    assert int(place["to"]) == finding["end_ns"] - offset


def test_every_table_has_the_command_lines_numbers(viewer, stepscope, gpu_job):
    page = viewer(gpu_job, screen="tables")
    for table in (row["table"] for row in stepscope.rows("report")):
        go(page, table, "Tables")
        assert_table(page, table, stepscope.report(table, gpu_job, "--limit", 100))


def test_a_table_is_narrowed_grouped_sorted_searched_and_saved(viewer, stepscope):
    page = viewer(DDP, screen="operators")
    assert_table(page, "Operators", stepscope.report("ops", DDP))
    step = stepscope.report("steps", DDP)[1]["step"]
    page.get_by_label("Rank", exact=True).select_option("1")
    page.get_by_role("textbox", name="Steps").fill(str(step))
    page.keyboard.press("Enter")
    page.get_by_label("Group by").select_option("name,shape")
    page.get_by_role("button", name="Host total").click()
    flags = ["--rank", 1, "--step", step, "--group-by", "shape", "--sort", "host_total_ns"]
    rows = stepscope.report("ops", DDP, *flags)
    assert_table(page, "Operators", rows)

    page.get_by_label("Search").fill("CONV")
    page.wait_for_url("**/*search=CONV*")
    page.reload()
    rows = [row for row in rows if "conv" in row["name"].lower()]
    assert_table(page, "Operators", rows)
    with page.expect_download() as download:
        page.get_by_role("button", name="CSV").click()
    saved = csv.DictReader(download.value.path().read_text().splitlines())
    assert [int(row["host_total_ns"]) for row in saved] == [row["host_total_ns"] for row in rows]
    jump = page.get_by_label("Show in the timeline").first.get_attribute("href")
    cells = json.loads(selection_in(jump)["row"])["cells"]
    assert (cells["name"], cells["shape"]) == (rows[0]["name"], rows[0]["shape"] or "")


def test_long_tables_have_pages(viewer, stepscope):
    page = viewer(DDP, screen="tables", table="allocations")
    page.get_by_label("Next page").click()
    assert_table(page, "allocations", stepscope.report("allocations", DDP)[100:])


def test_kernels_and_the_roofline(viewer, stepscope, gpu_job):
    page = viewer(gpu_job, screen="kernels")
    kernels = stepscope.report("kernels", gpu_job)
    assert_table(page, "Kernels", kernels)
    name = page.locator("td:first-child .long-text").first
    name.click()
    assert name.inner_text() in [kernel["name"] for kernel in kernels]

    page = viewer(DDP, screen="operators", tab="roofline")
    assert_table(page, "Roofline", stepscope.report("roofline", DDP))
    shapes = stepscope.report("roofline", DDP, "--group-by", "shape")
    expect(page.locator(".dot")).to_have_count(sum(bool(row["intensity"]) for row in shapes))


def test_the_heat_map_tells_hundreds_of_ranks_apart(viewer, stepscope, simulation, tmp_path):
    write_world(simulation, 300, tmp_path)
    page = viewer(tmp_path, screen="distributed")
    assert_table(page, "Ranks", stepscope.report("ranks", tmp_path))
    page.get_by_label("Colour by").select_option("wait_ns")
    page.locator("canvas").focus()
    for key in ("ArrowRight", "ArrowRight", "ArrowRight", "ArrowDown"):
        page.keyboard.press(key)
    step = stepscope.report("steps", tmp_path, "--rank", 2)[1]
    tip = page.get_by_role("tooltip")
    expect(tip).to_contain_text(f"rank 2, step {step['step']}")
    assert shows(tip.inner_text().splitlines()[-1], step["wait_ns"])

    # The last rank ends the second band.
    box = page.locator("canvas").bounding_box()
    page.mouse.move(box["x"] + box["width"] - 2, box["y"] + box["height"] - 12)
    expect(tip).to_contain_text("rank 299,")


def test_modules_and_stacks(viewer, stepscope):
    page = viewer(DDP, screen="modules")
    for tab, table in (("Modules", "modules"), ("Python stacks", "stacks")):
        go(page, tab, "Views")
        outermost = [row for row in stepscope.report(table, DDP) if row["depth"] == 1]
        top = max(outermost, key=lambda row: row["host_total_ns"])
        line = card(page, "Tree").locator("tbody tr").first
        name, calls, total, *_ = line.locator("td").all_inner_texts()
        assert name == top["name"]
        assert shows(calls, top["calls"])
        assert shows(total, top["host_total_ns"])
        frame = card(page, "Flame graph").get_by_label(top["name"], exact=True).first
        frame.click()
        expect(frame).to_have_attribute("aria-pressed", "true")


def test_two_runs_are_compared(viewer, stepscope, tmp_path):
    for run, prefix in (("1", "before"), ("2", "after")):
        (tmp_path / run).mkdir()
        [trace] = (DATA / "recorded" / "regression-pair").glob(f"{prefix}.*")
        shutil.copy(trace, tmp_path / run)
    page = viewer(tmp_path, screen="compare")
    assert_table(page, "What changed", stepscope.rows("diff", tmp_path / "1", tmp_path / "2"))
    page.get_by_role("button", name="Swap").click()
    assert_table(page, "What changed", stepscope.rows("diff", tmp_path / "2", tmp_path / "1"))


def test_two_files_of_one_folder_are_compared(viewer, stepscope):
    folder = DATA / "recorded" / "regression-pair"
    [before], [after] = folder.glob("before.*"), folder.glob("after.*")
    page = viewer(folder, screen="compare")
    page.get_by_label("Before", exact=True).select_option(str(before))
    page.get_by_label("After", exact=True).select_option(str(after))
    assert_table(page, "What changed", stepscope.rows("diff", before, after))
    page.get_by_role("button", name="Swap").click()
    assert_table(page, "What changed", stepscope.rows("diff", after, before))


def test_a_screen_without_data_says_what_records_it(viewer):
    page = viewer(DATA / "recorded" / "recompilation")
    for screen, hint in (
        ("Kernels", "ProfilerActivity.CUDA"),
        ("Memory", "profile_memory=True"),
        ("Modules and stacks", "with_stack=True"),
        ("Compare", "only one trace"),
    ):
        go(page, screen)
        expect(page.locator("main")).to_contain_text(hint)


def test_the_theme_follows_the_system_until_toggled(viewer):
    page = viewer(DDP)
    settle(page)
    page.emulate_media(color_scheme="dark")
    expect(page.locator("html")).to_have_attribute("data-theme", "dark")
    page.get_by_label("Light theme").click()
    page.reload()
    expect(page.locator("html")).to_have_attribute("data-theme", "light")
