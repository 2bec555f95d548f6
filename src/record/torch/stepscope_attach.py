"""Connects a job's PyTorch to the recorder. Whatever fails here, the job runs on."""

import atexit
import ctypes
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from types import ModuleType, TracebackType

import stepscope_profiler
import stepscope_python
from stepscope_hooks import Exit, report_compilation, report_groups
from stepscope_shim import build_shim

LIBRARIES = Path(__file__).resolve().parent.parent
OPTIONS = os.environ.get("STEPSCOPE_RECORDER_OPTIONS", "").split()


def uncaught_traceback() -> TracebackType | None:
    """Consoles and pytest set `last_value` too, for errors that stopped short of the top."""
    trace = getattr(getattr(sys, "last_value", None), "__traceback__", None)
    return trace if trace and trace.tb_frame.f_back is None else None


def report_ending(ring: ctypes.CDLL) -> None:
    """Tells of the end before the teardown, which fails other ranks, and of one that skips it."""

    def leave() -> None:
        # Nor is Ctrl-C a planned end. The collector knows of the signal, and sees no crash in it.
        trace = uncaught_traceback()
        if trace:
            stepscope_python.report_raised(ring, trace)
        ring.stepscope_leave(trace is None)

    os._exit = Exit(ring)
    atexit.register(leave)


def observe_operators(torch: ModuleType) -> ctypes.CDLL:
    major, minor = map(int, torch.__version__.split(".")[:2])
    shim = build_shim(torch)
    observer = ctypes.CDLL(str(shim))
    if not observer.stepscope_observe_torch(major, minor, "shapes" in OPTIONS):
        raise RuntimeError(
            f"{shim} was built from the headers of another PyTorch than {torch.__version__}. "
            "Delete it, and reinstall PyTorch or take the other out of CPATH."
        )
    return observer


def observe(torch: ModuleType, ring: ctypes.CDLL) -> None:
    if "torch.optim.optimizer" not in sys.modules:
        raise RuntimeError(f"{torch!r} has no optimizers.")
    quick_ring = ctypes.PyDLL(ring._name)  # Keeps the GIL, which another thread might not return.
    observer = steps = None
    try:
        observer = observe_operators(torch)
    except Exception as error:
        stepscope_profiler.say(f"Steps and stacks are recorded, but no operators. {error}")
        steps = stepscope_python.OptimizerSteps(quick_ring, str(error))
    report_groups(sys.modules.get("torch.distributed.distributed_c10d"), ring, observer)
    report_ending(ring)
    stepscope_profiler.install(torch, ring, "shapes" in OPTIONS)
    # After the profiler's hook, which expects that the step is yet to be counted.
    stepscope_python.follow_optimizers(torch, quick_ring, steps)
    stepscope_python.report_workers(quick_ring)
    stepscope_python.report_collections(quick_ring)


def give_up(error: Exception) -> None:
    stepscope_profiler.say(f"PyTorch runs unrecorded. {error}")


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


@contextmanager
def around_compiler_import(utilities: ModuleType) -> Iterator[None]:
    yield
    with suppress(OSError):  # The import of torch has told of it.
        report_compilation(utilities, ctypes.CDLL(str(LIBRARIES / "libstepscope_record.so")))
