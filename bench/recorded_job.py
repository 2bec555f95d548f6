"""The jobs of bench/recorder.py: recorded_job.py JOB ours|theirs. Prints a JSON object."""

import ctypes
import hashlib
import importlib
import json
import os
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import Any, NoReturn

import torch
from torch import nn

IS_OURS = "ours" in sys.argv
SMALL = torch.ones(4)
HERE = Path(__file__).resolve().parent


@contextmanager
def observed(is_on: bool) -> Iterator[None]:
    torch._C._autograd._enable_record_function(is_on)
    with torch.profiler.profile() if is_on and not IS_OURS else nullcontext():
        yield


def paired(work: Callable[[], object], rounds: int) -> list[tuple[float, float]]:
    """Seconds unobserved and observed, in turns, so that the machine's drift cancels."""

    def seconds(is_on: bool) -> float:
        with observed(is_on):
            start = time.perf_counter()
            work()
            return time.perf_counter() - start

    pairs = []
    for turn in range(rounds + 2):
        times = {is_on: seconds(is_on) for is_on in (turn % 2 == 0, turn % 2 == 1)}
        pairs.append((times[False], times[True]))
    return pairs[2:]


def operate(count: int) -> None:
    for _ in range(count):
        SMALL.neg_()


def build_empty_observer() -> ctypes.CDLL:
    """With the flags of the recorder's own observer, and kept beside it."""
    shim = importlib.import_module("stepscope_shim")
    source, flags = HERE / "empty_observer.cc", shim.flags_for(torch)
    identity = hashlib.sha256(f"{source.read_text()}{torch.__version__}{torch.__file__}".encode())
    library = shim.cache_folder() / f"empty-observer-{identity.hexdigest()[:16]}.so"
    if not library.exists():
        library.parent.mkdir(parents=True, exist_ok=True)
        subprocess.run(["c++", source, *flags, "-o", library], check=True)
    return ctypes.CDLL(str(library))


