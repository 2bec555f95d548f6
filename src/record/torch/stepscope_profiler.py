"""Has PyTorch's own profiler trace a few steps, where the recorder has no source for the device.

It drives the profiler below torch.profiler, which would start a context on the current device,
count steps for the job, and switch on code paths in the compiler.
"""

import atexit
import ctypes
import functools
import json
import mmap
import os
import socket
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

FIRST_STEP = 5  # Those before it compile, tune and fill caches.
TRACED_STEPS = 5  # After one in which the profiler warms up.
ROUND_STEP = 5  # Ranks that hear of a request at different steps still begin together.
LEAST_PATIENCE = 30.0  # Seconds. The profiler's memory grows while a job evaluates.
OTHER_TOOLS = ("KINETO_USE_DAEMON", "ROCP_TOOL_LIBRARIES", "HSA_TOOLS_LIB")
CUPTI_SOURCE = Path(__file__).resolve().parent.parent / "libstepscope_cupti.so"

end_step: Callable[[], None] = lambda: None  # noqa: E731  # The script's own mark calls it.


def say(message: str) -> None:
    with suppress(Exception):  # Without a stderr, print would write to stdout.
        sys.stderr.write(f"stepscope: {message}\n")
        sys.stderr.flush()


def hidden_from_compiler(torch: Any, action: Callable[..., object]) -> Callable[..., Any]:
    """A hook that torch.compile takes for empty, so that it neither breaks nor joins a graph."""
    is_compiling, disabled, has_failed = torch.compiler.is_compiling, None, False

    def hook(*given: object) -> None:
        nonlocal disabled, has_failed
        if is_compiling():
            return
        # Importing the compiler takes seconds, so that is left to the job.
        if disabled is None and hasattr(sys.modules.get("torch._dynamo"), "disable"):
            disabled = torch._dynamo.disable(action)
        try:
            (disabled or action)(*given)
        except Exception as error:  # Ours must never become the job's.
            if not has_failed:
                say(f"A hook of the recorder's failed, and the job runs on: {error!r}")
            has_failed = True

    return hook


def cupti_is_in_use() -> bool:
    """By our source or by another tool. Either way, Kineto would take it from them."""
    try:
        return bool(ctypes.CDLL(str(CUPTI_SOURCE), os.RTLD_NOLOAD).stepscope_cupti_is_in_use())
    except OSError:
        return False


def unrecorded_device(torch: Any) -> str | None:
    """The kind of device that the job has started and we cannot see. Asking starts none."""
    for kind in ("cuda", "xpu", "mtia", "hpu"):
        is_initialized = getattr(getattr(torch, kind, None), "is_initialized", None)
        if is_initialized and is_initialized():
            return None if kind == "cuda" and cupti_is_in_use() else kind
    return None


def wait_for_device(torch: Any, kind: str | None) -> None:
    if kind == "cuda":
        for index in range(torch.cuda.device_count()):
            if torch._C._cuda_hasPrimaryContext(index):
                torch.cuda.synchronize(index)
    elif kind:
        getattr(torch, kind).synchronize()


def is_capturing_graph(torch: Any, kind: str | None) -> bool:
    ask = getattr(getattr(torch, kind or "", None), "is_current_stream_capturing", None)
    return bool(ask and ask())


def place_in_job(torch: Any) -> dict[str, Any]:
    with suppress(Exception):
        if place := torch.profiler.profiler._KinetoProfile._get_distributed_info(None):
            return dict(place)
    with suppress(KeyError, ValueError):
        return {"rank": int(os.environ["RANK"]), "world_size": int(os.environ["WORLD_SIZE"])}
    return {}


