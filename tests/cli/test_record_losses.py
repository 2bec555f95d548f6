"""What `record` leaves when it is killed or cannot keep up."""

import gzip
import json
import os
import re
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from conftest import BINARY, ROOT
from daemons import recording, wait_until

JOB = (sys.executable, ROOT / "tests" / "doubles" / "stepping_job.py")
pytestmark = pytest.mark.usefixtures("private_host")


def record(folder, *flags):
    return BINARY, *recording(folder, "--slow-step", 0, *flags)


def traces(folder):
    return list(folder.glob("*.pt.trace.json.gz"))


def spans(file):
    events = json.loads(gzip.decompress(file.read_bytes()))["traceEvents"]
    return [event["name"] for event in events if event["ph"] == "X"]


def steps_in(names):
    return [int(name[13:]) for name in names if name.startswith("ProfilerStep#")]


@pytest.fixture
def running(background, tmp_path):
    run = background(
        *record(tmp_path), *JOB, 0, 0.002, stdin=subprocess.PIPE, start_new_session=True
    )
    run.job, run.collector = map(int, run.wait_for(r"job (\d+) below (\d+)\n").groups())
    with run.process.stdin:
        yield run


def test_killing_the_group_leaves_the_whole_history_in_place_of_the_copy(running, tmp_path):
    [copy] = wait_until(lambda: traces(tmp_path))
    assert ".copy." in copy.name
    os.killpg(running.pid, signal.SIGKILL)
    wait_until(lambda: "Wrote 1 trace" in running.said())
    [file] = (path for path in tmp_path.iterdir() if path.suffix != ".history")
    assert ".copy." not in file.name
    steps = steps_in(spans(file))
    assert steps == list(range(max(len(steps), 40)))


def test_killing_everything_leaves_a_recent_copy(stepscope, running, tmp_path):
    [first] = wait_until(lambda: traces(tmp_path))
    wait_until(lambda: traces(tmp_path) not in ([], [first]))
    for pid in (running.collector, running.job, running.pid):
        os.kill(pid, signal.SIGKILL)
    running.process.wait()
    [file] = traces(tmp_path)
    steps = steps_in(spans(file))
    assert len(steps) >= 32
    assert min(steps) > 8
    assert "Step time" in stepscope.run("summary", tmp_path).stdout


def test_a_suspended_job_does_not_hang(background, tmp_path):
    def start(folder):
        command = (*record(tmp_path / folder, "--hang-after", "2s"), *JOB, 0, 0.002)
        run = background(*command, stdin=subprocess.PIPE, start_new_session=True)
        run.job = int(run.wait_for(r"job (\d+) ")[1])
        return run

    suspended = start("suspended")
    os.killpg(suspended.pid, signal.SIGSTOP)
    # One that stops later, and alone, shows that enough time has passed.
    stuck = start("stuck")
    os.kill(stuck.job, signal.SIGSTOP)
    try:
        stuck.wait_for("No step of")
        assert not list(tmp_path.glob("suspended/hang-*"))
    finally:
        for run in (suspended, stuck):
            os.killpg(run.pid, signal.SIGCONT)
            run.process.stdin.close()


def test_a_request_to_end_puts_the_whole_history_on_disk(background, tmp_path):
    deaf = ("sh", "-c", 'trap "" TERM; exec "$@"', "sh")
    run = background(*record(tmp_path), *deaf, *JOB, 0, 0.002, stdin=subprocess.PIPE)
    with run.process.stdin:
        run.wait_for("job")
        run.process.terminate()

        def is_whole():
            try:
                return any(steps_in(spans(file))[:40] == [*range(40)] for file in traces(tmp_path))
            except FileNotFoundError:  # It has just been replaced.
                return False

        wait_until(is_whole)
    assert run.process.wait(30) == 0
    assert len(traces(tmp_path)) == 1


def test_the_exit_code_is_the_jobs_though_the_collector_is_killed(background, tmp_path):
    script = 'trap "exit 6" TERM; echo below $PPID; while :; do sleep 0.05; done'
    run = background(*record(tmp_path), "sh", "-c", script)
    children = Path(f"/proc/{run.pid}/task/{run.pid}/children")
    collector = int(run.wait_for(r"below (\d+)\n")[1])
    wait_until(lambda: len(children.read_text().split()) == 2)  # Then it knows the job.
    os.kill(collector, signal.SIGKILL)
    run.wait_for("own process was ended by signal 9")
    assert run.stop() == 6


def test_the_exit_code_is_the_jobs_though_the_summary_cannot_be_printed(tmp_path):
    reader, writer = os.pipe()
    os.close(reader)
    command = list(map(str, (*record(tmp_path), *JOB, 10, 0)))
    with open(writer, "w") as closed, open("/dev/full", "w") as full:
        for output in (closed, full):
            assert subprocess.run(command, stdout=output, stderr=output).returncode == 0


def test_short_steps_lose_no_window_and_need_little_memory(background, tmp_path):
    flags = ("--wait", 197, "--active", 3, "--buffer", 16)
    # The shell holds the run open, so that the collector's peak can be read.
    held = ("sh", "-c", '"$@"; echo collector $PPID; cat', "sh")
    run = background(*record(tmp_path, *flags), *held, *JOB, 24000, 0, 10, stdin=subprocess.PIPE)
    with run.process.stdin:
        status = Path("/proc", run.wait_for(r"collector (\d+)\n")[1], "status")
        wait_until(lambda: len(traces(tmp_path)) == 120)
        peak_mib = int(re.search(r"VmHWM:\s*(\d+)", status.read_text())[1]) >> 10
        is_sanitized = b"__asan_init" in BINARY.read_bytes()
    assert run.process.wait(60) == 0
    assert is_sanitized or peak_mib < 5 * 16
    assert "covers the last 100 windows" in run.said()
    windows = [spans(file) for file in traces(tmp_path)]
    assert {names.count("work") for names in windows} == {30}
    assert sorted(map(steps_in, windows)) == [
        [end - 3, end - 2, end - 1] for end in range(200, 24001, 200)
    ]


def test_windows_that_were_overwritten_are_counted(running_behind, tmp_path):
    total, lost = map(int, re.search(r"(\d+) traces, (\d+) were lost", running_behind).groups())
    assert "Raise --buffer" in running_behind
    assert (total, len(traces(tmp_path))) == (100, 100 - lost)
    assert 0 < lost < 100


@pytest.fixture
def running_behind(tmp_path):
    """What is said of a job that ran while the collector was stopped."""
    stop = ("sh", "-c", 'kill -STOP $PPID; "$@"; kill -CONT $PPID', "sh")
    command = (*record(tmp_path, "--wait", 97, "--active", 3, "--buffer", 1), *stop, *JOB)
    result = subprocess.run([*map(str, command), "10000", "0", "10"], capture_output=True)
    assert result.returncode == 0
    return result.stderr.decode()
