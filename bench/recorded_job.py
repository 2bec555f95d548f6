"""The jobs of bench/recorder.py: recorded_job.py JOB ours|theirs [shapes]. Prints a JSON object."""

import ctypes
import json
import os
import resource
import statistics
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from itertools import pairwise
from pathlib import Path
from typing import Any

import torch
from torch import nn

IS_OURS = "ours" in sys.argv
SHAPES = "shapes" in sys.argv
SMALL = torch.ones(4)


@contextmanager
def observed(is_on: bool) -> Iterator[None]:
    torch._C._autograd._enable_record_function(is_on)
    with torch.profiler.profile(record_shapes=SHAPES) if is_on and not IS_OURS else nullcontext():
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


def added_time() -> dict[str, float]:
    count = 20_000
    if IS_OURS:
        operate(2_000_000)  # A recorder that is always on has been round its ring.
    pairs = paired(lambda: operate(count), 100)
    return {"ns": statistics.median(on - off for off, on in pairs) / count * 1e9}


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


if __name__ == "__main__":
    torch.set_num_threads(1)
    jobs = {job.__name__: job for job in (added_time, slowdown, writing, fill_ring)}
    print(json.dumps(jobs[sys.argv[1]]()), flush=True)
