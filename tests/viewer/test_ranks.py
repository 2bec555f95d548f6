"""The screens about late ranks, pipelines, hangs and servers."""

import json
import shutil
from dataclasses import replace
from itertools import groupby

import pytest
from conftest import DATA
from playwright.sync_api import expect
from synthetic import Rank, serving, write

from bench.simulator import draw_job, run_job
from bench.simulator.layouts import lay_out
from bench.viewer import get

from .places import place_of
from .reading import card, go, settle, shows

STRAGGLER = DATA / "recorded" / "ddp2-straggler"
PIPELINE = DATA / "recorded" / "pipeline-1f1b"
READ_BLOCKS = """row => [...row.querySelectorAll("a")].map(({ firstChild, dataset }) =>
  [firstChild.x.baseVal.value, firstChild.width.baseVal.value, dataset.activity])"""


def test_the_late_rank_is_named_with_its_evidence(viewer, stepscope):
    page = viewer(STRAGGLER, screen="distributed")
    settle(page)
    finding = stepscope.report("findings", STRAGGLER)[0]
    verdict = card(page, "Who waits for whom")
    expect(verdict.locator("h3").first).to_have_text("Rank 1 holds up the others")
    expect(verdict).to_contain_text(finding["message"])
    expect(verdict).to_contain_text("More host time")
    last = verdict.locator("dd", has_text="of its collectives").inner_text().split()[0]
    assert shows(last, stepscope.report("ranks", STRAGGLER)[1]["arrives_last"])
    expect(card(page, "Pipeline schedule")).to_have_count(0)
    for absent in ("Hang or crash", "Serving", "History"):
        expect(page.get_by_role("link", name=absent, exact=True)).to_have_count(0)
    verdict.get_by_role("link", name="Show rank 1 in the timeline").first.click()
    assert place_of(page)["worker"] == "1"


def test_ranks_that_never_meet_are_not_called_healthy(viewer, tmp_path):
    page = viewer(
        write([Rank(0).compute(1, 9), Rank(1).compute(1, 9)], tmp_path), screen="distributed"
    )
    expect(card(page, "Who waits for whom")).to_contain_text("cannot show who is late")


def test_collectives_and_stages_need_no_second_reading(serve, tmp_path):
    """The traces are emptied behind the server's back, and it has no room to keep them open."""
    shutil.copytree(PIPELINE, folder := tmp_path / "job")
    url = serve(folder, "--cache", "1")
    step = json.loads(get(url, "table", {"run": folder, "name": "steps"}))
    number = step["rows"][1][[column["name"] for column in step["columns"]].index("step")]
    for trace in folder.iterdir():
        trace.write_bytes(b"")
    for name in ("collectives", "stages"):
        assert json.loads(get(url, "table", {"run": folder, "name": name, "step": number}))["rows"]


def passes_of(row):
    """The order of a stage's passes, as in FFBFBB."""
    blocks = [block for block in sorted(row.evaluate(READ_BLOCKS)) if block[1] > 4]
    return "".join(name[0].upper() for *_, name in blocks if name in ("forward", "backward"))


@pytest.mark.parametrize(
    ("schedule", "orders"),
    [("gpipe", ["FFFFBBBB"] * 3), ("1f1b", ["FFFBFBBB", "FFBFBFBB", "FBFBFBFB"])],
)
def test_the_schedule_is_the_one_that_ran(viewer, stepscope, tmp_path, schedule, orders):
    job = lay_out(draw_job(0, nvidia=True), "pipeline")
    job = replace(job, ranks=6, stages=3, shards=1, micro_batches=4, schedule=schedule)
    run_job(job).write(tmp_path)
    page = viewer(tmp_path, screen="distributed", worker=3)
    rows = page.locator("[data-stage]")
    expect(rows).to_have_count(3)
    stages = stepscope.report("stages", tmp_path)
    for stage, row in enumerate(rows.all()):
        expect(row).to_contain_text(f"stage {stage} · rank {2 * stage + 1}")
        assert passes_of(row) == orders[stage]
        share = float(row.locator(".bubble-share").text_content().strip("%")) / 100
        assert share == pytest.approx(stages[stage]["bubble"], abs=0.03)
        blocks = row.evaluate(READ_BLOCKS)
        drawn = sum(width for _, width, name in blocks if name == "bubble")
        assert drawn / sum(width for _, width, _ in blocks) == pytest.approx(share, abs=0.05)
    rows.last.locator("[data-activity=backward]").first.click()
    assert (place_of(page)["screen"], place_of(page)["worker"]) == ("timeline", "5")


