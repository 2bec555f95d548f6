import csv
import shutil
from urllib.parse import parse_qs, urlsplit

from conftest import ROOT
from playwright.sync_api import expect

from .reading import assert_table, card, go

DDP = ROOT / "examples" / "ddp"
ENDLESS = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT count(*) FROM n"


def run(page, query):
    page.get_by_role("textbox", name="SQL").fill(query)
    page.get_by_role("button", name="Run query").click()


def test_a_query_has_the_command_lines_result(viewer, stepscope):
    query = "SELECT rank, sum(duration_ns) AS total_ns FROM steps GROUP BY rank"
    page = viewer(DDP, screen="sql")
    run(page, query)
    expect(card(page, "Result").locator("table")).to_be_visible()
    assert_table(page, "Result", stepscope.rows("sql", query, DDP))


def test_small_numbers_are_spelled_as_on_the_command_line(viewer, stepscope):
    query = "SELECT 0.0 a, 0.5 b, 0.004321 c, -0.00001234 d, 0.99999 e, 12.345678 f"
    page = viewer(DDP, screen="sql")
    run(page, query)
    shown = stepscope.run("sql", query, DDP).stdout.splitlines()[1].split()
    expect(card(page, "Result").locator("td")).to_have_text(shown)


def result(page):
    return card(page, "Result")


def test_a_large_integer_keeps_its_digits(viewer):
    integers = [str(number) for number in (2**53, 2**53 + 1, 2**63 - 1, -(2**53) - 1)]
    page = viewer(DDP, screen="sql")
    run(page, "SELECT " + ", ".join(integers))
    expect(result(page).locator("td")).to_have_text(integers)


def test_every_selected_column_is_shown_in_its_unit(viewer, stepscope):
    query = """SELECT 0 AS zero_ns, NULL AS none, 0 AS "window", avg(1500000) AS mean_ns,
        avg(2048) AS mean_bytes, 0.004 AS tiny_ns, 2.5e9 AS bus_bytes_per_s, 1.5 AS flops_per_ns"""
    cells = ["0", "-", "0", "1.50 ms", "2.00 KiB", "0.004 ns", "2.50 GB/s", "1.50"]
    page = viewer(DDP, screen="sql")
    run(page, query)
    expect(result(page).locator("td")).to_have_text(
        ["\N{EN DASH}" if cell == "-" else cell for cell in cells]
    )
    expect(result(page).locator("th").nth(3)).to_have_text("mean_ns")
    titles, row = stepscope.run("sql", query, DDP).stdout.splitlines()
    assert row.split() == " ".join(cells).split()
    assert titles.split()[-1] == "flops_per_ns"
    assert stepscope.rows("sql", query, DDP)[0]["tiny_ns"] == 0.004


def test_the_draft_outlives_the_screen_and_gives_way_to_a_link(viewer):
    page = viewer(DDP, screen="sql", sql="SELECT 1")
    box = page.get_by_role("textbox", name="SQL")
    box.fill("SELECT unfinished")
    go(page, "All tables")
    go(page, "SQL")
    expect(box).to_have_value("SELECT unfinished")
    page.reload()
    expect(box).to_have_value("SELECT unfinished")
    page.evaluate("location.hash = 'screen=sql&sql=SELECT+2'")
    expect(box).to_have_value("SELECT 2")


def test_a_long_query_runs_and_downloads(viewer):
    page = viewer(DDP, screen="sql")
    run(page, f"SELECT length('{'é&+' * 10_000}') AS letters")
    expect(result(page).locator("td")).to_have_text(["30000"])
    with page.expect_download() as download:
        page.get_by_role("button", name="CSV").click()
    assert list(csv.reader(download.value.path().read_text().splitlines())) == [
        ["letters"],
        ["30000"],
    ]


def test_columns_are_listed_and_can_be_put_into_the_query(viewer, stepscope):
    page = viewer(DDP, screen="sql")
    page.get_by_role("textbox", name="SQL").fill("SELECT ")
    page.get_by_label("Find a table or column").fill("budget")
    columns = card(page, "Tables").locator("details button")
    expect(columns).to_contain_text(list(stepscope.report("budget", DDP)[0]))
    columns.filter(has_text="mean_ns").click()
    expect(page.get_by_role("textbox", name="SQL")).to_have_value("SELECT mean_ns")


def test_a_mistake_and_a_runaway_leave_the_box_usable(viewer):
    page = viewer(DDP, allow="status of 400", screen="sql")
    run(page, "SELECT nonsense FROM steps")
    expect(page.get_by_role("alert")).to_contain_text("no such column: nonsense")
    with page.expect_request("**/api/sql?*") as started:
        run(page, ENDLESS)
    with page.expect_response("**/api/stop?*"):
        page.get_by_role("button", name="Stop").click()
    expect(result(page)).to_contain_text("stopped")
    assert page.request.get(started.value.url).json() == {"error": "The query was stopped."}
    run(page, "SELECT '<b>text</b>' AS markup")
    expect(result(page).locator("td").first).to_have_text("<b>text</b>")


def test_stop_spares_the_query_of_another_tab(viewer):
    page = viewer(DDP, screen="sql")
    other = page.context.new_page()
    other.goto(page.url)
    with page.expect_request("**/api/sql?*"):
        run(page, ENDLESS)
    with other.expect_request("**/api/sql?*"):
        run(other, ENDLESS.replace("FROM n)", "FROM n WHERE i < 3000000)"))
    page.get_by_role("button", name="Stop").dispatch_event("click")
    expect(result(other).locator("td")).to_have_text(["3000000"])


def test_a_double_click_runs_once_and_leaving_stops(viewer):
    page = viewer(DDP, screen="sql")
    page.get_by_role("textbox", name="SQL").fill(ENDLESS)
    with page.expect_request("**/api/sql?*") as started:
        page.get_by_role("button", name="Run query").dblclick(delay=50)
    expect(page.get_by_role("button", name="Stop")).to_be_enabled()
    with page.expect_request("**/api/stop?*") as stopped:
        go(page, "All tables")
    ids = [parse_qs(urlsplit(sent.value.url).query)["id"] for sent in (started, stopped)]
    assert ids[0] == ids[1]


def test_a_new_trace_renews_a_result_but_not_a_stopped_query(viewer, tmp_path):
    first, second = sorted(DDP.glob("*.json*"))
    shutil.copy(first, tmp_path)
    page = viewer(tmp_path, screen="sql")
    other = page.context.new_page()
    other.goto(page.url)
    run(other, "SELECT count(*) FROM traces")
    expect(result(other).locator("td")).to_have_text(["1"])
    with page.expect_request("**/api/sql?*"):
        run(page, ENDLESS)
    page.get_by_role("button", name="Stop").click()
    sent = []
    page.on("request", lambda request: sent.append(request.url))
    shutil.copy(second, tmp_path)
    expect(result(other).locator("td")).to_have_text(["2"])
    expect(page.locator(".selection-bar")).to_contain_text("All 2")
    expect(result(page)).to_contain_text("stopped")
    assert [url for url in sent if "api/sql" in url] == []
