"""Runs that strain the matching of ranks, the replay and the phases. Each fills a folder."""

import json
import struct
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

from bench.simulator import draw_job, run_job
from bench.simulator.layouts import lay_out
from bench.spans import Events, launch, span, steps, write

SIZES = '"In msg nelems": 256, "dtype": "Float"'


def write_ranks(folder: Path, world: int, events: Callable[[int], Events]) -> None:
    for rank in range(world):
        info = json.dumps({"rank": rank, "world_size": world})
        write(events(rank), folder / f"rank{rank}.json", f'"distributedInfo": {info}, ')


def communicate(name: str, start: int, end: int, group: int = 0, more: str = "") -> Events:
    args = f'"Collective name": "{name}", {SIZES}, "Process Group Name": "{group}"{more}'
    link = f'"correlation": {start + 1}'
    kernel = "ncclDevKernel_AllReduce" if name == "allreduce" else "ncclDevKernel_SendRecv"
    yield span("cpu_op", "record_param_comms", start, 3, args=args)
    yield span("cuda_runtime", "cudaLaunchKernel", start + 1, 1, args=link)
    yield span("kernel", kernel, start + 4, end - start - 4, 7, f'{link}, "device": 0, "stream": 7')


def transfer(rank: int, peer: int, start: int, end: int) -> Events:
    name, key = ("send", "Dst Rank") if rank < peer else ("recv", "Src Rank")
    return communicate(name, start, end, more=f', "{key}": {peer}')


def reductions(rank: int, count: int, group: Callable[[int], int] = lambda _: 0) -> Events:
    """One in each 1,000 microseconds. Rank 1 computes for longer and comes late."""
    late = 400 if rank == 1 else 0
    for index in range(count):
        at = 1000 * index
        yield span("cpu_op", "aten::mm", at, 90 + late)
        yield from launch(at, at + 1)
        yield from communicate("allreduce", at + 100 + late, at + 900, group(index))
        yield span("cuda_runtime", "cudaDeviceSynchronize", at + 110 + late, 800 - late)


