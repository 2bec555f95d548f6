import shutil

import pytest
from conftest import DATA, ROOT

PAIR = DATA / "recorded" / "regression-pair"
BEFORE, AGAIN, AFTER = (next(PAIR.glob(f"{n}.*.gz")) for n in ("before", "before-again", "after"))
GPU = DATA / "damaged" / "base" / "job.pt.trace.json"


@pytest.mark.parametrize(
    ("first", "second", "percent", "code"),
    [(BEFORE, AFTER, 10, 3), (BEFORE, AFTER, 50, 0), (AFTER, BEFORE, 0, 0), (BEFORE, AGAIN, 5, 0)],
    ids=["slower", "within the allowance", "faster", "within the spread"],
)
def test_the_gate(stepscope, first, second, percent, code):
    assert stepscope.run("diff", first, second, "--fail-over", percent).returncode == code


def test_rows_are_means_per_step_ranked_by_change(stepscope):
    rows = stepscope.rows("diff", BEFORE, AFTER)
    changes = [abs(row["delta_ns"]) for row in rows]
    assert changes == sorted(changes, reverse=True)
    assert rows[0]["beyond_noise"]
    assert sum(row["share"] for row in rows) == pytest.approx(1, abs=0.001)
    total = next(r for r in stepscope.report("ops", AFTER) if r["name"] == rows[0]["name"])
    assert rows[0]["after_ns"] == pytest.approx(total["host_self_ns"] / 8, abs=1)


def test_the_measure_follows_the_runs_unless_chosen(stepscope):
    assert stepscope.rows("diff", GPU, GPU)[0]["measure"] == "device"
    assert stepscope.rows("diff", GPU, BEFORE)[0]["measure"] == "host"
    assert stepscope.rows("diff", GPU, GPU, "--measure", "host")[0]["measure"] == "host"


@pytest.mark.parametrize(
    ("grouping", "path", "part"),
    [
        ("kernel", GPU, "nccl"),
        ("shape", GPU, "[["),
        ("module", ROOT / "examples" / "ddp", "Conv2d"),
    ],
)
def test_groupings(stepscope, grouping, path, part):
    rows = stepscope.rows("diff", path, path, "--group-by", grouping)
    assert any(part in row["name"] for row in rows)
    assert {row["delta_ns"] for row in rows} == {0}


def test_what_cannot_be_compared_is_refused(stepscope):
    result = stepscope.run("diff", GPU, GPU, "--group-by", "module")
    assert (result.returncode, "with_stack" in result.stderr) == (1, True)
    assert stepscope.run("diff", GPU, GPU, "--group-by", "rank").returncode == 2
    assert "Name the folder of one" in stepscope.run("diff", DATA / "recorded", GPU).stderr


def test_a_folders_own_traces_come_before_its_sub_folders(stepscope, tmp_path):
    (tmp_path / "slow-step9").mkdir()
    shutil.copy(BEFORE, tmp_path)
    shutil.copy(AFTER, tmp_path / "slow-step9")
    for path in (tmp_path, "."):
        assert stepscope.rows("diff", path, AFTER, cwd=tmp_path) == stepscope.rows(
            "diff", BEFORE, AFTER
        )
        summary = stepscope.run("summary", path, cwd=tmp_path).stdout
        assert "Step time" in summary
        assert "Found 2 runs" in summary
