"""The overview tells the verdict of `stepscope summary`."""

import pickle

import pytest
from conftest import DATA, ROOT
from playwright.sync_api import expect
from synthetic import serving

from .reading import card, figure, settle, shows

DDP = ROOT / "examples" / "ddp"
DECODES = [("decode", 20, 5000)] * 10
STEPS = [("prefill", 512, 30_000), *DECODES] * 2


@pytest.fixture(params=["served", "offline"])
def overview(request, viewer, open_page, stepscope, tmp_path_factory):
    def overview(path):
        if request.param == "served":
            page = viewer(path)
        else:
            file = tmp_path_factory.mktemp("report") / "run.html"
            assert stepscope.run("export", path, "--to", "html", "--output", file).returncode == 0
            page = open_page(file.as_uri(), file.as_uri())
        settle(page)
        return page

    return overview


def assert_budget(shown, rows):
    rows = [row for row in rows if row["share"] >= 0.001]
    expect(shown.locator("[data-budget]")).to_have_count(len(rows))
    for row in rows:
        part = shown.locator(f"[data-budget={row['part']}]")
        assert shows(part.locator("b").inner_text(), row["share"])
        assert shows(part.locator(".note").inner_text(), row["mean_ns"])
    widths = [piece.bounding_box()["width"] for piece in shown.locator(".budget-bar i").all()]
    shares = [width / sum(widths) for width in widths]
    assert shares == pytest.approx([row["share"] for row in rows], abs=0.01)


def write_dumps(folder, last_calls):
    """Each rank has entered that many all-reduces, and those that not all have are open."""
    config = {"0": {"desc": "default_pg", "ranks": str(list(range(len(last_calls))))}}
    for rank, last in enumerate(last_calls):
        entries = [
            {
                "record_id": number,
                "time_created_ns": 18 * 10**17 + number * 1000,
                "process_group": ("0", "default_pg"),
                "collective_seq_id": number + 1,
                "profiling_name": "nccl:all_reduce",
                "state": "completed" if number < min(last_calls) else "scheduled",
                "retired": number < min(last_calls),
            }
            for number in range(last)
        ]
        dump = {"version": "2.10", "pg_config": config, "entries": entries}
        (folder / f"trace_{rank}").write_bytes(pickle.dumps(dump, 2))
    return folder


def test_the_budget_leads_and_a_finding_opens_to_its_evidence(overview, stepscope):
    page = overview(DDP)
    expect(page.locator(".card").first).to_have_attribute("aria-label", "Budget")
    assert_budget(card(page, "Budget"), stepscope.report("budget", DDP))

    [finding] = stepscope.report("findings", DDP)
    page.locator("[data-budget=straggler] button").click()
    page.reload()
    facts = page.get_by_role("table", name="Evidence")
    rows = stepscope.report("evidence", DDP)
    expect(facts.locator("tr")).to_have_count(len(rows))
    for row in rows:
        fact = facts.locator(f"[data-key={row['key']}]")
        assert shows(fact.locator(".evidence-value").inner_text(), row["value"])
        expect(fact).to_contain_text(row["subject"] or "")
    expect(page.locator(".saving")).to_contain_text(f"{finding['share']:.1%}")
    expect(page.locator(".finding-chart [aria-current]")).to_contain_text(f"rank {finding['rank']}")


def test_each_phase_has_its_own_budget(overview, stepscope, tmp_path):
    server = serving(STEPS, tmp_path / "server")
    page = overview(server)
    for phase in ("decode", "prefill"):
        shown = page.locator(f"[data-phase={phase}]")
        assert_budget(shown, stepscope.report("budget", server, "--phase", phase))


def test_a_hang_in_dumps_comes_first_and_has_no_steps(overview, stepscope, tmp_path):
    dumps = write_dumps(tmp_path, [5, 4, 5])
    page = overview(dumps)
    [finding] = stepscope.report("findings", dumps)
    first = page.locator(".card").first
    expect(first).to_have_attribute("aria-label", "Failures")
    expect(first).to_contain_text(finding["message"])
    assert "screen=hang" in first.get_by_role("link").get_attribute("href")
    for wrong in ("Risk", "Mean step", "Budget"):
        expect(page.get_by_role("main")).not_to_contain_text(wrong)
    expect(page.get_by_role("link", name="What if")).to_have_count(0)


def test_a_snapshot_shows_its_peak(viewer, tmp_path):
    block = {"addr": 512, "size": 3 << 20, "frames": [], "action": "alloc", "time_us": 1}
    segment = {"device": 0, "address": 512, "total_size": 20 << 20, "blocks": []}
    history = [block, block | {"action": "free_completed", "time_us": 2}]
    path = tmp_path / "snapshot.pickle"
    path.write_bytes(pickle.dumps({"segments": [segment], "device_traces": [history]}))
    page = viewer(path)
    expect(card(page, "Findings")).to_contain_text("No failed request")
    assert shows(figure(page, "on gpu"), 3 << 20)
    expect(page.locator(".selection-bar")).not_to_contain_text("Steps")
    expect(page.get_by_role("main")).not_to_contain_text("Mean step")


@pytest.mark.parametrize("case", ["recorded/ondemand-ddp2-torch2.14", "damaged/autograd_profiler"])
def test_no_finding_is_worded_as_in_the_summary(viewer, stepscope, case):
    assert stepscope.report("findings", DATA / case) == []
    summary = " ".join(stepscope.run("summary", DATA / case).stdout.split())
    said = card(viewer(DATA / case), "Findings").locator("p").inner_text()
    assert f"findings {said.rstrip('.')}".lower() in summary.lower()


def test_steps_are_charted_for_a_finding_that_comes_and_goes(viewer, stepscope):
    job = DATA / "recorded" / "recompilation"
    [finding] = stepscope.report("findings", job)
    chart = viewer(job, finding="recompilation").locator(".finding-chart")
    expect(chart.locator(".stack")).to_have_count(len(stepscope.report("steps", job)))
    expect(chart.locator("[aria-current]")).to_contain_text(f"step {finding['step']}")


def test_a_finding_fills_a_phones_width(viewer):
    page = viewer(DDP, finding="straggler")
    page.set_viewport_size({"width": 390, "height": 800})
    settle(page)
    assert page.locator(".finding-text").bounding_box()["width"] > 250
    assert page.locator(".finding").evaluate("own => own.scrollWidth <= own.clientWidth")