def reducing(
    folder: Path, world: int, count: int, per_step: int, group: Callable[[int], int] = lambda _: 0
) -> None:
    def events(rank: int) -> Events:
        yield from steps(count // per_step, 1000 * per_step)
        yield from reductions(rank, count, group)

    write_ranks(folder, world, events)


def collectives(size: int, folder: Path) -> None:
    reducing(folder, 2, size, size // 4)


def groups(size: int, folder: Path) -> None:
    reducing(folder, 2, size, size // 4, lambda index: index % (size // 4))


def steps_on_ranks(size: int, folder: Path) -> None:
    reducing(folder, 4, size, 1)


def ranks(size: int, folder: Path) -> None:
    reducing(folder, size, 8, 2)


def transfers(size: int, folder: Path) -> None:
    def events(rank: int) -> Events:
        yield from steps(4, 100 * size // 4)
        for at in range(0, 100 * size, 100):
            if rank > 0:
                yield from transfer(rank, rank - 1, at, at + 20 * rank)
            yield span("cpu_op", "aten::mm", at + 20 * rank + 1, 8)
            if rank < 2:
                yield from transfer(rank, rank + 1, at + 20 * rank + 10, at + 20 * rank + 20)

    write_ranks(folder, 3, events)


def unpaired_transfers(size: int, folder: Path) -> None:
    def events(rank: int) -> Events:
        yield from steps(size, 100)
        for at in range(0, 100 * size, 100):
            yield from transfer(rank, 1 - rank, at, at + 20)
            if rank == 0:
                yield from transfer(0, 1, at + 50, at + 70)

    write_ranks(folder, 2, events)


def stages(size: int, folder: Path) -> None:
    def events(rank: int) -> Events:
        length = 20 * size + 20
        yield from steps(4, length)
        for at in range(0, 4 * length, length):
            if rank > 0:
                yield from transfer(rank, rank - 1, at, at + 20 * rank)
            yield span("cpu_op", "aten::mm", at + 20 * rank + 1, 8)
            if rank < size - 1:
                yield from transfer(rank, rank + 1, at + 20 * rank + 10, at + 20 * rank + 20)

    write_ranks(folder, size, events)


def cycles(size: int, folder: Path) -> None:
    """The ranks take two groups in opposite orders, which no real job could."""

    def events(rank: int) -> Events:
        yield from steps(size // 2, 2000)
        yield from reductions(rank, size, lambda index: (index + rank) % 2)

    write_ranks(folder, 2, events)


def phases(size: int, folder: Path) -> None:
    """As vLLM marks them. The phase changes at every third step, and no two batches are alike."""

    def events(rank: int) -> Events:
        for step in range(size):
            load = f"{step + 1}({step + 1})"
            context, generation = (load, "0(0)") if step % 3 == 0 else ("0(0)", load)
            mark = f"execute_context_{context}_generation_{generation}"
            yield span("user_annotation", mark, 1000 * step, 1000)
        yield from reductions(rank, size)

    write_ranks(folder, 2, events)


def uneven_steps(size: int, folder: Path) -> None:
    """Every tenth step is slow, and each holds memory for good."""

    def events(_: int) -> Events:
        at = 0
        for step in range(size):
            length = 30_000 if step % 10 == 9 else 5000 + step % 97
            yield span("user_annotation", f"ProfilerStep#{step}", at, length)
            yield span("cpu_op", "aten::mm", at + 1, length - 100)
            memory = {"Bytes": 4096, "Addr": 4096 * step, "Total Allocated": 4096 * (step + 1)}
            args = memory | {"Device Type": 1, "Device Id": 0}
            yield json.dumps(
                {"ph": "i", "name": "[memory]", "pid": 1, "tid": 1, "ts": at + 1002, "args": args}
            )
            at += length

    write_ranks(folder, 2, events)


def stalled_threads(size: int, folder: Path) -> None:
    """A hang, with sampled frames and the scheduler's readings on each thread."""

    def mark(name: str, thread: int, at: int, **args: int) -> str:
        place = {"pid": 1, "tid": thread, "ts": 1000 + at}
        return json.dumps({"ph": "i", "cat": "recorder", "name": name, **place, "args": args})

    def events(rank: int) -> Events:
        end, unfinished = 20_000_000, '"finished": false'
        yield from steps(size // 10, 100)
        yield span("user_annotation", f"ProfilerStep#{size}", 10 * size, end, args=unfinished)
        for thread in range(1, size + 1):
            for depth in range(3):
                name = f"a.py({depth}): f{thread + rank}"
                args = f'"sampled": true, "samples": 2000, {unfinished}'
                yield span("python_function", name, 10 * size + depth, end - depth, thread, args)
            for at in (0, end):
                yield mark("Recorder: thread times", thread, at, running_ns=at, queued_ns=at)
        yield mark("Recorder: no step has ended", 1, 10 * size + end)

    write_ranks(folder, 2, events)


def simulated_pipeline(size: int, folder: Path) -> None:
    job = lay_out(draw_job(0, nvidia=True), "hybrid")
    job = replace(job, ranks=8, stages=4, shards=1, schedule="1f1b", micro_batches=8, steps=size)
    run_job(replace(job, first_step="steady", last_step="whole")).write(folder)


def varints(*numbers: int) -> Iterator[int]:
    for number in numbers:
        bits = number << 1
        while bits >= 0x80:
            yield bits & 0x7F | 0x80
            bits >>= 7
        yield bits


def write_history(
    path: Path, durations: list[int], rank: int = 0, pid: int = 7, start: int = 10**18
) -> None:
    """A step log of one frame. It says that its first step was saved in the folder s."""
    body = bytearray([*varints(1), *b"h", *varints(pid, 1, rank, 0, 6, *[0] * 6, len(durations))])
    for step, time in enumerate(durations):
        body.extend(varints(step, 1, start, time, time, time, step, 0, 6, *[0] * 6, 0, 0))
        start += time
    body.extend([*varints(1, 1), *b"s", *varints(0, 0, 0)])
    checksum = 2166136261
    for byte in body:
        checksum = (checksum ^ byte) * 16777619 % 2**32
    path.write_bytes(b"Stepscope history 1\n" + struct.pack("<II", len(body), checksum) + body)


def history(size: int, folder: Path) -> None:
    """Its steps slow down, and every hundredth is slow."""
    reducing(folder, 1, 8, 2)
    times = [10**7 + 100 * step + 10**8 * (step % 100 == 99) for step in range(size)]
    write_history(folder / "rank0_h_1.history", times, pid=1, start=0)


def histories(size: int, folder: Path) -> None:
    reducing(folder, size, 8, 2)
    (folder / "s").mkdir()
    for rank in range(size):
        name, pid = f"rank{rank}_h_{1000 + rank}", 1000 + rank
        trace = folder / f"rank{rank}.json"
        trace.write_text(trace.read_text().replace('"pid": 1,', f'"pid": {pid},'))
        write_history(folder / f"{name}.history", [2 * 10**6] * 20, rank, pid, start=0)
        (folder / "s" / f"{name}.txt").write_text("Only its name is looked at.")


CASES: dict[str, tuple[Callable[[int, Path], None], int]] = {
    "steps of a simulated pipeline": (simulated_pipeline, 30),
    "collectives in four steps": (collectives, 20_000),
    "collectives in 5,000 groups": (groups, 20_000),
    "steps on four ranks": (steps_on_ranks, 10_000),
    "ranks": (ranks, 2000),
    "transfers in four steps": (transfers, 20_000),
    "steps with unpaired transfers": (unpaired_transfers, 20_000),
    "pipeline stages": (stages, 2000),
    "collectives in cycles": (cycles, 20_000),
    "steps of changing phases": (phases, 20_000),
    "uneven steps that leak": (uneven_steps, 20_000),
    "sampled threads in a hang": (stalled_threads, 10_000),
    "steps in a history": (history, 100_000),
    "ranks with histories": (histories, 2000),
}
