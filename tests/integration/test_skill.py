"""The commands of the agents' skill, as written, on a real job."""

import os
import shutil
import subprocess

import pytest
from conftest import BINARY
from pages import EXAMPLE, SKILL, commands


@pytest.mark.parametrize("torch_python", ["newest"], indirect=True)
def test_from_a_recording_to_the_diff(torch_python, stepscope, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", f"{BINARY.parent}:{torch_python.parent}:{os.environ['PATH']}")
    job = tmp_path / "train.py"
    shutil.copy(EXAMPLE / "train.py", job)
    for command in commands(SKILL):
        if "--output after" in command:
            job.write_text(job.read_text().replace('"--cached" in sys.argv', "True"))
        result = subprocess.run(command, shell=True, cwd=tmp_path, capture_output=True, text=True)
        assert result.returncode == 0, f"{command}: {result.stderr}"
    rows = stepscope.rows("diff", "before", "after", "--group-by", "function", cwd=tmp_path)
    [tokenize] = [row for row in rows if row["name"].endswith(": tokenize")]
    assert tokenize["before_ns"] > tokenize["after_ns"] == 0
