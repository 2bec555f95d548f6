import os
import subprocess
from pathlib import Path

import pytest

JOB = Path(__file__).parent / "jobs" / "dumped_hang.py"


@pytest.mark.parametrize("torch_python", ["newest"], indirect=True)
def test_a_gloo_hang_is_diagnosed_from_pytorchs_dumps(stepscope, torch_python, tmp_path):
    for form in ("json", "pickle"):
        (tmp_path / form).mkdir()
    environment = {**os.environ, "TORCH_FR_BUFFER_SIZE": "2000", "GLOO_SOCKET_IFNAME": "lo"}
    subprocess.run([torch_python, JOB, tmp_path], env=environment, check=True, timeout=180)
    for form in ("json", "pickle"):
        [finding] = stepscope.report("findings", tmp_path / form)
        assert (finding["kind"], finding["rank"]) == ("hang", 1)
        assert "Ranks 0 and 2 wait in gloo:all_reduce (number 4 of group 0)" in finding["message"]
    assert "at reduce_gradients (dumped_hang.py:" in finding["message"]
