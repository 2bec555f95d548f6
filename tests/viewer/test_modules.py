"""The flame graph and the tree."""

from conftest import DATA
from playwright.sync_api import expect

from .reading import READ_ROWS, card, settle, shows

TRACE = DATA / "recorded" / "recomputation" / "non-reentrant.json.gz"


def test_recomputation_is_shown_under_its_module(viewer, stepscope):
    page = viewer(TRACE, screen="modules")
    settle(page)
    tree = card(page, "Tree")
    expect(tree).to_contain_text("activation checkpointing")
    expect(tree.locator("td[style*='--depth: 0']")).to_have_text(["Net_0"])
    [net] = (row for row in stepscope.report("modules", TRACE) if row["depth"] == 1)
    shown = tree.locator("table").evaluate(READ_ROWS)[0]
    assert shows(shown["recompute_host_ns"], net["recompute_host_ns"])
    page.get_by_label("Width").select_option("recompute_host_ns")
    expect(page.locator(".flame").get_by_label("Linear_0", exact=True)).to_have_count(0)
    expect(page.locator(".flame").get_by_label("Linear_1", exact=True)).to_be_visible()


def test_the_zoom_and_the_branches_are_in_the_address(viewer):
    page = viewer(TRACE, screen="modules")
    frame = page.locator(".flame").get_by_label("Block_1", exact=True)
    branch = card(page, "Tree").get_by_role("button", name="Net_0")
    frame.click()
    branch.click()
    link = page.url
    page.reload()
    expect(frame).to_have_attribute("aria-pressed", "true")
    expect(branch).to_have_attribute("aria-expanded", "false")

    page.get_by_role("button", name="Zoom out").click()
    branch.click()
    expect(frame).to_have_attribute("aria-pressed", "false")
    page.goto(link)
    expect(frame).to_have_attribute("aria-pressed", "true")
    expect(branch).to_have_attribute("aria-expanded", "false")
    page.get_by_label("Width").select_option("backward_host_ns")
    settle(page)
    expect(frame).to_have_attribute("aria-pressed", "true")