class Trace:
    """One use of the profiler. Its state belongs to the main thread."""

    def __init__(self, torch: Any, device: str | None, step: int, with_shapes: bool) -> None:
        self.torch, self.device, self.first_step = torch, device, step + 1
        self.place = place_in_job(torch)
        self.ended = threading.Event()
        self.is_enabled = False
        settings = torch.autograd.profiler.profile(
            use_device=device, use_kineto=True, record_shapes=with_shapes
        )
        self.settings = (settings.config(), settings.kineto_activities)
        torch.autograd._prepare_profiler(*self.settings)

    def enable(self) -> None:
        self.torch.autograd._enable_profiler(*self.settings)
        self.is_enabled = True
        if self.place:
            self.torch.autograd._add_metadata_json(
                "distributedInfo", json.dumps(self.place, default=int)
            )

    def stop(self) -> Any:
        try:
            if not self.is_enabled:  # Nothing else undoes the preparation.
                self.enable()
            return self.torch.autograd._disable_profiler()
        finally:
            self.ended.set()

    def save(self, result: Any, output: Path) -> Path:
        # A folder of its own is a run of its own, so these are no second copies of the ranks.
        folder = output / f"device-step{self.first_step}"
        folder.mkdir(parents=True, exist_ok=True)
        rank = f"rank{self.place['rank']}_" if self.place else ""
        name = f"{rank}{socket.gethostname()}_{os.getpid()}.{time.time_ns()}.pt.trace.json"
        result.save(str(folder / f".{name}"))
        (folder / f".{name}").rename(folder / name)
        return folder


