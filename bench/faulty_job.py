"""A small PyTorch job with one fault of the kind met in practice. CPU and Gloo only.

  python faulty_job.py FAULT [--fixed]         the job as a user runs it, as under stepscope record
  python faulty_job.py FAULT --trace FOLDER    times it with and without the fault, then profiles it

It starts its own ranks. Pipeline stages sleep in place of computing, so they need no core each.
"""

# ruff: noqa: E402
import argparse
import gc
import json
import os
import statistics
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from typing import Any

RANKS = {
    "none": 1,
    "python": 1,
    "samples": 1,
    "gil": 1,
    "gc": 1,
    "optimizer": 1,
    "evaluation": 1,
    "checkpoint": 1,
    "drift": 1,
    "recompile": 1,
    "none_ddp": 2,
    "sleeper": 2,
    "rotating": 2,
    "long_rank": 2,
    "lengths": 2,
    "threads": 2,
    "gpipe": 3,
    "1f1b": 3,
    "even_1f1b": 3,
}
parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("fault", choices=RANKS)
parser.add_argument("--fixed", action="store_true", help="the same job after the cure")
parser.add_argument("--steps", type=int, default=60)
parser.add_argument("--port", default="29610")
parser.add_argument("--trace")
parser.add_argument("--stacks", action="store_true")
args = parser.parse_args()
fault, ranks = args.fault, RANKS[args.fault]

if ranks > 1 and "RANK" not in os.environ:
    meeting = {
        "WORLD_SIZE": str(ranks),
        "MASTER_ADDR": "127.0.0.1",
        "MASTER_PORT": args.port,
        "GLOO_SOCKET_IFNAME": "lo",
    }
    children = [
        subprocess.Popen(
            [sys.executable, *sys.argv], env={**os.environ, **meeting, "RANK": str(rank)}
        )
        for rank in range(ranks)
    ]
    sys.exit(max(abs(child.wait()) for child in children))

# Only now, so that the process which starts the ranks does not spend seconds on it.
import torch
import torch.distributed as dist
from torch import nn
from torch.distributed import pipelining
from torch.profiler import profile, schedule

WIDTH = 192
rank, is_faulty = int(os.environ.get("RANK", 0)), not args.fixed
if ranks > 1:
    dist.init_process_group("gloo")


class Block(nn.Module):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__()
        self.norm, self.up, self.down = (
            nn.LayerNorm(WIDTH),
            nn.Linear(WIDTH, 512),
            nn.Linear(512, WIDTH),
        )

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return x + self.down(self.up(self.norm(x)).relu())


# Inside an operator, a sleep stands for the model's work and not for slow Python.
OPERATORS = torch.library.Library("bench", "DEF")
OPERATORS.define("work(float seconds) -> ()")
OPERATORS.impl("work", time.sleep, "CompositeExplicitAutograd")


class Layers(torch.autograd.Function):  # type: ignore[misc]
    """Takes the time of a stage's layers. The fault gives stage 1 four times the others' share."""

    @staticmethod
    def seconds() -> float:
        if fault == "even_1f1b":
            return 0.016
        return (0.016 if rank == 1 else 0.004) if is_faulty else 0.008

    @staticmethod
    def forward(_: object, x: torch.Tensor) -> torch.Tensor:
        torch.ops.bench.work(Layers.seconds())
        return x.clone()

    @staticmethod
    def backward(_: object, gradient: torch.Tensor) -> torch.Tensor:
        torch.ops.bench.work(2 * Layers.seconds())
        return gradient


class Stage(nn.Linear):  # type: ignore[misc]
    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return Layers.apply(super().forward(x))


is_pipeline = ranks == 3
model = Stage(16, 16) if is_pipeline else nn.Sequential(Block(), Block())
network = nn.parallel.DistributedDataParallel(model) if ranks == 2 else model
if fault == "recompile":
    network = torch.compile(model, dynamic=False, backend="aot_eager")
if is_pipeline:
    kind = pipelining.ScheduleGPipe if fault == "gpipe" else pipelining.Schedule1F1B
    stage = pipelining.PipelineStage(model, rank, ranks, torch.device("cpu"))
    pipeline = kind(stage, 6, loss_fn=nn.functional.mse_loss)
adapters = [nn.Parameter(torch.randn(8)) for _ in range(500 if fault == "optimizer" else 0)]
for adapter in adapters:
    adapter.grad = torch.randn(8)
