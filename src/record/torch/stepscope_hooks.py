"""Listens to a few functions. None may change what it accepts, returns or raises."""

import ctypes
import functools
import inspect
import json
import operator
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from types import ModuleType
from typing import Any


def listen(module: object, name: str, hear: Callable[[Any, dict[str, Any]], None]) -> None:
    """After each call that returns, `hear` gets its result and its arguments by name."""
    original = getattr(module, name, None)
    if original is None:
        return

    @functools.wraps(original)
    def heard(*given: Any, **named: Any) -> Any:
        result = original(*given, **named)
        with suppress(Exception):
            hear(result, inspect.signature(original).bind(*given, **named).arguments)
        return result

    setattr(module, name, heard)


def report_groups(c10d: Any, ring: ctypes.CDLL, shim: ctypes.CDLL | None) -> None:
    def hear_default(_: None, arguments: dict[str, Any]) -> None:
        # Ranks that a script spawns have no RANK in their environment.
        group = arguments["pg"]
        ring.stepscope_place(ctypes.c_int64(group.rank()), ctypes.c_int64(group.size()))

    def report(group: Any, members: Any) -> None:
        name, ranks = group.group_name, [operator.index(rank) for rank in members]
        array = (ctypes.c_int64 * len(ranks))(*ranks)
        if shim:
            shim.stepscope_observe_group(name.encode(), array, ctypes.c_size_t(len(ranks)))
        entry = {"pg_name": name, "pg_desc": group.group_desc, "pg_size": len(ranks)}
        ring.stepscope_group(json.dumps({**entry, "ranks": ranks}, separators=(",", ":")).encode())

    def hear_new(result: Any, arguments: dict[str, Any]) -> None:
        report(result[0], arguments["global_ranks_in_group"] or range(arguments["group_size"]))

    def hear_derived(_: None, arguments: dict[str, Any]) -> None:
        """A group that is split off another, or shrunk. Only these come with their ranks."""
        places = arguments["rank_mapping"]
        report(arguments["pg"], sorted(places, key=places.get))

    listen(c10d, "_update_default_pg", hear_default)
    listen(c10d, "_new_process_group_helper", hear_new)
    listen(c10d, "_register_pg_in_world", hear_derived)


class Exit:
    """Stands in for os._exit. Unlike a function, it does not become a method inside a class."""

    def __init__(self, ring: ctypes.CDLL) -> None:
        self._ring, self._original = ring, os._exit
        functools.update_wrapper(self, os._exit)
        self.__module__ = "os"

    def __call__(self, /, *given: Any, **named: Any) -> Any:
        values = (*given, *named.values())
        if len(values) != 1 or named.keys() - {"status"}:
            return self._original(*given, **named)
        status = operator.index(values[0])
        if ctypes.c_int(status).value == status:
            self._ring.stepscope_leave(status % 256 == 0)
        return self._original(status)

    def __reduce__(self) -> str:
        return "_exit"


def report_compilation(utilities: ModuleType, ring: ctypes.CDLL) -> None:
    """Newer releases mark compilation only while their own profiler runs."""
    original = getattr(utilities, "compile_time_record_function", None)
    if original is None:
        return

    @functools.wraps(original)
    @contextmanager
    def marked(name: str, *given: Any, **named: Any) -> Iterator[Any]:
        token = ctypes.c_char()
        if not utilities.torch.autograd.profiler._is_profiler_enabled:
            ring.stepscope_begin(str(name).encode(errors="replace"), ctypes.byref(token))
        try:
            with original(name, *given, **named) as value:
                yield value
        finally:
            ring.stepscope_end(ctypes.byref(token))  # Ignored if nothing began.

    utilities.compile_time_record_function = marked  # type: ignore[attr-defined]
