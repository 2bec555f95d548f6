"""The benchmark of verdicts must not score a wrong one as right."""

import pytest

from bench.diagnosis.cases import CAUSES, JOBS, Case, Fault, draw_faulty
from bench.diagnosis.score import Outcome

SLOW_RANK = Fault("slow_rank", 1, 1, "input", 5)
PYTHON = Fault("python", 1, 1, "input", 5)


def finding(kind, message, rank=1, lost_ms=12):
    return {"kind": kind, "message": message, "rank": rank, "lost_ns": lost_ms * 1e6, "share": 0.2}


def test_consecutive_seeds_plant_every_fault_where_it_can_be():
    cases = [draw_faulty(seed, JOBS) for seed in range(1000, 1000 + len(CAUSES))]
    assert {case.faults[0].name for case in cases} == set(CAUSES)
    assert all(case.job in CAUSES[fault.name].jobs for case in cases for fault in case.faults)
    assert all(Case.from_json(case.to_json()) == case for case in cases)


@pytest.mark.parametrize(
    ("findings", "error"),
    [
        ([finding("straggler", "in fetch_shard")], 0.2),
        ([finding("straggler", "in fetch_shard", rank=0)], None),
        ([finding("straggler", "in forward")], None),
        ([finding("python_overhead", "in tokenize"), finding("straggler", "in fetch_shard")], None),
        ([], None),
    ],
)
def test_the_first_finding_must_have_the_costlier_faults_kind_function_and_rank(findings, error):
    timing = {"": 0.05, "slow_rank": 0.04, "python": 0.045}
    outcome = Outcome(Case("ddp", 0, (PYTHON, SLOW_RANK)), timing, findings)
    assert outcome.is_right == (error is not None)
    assert outcome.error == pytest.approx(error)


def test_a_finding_whose_cure_saves_nothing_is_wrong():
    timing = {"": 0.05, "python": 0.051}
    found = [finding("python_overhead", "in tokenize")]
    assert not Outcome(Case("ddp", 0, (PYTHON,)), timing, found).is_right


def test_any_finding_on_a_healthy_job_is_a_false_alarm():
    assert Outcome(Case("ddp", 0, ()), {}, []).is_right
    assert not Outcome(Case("ddp", 0, ()), {}, [finding("startup", "")]).is_right