class Profiler:
    """Decides at each step's end whether a trace begins or ends."""

    def __init__(self, torch: Any, ring: ctypes.CDLL, setting: str, with_shapes: bool) -> None:
        self.torch, self.ring, self.with_shapes = torch, ring, with_shapes
        mode, self.requests_path, output = setting.split(" ", 2)
        self.is_forced, self.output = mode == "always", Path(output)
        self.requests: mmap.mmap | None = None
        self.heard = 0
        self.step, self.step_ended = 0, time.monotonic()
        self.due: int | None = FIRST_STEP
        self.trace: Trace | None = None
        self.is_off = False
        self.is_needed = False
        run_out = hidden_from_compiler(torch, lambda: self.guarded(self.run_out))
        self.on_main_thread = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p)(
            lambda _: run_out() or 0
        )
        ring.stepscope_steps.restype = ctypes.c_uint64

    def guarded(self, action: Callable[..., None], *arguments: Any) -> None:
        """Whatever fails here, the job runs on."""
        try:
            action(*arguments)
        except Exception as error:
            self.is_off = True
            say(f"PyTorch's profiler failed, and is not used again: {error}")
            with suppress(Exception):
                self.discard()

    def note_step(self, ahead: int) -> None:
        step = self.ring.stepscope_steps() + ahead
        if step <= self.step or (self.is_off and self.trace is None):
            return
        self.step, before, self.step_ended = step, self.step_ended, time.monotonic()
        if step < FIRST_STEP:
            return
        if not self.is_needed:
            self.guarded(self.decide)
        if self.is_needed and threading.current_thread() is threading.main_thread():
            self.guarded(self.advance, self.step_ended - before)

    def decide(self) -> None:
        if not self.is_forced and unrecorded_device(self.torch) is None:
            self.is_off = self.step >= 100 * FIRST_STEP  # A job may turn to its device late.
        elif threading.current_thread() is not threading.main_thread():
            # A thread that ended during a trace would leave the profiler running.
            self.is_off = True
            say("The device is not traced, since the job steps outside its main thread.")
        else:
            self.is_needed = True
            with suppress(OSError, ValueError), open(self.requests_path, "rb") as file:
                self.requests = mmap.mmap(file.fileno(), 8, prot=mmap.PROT_READ)

    def advance(self, step_seconds: float) -> None:
        trace = self.trace
        if trace is None:
            self.hear_request()
            if self.due is not None and self.step >= self.due:
                self.begin(step_seconds)
        elif self.is_off:
            self.discard()
        elif not is_capturing_graph(self.torch, trace.device):
            with self.pause():
                if not trace.is_enabled:
                    trace.enable()
                elif self.step >= trace.first_step + TRACED_STEPS:
                    self.finish(trace)

    def hear_request(self) -> None:
        asked = int.from_bytes(self.requests[:8], sys.byteorder) if self.requests else 0
        if asked != self.heard and self.due is None:
            self.due = -(-max(asked, self.step) // ROUND_STEP) * ROUND_STEP
        self.heard = asked

    def begin(self, step_seconds: float) -> None:
        device = unrecorded_device(self.torch)
        if is_capturing_graph(self.torch, device) or self.torch.autograd._profiler_enabled():
            return
        self.due = None
        with self.pause():
            self.trace = Trace(self.torch, device, self.step, self.with_shapes)
        patience = LEAST_PATIENCE + 3 * TRACED_STEPS * step_seconds
        threading.Thread(target=self.watch, args=(self.trace, patience), daemon=True).start()

    @contextmanager
    def pause(self) -> Iterator[None]:
        """Keeps our own time out of the verdict: this step and the next are not judged."""
        token = ctypes.c_void_p(id(self))
        self.ring.stepscope_excuse_steps(ctypes.c_uint64(self.step + 2))
        self.ring.stepscope_begin(b"stepscope: PyTorch's profiler", token)
        try:
            yield
        finally:
            self.ring.stepscope_end(token)

    def finish(self, trace: Trace) -> None:
        wait_for_device(self.torch, trace.device)
        self.trace = None
        folder = trace.save(trace.stop(), self.output)
        if os.environ.get("LOCAL_RANK", str(trace.place.get("rank", 0))) == "0":
            why = "As asked" if self.is_forced else f"There is no source for {trace.device}"
            say(
                f"{why}: PyTorch's profiler traced {TRACED_STEPS} steps into {folder}. "
                "`--torch-profiler never` turns that off."
            )

    def discard(self, why: str = "") -> None:
        """Does not wait for the device, which may be stuck."""
        trace, self.trace = self.trace, None
        if trace is not None:
            trace.stop()
            if why:
                say(f"PyTorch's profiler wrote no trace, since {why}.")

    def watch(self, trace: Trace, patience: float) -> None:
        while not trace.ended.wait(patience):
            ctypes.pythonapi.Py_AddPendingCall(self.on_main_thread, None)
            patience = 1

    def run_out(self) -> None:
        # A backward pass would restore the profiler's state when it ends.
        if self.torch._C._current_graph_task_id() == -1:
            self.discard("the steps did not end in time")

    def stand_back(self) -> None:
        if self.is_needed and not self.is_off:
            say("The job uses PyTorch's profiler itself, so Stepscope no longer does.")
        self.is_off = True
        if threading.current_thread() is threading.main_thread():
            self.guarded(self.discard)
        elif trace := self.trace:
            ctypes.pythonapi.Py_AddPendingCall(self.on_main_thread, None)
            trace.ended.wait(LEAST_PATIENCE)

    def explain_absence(self) -> None:
        """Passes are counted outside the job, where no safe moment to start can be chosen."""
        self.ring.stepscope_is_attached.restype = ctypes.c_bool
        if self.step > 0 or self.is_off or not self.ring.stepscope_is_attached():
            return
        if os.environ.get("LOCAL_RANK", "0") == "0" and (
            self.is_forced or unrecorded_device(self.torch)
        ):
            say(
                f"The device of process {os.getpid()} was not traced: PyTorch's profiler starts "
                "only where an optimizer or the script ends a step. Call stepscope.end_step() "
                "after each pass."
            )

    def leave_to_parent(self) -> None:
        if self.trace is not None:
            # The child's copy of the profiler can be neither stopped nor left to grow.
            self.torch.autograd._enable_record_function(False)
        self.is_off = self.is_off or self.is_needed
        self.trace = None


def call_first(owner: Any, name: str, first: Callable[[], object]) -> None:
    original = getattr(owner, name)

    @functools.wraps(original)
    def both(*arguments: Any, **named: Any) -> Any:
        first()
        return original(*arguments, **named)

    setattr(owner, name, both)


def install(torch: Any, ring: ctypes.CDLL, with_shapes: bool) -> None:
    setting = os.environ.get("STEPSCOPE_TORCH_PROFILER")
    if not setting or any(os.environ.get(tool) for tool in OTHER_TOOLS):
        return
    profiler = Profiler(torch, ring, setting, with_shapes)
    # The ring counts the step only once the optimizer has returned.
    after_optimizer = hidden_from_compiler(torch, lambda *_: profiler.note_step(1))
    # The first tells of a schedule long before it starts. All other ways end in the last two.
    call_first(torch.profiler.profile, "__init__", profiler.stand_back)
    call_first(torch.autograd.profiler, "_prepare_profiler", profiler.stand_back)
    call_first(torch.autograd.profiler, "_enable_profiler", profiler.stand_back)
    # PyTorch can crash if it exits with the profiler on.
    atexit.register(profiler.guarded, profiler.discard, "the job ended first")
    atexit.register(profiler.guarded, profiler.explain_absence)
    os.register_at_fork(after_in_child=profiler.leave_to_parent)
    sys.modules["torch.optim.optimizer"].register_optimizer_step_post_hook(after_optimizer)
    global end_step
    end_step = hidden_from_compiler(torch, lambda: profiler.note_step(0))
