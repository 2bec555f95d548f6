"""An exported page merges a long history without losing its steps, its mean or its spikes."""

import json
import re
import shutil

import pytest
from conftest import DATA

from bench.extreme_runs import write_history

STEPS, SPIKE = 7001, 4321


def test_a_long_history_is_merged_into_ranges(stepscope, tmp_path):
    run = shutil.copytree(DATA / "damaged" / "base", tmp_path / "run")
    durations = [10**9 if step == SPIKE else 10**6 + step for step in range(STEPS)]
    write_history(run / "job.history", durations)
    file = tmp_path / "report.html"
    assert stepscope.run("export", run, "--to", "html", "--output", file).returncode == 0

    report = json.loads(re.search(r'id="report">(.*?)</script>', file.read_text()).group(1))
    [table] = [table for table in report["tables"] if table["name"] == "history"]
    names = [column["name"] for column in table["page"]["columns"]]
    rows = [dict(zip(names, row, strict=True)) for row in table["page"]["rows"]]
    assert table["thinned_from"] == sum(row["steps"] for row in rows) == STEPS
    assert len(rows) == table["page"]["total"] <= 3000
    assert sum(row["steps"] * row["duration_ns"] for row in rows) == pytest.approx(sum(durations))
    slowest = max(rows, key=lambda row: row["max_ns"])
    assert (slowest["slowest_step"], slowest["max_ns"]) == (SPIKE, 10**9)
    assert slowest["min_ns"] == durations[slowest["step"]]


@pytest.mark.parametrize("line_end", [b"\r\n", b"\r"])
def test_a_history_that_was_copied_as_text_says_so(stepscope, tmp_path, line_end):
    run = shutil.copytree(DATA / "damaged" / "base", tmp_path / "run")
    write_history(path := run / "job.history", [10**6] * 3)
    path.write_bytes(path.read_bytes().replace(b"\n", line_end))
    assert "job.history had its line ends changed" in stepscope.run("report", "history", run).stderr
