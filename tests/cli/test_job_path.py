"""The critical path across ranks. Times are microseconds."""

import pytest
from small_jobs import data_parallel
from synthetic import Rank, write


def relay(ahead=0):
    """Rank 0 computes for 6000 and sends to rank 1, which only sends on to rank 2."""
    ranks = [Rank(rank, 3, ahead * rank, length=8000) for rank in range(3)]
    ranks[0].kernel("slow", 100, 6100).nccl("send", 1, 6100, 6200)
    ranks[1].nccl("recv", 0, 100, 6200).sync(100, 6200).nccl("send", 2, 6250, 6350)
    ranks[2].nccl("recv", 1, 100, 6350).sync(100, 6350).kernel("last", 6400, 7900).sync(6400, 7900)
    return ranks


def overlapping_groups(ahead=0):
    """The same through all-reduces. Ranks 0 and 2 have no group in common."""
    groups = {"a": [0, 1], "b": [1, 2]}
    a, b = ({"Process Group Name": name} for name in groups)
    ranks = [Rank(rank, 3, ahead * rank, groups, length=8000) for rank in range(3)]
    ranks[0].kernel("slow", 100, 6100).reduce(6100, 6200, **a)
    ranks[1].reduce(100, 6200, **a).sync(100, 6200).reduce(6250, 6350, **b)
    ranks[2].reduce(100, 6350, **b).sync(100, 6350).kernel("last", 6400, 7900).sync(6400, 7900)
    return ranks


@pytest.mark.parametrize("ahead", [0, 3000, -3000])
@pytest.mark.parametrize("job", [relay, overlapping_groups])
def test_the_path_leads_through_a_rank_that_only_hands_a_wait_on(stepscope, tmp_path, job, ahead):
    rows = stepscope.report("job_path", write(job(ahead), tmp_path), "--rank=2")
    assert sum(row["duration_ns"] for row in rows) == 8_000_000
    on_device = [
        (row["rank"], row["part"], row["duration_ns"] / 1000)
        for row in rows
        if row["part"] in ("compute", "comm")
    ]
    assert on_device == [
        (0, "compute", 6000),
        (1, "comm", 100),
        (2, "comm", 100),
        (2, "compute", 1500),
    ]


@pytest.mark.parametrize("ahead", [0, 3000, -3000])
def test_the_path_of_each_step_adds_up_to_it(stepscope, tmp_path, ahead):
    rows = stepscope.report("job_path", write(data_parallel(ahead=ahead), tmp_path))
    for step in range(3):
        own = [row for row in rows if row["step"] == step]
        assert sum(row["duration_ns"] for row in own) == 8_000_000
        computing = [(row["rank"], row["duration_ns"]) for row in own if row["part"] == "compute"]
        assert computing == [(1, 6_000_000)]
