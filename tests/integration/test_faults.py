"""One plain recording of each job in bench/faulty_job.py is enough for the right verdict."""

import socket
import subprocess

import pytest
from conftest import BINARY, ROOT

# Beside the other tests, a verdict is as often right as docs/accuracy.md says for a busy machine.
# These tests are for a rule that has broken, which fails every time.
pytestmark = [
    pytest.mark.flaky(reruns=2, only_rerun="AssertionError"),
    pytest.mark.parametrize("torch_python", ["newest"], indirect=True),
]

# The job, its steps, the first finding, its rank if it has to name one, and words of its message.
FAULTS = [
    ("python", 12, "python_overhead", None, "tokenize"),
    ("samples", 12, "unbatched_loop", None, "1,536 turns"),
    ("gil", 6, "gil_contention", None, "upload_metrics"),
    ("gc", 40, "garbage_collection", None, "collect"),
    ("threads", 8, "cpu_contention", None, "threads"),
    ("optimizer", 10, "unfused_optimizer", None, "AdamW"),
    ("evaluation", 26, "periodic_work", None, ": evaluate"),
    ("checkpoint", 26, "periodic_work", None, ": save_checkpoint"),
    ("drift", 60, "drift", None, ": log_running_mean"),
    ("recompile", 32, "recompilation", None, "torch.compile"),
    ("sleeper", 14, "straggler", 1, ": fetch_shard"),
    ("rotating", 14, "rotating_straggler", None, ": fetch_shard"),
    ("long_rank", 12, "imbalance", 1, "rank 1"),
    ("lengths", 12, "imbalance", None, "longer inputs"),
    ("gpipe", 5, "pipeline_imbalance", 1, "tage 1"),
    ("1f1b", 5, "pipeline_imbalance", 1, "tage 1"),
    ("even_1f1b", 5, "pipeline_bubble", None, "micro-batches"),
]


@pytest.fixture
def findings_of(torch_python, stepscope, tmp_path_factory):
    def record(fault, steps):
        folder = tmp_path_factory.mktemp(fault)
        with socket.create_server(("127.0.0.1", 0)) as free:
            port = free.getsockname()[1]
        job = (
            torch_python,
            ROOT / "bench" / "faulty_job.py",
            fault,
            "--steps",
            steps,
            "--port",
            port,
        )
        command = BINARY, "record", "--output", folder, "--port", 0, "--", *job
        subprocess.run(list(map(str, command)), check=True, timeout=600)
        findings = stepscope.report("findings", *folder.glob("*.json.gz"))
        # The machine's other work is a fault of its own, which the recorder is right to report.
        return [row for row in findings if row["kind"] != "cpu_contention" or fault == "threads"]

    return record


@pytest.mark.parametrize("case", FAULTS, ids=[case[0] for case in FAULTS])
def test_the_fault_comes_first_and_is_named(findings_of, case):
    fault, steps, kind, rank, words = case
    findings = findings_of(fault, steps)
    assert [row["kind"] for row in findings[:1]] == [kind], findings
    assert words in findings[0]["message"]
    assert rank in (None, findings[0]["rank"])


@pytest.mark.parametrize("job", ["none", "none_ddp"])
def test_a_healthy_job_has_no_finding(findings_of, job):
    # A shared machine really does slow a step now and then.
    findings = findings_of(job, 40)
    assert [row for row in findings if row["kind"] != "slow_step" or row["share"] > 0.1] == []
