"""The roofline's dots, and tables on a small laptop's screen."""

from math import dist

import pytest
from playwright.sync_api import expect
from synthetic import Rank, write

from .reading import card, go, settle

LONG = "_with_a_name_that_goes_on_for_much_longer_than_any_column_could_be_wide"


@pytest.fixture(scope="module")
def job(tmp_path_factory):
    """The second product's dot covers the centre of the first's."""
    rank = Rank(0, world=1)
    for place, (size, time) in enumerate(((2048, 9000), (2000, 7000), (64, 900))):
        start = 20_000 * place + 100
        inputs = {"Input Dims": [[size, size]] * 2, "Input type": ["float"] * 2}
        rank.span("user_annotation", f"range{LONG}", start - 50, start + 90)
        rank.span("cpu_op", "aten::mm", start, start + 20, inputs)
        rank.kernel(f"gemm{place}{LONG}", start + 10, start + 10 + time)
        rank.events[-1]["args"] |= {"est. achieved occupancy %": 50}
        rank.span("cpu_op", f"library::operator{LONG}", start + 30, start + 50)
        rank.kernel(f"other{LONG}", start + 10_000, start + 10_100, (start + 31, start + 32))
    return write([rank], tmp_path_factory.mktemp("job"))


def test_the_tooltip_is_about_the_dot_under_the_pointer(viewer, job):
    page = viewer(job, screen="operators", tab="roofline")
    expect(page.locator(".dot")).to_have_count(3)
    settle(page)
    boxes = [dot.bounding_box() for dot in page.locator(".dot").all()]
    centres = [(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2) for box in boxes]
    assert dist(*centres[:2]) < boxes[1]["width"] / 2
    for centre, size in zip(centres, (2048, 2000, 64), strict=True):
        page.mouse.move(*centre)
        expect(page.get_by_role("tooltip")).to_contain_text(str(size))
    page.mouse.move(centres[2][0] + 40, centres[2][1])
    expect(page.get_by_role("tooltip")).to_have_count(0)


@pytest.mark.parametrize("screen", ["operators", "kernels"])
def test_no_column_is_cut_off_at_1280_pixels(viewer, job, screen):
    page = viewer(job, screen=screen)
    page.set_viewport_size({"width": 1280, "height": 720})
    settle(page)
    checked = []
    for tab in page.locator("nav[aria-label=Views] a").all_inner_texts():
        go(page, tab, "Views")
        for table in card(page, tab).locator(".grid-scroller").all():
            assert table.evaluate("box => box.scrollWidth - box.clientWidth") == 0, tab
            checked.append(tab)
    assert {"Roofline", "Kernels"} & set(checked)
