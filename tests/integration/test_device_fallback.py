"""`record` has PyTorch's own profiler trace a few steps where it has no source for the device."""

import signal

import pytest
from conftest import BINARY, ROOT

from integration.test_record import JOBS, record

NEWEST = ROOT / "build" / "torch-newest" / "bin" / "python"
OLDEST = ROOT / "build" / "torch-oldest" / "bin" / "python"


@pytest.fixture
def job(tmp_path, monkeypatch):
    monkeypatch.delenv("PYTHONPATH")  # The build's module is for another Python.

    def command(habit, mode, python=NEWEST):
        flags = record(tmp_path / "out", "--torch-profiler", mode)
        return *flags, python, JOBS / "profiled.py", habit, tmp_path / "out"

    return command


def test_a_device_is_traced_once_and_on_each_request(job, background, stepscope, tmp_path):
    running = background(BINARY, *job("requests", "auto"))
    running.wait_for("ready for a signal")
    running.process.send_signal(signal.SIGUSR2)
    running.wait_for("ready for capture")
    assert stepscope.run("capture", "--output", tmp_path / "captured").returncode == 0
    assert running.process.wait(90) == 0, running.said()
    assert running.said().count("no source for xpu: PyTorch's profiler traced 5 steps") == 4
    assert len(list(tmp_path.glob("out/device-step*/*.json"))) == 4

    # The half second that the device took to drain was ours, so no step is blamed for it.
    [history] = tmp_path.glob("out/*.gz")
    steps = stepscope.report("steps", history)
    assert [step["step"] for step in steps[1:18] if step["is_cut"]] == list(range(4, 12))
    assert not list(tmp_path.glob("out/slow-step10"))


def test_forced_on_two_ranks(stepscope, tmp_path):
    ranks = (OLDEST, JOBS / "faulty.py", "slow", tmp_path / "meeting")
    result = stepscope.run(*record(tmp_path, "--torch-profiler", "always"), *ranks)
    assert result.returncode == 0, result.stderr
    assert "--torch-profiler never" in result.stderr
    assert "device-step6" in result.stdout
    folder = tmp_path / "device-step6"
    assert [trace["rank"] for trace in stepscope.report("traces", folder)] == [0, 1]
    ops = stepscope.report("ops", folder, "--group-by", "rank")
    assert [op["calls"] for op in ops if op["name"] == "aten::randn"] == [5, 5]
    kinds = {defect["kind"] for defect in stepscope.report("defects", tmp_path)}
    assert not kinds & {"duplicate_trace", "overlapping_traces", "replicas"}


def test_a_compiled_optimizer_is_left_as_it_is(job, stepscope):
    said = [stepscope.run(*job("compiled", mode)) for mode in ("never", "always")]
    without, within = (result.stdout.splitlines()[0] for result in said)
    assert without.startswith("outcome")
    assert within == without
    assert "Warning" not in said[1].stderr


@pytest.mark.parametrize(
    ("habit", "mode", "code", "traces", "messages"),
    [
        ("own_profiler", "always", 0, 0, ["uses PyTorch's profiler itself"]),
        ("interruptions", "always", 7, 0, ["did not end in time", "the job ended first"]),
        ("side_thread", "always", 0, 0, ["outside its main thread"]),
        ("marks_without_a_device", "always", 0, 1, ["traced 5 steps"]),
        ("marks_without_a_device", "auto", 0, 0, []),
        ("unseen_device", "never", 0, 0, []),
    ],
)
def test_the_job_has_its_way(job, stepscope, tmp_path, habit, mode, code, traces, messages):
    result = stepscope.run(*job(habit, mode))
    assert result.returncode == code, result.stderr
    assert len(list(tmp_path.glob("out/device-step*/*"))) == traces
    assert all(message in result.stderr for message in messages), result.stderr
    assert "profiler failed" not in result.stderr
