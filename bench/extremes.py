"""Inputs far from the usual, each at a size and ten times that, to show how the time grows.

python3 -m bench.extremes PROGRAM [--case WORD] [--command NAME] measures only some.
"""

import argparse
import json
import os
import shutil
import subprocess
import tempfile
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from bench import extreme_runs
from bench.formats import sized
from bench.measure import Command, show
from bench.spans import Events, launch, span, steps, write

SHORTEST = 0.005  # Seconds. Below this, a time is mostly the program's start.
MOST_SECONDS = 8  # A command is stopped there, so that a quadratic one shows without the wait.

Make = Callable[[int, Path], None]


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


TRACES: dict[str, tuple[Callable[[int], Events], int]] = {
    "Python frames deep": (deep_stacks, 50_000),
    "operators deep": (deep_operators, 50_000),
    "threads": (threads, 50_000),
    "streams": (streams, 50_000),
    "distinct names": (names, 200_000),
    "kernels with one correlation id": (one_correlation_id, 200_000),
    "steps": (many_steps, 50_000),
    "overlapping events": (overlaps, 50_000),
    "events, all damaged": (damage, 200_000),
}


def one_trace(events: Callable[[int], Events], size: int, folder: Path) -> None:
    write(events(size), folder / "trace.json")


CASES: dict[str, tuple[Make, int]] = {
    **{case: (partial(one_trace, events), size) for case, (events, size) in TRACES.items()},
    **extreme_runs.CASES,
    **sized.CASES,
}


def processor_seconds(command: Command) -> float | None:
    """None if it is refused, as a replay of a memory snapshot is, or prints no row."""
    limited = ["prlimit", f"--cpu={MOST_SECONDS}", "--core=0", *command]
    with tempfile.TemporaryFile() as output:
        with subprocess.Popen(limited, stdout=output, stderr=subprocess.DEVNULL) as child:
            _, status, usage = os.wait4(child.pid, 0)
        output.seek(0)
        has_rows = len(output.readlines()) > 1
    seconds = usage.ru_utime + usage.ru_stime
    if not os.WIFSIGNALED(status):
        return seconds if status == 0 and has_rows else None
    if seconds < MOST_SECONDS - 1:
        raise RuntimeError(f"{' '.join(map(str, command))}: signal {os.WTERMSIG(status)}")
    return seconds


def times_at(
    size: int, make: Make, folder: Path, program: Path, commands: dict[str, Command]
) -> dict[str, float]:
    (path := folder / "extreme").mkdir()
    make(size, path)
    times = {
        name: seconds
        for name, command in commands.items()
        if (seconds := processor_seconds([program, *command, "--threads=1", path]))
    }
    shutil.rmtree(path)
    return times


def measure(
    program: Path, folder: Path, words: Sequence[str] = (), names: Sequence[str] = ()
) -> None:
    print("Extreme inputs: summary's processor time, and its growth from a tenth of the size")
    catalogue = json.loads(subprocess.check_output([program, "report", "--format", "json"]))
    commands: dict[str, Command] = {
        row["table"]: ["report", row["table"], "--format=csv", "--limit=20"] for row in catalogue
    }
    commands["whatif"] = ["whatif", "--balance", "--scale-comm=0.5", "--scale-host=0.5"]
    commands = {name: commands[name] for name in names or commands} | {"summary": ["summary"]}
    for case, (make, size) in CASES.items():
        if words and not any(word in case for word in words):
            continue
        small = times_at(size // 10, make, folder, program, commands)
        large = times_at(size, make, folder, program, {name: commands[name] for name in small})
        growth = {name: large[name] / max(small[name], SHORTEST) for name in large}
        most = ", ".join(
            f"{name} {growth[name]:.1f} × ({large[name]:.2f} s)"
            for name in sorted(growth, key=growth.__getitem__, reverse=True)[:3]
        )
        ratio = f"{growth['summary']:.1f} ×; most: {most}"
        show(f"{size:,} {case}", f"{large['summary']:.2f} s", ratio)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python3 -m bench.extremes")
    parser.add_argument("program", type=Path)
    parser.add_argument("--case", action="append", default=[], help="a word of its name")
    parser.add_argument("--command", action="append", default=[], help="a table, or whatif")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="stepscope-bench-") as scratch:
        measure(args.program, Path(scratch), args.case, args.command)
