import contextlib
import gzip
import json
import os
import re
import signal
import socket
import subprocess
from pathlib import Path

import pytest
from conftest import BINARY, ROOT
from daemons import wait_until

from integration.test_capture import torchrun

JOBS = Path(__file__).parent / "jobs"
TABLES = (
    *("steps", "phases", "ops", "kernels", "modules", "gpu", "syncs", "launches", "copies"),
    *("counters", "collectives", "memory", "roofline", "flops", "ranks", "stages", "sequences"),
)
TIMED = re.compile(r"_ns$|_per_s|share|^(file|run|worker|host|modelled)$")
SEEN_FROM_OUTSIDE = re.compile(r"\(\d+\): |^Python GC|^Waiting for the GIL|^Recorder: ")
SUM = "import torch; print(torch.ones(2).sum())"


def record(folder, *flags):
    return "record", "--output", folder, "--port", "0", *flags, "--"


def test_a_hang_names_who_waits_and_who_never_came(torch_python, background, stepscope, tmp_path):
    # First, so that the ranks race to build the shim.
    start = f'for rank in 0 1; do RANK=$rank $0 $1 hang {tmp_path}/meeting & p="$p $!"; done'
    both = f"{start}; trap 'kill $p' TERM; wait"
    flags = record(tmp_path, "--hang-after", "3s")
    job = background(BINARY, *flags, "sh", "-c", both, torch_python, JOBS / "faulty.py")
    # On a busy machine, the start alone takes long enough to be written as a hang.
    wait_until(lambda: "hang-step12" in job.said(), "the hang", seconds=300)
    job.wait_for("Wrote 2 traces .*hang-step12")
    assert job.said().count("Building the recorder") <= 1
    finding = stepscope.report("findings", tmp_path / "hang-step12")[0]
    assert (finding["kind"], finding["rank"], finding["step"]) == ("hang", 1, 12)
    assert "Rank 0 waits in gloo:all_reduce (number " in finding["message"]
    assert "Rank 1 never arrived" in finding["message"]
    assert 'Rank 1 is in "read_shard"' in finding["message"]
    assert "in misbehave (" in finding["message"]
    assert "py-spy" not in finding["advice"]
    frames = stepscope.report("last_stacks", tmp_path / "hang-step12")
    assert (frames[0]["where"], frames[0]["function"]) == ("rank 1", "misbehave")
    lines = (JOBS / "faulty.py").read_text().splitlines()
    assert "time.sleep(1.5" in lines[frames[0]["line"] - 1]
    assert ("rank 0", "backward") in {(frame["where"], frame["function"]) for frame in frames}


@pytest.mark.parametrize("torch_python", ["newest"], indirect=True)
def test_ranks_that_disagree(torch_python, background, stepscope, tmp_path):
    script = (torch_python, JOBS / "faulty.py", "differ", tmp_path / "meeting")
    job = background(BINARY, *record(tmp_path, "--hang-after", "3s"), *script)
    wait_until(lambda: "hang-step12" in job.said(), "the hang", seconds=300)
    for process in stepscope.rows("capture", "--list"):
        with contextlib.suppress(ProcessLookupError):
            os.kill(process["pid"], signal.SIGKILL)
    finding = stepscope.report("findings", tmp_path / "hang-step12")[0]
    assert (finding["kind"], finding["rank"], finding["step"]) == ("collective_mismatch", 1, 12)
    assert "Rank 1 called gloo:broadcast on 16 bytes" in finding["message"]
    assert "Rank 0 called gloo:all_reduce" in finding["message"]


def test_tokens_are_steps(torch_python, stepscope, tmp_path):
    result = stepscope.run(*record(tmp_path), torch_python, JOBS / "serving.py")
    assert result.returncode == 0, result.stderr
    steps = stepscope.report("steps", *tmp_path.glob("*.gz"))
    assert [step["step"] for step in steps] == list(range(18))
    assert max(steps[1:], key=lambda step: step["duration_ns"])["step"] == 8
    assert [step["phase"] for step in steps[:2]] == ["prefill", "decode"]
    assert list(tmp_path.glob("slow-step*"))


