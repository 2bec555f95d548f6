"""Marks for `stepscope record`. Outside it they do nothing.

`record` lends this file to jobs, so it needs only the standard library, and that of Python 3.8.
"""

from __future__ import annotations

import ctypes
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache


@lru_cache(maxsize=1)
def _ring() -> ctypes.PyDLL | None:
    path = os.environ.get("STEPSCOPE_RECORDER_LIBRARY")
    # PyDLL keeps the GIL: the calls are shorter than handing it over.
    return ctypes.PyDLL(path) if path and os.path.exists(path) else None


def _text(name: str) -> bytes:
    return name.encode(errors="replace")


@contextmanager
def scope(name: str) -> Iterator[None]:
    """A named range in the timeline. Use it in a `with`, or as a decorator."""
    ring, anchor = _ring(), object()
    token = ctypes.c_void_p(id(anchor))
    if ring:
        ring.stepscope_begin(_text(name), token)
    try:
        yield
    finally:
        if ring:
            ring.stepscope_end(token)


def set_counter(name: str, value: float) -> None:
    """A point on a line in the timeline."""
    if ring := _ring():
        ring.stepscope_counter(_text(name), ctypes.c_double(value))


def end_step() -> None:
    """Ends a step. From the first call on, the optimizer no longer does."""
    if ring := _ring():
        ring.stepscope_step()
        if profiler := sys.modules.get("stepscope_profiler"):
            profiler.end_step()


def dump() -> None:
    """Asks for the recent history of all processes to be written. Returns at once."""
    if ring := _ring():
        ring.stepscope_dump()
