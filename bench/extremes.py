"""Traces far from the usual, each at two sizes, to show how the time grows."""

import json
import subprocess
from collections.abc import Callable, Iterator
from pathlib import Path

from bench.measure import Command, run_once, show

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


def deep_stacks(size: int) -> Events:
    yield from steps(1, 14 * size)
    for depth in range(size):
        name = f"nn.Module: Layer_{depth % 9}" if depth % 10 == 0 else f"a.py({depth % 50}): f"
        yield span("python_function", name, depth, 14 * size - 2 * depth)
    for index in range(size):
        yield span("cpu_op", "aten::mm", size + 10 * index, 8)
        yield from launch(size + 10 * index, index + 1)


def deep_operators(size: int) -> Events:
    yield from steps(1, 14 * size)
    for depth in range(size):
        yield span(
            "user_annotation" if depth % 2 else "cpu_op",
            f"f{depth % 50}",
            depth,
            14 * size - 2 * depth,
        )
    for index in range(size):
        yield from launch(size + 10 * index, index + 1)


def threads(size: int) -> Events:
    yield from steps(size // 100, 1000)
    for index in range(size):
        args = f'"Sequence number": {index // 2}, "Fwd thread id": {index % 2 * index}'
        yield span("cpu_op", "aten::mm", 10 * index, 8, index + 2, args)


def streams(size: int) -> Events:
    yield from steps(size // 100, 1000)
    for index in range(size):
        yield from launch(10 * index, index + 1, index)
        yield span("cuda_runtime", "cudaDeviceSynchronize", 10 * index + 4, 4)


def names(size: int) -> Events:
    yield from steps(8, 10 * size // 8)
    for index in range(size):
        yield span("cpu_op", f"op_{index}", 10 * index, 8)
        if index % 10 == 0:
            yield from launch(10 * index, index + 1, name=f"kernel_{index}")


def one_correlation_id(size: int) -> Events:
    yield from steps(8, 10 * size // 8)
    for index in range(size):
        yield span("cpu_op", "aten::mm", 10 * index, 8)
        yield from launch(10 * index, 1)


def many_steps(size: int) -> Events:
    yield from steps(size, 20)
    for index in range(size):
        yield span("cpu_op", "aten::mm", 20 * index, 8)
        yield from launch(20 * index, index + 1, name="ncclKernel_AllReduce" if index % 2 else "k")


def overlaps(size: int) -> Events:
    for index in range(size):
        yield span("cpu_op", "aten::mm", index, size)
        yield span("kernel", "k", index, size, 7, '"device": 0, "stream": 7')


def damage(size: int) -> Events:
    for index in range(size):
        event = span("cpu_op", 'say "a", "b": \\q', 10 * index, 8, args='"x": [nan, ,')
        yield (event, event[: index % len(event)], span("cpu_op", '"' * 41, 10 * index, 8))[
            index % 3
        ]


CASES: dict[str, tuple[Callable[[int], Events], int]] = {
    "Python frames deep": (deep_stacks, 100_000),
    "operators deep": (deep_operators, 100_000),
    "threads": (threads, 100_000),
    "streams": (streams, 100_000),
    "distinct names": (names, 1_000_000),
    "kernels with one correlation id": (one_correlation_id, 400_000),
    "steps": (many_steps, 100_000),
    "overlapping events": (overlaps, 100_000),
    "events, all damaged": (damage, 400_000),
}


def write(events: Events, path: Path) -> Path:
    path.write_text('{"traceEvents": [\n' + ",\n".join(events) + "\n]}")
    return path


def measure(program: Path, folder: Path) -> None:
    print("Extreme traces: summary, and the table that grows fastest")
    catalogue = json.loads(subprocess.check_output([program, "report", "--format", "json"]))
    commands: dict[str, Command] = {row["table"]: ["report", row["table"]] for row in catalogue}
    commands["summary"] = ["summary"]
    for case, (make, size) in CASES.items():
        small, large = (
            write(make(size // 4), folder / "a.json"),
            write(make(size), folder / "b.json"),
        )
        times = {
            name: [run_once([program, *words, path]).seconds for path in (small, large)]
            for name, words in commands.items()
        }
        growth = {name: second / first for name, (first, second) in times.items()}
        worst = max(growth, key=growth.__getitem__)
        ratio = f"{growth['summary']:.1f} × a quarter of it; {worst} {growth[worst]:.1f} ×"
        show(f"{size:,} {case}", f"{times['summary'][1]:.2f} s", ratio)
