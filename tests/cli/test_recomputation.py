"""Real traces of activation checkpointing, against what their own events say."""

import gzip
import json

import pytest
from conftest import DATA

FOLDER = DATA / "recorded" / "recomputation"


@pytest.mark.parametrize("mode", ["reentrant", "non-reentrant"])
def test_recomputation_is_counted_once_under_its_module(stepscope, mode):
    path = FOLDER / f"{mode}.json.gz"
    events = json.loads(gzip.decompress(path.read_bytes()))["traceEvents"]
    events = sorted((event for event in events if event["ph"] == "X"), key=lambda it: it["ts"])

    def lengths(name):
        return [round(event["dur"] * 1000) for event in events if event["name"].endswith(name)]

    rows = {row["path"]: row for row in stepscope.report("modules", path)}
    assert [path for path in rows if "/" not in path] == ["Net_0"]
    assert len(rows) == 8
    assert rows["Net_0/Linear_0"]["recompute_host_ns"] == 0
    for name, row in rows.items():
        if "Block" in name:
            first, again = lengths(f"nn.Module: {row['name']}")
            times = (row["calls"], row["host_total_ns"], row["recompute_host_ns"])
            assert times == (1, first, again)

    # The last block is differentiated first.
    relu = lengths("evaluate_function: ReluBackward0")[0]
    hook = max(lengths(": unpack_hook")[:1], default=0)
    assert rows["Net_0/Block_1/ReLU_1"]["backward_host_ns"] == relu - hook
    if mode == "reentrant":
        whole = sum(lengths("evaluate_function: CheckpointFunctionBackward"))
        parts = rows["Net_0"]["backward_host_ns"] + rows["Net_0"]["recompute_host_ns"]
        assert parts - rows["Net_0/Linear_0"]["backward_host_ns"] == whole
