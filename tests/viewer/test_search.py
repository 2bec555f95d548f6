"""Search finds what the viewer shows, and the timeline obeys its address."""

import json
from urllib.parse import urlencode

import pytest
from conftest import DATA, ROOT
from playwright.sync_api import expect

WHOLE = (
    "void at::native::vectorized_elementwise_kernel<4, at::native::CUDAFunctor_add<float>, "
    "at::detail::Array<char*, 3> >(int, at::native::CUDAFunctor_add<float>)"
)
SHORT = "vectorized_elementwise_kernel<CUDAFunctor_add>"
DDP = ROOT / "examples" / "ddp"


def write_trace(path, rank, events):
    common = {"ph": "X", "ts": 10, "dur": 10, "pid": 1300, "tid": 1}
    trace = {"distributedInfo": {"rank": rank}, "traceEvents": [common | it for it in events]}
    path.write_text(json.dumps(trace))


@pytest.fixture
def kernels(tmp_path):
    on_gpu = {"cat": "kernel", "pid": 0, "tid": 7, "args": {"device": 0, "stream": 7}}
    events = [on_gpu | {"name": "other"}, on_gpu | {"name": WHOLE, "ts": 30}]
    write_trace(tmp_path / "trace.json", 0, events)
    return tmp_path


def search(page, text):
    page.get_by_role("searchbox", name="Search events").fill(text)
    page.keyboard.press("Enter")


def paste(page, fragment):
    page.evaluate("(hash) => { location.hash = hash }", fragment)


def open_ranks(page):
    return page.locator(".tl-label-file [aria-expanded=true] b")


def test_a_kernel_is_found_by_each_of_its_names(viewer, kernels):
    texts = [SHORT, WHOLE, f" {SHORT.upper()} "]
    page = viewer(kernels, screen="timeline")
    for text in texts:
        search(page, text)
        expect(page.locator(".tl-search output")).to_have_text("1 of 1")
        expect(page.locator(".tl-panel h2")).to_have_text(SHORT)
    for text in texts:
        paste(page, urlencode({"screen": "tables", "table": "kernels"}))
        expect(page.locator("tbody tr")).to_have_count(2)
        page.get_by_role("searchbox").fill(text)
        expect(page.locator("tbody tr")).to_have_count(1)
        expect(page.locator("tbody tr")).to_contain_text(SHORT)


def test_the_names_in_tables_find_step_marks_and_collectives(viewer):
    page = viewer(DATA / "damaged" / "base", screen="timeline")
    for text, title in [("ProfilerStep*", "ProfilerStep#1"), ("all_reduce", "")]:
        search(page, text)
        expect(page.locator(".tl-search output")).to_contain_text("1 of")
        expect(page.locator(".tl-panel h2")).to_contain_text(title)


def test_a_rank_is_found_by_its_number_among_512(viewer, tmp_path):
    for rank in range(512):
        write_trace(tmp_path / f"{rank}.json", rank, [{"cat": "cpu_op", "name": "aten::mm"}])
    page = viewer(tmp_path, screen="timeline")
    for text, rank in [("300 ", 300), ("Rank 30", 30)]:
        search(page, text)
        expect(open_ranks(page).first).to_have_text(f"rank {rank}")
    for text, rank in [("30", 30), ("rank 300 ", 300)]:
        paste(
            page,
            urlencode(
                {"screen": "tables", "table": "ops", "ops.group": "rank", "ops.search": text}
            ),
        )
        expect(page.locator("tbody tr td:first-child")).to_have_text([str(rank)])


def test_open_ranks_search_and_path_are_in_the_address(viewer):
    page = viewer(DDP, screen="timeline")
    path = page.get_by_role("button", name="Critical path", exact=True)
    count = page.locator(".tl-search output")
    page.locator(".tl-label-file", has_text="rank 0").get_by_role("button").click()
    path.click()
    search(page, "addmm")
    expect(count).to_contain_text("1 of")
    page.wait_for_url(lambda url: "event=" in url)
    first = page.url
    page.keyboard.press("Enter")
    expect(count).to_contain_text("2 of")
    page.wait_for_url(lambda url: url != first)
    position, length = count.inner_text(), page.locator(".tl-span").inner_text()

    def expect_it_all():
        expect(open_ranks(page)).to_have_text(["rank 1"])
        expect(path).to_have_attribute("aria-pressed", "true")
        expect(page.get_by_role("searchbox", name="Search events")).to_have_value("addmm")
        expect(count).to_have_text(position)
        expect(page.locator(".tl-span")).to_have_text(length)

    page.reload()
    expect_it_all()
    paste(page, "screen=timeline")
    expect(open_ranks(page).first).to_have_text("rank 0")
    expect(path).to_have_attribute("aria-pressed", "false")
    expect(page.get_by_role("searchbox", name="Search events")).to_have_value("")
    expect(page.locator(".tl-panel")).to_have_count(0)
    page.go_back()
    expect_it_all()


def test_a_pasted_link_to_another_run_is_obeyed_whole(viewer, tmp_path):
    for run in ["a", "b"]:
        (tmp_path / run).mkdir()
        events = [{"cat": "cpu_op", "name": f"{run}{at}", "ts": 100 * at} for at in range(3)]
        write_trace(tmp_path / run / "trace.json", 0, events)
    page = viewer(tmp_path, screen="timeline", search="a1")
    expect(page.locator(".tl-panel h2")).to_have_text("a1")
    link = {"screen": "timeline", "run": tmp_path / "b", "view": "150000_250000", "event": "0_2"}
    paste(page, urlencode({**link, "path": 1}))
    expect(page.locator(".tl-panel h2")).to_have_text("b2")
    expect(page.locator(".tl-span")).to_have_text("100 µs")
    expect(page.get_by_role("button", name="Critical path", pressed=True)).to_be_visible()
