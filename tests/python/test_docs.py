import re
import shutil

import stepscope
from conftest import ROOT

from .conftest import AFTER, BEFORE, run_python
from .manual import MANUAL, examples


def test_the_examples_run(tmp_path):
    shutil.copytree(ROOT / "examples" / "ddp", tmp_path / "traces")
    for name, trace in {"before": BEFORE, "after": AFTER}.items():
        (tmp_path / name).mkdir()
        shutil.copy(trace, tmp_path / name)
    # Their own tests run the examples that need S3 and PyTorch.
    elsewhere = examples("Object stores") + examples("While training")
    blocks = re.findall(r"```python\n(.*?)```", MANUAL, re.DOTALL)
    script = "\n".join(block for block in blocks if block not in elsewhere)
    result = run_python("-c", script, cwd=tmp_path)
    assert (result.returncode, result.stderr) == (0, "")
    assert "straggler" in result.stdout
    assert (tmp_path / "timeline.pftrace").exists()


def test_the_manual_names_the_whole_api():
    assert [name for name in stepscope.__all__ if not re.search(rf"`\S*\b{name}\b", MANUAL)] == []
