import http.client
import os
import re
import signal
import sys

import pytest
from conftest import BINARY, ROOT
from daemons import recording, wait_until

pytestmark = pytest.mark.usefixtures("private_host")
STOPS = {"hang", "crash", "collective_mismatch"}


def record(folder, scene, *flags):
    job = ROOT / "tests" / "record" / "operator_job.py"
    return *recording(folder, *flags), sys.executable, job, scene


def stops(stepscope, *paths):
    return [finding for finding in stepscope.report("findings", *paths) if finding["kind"] in STOPS]


def steps(stepscope, *paths):
    return [step["step"] for step in stepscope.report("steps", *paths)]


def test_an_evaluation_is_neither_a_hang_nor_a_slow_step(stepscope, tmp_path):
    result = stepscope.run(*record(tmp_path, "evaluate", "--hang-after", "2s", "--slow-step", 100))
    assert result.returncode == 0
    assert [path.name for path in tmp_path.iterdir() if path.is_dir()] == []
    assert len(stepscope.report("traces", tmp_path)) == 2
    assert stops(stepscope, tmp_path) == []


def test_a_rank_that_polls_while_another_waits_hangs(stepscope, background, tmp_path):
    job = background(BINARY, *record(tmp_path, "wait_for_a_poller", "--hang-after", "2s"))
    job.wait_for("Wrote 2 traces .*hang-step8")
    for process in stepscope.rows("capture", "--list"):
        os.kill(process["pid"], signal.SIGKILL)
    [finding] = stops(stepscope, tmp_path / "hang-step8")
    assert (finding["kind"], finding["rank"]) == ("hang", 1)
    assert "Rank 0 waits in gloo:barrier. Rank 1 never arrived" in finding["message"]


@pytest.mark.parametrize(("ending", "kinds"), [(signal.SIGUSR1, []), (signal.SIGKILL, ["crash"])])
def test_what_follows_a_quiet_spell_decides(stepscope, background, tmp_path, ending, kinds):
    job = background(BINARY, *record(tmp_path, "pause", "--hang-after", "1s"))
    job.wait_for("Wrote 1 trace .*hang-step8")
    os.kill(int(re.search(r"quiet (\d+)", job.said())[1]), ending)
    job.process.wait(60)
    assert [finding["kind"] for finding in stops(stepscope, *tmp_path.glob("*.gz"))] == kinds
    assert "has not ended after" not in job.said()


def test_a_hang_that_ends_with_ctrl_c_stays_a_hang(stepscope, background, tmp_path):
    job = background(
        BINARY,
        *record(tmp_path, "wait_for_data", "--hang-after", "1s"),
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    job.wait_for("Wrote 1 trace .*hang-step8")
    job.process.send_signal(signal.SIGINT)
    assert job.process.wait(60) == 128 + signal.SIGINT
    assert "Step 8 has not ended after" in job.said()
    assert "crash" not in [finding["kind"] for finding in stops(stepscope, *tmp_path.glob("*.gz"))]


def test_an_error_that_was_caught_is_no_crash(stepscope, tmp_path):
    assert stepscope.run(*record(tmp_path, "show_an_error")).returncode == 0
    assert stops(stepscope, tmp_path) == []


def test_a_death_during_a_capture_is_reported(stepscope, background, private_host, tmp_path):
    job = background(BINARY, *record(tmp_path, "pause"))
    job.wait_for("quiet")
    port = wait_until(lambda: stepscope.rows("capture", "--list"))[0]["daemon"].rpartition(":")[2]
    token = (private_host / "config" / "stepscope" / "token").read_text().strip()

    def ask(route, body):
        connection = http.client.HTTPConnection("127.0.0.1", int(port), timeout=30)
        connection.request("POST", f"/v1/{route}", body, {"Authorization": f"Bearer {token}"})
        return connection.getresponse().read().decode()

    pid = int(re.search(r"quiet (\d+)", job.said())[1])
    assert str(pid) in ask("reserve/1", "{}")
    os.kill(pid, signal.SIGKILL)
    wait_until(lambda: "died during the capture" in ask("start/1", "0") + ask("watch/1", "{}"))
    ask("release/1", "{}")
    assert job.process.wait(60) == 128 + signal.SIGKILL


def test_a_pause_in_every_epoch_is_not_written_every_time(stepscope, tmp_path):
    stepscope.run(*record(tmp_path, "pause_every_epoch", "--hang-after", "1s", "--slow-step", 0))
    assert 1 <= len(list(tmp_path.glob("hang-step*"))) <= 3


def test_a_serving_loop_has_steps(stepscope, tmp_path):
    stepscope.run(*record(tmp_path, "serve", "--slow-step", 50))
    [trace] = tmp_path.glob("*.gz")
    assert steps(stepscope, trace) == list(range(30))
    assert max(stepscope.report("steps", trace), key=lambda step: step["duration_ns"])["step"] == 12
    assert (tmp_path / "slow-step12").is_dir()


def test_generated_tokens_follow_a_schedule(stepscope, tmp_path):
    stepscope.run(*record(tmp_path, "generate", "--wait", 5, "--active", 2, "--repeat", 2))
    assert steps(stepscope, tmp_path) == [5, 6, 12, 13]
    assert {op["name"]: op["calls"] for op in stepscope.report("ops", tmp_path)}[
        "aten::gelu"
    ] == 160


def test_a_beam_search_generates_tokens(stepscope, tmp_path):
    stepscope.run(*record(tmp_path, "search_beams"))
    found = stepscope.report("steps", *tmp_path.glob("*.gz"))
    assert len(found) == 15
    assert "decode" in {step["phase"] for step in found}


def test_a_serving_loop_can_hang(stepscope, background, tmp_path):
    job = background(BINARY, *record(tmp_path, "serve_and_hang", "--hang-after", "2s"))
    job.wait_for("Wrote 1 trace .*hang-step12")
    assert "is in aten::randn" in stops(stepscope, tmp_path / "hang-step12")[0]["message"]


def test_workers_before_the_first_step_are_no_ranks(stepscope, tmp_path):
    stepscope.run(*record(tmp_path, "pool"))
    assert len(stepscope.report("traces", tmp_path)) == 1
    assert steps(stepscope, tmp_path) == list(range(8))


def test_a_worker_that_ran_a_model_leaves_no_history(stepscope, tmp_path, monkeypatch):
    monkeypatch.setenv("OUTPUT", str(tmp_path))
    stepscope.run(*record(tmp_path, "modelling_pool"))
    assert [row["step"] for row in stepscope.report("history", tmp_path)] == list(range(8))
