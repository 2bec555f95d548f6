"""What must hold between tables, on every sample trace and on simulated GPU jobs."""

import subprocess
import sys
from collections import Counter

import pytest
from conftest import DATA, ROOT


@pytest.fixture(
    scope="module", params=[pytest.param("samples", marks=pytest.mark.long), "simulated"]
)
def runs(request, tmp_path_factory):
    if request.param == "samples":
        return DATA
    folder = tmp_path_factory.mktemp("jobs")
    for seed, fault in enumerate(["blocking_sync", "straggler", "memory_pressure"]):
        options = ["--seed", str(seed), "--fault", fault, folder / fault]
        subprocess.check_output([sys.executable, "-m", "bench.simulator", *options], cwd=ROOT)
    return folder


def totals(rows, column, *keys):
    sums = Counter()
    for row in rows:
        sums[tuple(row[key] for key in keys)] += row[column]
    return +sums


def test_the_critical_path_adds_up_to_the_step(stepscope, runs):
    keys = ("duration_ns", "run", "rank", "window", "step")
    path = stepscope.report("critical_path", runs)
    assert totals(path, *keys) == totals(stepscope.report("steps", runs), *keys)
    assert min(row["duration_ns"] for row in path) > 0


def test_idle_causes_add_up_to_the_idle_time(stepscope, runs):
    causes = totals(stepscope.report("idle", runs), "total_ns", "run")
    assert causes == totals(stepscope.report("gpu", runs), "idle_ns", "run")


def test_memory_owners_add_up_to_the_peak(stepscope, runs):
    owners = totals(stepscope.report("memory_owners", runs), "at_peak_bytes", "run")
    assert owners == totals(stepscope.report("memory", runs), "peak_allocated_bytes", "run")


def test_no_table_depends_on_the_thread_count(stepscope, runs):
    for table in stepscope.rows("report"):
        if table["table"] != "events":
            args = ("report", table["table"], runs, "--format", "csv", "--step", "1-9")
            one, four = (stepscope.run(*args, "--threads", count) for count in (1, 4))
            assert (one.returncode, one.stdout) == (0, four.stdout), table["table"]
