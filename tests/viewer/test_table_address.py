"""A table's arrangement is in the address."""

from conftest import ROOT
from playwright.sync_api import expect

from .reading import card

DDP = ROOT / "examples" / "ddp"


def test_a_link_has_the_page_and_a_new_choice_starts_over(viewer):
    page = viewer(DDP, screen="tables", table="events")
    table = card(page, "events")
    pager = table.locator(".grid-footer")
    table.get_by_role("button", name="Duration").click()
    table.get_by_label("All columns").check()
    page.get_by_role("button", name="Next page").click()
    expect(pager).to_contain_text("101\N{EN DASH}200")
    link = page.evaluate("location.href")

    page.locator(".selection-bar").get_by_label("Rank").select_option(index=1)
    expect(pager).to_contain_text("1\N{EN DASH}100")
    page.get_by_role("button", name="Next page").click()
    table.get_by_label("Search").fill("aten")
    expect(pager).to_contain_text("1\N{EN DASH}100")

    for arrive in (lambda: page.goto(link), page.reload):
        arrive()
        expect(table.get_by_label("Search")).to_have_value("")
        expect(table.locator("[data-column=duration_ns]")).to_have_attribute(
            "aria-sort", "descending"
        )
        expect(table.get_by_label("All columns")).to_be_checked()
        expect(pager).to_contain_text("101\N{EN DASH}200")


def test_a_page_beyond_the_end_gives_the_last(viewer):
    page = viewer(DDP, screen="tables", table="steps", **{"steps.page": 7})
    expect(card(page, "steps").locator("tbody tr").first).to_be_visible()
    assert "steps.page" not in page.url
