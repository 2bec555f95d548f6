import gzip
import json
import signal
import time

import pytest
from conftest import BINARY

JOB = BINARY.parent / "tests" / "record" / "graph_job"
pytestmark = pytest.mark.usefixtures("private_host")


def test_a_capture_outlives_the_ring(stepscope, background, tmp_path):
    flags = ("--output", tmp_path / "out", "--port", 0, "--buffer", 1)
    job = background(BINARY, "record", *flags, "--", JOB, tmp_path / "go")
    job.wait_for("captured")
    # The recorder sees the capture before the first dump, and lets it settle before the second.
    for folder in ("dump-step0", "dump-step0-2"):
        job.process.send_signal(signal.SIGUSR2)
        job.wait_for(f"Wrote .*{folder}")
        time.sleep(0.4)
    (tmp_path / "go").touch()
    assert job.process.wait(60) == 0

    [trace] = (tmp_path / "out").glob("*.gz")
    events = json.loads(gzip.decompress(trace.read_bytes()))["traceEvents"]
    assert not {"aten::mm", "cudaStreamBeginCapture"} & {event["name"] for event in events}
    ops = {op["name"]: op for op in stepscope.report("ops", trace)}
    for name in ("aten::mm", "aten::relu"):
        assert (ops[name]["calls"], ops[name]["device_self_ns"]) == (3, 3000)
    assert "unlinked_graph_work" not in [row["kind"] for row in stepscope.report("defects", trace)]