def test_a_slow_step_of_spawned_ranks(torch_python, stepscope, tmp_path):
    job = (torch_python, JOBS / "faulty.py", "slow", tmp_path / "meeting")
    result = stepscope.run(*record(tmp_path), *job)
    assert result.returncode == 0, result.stderr
    assert "Step 12 takes" in result.stdout
    [dump] = tmp_path.glob("slow-step*")
    assert [trace["rank"] for trace in stepscope.report("traces", dump)] == [0, 1]
    finding = stepscope.report("findings", *tmp_path.glob("*.gz"))[0]
    assert (finding["kind"], finding["rank"], finding["step"]) == ("slow_step", 1, 12)
    assert "read_shard" in finding["message"]


@pytest.mark.parametrize(
    ("is_spawned", "habit", "words"),
    [
        (False, "kill", "was killed"),
        (False, "raise", "with an error"),
        (True, "exit", "with an error"),
    ],
)
def test_a_crash_is_laid_to_its_rank(torch_python, stepscope, tmp_path, is_spawned, habit, words):
    launcher = (torch_python,) if is_spawned else torchrun(torch_python)
    job = (*launcher, JOBS / "faulty.py", habit, tmp_path / "meeting")
    assert stepscope.run(*record(tmp_path), *job).returncode == 1
    finding = stepscope.report("findings", *tmp_path.glob("*.gz"))[0]
    assert (finding["kind"], finding["rank"], finding["step"]) == ("crash", 1, 12)
    assert words in finding["message"]
    assert "read_shard" in finding["message"]


def test_a_group_keeps_its_name_whatever_it_holds(torch_python, stepscope, tmp_path):
    group = 'my "own" group\\'
    job = (torch_python, JOBS / "collective.py", tmp_path, group)
    result = stepscope.run(*record(tmp_path / "out"), *job)
    assert result.returncode == 0, result.stderr
    [trace] = (tmp_path / "out").glob("*.gz")
    events = json.loads(gzip.decompress(trace.read_bytes()))["traceEvents"]
    [args] = [event["args"] for event in events if event["name"] == "record_param_comms"]
    del args["External id"]
    assert args.pop("Seq", 7) == 7  # Older releases keep it to themselves.
    assert args == {
        "Collective name": "send",
        "dtype": "Float",
        "In msg nelems": 300,
        "Out msg nelems": 5,
        "Group size": 2,
        "Process Group Name": group,
        "Process Group Ranks": "[4, 6]",
        "Dst Rank": 6,
    }


def test_collectives_have_their_groups_numbers_and_peers(torch_python, stepscope, tmp_path):
    job = (torch_python, JOBS / "groups.py", tmp_path / "meeting")
    result = stepscope.run(*record(tmp_path / "out", "--buffer", 1), *job)
    assert result.returncode == 0, result.stderr
    assert "older records made room" in " ".join(result.stderr.split())
    said = {}
    for file in (tmp_path / "out").glob("*.gz"):
        trace = json.loads(gzip.decompress(file.read_bytes()))
        info = trace["distributedInfo"]
        keys = ("Process Group Ranks", "Seq", "Dst Rank", "Src Rank", "Tag")
        said[info["rank"]] = [group["ranks"] for group in info["pg_config"]] + [
            (event["name"], *map(event["args"].get, keys))
            for event in trace["traceEvents"]
            if event["name"].startswith("gloo:")
        ]
    everyone = ("gloo:all_reduce", "[0, 1, 2]", 2, None, None, None)
    pair = ("gloo:broadcast", "[1, 2]", 1, None, None, None)
    assert said == {
        0: [[0, 1, 2], everyone],
        1: [[0, 1, 2], [1, 2], ("gloo:send", "[1, 2]", 1, 2, None, 5), pair, everyone],
        2: [[0, 1, 2], [1, 2], ("gloo:recv", "[1, 2]", 1, None, 1, 5), pair, everyone],
    }