optimizer = torch.optim.AdamW([*model.parameters(), *adapters], lr=1e-4, fused=True)
index = [[i] for i in range(400_000 if fault == "gc" else 0)]
history: list[Any] = []
is_uploading = threading.Event()


def tokenize(text: str) -> int:
    words = 0
    for letter in text:
        words += letter in " ,!"
    return words


def build_metadata() -> None:
    history.append([[i] for i in range(30_000)])
    del history[:-8]


def fetch_shard() -> None:
    time.sleep(0.06)


def save_checkpoint() -> None:
    time.sleep(0.15)


def evaluate() -> None:
    with torch.no_grad():
        for _ in range(20):
            model(torch.randn(8, 96, WIDTH))


def log_running_mean(x: torch.Tensor) -> float:
    history.append(x.repeat(3, 1, 1))
    return float(torch.cat(history).mean())


def normalize_each(x: torch.Tensor) -> torch.Tensor:
    rows = [(row - row.mean()) / row.std() for row in x.view(-1, WIDTH // 2)]
    return torch.stack(rows).view_as(x)


def upload_metrics() -> None:
    while is_uploading.wait():
        total = 0
        for i in range(100_000):
            total += i * i


def set_fault(state: bool) -> None:
    global is_faulty
    is_faulty = state
    history.clear()
    torch.set_num_threads(4 * (os.cpu_count() or 1) if state and fault == "threads" else 1)
    (is_uploading.set if state and fault == "gil" else is_uploading.clear)()
    if fault == "gc":
        (gc.enable if state else gc.disable)()
    if fault == "optimizer":
        optimizer.param_groups[0].update(fused=not state, foreach=False)


def length_of(step: int) -> int:
    if is_faulty and fault in ("long_rank", "lengths"):
        return (32, 288)[(rank + (step * 7 // 3 if fault == "lengths" else 0)) % 2]
    if is_faulty and fault == "recompile":
        return 96 + step // 10
    return 160 if ranks == 2 else 96


def train(step: int) -> None:
    now = fault if is_faulty else "none"
    if is_pipeline:
        x = torch.randn(12, 16)
        pipeline.step(*[x] * (rank == 0), target=x if rank == ranks - 1 else None)
    else:
        x = torch.randn(8, length_of(step), WIDTH)
        if fault == "gc":
            build_metadata()
        if now == "python":
            tokenize("The quick brown fox, it jumps over 13 lazy dogs! " * 24_000)
        if now == "samples":
            x = normalize_each(x)
        if (now == "sleeper" and rank == 1) or (now == "rotating" and rank == step % 2):
            fetch_shard()
        if now == "drift":
            log_running_mean(x)
        if now == "evaluation" and step % 6 == 5:
            evaluate()
        if now == "checkpoint" and step % 6 == 5:
            save_checkpoint()
        network(x).square().mean().backward()
    optimizer.step()
    model.zero_grad()


def mean_ms(steps: int, after: Callable[[], object] = lambda: None) -> float:
    times = []
    for step in range(steps):
        start = time.perf_counter()
        train(step)
        times.append(time.perf_counter() - start)
        after()
    return round(1e3 * statistics.mean(times[1:]), 2)


if fault == "gil":
    threading.Thread(target=upload_metrics, daemon=True).start()
figures = {}
if args.trace:
    os.makedirs(args.trace, exist_ok=True)
    for name, state in (("warm_up_ms", False), ("fixed_ms", False), ("faulty_ms", True)):
        set_fault(state)
        figures[name] = mean_ms(args.steps + 1)
    set_fault(not args.fixed)
    target = f"{args.trace}/rank{rank}.pt.trace.json.gz"
    with profile(
        record_shapes=fault != "optimizer",
        with_stack=args.stacks,
        schedule=schedule(wait=0, warmup=1, active=args.steps, repeat=1),
        on_trace_ready=lambda done: done.export_chrome_trace(target),
    ) as profiler:
        figures["traced_ms"] = mean_ms(args.steps + 1, profiler.step)
else:
    set_fault(is_faulty)
    figures["step_ms"] = mean_ms(args.steps)
is_uploading.clear()
if rank == 0:
    print(json.dumps(figures))
if ranks > 1:
    dist.barrier()
    dist.destroy_process_group()
