"""Connects a job's PyTorch to the recorder. Whatever fails here, the job runs on."""

import atexit
import ctypes
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from types import ModuleType
from typing import Any, NoReturn

from stepscope_shim import build_shim

LIBRARIES = Path(__file__).resolve().parent.parent
OPTIONS = os.environ.get("STEPSCOPE_RECORDER_OPTIONS", "").split()


def report_place(ring: ctypes.CDLL) -> None:
    """Ranks that a script spawns have no RANK in their environment."""
    c10d: Any = sys.modules.get("torch.distributed.distributed_c10d")
    original = getattr(c10d, "_update_default_pg", None)
    if original is None:
        return

    def update_default_pg(group: Any, *rest: Any, **named: Any) -> None:
        original(group, *rest, **named)
        with suppress(AttributeError):
            ring.stepscope_place(ctypes.c_int64(group.rank()), ctypes.c_int64(group.size()))

    c10d._update_default_pg = update_default_pg


def report_ending(ring: ctypes.CDLL) -> None:
    """Tells of the end before the teardown, which fails other ranks, and of one that skips it."""
    original_exit = os._exit

    def exit_now(status: int) -> NoReturn:
        ring.stepscope_leave(status == 0)
        original_exit(status)

    os._exit = exit_now
    atexit.register(
        lambda: ring.stepscope_leave(not isinstance(getattr(sys, "last_value", None), Exception))
    )


def observe(torch: ModuleType, ring: ctypes.CDLL) -> None:
    major, minor = map(int, torch.__version__.split(".")[:2])
    shim = build_shim(torch)
    if not ctypes.CDLL(str(shim)).stepscope_observe_torch(major, minor, "shapes" in OPTIONS):
        raise RuntimeError(
            f"{shim} was built from the headers of another PyTorch than {torch.__version__}. "
            "Delete it, and reinstall PyTorch or take the other out of CPATH."
        )
    report_place(ring)
    report_ending(ring)


def give_up(error: Exception) -> None:
    print(f"stepscope: PyTorch runs unrecorded. {error}", file=sys.stderr, flush=True)


@contextmanager
def around_import(torch: ModuleType) -> Iterator[None]:
    ring = None
    try:
        ring = ctypes.CDLL(str(LIBRARIES / "libstepscope_record.so"), ctypes.RTLD_GLOBAL)
        if "memory" in OPTIONS:
            ctypes.CDLL(str(LIBRARIES / "libstepscope_allocator.so"), ctypes.RTLD_GLOBAL)
    except OSError as error:
        give_up(error)
    yield
    try:
        if ring is not None:
            observe(torch, ring)
    except Exception as error:
        give_up(error)