def test_a_recorded_pipeline_on_the_host(viewer):
    page = viewer(PIPELINE, screen="distributed")
    rows = page.locator("[data-stage]")
    expect(rows).to_have_count(3)
    turns = "".join(letter for letter, _ in groupby(passes_of(rows.last)))
    assert turns.startswith("FBFB")
    assert passes_of(rows.first).startswith("FFFB")


def stopped(rank, function, waits, mark="Recorder: no step has ended"):
    end, unfinished = 2e7, {"finished": False}
    trace = Rank(rank, world=4).compute(10, 100)
    trace.span("user_annotation", "ProfilerStep#1", 1e5, end, unfinished)
    if waits:
        trace.span("user_annotation", "gloo:all_reduce", 2e5, end, unfinished, thread=2)
    for depth, name in enumerate(["train.py(1): train", f"data.py(1): {function}"]):
        args = unfinished | {"sampled": True, "samples": 2000, "line": 10 + depth}
        trace.span("python_function", name, 1e5 + depth, end, args)
    trace.events.append({"ph": "i", "name": mark, "pid": 9, "tid": 1, "ts": 1e6 + end})
    return trace


@pytest.mark.parametrize(
    ("mark", "title", "role"),
    [
        ("Recorder: no step has ended", "The job has stopped", "Others wait for it."),
        ("Recorder: process died", "A process ended abruptly", "Ended first."),
    ],
)
def test_the_culprit_comes_first_and_equal_ranks_once(viewer, tmp_path, mark, title, role):
    ranks = [stopped(rank, "wait", True) for rank in (0, 1, 3)]
    page = viewer(write([*ranks, stopped(2, "<b>read</b>", False, mark)], tmp_path))
    go(page, "Hang or crash")
    expect(card(page, "How the job ended").locator("h3")).to_have_text(title)
    stand, stacks = card(page, "Where each rank stands"), card(page, "Last stacks")
    expect(stand.locator("h3")).to_have_text(["rank 2", "ranks 0-1, 3"])
    expect(stand.locator(".blamed .standing-role")).to_have_text(role)
    expect(stand).to_contain_text("Waiting in gloo:all_reduce")
    expect(stacks.locator("h3")).to_contain_text(["rank 2", "ranks 0-1, 3"])
    expect(stacks.locator("li").first).to_contain_text("<b>read</b> data.py:11")


def test_dumps_that_disagree(viewer, tmp_path):
    for rank, name in enumerate(["all_reduce", "broadcast", "all_reduce"]):
        entry = {"record_id": 0, "time_created_ns": 18 * 10**17, "collective_seq_id": 1}
        entry |= {"process_group": ["0", "default_pg"], "profiling_name": f"nccl:{name}"}
        entry |= {"state": "scheduled", "retired": False, "is_p2p": False}
        groups = {"0": {"desc": "default_pg", "ranks": "[0, 1, 2]"}}
        dump = {"version": "2.10", "pg_config": groups, "entries": [entry]}
        (tmp_path / f"trace_{rank}").write_text(json.dumps(dump))
    stand = card(viewer(tmp_path, screen="hang"), "Where each rank stands")
    expect(stand.locator("h3")).to_have_text(["rank 1", "ranks 0, 2"])
    expect(stand.locator(".blamed")).to_contain_text("Called nccl:broadcast")


def test_serving_steps_by_phase(viewer, stepscope, open_page, tmp_path):
    decodes = [("decode", size, 4000 + 50 * size) for size in range(10, 130, 10)]
    steps = [*decodes[:6], ("prefill", 512, 30_000), *decodes[6:], ("prefill", 512, 32_000)]
    folder = serving(steps, tmp_path / "server", ranks=2)
    page = viewer(folder)
    go(page, "Serving")
    expect(card(page, "Decode").locator("circle")).to_have_count(12)
    expect(card(page, "Decode")).to_contain_text("A step takes 4.00 ms + 50.0 µs per token.")
    expect(card(page, "Prefill")).to_contain_text("No line is fitted")
    card(page, "Prefill").locator("circle").first.click()
    step = stepscope.report("steps", folder, "--rank", 0)[6]
    place = place_of(page)
    assert (place["screen"], int(place["from"])) == ("timeline", step["start_ns"])
    assert int(place["to"]) - int(place["from"]) == 30_000_000

    path = tmp_path / "report.html"
    stepscope.run("export", folder, "--to", "html", "--output", path)
    page = open_page(f"{path.as_uri()}#screen=serving", path.as_uri())
    expect(card(page, "Decode").locator("circle")).to_have_count(12)
