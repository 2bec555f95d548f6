import subprocess

import pytest
from python.manual import examples

# The one whose Python can load the module.
pytestmark = pytest.mark.parametrize("torch_python", ["oldest"], indirect=True)

RANK = """
import sys, torch, torch.distributed, stepscope
from torch.profiler import profile

rank = int(sys.argv[1])
torch.distributed.init_process_group("gloo", "file://" + sys.argv[2], rank=rank, world_size=2)
with profile(on_trace_ready=stepscope.trace_handler("traces", gzip=True)):
    torch.distributed.all_reduce(torch.ones(8))
torch.distributed.barrier()
torch.distributed.destroy_process_group()
"""


def test_the_manuals_example_saves_and_summarises(torch_python, stepscope, tmp_path):
    [example] = examples("While training")
    printed = subprocess.check_output(
        [torch_python, "-c", example], cwd=tmp_path, encoding="utf-8", timeout=300
    )
    [trace] = (tmp_path / "traces").iterdir()
    assert trace.name.endswith(".pt.trace.json")
    assert printed == stepscope.run("summary", trace).stdout
    assert len(stepscope.report("steps", trace)) == 3


def test_every_rank_saves_and_one_prints(torch_python, stepscope, tmp_path, monkeypatch):
    monkeypatch.setenv("GLOO_SOCKET_IFNAME", "lo")
    ranks = [
        subprocess.Popen(
            [torch_python, "-c", RANK, str(rank), tmp_path / "meeting"],
            cwd=tmp_path,
            stdout=subprocess.PIPE,
            encoding="utf-8",
        )
        for rank in range(2)
    ]
    try:
        printed = [rank.communicate(timeout=300)[0] for rank in ranks]
    finally:
        for rank in ranks:
            rank.kill()
    assert [rank.returncode for rank in ranks] == [0, 0]
    files = {row["rank"]: row["file"] for row in stepscope.report("traces", tmp_path / "traces")}
    assert [file.endswith(".pt.trace.json.gz") for file in files.values()] == [True, True]
    assert stepscope.run("summary", files[0]).stdout in printed[0]
    assert ".pt.trace.json" not in printed[1]
