"""A real torch.distributed.pipelining job on Gloo, in which stage 1 has four times the work."""

import pytest

from bench.replay import run_faulty_job


# The oldest release's pipeline stages need example inputs.
@pytest.mark.parametrize("torch_python", ["newest"], indirect=True)
@pytest.mark.flaky(reruns=2, only_rerun="AssertionError")  # As in test_faults.py.
def test_the_heavy_stage_is_found_and_priced(torch_python, stepscope, tmp_path):
    run_faulty_job(torch_python, "1f1b", tmp_path, steps=4)
    [run] = stepscope.report("runs", tmp_path)
    assert (run["ranks"], run["steps"] + run["warm_up_steps"]) == (3, 12)

    first = stepscope.report("findings", tmp_path)[0]
    assert (first["kind"], first["rank"]) == ("pipeline_imbalance", 1)

    stages = stepscope.report("stages", tmp_path)
    assert [row["stage"] for row in stages] == [0, 1, 2]
    assert max(stages, key=lambda row: row["compute_ns"])["stage"] == 1

    # With no overhead, even stages would make it 1.5 times as fast.
    [balanced] = stepscope.rows("whatif", tmp_path, "--balance")
    assert 1.15 < balanced["speedup"] < 1.8
