"""What `record` writes of Python's stacks, the collector, the GIL and the scheduler."""

import gzip
import json
import os
import sys

import pytest
from conftest import BINARY, ROOT
from daemons import recording

JOB = ROOT / "tests" / "record" / "stacked_job.py"
pytestmark = pytest.mark.usefixtures("private_host")


def record(folder, ending, *flags):
    flags = flags if "--sample-rate" in flags else (*flags, "--sample-rate", 400)
    return *recording(folder, *flags), sys.executable, JOB, ending


class Recorded:
    def __init__(self, file):
        self.json = json.loads(gzip.decompress(file.read_bytes()))
        self.events = self.json["traceEvents"]
        self.threads = {e["tid"]: e["args"]["name"] for e in self.named("thread_name")}
        self.frames = [e for e in self.events if e["args"].get("sampled")]

    def named(self, ending):
        return [event for event in self.events if event["name"].endswith(ending)]

    def thread(self, name):
        [thread] = [thread for thread, label in self.threads.items() if name in label]
        return thread

    def last_stack(self, thread):
        last = [e for e in self.frames if e["tid"] == thread and "line" in e["args"]]
        assert all(frame["args"]["finished"] is False for frame in last)
        return [frame["name"].split(": ")[1] for frame in last]


def straddling(events):
    """The spans that Perfetto would drop."""
    spans = [
        (e["tid"], round(e["ts"] * 1000), -round(e["dur"] * 1000)) for e in events if e["ph"] == "X"
    ]
    ends, found = {}, []
    for thread, start, negative_length in sorted(spans):
        around = [end for end in ends.get(thread, []) if end > start]
        if around and start - negative_length > around[-1]:
            found.append((thread, start))
        ends[thread] = [*around, start - negative_length]
    return found


def only_trace(folder):
    [file] = folder.glob("*.gz")
    return Recorded(file)


def test_a_killed_job_leaves_all_that_was_seen(stepscope, tmp_path):
    stepscope.run(*record(tmp_path, "die"))
    trace = only_trace(tmp_path)
    main, logger = trace.thread("(MainThread)"), trace.thread("(logger)")
    assert trace.last_stack(main) == ["<module>", "main", "stuck"]
    assert trace.last_stack(logger)[-1] == "hog"
    assert {e["tid"] for e in trace.named(": tokenise")} == {main}
    assert trace.named(": tokenise")[0]["name"].startswith("stacked_job.py(")
    assert trace.named(": _bootstrap")[0]["name"].startswith("threading.py(")
    worker = trace.thread("loader worker 3")
    assert {(e["pid"], e["tid"]) for e in trace.named(": load_sample")} == {(main, worker)}
    assert straddling(trace.events) == []
    read = [e for e in stepscope.report("events", tmp_path) if e["name"].endswith(": main")]
    assert len(trace.named(": main")) > len(read) == 2  # The worker has its own.
    assert len(trace.named("Recorder: sample")) == trace.json["sampling"]["samples"] > 20

    assert [e["args"]["generation"] for e in trace.named("Python GC")] == [0, 1] * 20
    waits = {(e["tid"], e["args"].get("holder")) for e in trace.named("Waiting for the GIL")}
    assert {(main, logger), (logger, main)} <= waits
    times = [e["args"] for e in trace.named("thread times") if e["tid"] == logger]
    assert all(times[-1][key] > 0 for key in ("running_ns", "gil_held_ns", "gil_wait_ns"))
    # The very last reading may find the process dying, with one thread left.
    processors = trace.named("Recorder: processors")[-2]["args"]
    assert processors["threads"] == 2
    assert 0 < processors["cores"] <= len(os.sched_getaffinity(0))
    assert any("tokenise" in str(row) for row in stepscope.report("stacks", tmp_path))


def test_a_window_and_a_hang_have_their_own_frames(stepscope, background, tmp_path):
    flags = ("--hang-after", "3s", "--skip-first", 10, "--active", 20, "--repeat", 1)
    job = background(BINARY, *record(tmp_path, "hang", *flags))
    job.wait_for("Wrote 1 trace .*hang-step41")
    job.stop()
    hang, window = only_trace(tmp_path / "hang-step41"), only_trace(tmp_path)
    assert hang.last_stack(hang.thread("(MainThread)"))[-1] == "stuck"
    assert window.named(": tokenise")
    assert not window.named(": stuck")
    assert not window.last_stack(window.thread("(MainThread)"))
    assert len(window.named("Python GC")) == 20


def test_sampling_can_be_turned_off(stepscope, tmp_path):
    stepscope.run(*record(tmp_path, "exit", "--sample-rate", 0))
    trace = only_trace(tmp_path)
    assert not trace.frames
    assert "sampling" not in trace.json
    assert len(trace.named("Python GC")) >= 40


@pytest.mark.skipif(os.geteuid() == 0, reason="Root may read any process")
def test_a_refusal_is_said_once_and_the_rest_recorded(stepscope, tmp_path):
    assert stepscope.run(*record(tmp_path, "hide")).stderr.count("stacks are not recorded") == 1
    assert "stacks_unavailable" in [row["kind"] for row in stepscope.report("defects", tmp_path)]
    assert len(stepscope.report("steps", tmp_path)) >= 40
