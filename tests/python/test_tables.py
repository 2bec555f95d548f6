import gc
from html.parser import HTMLParser

import duckdb
import pandas
import polars
import pyarrow
import pytest
import stepscope

from .conftest import BASE, DAMAGED, RANKS


def through_pandas(table):
    frame = pandas.DataFrame.from_arrow(table)
    return frame.astype(object).where(frame.notna(), None).to_dict("records")


def through_duckdb(given):
    result = duckdb.connect().sql("select * from given")
    return [dict(zip(result.columns, row, strict=True)) for row in result.fetchall()]


@pytest.mark.parametrize(
    "read",
    [
        pytest.param(through_pandas, id="pandas"),
        pytest.param(lambda table: polars.DataFrame(table).to_dicts(), id="polars"),
        pytest.param(lambda table: pyarrow.table(table).to_pylist(), id="pyarrow"),
        pytest.param(through_duckdb, id="duckdb"),
    ],
)
def test_other_libraries_take_a_table(read):
    traces = stepscope.open(BASE, RANKS)
    for table in [
        *map(traces.table, ["steps", "kernels", "findings", "counters"]),
        traces.sql("select 1 as n, 0.5 as x, null as unknown, 'é' as text"),
    ]:
        assert read(table) == table.rows()


def test_arrow_data_is_valid_and_outlives_its_table():
    traces = stepscope.open(DAMAGED / "invalid_utf8")
    for row in stepscope.tables().rows():
        table = traces.table(row["table"])
        rows, columns, count = table.rows(), table.columns, len(table)
        reader = pyarrow.RecordBatchReader.from_stream(table)
        del table
        gc.collect(0)
        arrow = reader.read_all()
        arrow.validate(full=True)
        assert (arrow.to_pylist(), arrow.column_names, len(arrow)) == (rows, columns, count)


class Markup(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.texts = [], []
        self.feed(html)

    def handle_starttag(self, tag, attrs):
        self.tags.append(tag)

    def handle_data(self, data):
        self.texts.append(data)


def test_a_notebook_shows_names_as_text():
    table = stepscope.open(DAMAGED / "markup_in_names").sql(
        "select distinct name as \"<b>\" from events where name like '%<script>%'"
    )
    markup = Markup(table._repr_html_())
    assert set(markup.tags) == {"table", "thead", "tbody", "tr", "th", "td", "p"}
    assert {"<b>", table.rows()[0]["<b>"]} <= set(markup.texts)


def test_a_long_table_shows_its_beginning(program):
    table = stepscope.open(BASE).table("events")
    *lines, size = repr(table).splitlines()
    assert lines == program.run("report", "events", BASE).stdout.splitlines()[:-1]
    assert size == f"[{len(table):,} × {len(table.columns)}]"
    assert Markup(table._repr_html_()).tags.count("tr") == 21
