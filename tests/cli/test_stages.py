"""The stages of a pipeline. Times are microseconds."""

import pytest
from small_jobs import about, data_parallel, pipeline
from synthetic import write


def test_a_stages_bubble_is_its_wait_for_the_others(stepscope, tmp_path):
    rows = stepscope.report("stages", write(pipeline(), tmp_path))
    assert [row["compute_ns"] / 1000 for row in rows] == [1000, 1000, 4000, 1000]
    assert [row["bubble"] * 7500 for row in rows] == about([0, 1080, 2180, 6280])


@pytest.mark.parametrize("present", [(0, 1, 2, 3), (1, 2, 3), (0, 2, 3), (0, 1, 2), (0, 3), (2,)])
def test_stages_keep_their_numbers_when_ranks_are_missing(stepscope, tmp_path, present):
    ranks = pipeline()
    rows = stepscope.report("stages", write([ranks[rank] for rank in present], tmp_path))
    assert [(row["stage"], row["first_rank"], row["ranks"]) for row in rows] == [
        (rank, rank, 1) for rank in present
    ]


def test_a_job_without_transfers_has_no_stages(stepscope, tmp_path):
    assert stepscope.report("stages", write(data_parallel(), tmp_path)) == []
