"""The jobs of bench/sampler.py: sampled_job.py JOB BENCHMARK_PID. They print lines of JSON."""

import ctypes
import gc
import importlib
import json
import os
import random
import sys
import threading
import time
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from typing import Any

Work = Callable[[], object]


def say(value: object) -> None:
    print(json.dumps(value), flush=True)


def ready() -> None:
    # Under Yama, py-spy needs leave, since it is the benchmark's child and not our ancestor.
    set_ptracer = 0x59616D61
    ctypes.CDLL(None).prctl(set_ptracer, ctypes.c_ulong(int(sys.argv[2])), 0, 0, 0)
    say({"pid": os.getpid(), "parent": os.getppid()})


def step_ender() -> Work:
    if "STEPSCOPE_RECORDER_LIBRARY" not in os.environ:
        return lambda: None
    from stepscope import end_step

    ender: Work = end_step
    return ender


def nested(depth: int) -> Callable[[Work], object]:
    """Calls its argument from so many different functions down."""
    source = "".join(f"def f{i}(work): return f{i + 1}(work)\n" for i in range(depth))
    names: dict[str, Any] = {f"f{depth}": lambda work: work()}
    exec(compile(source, "nested.py", "exec"), names)
    outermost: Callable[[Work], object] = names["f0"]
    return outermost


def tokenise() -> None:
    """About 25 ms of short calls and small objects."""

    def pieces(word: str) -> list[str]:
        return [word[start : start + 3] for start in range(0, len(word), 3)]

    vocabulary: dict[str, int] = {}
    words = (str(number * 7919) for number in range(20_000))
    rows = [[vocabulary.setdefault(p, len(vocabulary)) for p in pieces(word)] for word in words]
    rows.clear()


def take_turns(work: Work) -> None:
    """Times the work with the recorder's hooks ("on"), with none ("off"), or "with_stack"."""
    import torch

    torch.set_num_threads(1)
    work()
    gc.freeze()  # Or some turns would pay for a pass over all of PyTorch's objects.
    hooks = gc.callbacks[:]
    ready()
    for line in sys.stdin:
        mode = line.strip()
        gc.callbacks[:] = hooks if mode == "on" else []
        torch._C._autograd._enable_record_function(mode != "off")
        gc.collect()
        profiler: AbstractContextManager[object] = nullcontext()
        if mode == "with_stack":
            profiler = torch.profiler.profile(with_stack=True)
        with profiler:
            start = time.perf_counter()
            work()
            seconds = time.perf_counter() - start
        say(seconds)


def python_loop() -> None:
    call, end_step = nested(50), step_ender()

    def work() -> None:
        for _ in range(4):
            call(tokenise)
            end_step()

    take_turns(work)


def resnet18() -> None:
    take_turns(importlib.import_module("recorded_job").resnet18_step())


def threads() -> None:
    """Four threads of 50 frames. One computes, and the others wake 50 times a second."""

    def doze() -> None:
        while True:
            time.sleep(0.02)

    for _ in range(3):
        threading.Thread(target=nested(45), args=(doze,), daemon=True).start()
    reader = threading.Thread(target=sys.stdin.read)
    reader.start()
    call, end_step = nested(46), step_ender()
    end_step()
    ready()
    while reader.is_alive():
        call(tokenise)
        end_step()


def shares() -> None:
    """Prints each function's true seconds."""

    def calling(end: float) -> None:
        def add(a: int, b: int) -> int:
            return a + b

        while time.perf_counter() < end:
            add(add(1, 2), add(3, 4))

    def looping(end: float) -> None:
        while time.perf_counter() < end:
            for _ in range(100):
                pass

    def sleeping(end: float) -> None:
        time.sleep(max(0, end - time.perf_counter()))

    end_step = step_ender()
    end_step()
    ready()
    plan = {calling: 0.05, looping: 0.03, sleeping: 0.02}
    spent = {function.__name__: 0.0 for function in plan}
    while sum(spent.values()) < 10:
        for function, seconds in plan.items():
            start = time.perf_counter()
            function(start + seconds * random.uniform(0.5, 1.5))
            spent[function.__name__] += time.perf_counter() - start
        end_step()
    say(spent)


if __name__ == "__main__":
    {job.__name__: job for job in (python_loop, resnet18, threads, shares)}[sys.argv[1]]()
