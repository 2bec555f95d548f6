"""Under `stepscope daemon --`, starts Kineto when the job starts its device, and no earlier.

Left alone, PyTorch starts Kineto during its import, and CUDA with it, so that a later
CUDA_VISIBLE_DEVICES is ignored. 2.4 even does so before its CUDA library is loaded, and dies.
"""

import ctypes
import os
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from stepscope_profiler import call_first, hidden_from_compiler, say

SWITCH = "KINETO_USE_DAEMON"


def start_kineto(torch: Any, is_cpu_only: bool) -> None:
    library = ctypes.CDLL(str(Path(torch.__path__[0]) / "lib" / "libtorch_cpu.so"))
    if hasattr(library, "libkineto_init"):
        library.libkineto_init(is_cpu_only, True)
        library.suppressLibkinetoLogMessages()
    else:
        library._ZN5torch18global_kineto_initEv()


def device_modules(torch: Any) -> list[Any]:
    """Those that this PyTorch was built for. Asking whether they are available would start them."""
    is_built = {
        "cuda": torch.version.cuda or torch.version.hip,
        "xpu": getattr(torch._C, "_has_xpu", False),
        "mtia": getattr(torch._C, "_mtia_isBuilt", bool)(),
    }
    return [getattr(torch, kind) for kind, built in is_built.items() if built]


def start_when_safe(torch: Any) -> None:
    devices = device_modules(torch)
    first = threading.Lock()  # Never released: a second start would replace a running Kineto.

    def start(is_cpu_only: bool) -> None:
        if first.acquire(blocking=False):
            try:
                start_kineto(torch, is_cpu_only)
            except Exception as error:
                say(f"`capture` will not reach process {os.getpid()}: {error}")

    after_optimizer = hidden_from_compiler(
        torch, lambda *_: start(not any(each.is_initialized() for each in devices))
    )

    if not devices:
        return start(True)
    for device in devices:
        if hasattr(device, "_lazy_call"):
            device._lazy_call(lambda: start(False))
    sys.modules["torch.optim.optimizer"].register_optimizer_step_post_hook(after_optimizer)
    # The job's own profiler starts Kineto, which then finds the daemon.
    call_first(torch.autograd.profiler, "_prepare_profiler", lambda: first.acquire(False))


@contextmanager
def around_import(torch: Any) -> Iterator[None]:
    value = os.environ.get(SWITCH)
    if value is None:
        yield
        return
    # Hidden from C++ only. PyTorch's Python must see it, to count steps for `capture --steps`.
    os.unsetenv(SWITCH)
    try:
        yield
    finally:
        os.putenv(SWITCH, value)
    try:
        start_when_safe(torch)
    except Exception as error:
        say(f"`capture` will not reach process {os.getpid()}: {error}")
