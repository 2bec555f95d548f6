"""Kineto's events as text, for traces too large to build from objects. Times are microseconds."""

from collections.abc import Iterable, Iterator
from pathlib import Path

Events = Iterator[str]


def span(category: str, name: str, start: int, length: int, thread: int = 1, args: str = "") -> str:
    return (
        f'{{"ph": "X", "cat": "{category}", "name": "{name}", "pid": 1, "tid": {thread}, '
        f'"ts": {start + 1000}, "dur": {length}, "args": {{{args}}}}}'
    )


def launch(start: int, correlation: int, stream: int = 7, name: str = "kernel") -> Events:
    yield span("cuda_runtime", "cudaLaunchKernel", start + 1, 2, 1, f'"correlation": {correlation}')
    args = f'"correlation": {correlation}, "device": 0, "stream": {stream}'
    yield span("kernel", name, start + 4, 3, stream, args)


def steps(count: int, length: int) -> Events:
    for step in range(count):
        yield span("user_annotation", f"ProfilerStep#{step}", step * length, length)


def write(events: Iterable[str], path: Path, metadata: str = "") -> Path:
    path.write_text("{" + metadata + '"traceEvents": [\n' + ",\n".join(events) + "\n]}")
    return path