@pytest.mark.parametrize("torch_python", ["newest"], indirect=True)
def test_a_plain_recording_of_a_pipeline_is_replayed(torch_python, stepscope, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as spare:
        options = ("1f1b", "--steps", 6, "--port", spare.getsockname()[1])
    job = (torch_python, ROOT / "bench" / "faulty_job.py", *options)
    result = stepscope.run(*record(tmp_path, "--slow-step", 1000), *job)
    assert result.returncode == 0, result.stderr
    stages = stepscope.report("stages", tmp_path)
    assert [row["stage"] for row in stages] == [0, 1, 2]
    assert max(stages, key=lambda row: row["compute_ns"])["stage"] == 1
    [balanced] = stepscope.rows("whatif", tmp_path, "--balance")
    assert 1.1 < balanced["speedup"] < 1.8


def test_recompilation_is_found(torch_python, stepscope, tmp_path):
    result = stepscope.run(*record(tmp_path), torch_python, JOBS / "recompiling.py")
    assert result.returncode == 0, result.stderr
    assert stepscope.report("findings", *tmp_path.glob("*.gz"))[0]["kind"] == "recompilation"


def test_anomaly_detection_is_found(torch_python, stepscope, tmp_path):
    result = stepscope.run(*record(tmp_path), torch_python, JOBS / "anomaly.py")
    assert result.returncode == 0, result.stderr
    findings = stepscope.report("findings", *tmp_path.glob("*.gz"))
    assert "anomaly_detection" in [finding["kind"] for finding in findings]


@pytest.mark.parametrize(
    ("place", "words"),
    [
        ("function", "inside an autograd Function or hook"),
        ("hook", "inside an autograd Function or hook"),
        ("sampler", "Its sampler"),
        ("workers", "started again for each epoch"),
    ],
)
def test_a_pause_inside_pytorch_is_placed(torch_python, stepscope, tmp_path, place, words):
    result = stepscope.run(*record(tmp_path), torch_python, JOBS / "hidden_python.py", place)
    assert result.returncode == 0, result.stderr
    findings = stepscope.report("findings", *tmp_path.glob("*.gz"))
    assert any(words in finding["message"] for finding in findings), findings


def test_what_we_wrap_behaves_as_before(torch_python, stepscope, tmp_path):
    job = (torch_python, JOBS / "wrapped.py")
    alone = subprocess.run(job, capture_output=True, text=True)
    recorded = stepscope.run(*record(tmp_path), *job)
    assert (alone.returncode, recorded.returncode) == (0, 0), recorded.stderr
    assert alone.stdout.endswith("done\n")
    assert recorded.stdout.startswith(alone.stdout)
    assert "crash" not in [row["kind"] for row in stepscope.report("findings", tmp_path)]


def test_tables_equal_those_of_torch_profiler(torch_python, stepscope, tmp_path):
    theirs = tmp_path / "theirs.json"
    steps = ("--skip-first", 3, "--active", 3, "--repeat", 1)
    job = (torch_python, JOBS / "transformer.py", theirs)
    result = stepscope.run(*record(tmp_path / "ours", "--shapes", *steps), *job)
    assert result.returncode == 0, result.stderr
    [ours] = (tmp_path / "ours").glob("*.gz")

    def timeless(table, trace, *flags):
        rows = stepscope.report(table, trace, *flags)
        return sorted(
            repr([item for item in row.items() if not TIMED.search(item[0])]) for row in rows
        )

    for trace in (ours, theirs):
        assert stepscope.report("runs", trace)[0]["warm_up_steps"] == 1
    for table in TABLES:
        assert timeless(table, ours) == timeless(table, theirs), table
    attention = [row for row in stepscope.report("roofline", ours) if "attention" in row["name"]]
    assert attention
    assert all(row["flops"] > 0 for row in attention)


def compared_events(stepscope, trace):
    """The calls and allocations within "compared", each with its parent and forward operator."""
    events = stepscope.report("events", trace)
    [span] = [event for event in events if event["name"] == "compared"]
    inside = [e for e in events if 0 < e["start_ns"] - span["start_ns"] < span["duration_ns"]]
    inside = [event for event in inside if not event["name"].startswith("ProfilerStep")]
    inside = [event for event in inside if not SEEN_FROM_OUTSIDE.search(event["name"])]
    places = {event["id"]: place for place, event in enumerate(inside)}
    keys = (
        "Input Dims",
        "Input type",
        "Input Strides",
        "Concrete Inputs",
        "Sequence number",
        "Bytes",
    )
    return [
        (
            event["kind"],
            event["name"],
            places.get(event["parent_id"]),
            places.get(event["forward_id"]),
            [json.loads(event["args"]).get(key) for key in keys],
        )
        for event in inside
    ]


def test_operators_equal_those_of_torch_profiler(torch_python, stepscope, tmp_path):
    job = (torch_python, JOBS / "beside_profiler.py", tmp_path / "theirs.json")
    result = stepscope.run(*record(tmp_path / "ours", "--shapes", "--memory"), *job)
    assert result.returncode == 0, result.stderr
    [ours] = (tmp_path / "ours").glob("*.gz")
    theirs = compared_events(stepscope, tmp_path / "theirs.json")
    assert len(theirs) > 1000
    assert compared_events(stepscope, ours) == theirs
    assert len(stepscope.report("steps", ours)) == 9

    def work(trace):
        return {
            row["flops"] / row["calls"]
            for row in stepscope.report("roofline", trace)
            if "conv" in row["name"]
        }

    assert work(ours) == work(tmp_path / "theirs.json") != set()


@pytest.mark.parametrize("torch_python", ["oldest"], indirect=True)
@pytest.mark.parametrize(
    ("compiler", "words"), [("absent", "Install g++"), ("false", "not compile")]
)
def test_without_a_shim_the_job_runs_on(
    torch_python, stepscope, tmp_path, monkeypatch, compiler, words
):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.setenv("CXX", compiler)
    result = stepscope.run(*record(tmp_path), torch_python, "-c", SUM)
    assert (result.returncode, result.stdout.splitlines()[0]) == (0, "tensor(2.)")
    assert "but no operators" in result.stderr
    assert words in result.stderr


@pytest.mark.parametrize("torch_python", ["oldest"], indirect=True)
def test_a_compiler_that_failed_is_not_tried_again(torch_python, stepscope, tmp_path, monkeypatch):
    compiler, tries = tmp_path / "compiler", tmp_path / "tries"
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.setenv("CXX", str(compiler))
    twice = ("sh", "-c", f'$0 -c "{SUM}" & $0 -c "{SUM}"; wait', torch_python)
    for release, job in (("first", twice), ("second", (torch_python, "-c", SUM))):
        compiler.write_text(f"#!/bin/sh\necho {release} >>{tries}\nexit 1\n")
        compiler.chmod(0o755)
        said = stepscope.run(*record(tmp_path), *job).stderr
        assert said.count("not compile") == (2 if job is twice else 1)
    assert tries.read_text() == "first\nsecond\n"


def test_the_native_example_builds_against_an_install(stepscope, tmp_path):
    def run(*command):
        return subprocess.run(command, check=True, capture_output=True, text=True).stdout

    prefix, build = tmp_path / "prefix", tmp_path / "build"
    run("cmake", "--install", BINARY.parent, "--prefix", prefix)
    run("cmake", "-S", ROOT / "examples" / "native", "-B", build, f"-DCMAKE_PREFIX_PATH={prefix}")
    run("cmake", "--build", build)
    assert "sort" in run(prefix / "bin" / "stepscope", *record(tmp_path / "out"), build / "native")
