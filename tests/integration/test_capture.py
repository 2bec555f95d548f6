import os
import signal
from pathlib import Path

import pytest
from conftest import BINARY
from daemons import wait_until

DDP = Path(__file__).parent / "jobs" / "ddp.py"


def torchrun(python):
    return python, "-m", "torch.distributed.run", "--standalone", "--nproc-per-node", "2"


def stragglers(stepscope, folder):
    return [f["rank"] for f in stepscope.report("findings", folder) if f["kind"] == "straggler"]


@pytest.fixture
def wait_for_ranks(stepscope):
    def ranks():
        listed = stepscope.rows("capture", "--list")
        found = {p["rank"]: p["pid"] for p in listed if p["role"] == "rank"}
        return set(found) == {0, 1} and found

    return lambda: wait_until(ranks, "both ranks")


def test_ranks_under_their_own_daemons(
    torch_python, background, wait_for_ranks, stepscope, tmp_path
):
    daemon = (BINARY, "daemon", "--port", "0", "--")
    job = background(*torchrun(torch_python), "--no-python", *daemon, torch_python, DDP)
    job.wait_for("training")
    wait_for_ranks()
    assert len({p["daemon"] for p in stepscope.rows("capture", "--list")}) == 2

    flags = "--shapes", "--memory", "--duration", "2s"
    result = stepscope.run("capture", "--output", tmp_path / "timed", *flags)
    assert result.returncode == 0, result.stderr
    assert "wait for rank 1" in result.stdout
    assert stragglers(stepscope, tmp_path / "timed") == [1]
    assert "ignored --memory" in result.stderr
    assert "ignored --shapes" not in result.stderr

    result = stepscope.run("capture", "--output", tmp_path / "steps", "--steps", "8", "--stacks")
    assert "warning" not in result.stderr
    ops = stepscope.report("ops", tmp_path / "steps", "--group-by", "rank")
    assert [op["calls"] for op in ops if op["name"] == "aten::randn"] == [8, 8]
    assert stragglers(stepscope, tmp_path / "steps") == [1]


def test_a_job_outlasts_queues_and_restarts(
    torch_python, private_host, start_daemon, background, wait_for_ranks, stepscope, tmp_path
):
    config = private_host / "kineto.conf"
    config.write_text("ON_DEMAND_CONFIG_UPDATE_INTERVAL_SECS=1\n")
    daemon = start_daemon()
    variables = {"KINETO_USE_DAEMON": "1", "KINETO_CONFIG": str(config)}
    background(*torchrun(torch_python), DDP, env=os.environ | variables).wait_for("training")
    wait_for_ranks()
    assert [p["role"] for p in stepscope.rows("capture", "--list")].count("launcher") == 1

    def capture(name):
        # Long enough to overlap if a busy machine starts one rank's trace late.
        return background(BINARY, "capture", "--output", tmp_path / name, "--duration", "2s")

    for name, process in [(name, capture(name)) for name in ("first", "second")]:
        assert process.process.wait(90) == 0, process.said()
        assert stragglers(stepscope, tmp_path / name) == [1]

    daemon.process.kill()
    daemon.process.wait()
    start_daemon()
    restarted = capture("restarted")
    assert restarted.process.wait(90) == 0, restarted.said()
    assert [t["rank"] for t in stepscope.report("traces", tmp_path / "restarted")] == [0, 1]


def test_a_rank_killed_during_its_trace(
    torch_python, start_daemon, background, wait_for_ranks, stepscope, tmp_path
):
    # Without collectives, so that the other rank lives on.
    script = "import time, torch\nwhile True: torch.ones(4).sum(); time.sleep(0.01)"
    both = 'for rank in 0 1; do RANK=$rank WORLD_SIZE=2 "$@" & done; wait'
    start_daemon("--", "sh", "-c", both, "sh", torch_python, "-c", script)
    pids = wait_for_ranks()
    try:
        # Long enough that the trace is still under way when a busy machine gets to the kill.
        capture = background(BINARY, "capture", "--output", tmp_path, "--duration", "4s")
        capture.wait_for("Tracing|Asked 2 processes")
    finally:
        os.kill(pids[1], signal.SIGKILL)
    code = capture.process.wait(90)
    os.kill(pids[0], signal.SIGKILL)
    assert code == 1
    assert "No trace from rank 1" in capture.said()
    assert "The process ended" in capture.said()
    assert [t["rank"] for t in stepscope.report("traces", tmp_path)] == [0]