def added_time() -> dict[str, float]:
    """Nanoseconds for each operator, by observer. Runs under `record`, and replaces its own."""
    count, rounds = 20_000, 30
    operate(1_700_000)  # A recorder that is always on has been round its ring.
    empty = build_empty_observer()
    recorder = importlib.import_module("stepscope_attach").observe_operators(torch)
    version = [int(part) for part in torch.__version__.split(".")[:2]]
    empty.remove_observers()

    @contextmanager
    def added(add: Callable[..., object], *arguments: int) -> Iterator[None]:
        add(*arguments)
        yield
        empty.remove_observers()

    observers: dict[str, Callable[[], AbstractContextManager[object]]] = {"none": nullcontext}
    for detail, shapes in (("", False), (" with shapes", True)):
        observers |= {
            f"empty{detail}": partial(added, empty.add_observer, shapes),
            f"recorder{detail}": partial(added, recorder.stepscope_observe_torch, *version, shapes),
            f"profiler{detail}": partial(torch.profiler.profile, record_shapes=shapes),
        }
    seconds: dict[str, list[float]] = {name: [] for name in observers}
    for turn in range(rounds + 1):  # In turns, so that the machine's drift cancels.
        for name in reversed(observers) if turn % 2 else observers:
            with observers[name]():
                operate(count // 10)  # The last observer's work has emptied the caches.
                start = time.perf_counter()
                operate(count)
                seconds[name].append(time.perf_counter() - start)
    plain = seconds.pop("none")[1:]
    return {
        name: statistics.median(on - off for on, off in zip(times[1:], plain, strict=True))
        * (1e9 / count)
        for name, times in seconds.items()
    }


def resnet18_step() -> Callable[[], object]:
    def convolution(inputs: int, outputs: int, size: int, stride: int) -> Any:
        layer = nn.Conv2d(inputs, outputs, size, stride, size // 2, bias=False)
        return nn.Sequential(layer, nn.BatchNorm2d(outputs))

    stem = nn.Sequential(convolution(3, 64, 7, 2), nn.ReLU(), nn.MaxPool2d(3, 2, 1))
    blocks, widths = nn.ModuleList(), (64, 64, 64, 128, 128, 256, 256, 512, 512)
    for inputs, outputs in pairwise(widths):
        stride = outputs // inputs
        first, second = convolution(inputs, outputs, 3, stride), convolution(outputs, outputs, 3, 1)
        shortcut = nn.Identity() if stride == 1 else convolution(inputs, outputs, 1, stride)
        blocks.append(nn.ModuleList([nn.Sequential(first, nn.ReLU(), second), shortcut]))
    head = nn.Linear(512, 1000)
    optimizer = torch.optim.SGD(nn.ModuleList([stem, blocks, head]).parameters(), lr=1e-3)
    images, labels = torch.randn(2, 3, 224, 224), torch.randint(1000, (2,))

    def step() -> None:
        features = stem(images)
        for main, shortcut in blocks:
            features = (main(features) + shortcut(features)).relu()
        nn.functional.cross_entropy(head(features.mean((2, 3))), labels).backward()
        optimizer.step()
        optimizer.zero_grad()

    return step


def slowdown() -> dict[str, float]:
    shares = [on / off - 1 for off, on in paired(resnet18_step(), 150)]
    low, _, high = statistics.quantiles(shares)
    # The standard error of a median, from the quartiles.
    return {"share": statistics.median(shares), "error": 0.93 * (high - low) / len(shares) ** 0.5}


def longest_gap(begin: Callable[[], object]) -> float:
    """Between two operators, in the two seconds from calling `begin`."""
    longest, last = 0.0, time.perf_counter()
    end = last + 2
    begin()
    while last < end:
        SMALL.neg_()
        now = time.perf_counter()
        longest, last = max(longest, now - last), now
    return longest


def writing() -> dict[str, float]:
    count = 500_000
    if IS_OURS:
        operate(count)
        ring = ctypes.CDLL(os.environ["STEPSCOPE_RECORDER_LIBRARY"])
        quiet = statistics.median(longest_gap(time.time) for _ in range(5))
        waits = resource.getrusage(resource.RUSAGE_THREAD).ru_nvcsw
        pause = statistics.median(longest_gap(ring.stepscope_dump) for _ in range(5))
        waits = resource.getrusage(resource.RUSAGE_THREAD).ru_nvcsw - waits
        return {"pause": pause, "quiet": quiet, "waits": waits}
    before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    with torch.profiler.profile() as profiler:
        operate(count)
        start = time.perf_counter()
    with tempfile.TemporaryDirectory() as folder:
        profiler.export_chrome_trace(str(Path(folder, "trace.json")))
    grown = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before
    return {"pause": time.perf_counter() - start, "bytes": grown * 1024 / count}


def fill_ring() -> dict[str, float]:
    step = resnet18_step()
    for _ in range(40):
        step()
    return {}


def train_and_end() -> NoReturn:
    """A tiny transformer, whose 1.5 million operators fill a ring of 64 MiB."""
    layer = nn.TransformerEncoderLayer(8, 2, 8, batch_first=True)
    model = nn.TransformerEncoder(layer, 4, enable_nested_tensor=False)
    optimizer = torch.optim.SGD(model.parameters(), lr=1e-3)
    tokens = torch.randn(2, 4, 8)
    for _ in range(600):
        model(tokens).sum().backward()
        optimizer.step()
        optimizer.zero_grad()
    print(json.dumps({"end": time.monotonic()}), flush=True)
    os._exit(0)  # Python's own teardown is no part of the wait.


if __name__ == "__main__":
    torch.set_num_threads(1)
    jobs = {job.__name__: job for job in (added_time, slowdown, writing, fill_ring, train_and_end)}
    print(json.dumps(jobs[sys.argv[1]]()), flush=True)
