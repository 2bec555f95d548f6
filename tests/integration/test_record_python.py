"""Loaders' workers, exceptions and steps as `record` sees them in real PyTorch."""

import gzip
import json

import pytest

from integration.test_record import JOBS, SUM, record

OFTEN = ("--sample-rate", 400)


def events_in(folder):
    [file] = folder.glob("*.gz")
    return json.loads(gzip.decompress(file.read_bytes()))["traceEvents"]


def whole_steps(events):
    return [e for e in events if "ProfilerStep#" in e["name"] and "finished" not in e["args"]]


@pytest.mark.parametrize("torch_python", ["newest"], indirect=True)
def test_workers_and_the_place_of_an_exception(torch_python, stepscope, tmp_path):
    methods = ("fork", "spawn", "forkserver")
    result = stepscope.run(*record(tmp_path, *OFTEN), torch_python, JOBS / "loaded.py", *methods)
    assert result.returncode == 1
    events = events_in(tmp_path)
    names = {e["tid"]: e["args"]["name"] for e in events if e["name"] == "thread_name"}
    for method in methods:
        threads = {e["tid"] for e in events if e["name"].endswith(f": decode_{method}")}
        assert [names[thread] for thread in threads] == ["loader worker 0"]
    assert all(e["tid"] == e["pid"] for e in events if e["name"].endswith(": _get_iterator"))
    last = [e for e in events if "line" in e.get("args", {}) and e["tid"] == e["pid"]]
    assert [e["name"].split(": ")[1] for e in last] == ["<module>", "main", "validate"]
    source = (JOBS / "loaded.py").read_text().splitlines()
    assert "raise ValueError" in source[last[-1]["args"]["line"] - 1]
    assert 3 in [e.get("args", {}).get("intra_op_threads") for e in events]
    assert any(e["name"] == "Python GC" for e in events)
    assert len(whole_steps(events)) == 24


@pytest.mark.parametrize("torch_python", ["oldest"], indirect=True)
def test_steps_and_stacks_need_no_compiler(torch_python, stepscope, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setenv("CXX", "absent")
    stepscope.run(*record(tmp_path / "out", *OFTEN), torch_python, JOBS / "loaded.py", "fork")
    events = events_in(tmp_path / "out")
    assert len(whole_steps(events)) == 8
    assert any(e["name"].endswith(": decode_fork") for e in events)
    defects = {row["kind"]: row["message"] for row in stepscope.report("defects", tmp_path / "out")}
    assert "Install g++" in defects["operators_unrecorded"]


@pytest.mark.parametrize("torch_python", ["oldest"], indirect=True)
def test_a_job_without_steps_is_told_why_it_has_no_device_trace(torch_python, stepscope, tmp_path):
    result = stepscope.run(*record(tmp_path, "--torch-profiler", "always"), torch_python, "-c", SUM)
    assert result.stderr.count("Call stepscope.end_step()") == 1
