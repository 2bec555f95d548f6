"""Stepscope says why a PyTorch job's steps are slow, and what to change.

Start with `print(stepscope.open("traces").summary())`.
"""

from stepscope import _core
from stepscope._core import Error, UsageError
from stepscope._diff import Comparison, diff
from stepscope._handler import trace_handler
from stepscope._marks import dump, end_step, scope, set_counter
from stepscope._table import Table, tables
from stepscope._traces import Traces, TraceWarning, open
from stepscope._viewer import Viewer

__all__ = [
    "Comparison",
    "Error",
    "Table",
    "TraceWarning",
    "Traces",
    "UsageError",
    "Viewer",
    "diff",
    "dump",
    "end_step",
    "open",
    "scope",
    "set_counter",
    "tables",
    "trace_handler",
]
__version__: str = _core.version
