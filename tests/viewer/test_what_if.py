"""The What if screen gives the answers of the command that it shows."""

import json
import shutil
import subprocess
from dataclasses import replace

import pytest
from conftest import BINARY, DATA, ROOT
from playwright.sync_api import expect
from synthetic import serving

from bench.simulator import draw_job, run_job

from .reading import card, figure, settle, shows

DDP = ROOT / "examples" / "ddp"
LIMITS = {"compute": "Computation", "host": "The host", "comm": "Communication"}


def assert_as_its_command(page, flags):
    """Runs the command on show in a shell, and returns its row."""
    shown = page.locator(".command code")
    expect(shown).to_contain_text(flags)
    settle(page)
    script = f'stepscope() {{ "$0" "$@"; }}; {shown.inner_text()} --format json'
    [row] = json.loads(subprocess.check_output(["sh", "-c", script, BINARY]))
    assert shows(figure(page, "Predicted step"), row["predicted_ns"])
    assert shows(figure(page, "Speedup"), row["speedup"])
    assert figure(page, "Next limit") == LIMITS[row["limit"]]
    expect(card(page, "Prediction")).to_contain_text(f"{row['limit_share']:.1%} of the critical")
    assert page.locator(".caveat").all_inner_texts() == ([row["note"]] if row["note"] else [])
    return row


def test_a_finding_leads_to_its_cure(viewer):
    page = viewer(DDP, finding="straggler")
    page.get_by_role("link", name="What if augment_batch").click()
    half = assert_as_its_command(page, "--scale 'augment_batch=0.5'")
    page.get_by_role("slider", name="Its time").fill("0")
    free = assert_as_its_command(page, "--scale 'augment_batch=0'")
    assert free["speedup"] > half["speedup"] > 1.2
    page.reload()
    assert assert_as_its_command(page, "augment_batch=0'") == free


def test_changes_combine_and_are_reset(viewer, tmp_path):
    job = replace(draw_job(0, nvidia=True), ranks=4, layers=2, steps=5)
    run_job(job, "straggler").write(tmp_path)
    page = viewer(tmp_path, screen="whatif")
    page.get_by_label("Among").select_option("kernels")
    page.get_by_label("Search names").fill("gemm")
    page.locator(".target", has_text="gemm").first.click()
    assert assert_as_its_command(page, "gemm")["speedup"] != 1
    page.get_by_role("slider", name="Network time").fill("0.25")
    assert_as_its_command(page, "--scale-comm 0.25")
    page.get_by_label("Host time, as a factor").fill("3")
    page.keyboard.press("Enter")
    assert_as_its_command(page, "--scale-host 3")
    page.get_by_label("Balance").check()
    page.get_by_label("Rank", exact=True).select_option("2")
    assert_as_its_command(page, "--balance --rank 2")
    page.get_by_role("button", name="Reset").click()
    expect(page.locator(".command code")).not_to_contain_text("--scale")
    assert assert_as_its_command(page, "--rank 2")["speedup"] == 1


def test_chosen_steps_and_phases_are_balanced_as_by_the_command(viewer, tmp_path):
    steps = [("prefill", 512, 30_000), *[("decode", n, 4000 + 50 * n) for n in range(1, 9)]] * 2
    page = viewer(serving(steps, tmp_path / "job"), screen="whatif", balance=1, phase="prefill")
    assert assert_as_its_command(page, "--phase prefill")["phase"] == "prefill"
    page = viewer(DATA / "recorded" / "pipeline-1f1b", screen="whatif", balance=1, step="4-6")
    assert assert_as_its_command(page, "--step 4-6")["speedup"] > 1.3


def test_the_command_quotes_names_and_paths(viewer, tmp_path):
    job = serving([("decode", 20, 5000)] * 4, tmp_path / "it's $HOME")
    name = '-a\'b "$(echo c)" `echo d`=e'
    for file in job.iterdir():
        file.write_text(file.read_text().replace("decode_kernel", json.dumps(name)[1:-1]))
    page = viewer(job, screen="whatif", scale=name, factor=2)
    assert assert_as_its_command(page, "--scale=")["speedup"] < 0.6


def test_the_command_leaves_out_traces_that_are_not_on_show(viewer, tmp_path):
    shutil.copytree(DDP, tmp_path / "job")
    first = min((tmp_path / "job").glob("*.json*"))
    assert_as_its_command(viewer(first, screen="whatif", comm=0), first.name)


@pytest.mark.parametrize(
    ("wrong", "message"),
    [({"scale": "absent"}, 'is called "absent"'), ({"comm": "-1"}, "-1 is no factor")],
)
def test_a_wrong_change_is_named_and_can_be_undone(viewer, wrong, message):
    page = viewer(DDP, allow="400", screen="whatif", **wrong)
    expect(page.get_by_role("alert")).to_contain_text(message)
    page.get_by_role("button", name="Reset").click()
    assert assert_as_its_command(page, "whatif")["speedup"] == 1


def test_positions_passed_while_an_answer_is_awaited_are_not_sent(viewer):
    page = viewer(DDP, screen="whatif")
    settle(page)
    held = []
    page.route("**/api/whatif*", lambda route: held.append(route))
    for position in ("0.9", "0.7", "0.5", "0.3"):
        page.get_by_role("slider", name="Host time").fill(position)
        page.wait_for_url(f"**/*host={position}*")
    [first] = held
    with page.expect_request("**/api/whatif*") as following:
        first.continue_()
    assert "host=0.3" in following.value.url
    assert first.request.url.count("host=0.9") == 1
