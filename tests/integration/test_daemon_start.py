"""Under `daemon -- COMMAND`, Kineto does not start during PyTorch's import, nor CUDA with it."""

import pytest
from daemons import wait_until

from integration.test_record import JOBS

KINETO_STARTS = "Registering daemon config loader, cpuOnly = +"
# The daemon's sitecustomize runs this one, so that a CPU build passes for one with CUDA.
AS_IF_CUDA = """
import os, sys
sys.path.append(os.environ["PYTHONPATH"].split(":")[0])
import stepscope_daemon
stepscope_daemon.device_modules = lambda torch: [torch.cuda]
"""


@pytest.mark.parametrize(("event", "is_cpu_only"), [("device", 0), ("step", 1)])
def test_kineto_waits_for_the_job(
    torch_python, start_daemon, stepscope, tmp_path, monkeypatch, event, is_cpu_only
):
    (tmp_path / "sitecustomize.py").write_text(AS_IF_CUDA)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    monkeypatch.setenv("KINETO_LOG_LEVEL", "0")
    daemon = start_daemon("--", torch_python, JOBS / "late_device.py", event)
    daemon.wait_for(f"{KINETO_STARTS}{is_cpu_only}")
    wait_until(lambda: stepscope.rows("capture", "--list"), "the job")
    before, after = daemon.said().split("imported")
    assert "Registering daemon" not in before
    assert after.count("Registering daemon") == 1
