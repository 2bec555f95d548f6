"""Holds the program against the expect.json beside each sample trace."""

import functools
import json
import operator
from pathlib import Path

import pytest
from conftest import DATA

BOUNDS = {
    "min": operator.ge,
    "max": operator.le,
    "contains": operator.contains,
    "among": lambda value, choices: value in choices,
    "name": lambda value, name: Path(value).name == name,
}


def fits(row, wanted):
    def one(value, want):
        if not isinstance(want, dict):
            return value == want
        return value is not None and all(BOUNDS[key](value, want[key]) for key in want)

    return all(one(row[column], want) for column, want in wanted.items())


def assert_check(check, rows):
    rows = [row for row in rows if fits(row, check.get("where", {}))]
    (kind,) = check.keys() & {"count", "one", "first", "sum", "column", "offsets"}
    wanted = check[kind]
    if kind == "count":
        seen, wanted = {"count": len(rows)}, {"count": wanted}
    elif kind in ("one", "first"):
        assert len(rows) == 1 or (rows and kind == "first"), check
        seen = rows[0]
    else:
        fold = {"sum": sum, "column": list, "offsets": lambda all: [x - all[0] for x in all]}[kind]
        seen = {column: fold([row[column] for row in rows]) for column in wanted}
    assert fits(seen, wanted), (check, seen)


@pytest.mark.parametrize("path", sorted(DATA.rglob("expect.json")), ids=lambda p: p.parent.name)
def test_sample(stepscope, path):
    rows_of = functools.cache(lambda *args: stepscope.rows(*args, cwd=path.parent))
    for check in json.loads(path.read_text(encoding="utf-8"))["checks"]:
        if "refused" in check:
            result = stepscope.run(*check["args"], cwd=path.parent)
            assert result.returncode == 1
            assert check["refused"] in result.stderr
        else:
            assert_check(check, rows_of(*check["args"]))
