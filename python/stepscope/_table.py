"""Tables, as Python, Arrow and notebooks see them."""

from html import escape
from typing import Any

from stepscope import _core

_SHOWN_ROWS = 20


class Table:
    """Rows and columns that pandas, Polars, PyArrow and DuckDB take as they are."""

    def __init__(self, table: _core.Table) -> None:
        self._table = table

    @property
    def columns(self) -> list[str]:
        """The columns' names."""
        return [name for name, *_ in self._table.columns()]

    def rows(self) -> list[dict[str, Any]]:
        """A dictionary for each row, as in the command line's JSON. What is unknown is None."""
        names = self.columns
        return [dict(zip(names, row, strict=True)) for row in self._table.rows(False)]

    def __len__(self) -> int:
        return len(self._table)

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return self._table.arrow_stream()

    def __repr__(self) -> str:
        return self._table.head(_SHOWN_ROWS).render("text") + self._size()

    def _repr_html_(self) -> str:
        shown = [
            (index, name, description)
            for index, (name, _, description, is_detail) in enumerate(self._table.columns())
            if not is_detail
        ]
        head = "".join(f'<th title="{escape(why)}">{escape(name)}</th>' for _, name, why in shown)
        body = "".join(
            "<tr>" + "".join(f"<td>{escape(str(row[at]))}</td>" for at, *_ in shown) + "</tr>"
            for row in self._table.head(_SHOWN_ROWS).rows(True)
        )
        # The classes keep a notebook from typesetting a name that has dollar signs.
        return (
            '<table class="tex2jax_ignore mathjax_ignore">'
            f"<thead><tr>{head}</tr></thead><tbody>{body}</tbody></table><p>{self._size()}</p>"
        )

    def _size(self) -> str:
        return f"[{len(self):,} × {len(self.columns)}]"


def tables(name: str | None = None) -> Table:
    """The list of tables, or the columns of the one named."""
    return Table(_core.catalogue() if name is None else _core.describe(name))
