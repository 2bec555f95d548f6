"""Print docs/tables.md from the catalogue of the program given as the argument."""

import json
import subprocess
import sys

INTRODUCTION = """\
# Tables

<!-- Generated from the catalogue by `make docs`. -->

`stepscope report TABLE PATH` prints a table, and `stepscope report TABLE` its columns.
[Definitions](definitions.md) gives the rules behind the numbers.

In JSON and CSV, a `duration` is integer nanoseconds and an `instant` is nanoseconds from the run's
first event. A `share` runs from 0 to 1. Rates are per second. What is unknown is null.
"""


def report(program: str, *args: str) -> list[dict[str, str]]:
    rows: list[dict[str, str]] = json.loads(
        subprocess.check_output([program, "report", *args, "--format", "json"])
    )
    return rows


def main(program: str) -> None:
    tables = report(program)
    print(INTRODUCTION)
    print("| Table | A row is |\n|---|---|")
    for table in tables:
        print(f"| [`{table['table']}`](#{table['table']}) | {table['row']} |")
    for table in tables:
        print(f"\n## {table['table']}\n")
        if table["group_by"]:
            print(f"Groups by: {table['group_by']}.\n")
        print("| Column | Unit | Meaning |\n|---|---|---|")
        for column in report(program, table["table"]):
            print(f"| `{column['column']}` | {column['unit']} | {column['description']} |")


if __name__ == "__main__":
    main(sys.argv[1])
