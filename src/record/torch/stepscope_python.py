"""Tells the recorder what it cannot see of Python from outside. None of it may change the job."""

import ctypes
import functools
import gc
import sys
import traceback
from contextlib import suppress
from types import TracebackType
from typing import Any

from stepscope_profiler import hidden_from_compiler

STEP_FROM_OPTIMIZER = 2
MOST_RAISED_FRAMES = 200


def report_collections(ring: ctypes.PyDLL) -> None:
    ring.stepscope_gc_callback.restype = ctypes.py_object
    gc.callbacks.append(ring.stepscope_gc_callback())


def report_workers(ring: ctypes.PyDLL) -> None:
    """Every loader registers its workers there, in order, however they were started."""
    module: Any = sys.modules.get("torch.utils.data._utils.signal_handling")
    original = getattr(module, "_set_worker_pids", None)
    if original is None:
        return

    @functools.wraps(original)
    def heard(*given: Any, **named: Any) -> Any:
        result = original(*given, **named)
        with suppress(Exception):
            for number, pid in enumerate(given[1]):
                ring.stepscope_loader_worker(pid, number)
        return result

    module._set_worker_pids = heard


def report_raised(ring: ctypes.CDLL, trace: TracebackType | None) -> None:
    with suppress(Exception):
        lines = [
            f"{code.co_filename}\t{code.co_firstlineno}\t{code.co_name}\t{line}\n"
            for frame, line in traceback.walk_tb(trace)
            for code in [frame.f_code]
        ]
        ring.stepscope_raised("".join(lines[-MOST_RAISED_FRAMES:]).encode(errors="replace"))


class OptimizerSteps:
    """Stands in for the shim. Of several optimizers that take turns, the first ends the step."""

    def __init__(self, ring: ctypes.PyDLL, reason: str) -> None:
        self.ring, self.reason = ring, reason.encode(errors="replace")
        self.stepped: set[int] = set()
        # The first record makes the process known, and is where its traces begin.
        token = ctypes.c_void_p(id(self))
        ring.stepscope_begin(b"stepscope: recording begins", token)
        ring.stepscope_end(token)
        ring.stepscope_unobserved(self.reason)

    def note(self, optimizer: object) -> None:
        if not self.stepped or id(optimizer) in self.stepped:
            self.stepped.clear()
            self.ring.stepscope_infer_step(STEP_FROM_OPTIMIZER)
            self.ring.stepscope_unobserved(self.reason)  # A forked process has not said so yet.
        self.stepped.add(id(optimizer))


def follow_optimizers(torch: Any, ring: ctypes.PyDLL, steps: OptimizerSteps | None) -> None:
    def after_step(optimizer: object, *_: object) -> None:
        if steps:
            steps.note(optimizer)
        # Asking before the job has computed anything would fix the number too early.
        ring.stepscope_intra_op_threads(torch.get_num_threads())

    hook = hidden_from_compiler(torch, after_step)
    sys.modules["torch.optim.optimizer"].register_optimizer_step_post_hook(hook)
