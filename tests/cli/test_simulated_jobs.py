"""Holds `findings` against simulated jobs, whose faults and costs are known."""

import pytest
from conftest import BINARY

from bench import findings
from bench.findings import Finding, Outcome
from bench.simulator import KINDS, Planted, simulate

JOBS = 200


@pytest.mark.long
def test_the_planted_fault_comes_first_at_its_cost():
    misses = findings.wrong(findings.faulty_jobs(BINARY, JOBS))
    assert len(misses) <= 0.05 * JOBS, "\n".join(map(str, misses))


@pytest.mark.long
def test_healthy_jobs_are_not_accused():
    accused = findings.wrong(findings.healthy_jobs(BINARY, JOBS))
    assert len(accused) <= 0.02 * JOBS, "\n".join(map(str, accused))


def test_a_seed_always_gives_the_same_traces(tmp_path):
    def traces(seed, folder):
        return [path.read_bytes() for path in simulate(seed, "straggler").write(tmp_path / folder)]

    assert traces(7, "first") == traces(7, "again") != traces(8, "other")


@pytest.mark.parametrize(("seed", "kind"), list(enumerate([*KINDS, None])))
def test_simulated_traces_are_sound(stepscope, tmp_path, seed, kind):
    simulation = simulate(seed, kind)
    simulation.write(tmp_path)
    assert [row for row in stepscope.report("defects", tmp_path) if row["severity"] != "note"] == []
    if simulation.planted and simulation.planted.cost_ns is not None:
        assert 0.15 <= simulation.planted.cost_ns / simulation.step_ns <= 0.5


@pytest.mark.parametrize(
    ("found", "is_right"),
    [
        ([Finding("straggler", 1, 119)], True),
        ([Finding("straggler", 1, 121)], False),
        ([Finding("straggler", 1, None)], False),
        ([Finding("straggler", 0, 100)], False),
        ([Finding("exposed_comm", 1, 100), Finding("straggler", 1, 100)], False),
        ([], False),
    ],
)
def test_a_hit_needs_kind_rank_and_cost(found, is_right):
    assert Outcome(0, Planted("straggler", "slow GPU", 1, 100), found).is_right == is_right
