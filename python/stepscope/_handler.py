"""A handler for torch.profiler. It does not import PyTorch."""

import os
import socket
import sys
import time
import warnings
from collections.abc import Callable
from typing import Protocol

from stepscope import _core
from stepscope._options import Path
from stepscope._traces import TraceWarning


class Profiler(Protocol):
    def export_chrome_trace(self, path: str, /) -> object: ...


def trace_handler(folder: Path, *, gzip: bool = False) -> Callable[[Profiler], None]:
    """For `torch.profiler.profile(on_trace_ready=...)`: saves each trace and prints its summary.

    In a distributed job every rank saves, and rank 0 prints the summary of its own trace.
    """
    # Now, so that a bad folder fails before the job has run for an hour.
    absolute = os.path.abspath(folder)
    os.makedirs(absolute, exist_ok=True)

    def handle(profiler: Profiler) -> None:
        # Named as by tensorboard_trace_handler, which other tools expect.
        name = f"{socket.gethostname()}_{os.getpid()}.{time.time_ns()}.pt.trace.json"
        path = os.path.join(absolute, name + (".gz" if gzip else ""))
        profiler.export_chrome_trace(path)
        if _rank() != 0:
            return
        try:
            print(_summary(path), end="", flush=True)
        except (_core.Error, MemoryError, UnicodeError) as error:
            # A summary is not worth a training job.
            warnings.warn(f"{path} has no summary: {error}", TraceWarning, stacklevel=2)

    return handle


def _summary(path: str) -> str:
    query = _core.Query()
    workspace = _core.Workspace([path], None, query, 0)
    workspace.refresh()
    return workspace.load(query, _core.summary_tables).summary(query, 0, False)


def _rank() -> int:
    distributed = sys.modules.get("torch.distributed")
    if distributed and distributed.is_available() and distributed.is_initialized():
        return int(distributed.get_rank())
    return 0
