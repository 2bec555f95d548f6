"""Record the traces in examples/ddp: a small two-rank DDP job on the CPU.

Rank 1 prepares its batches slowly, so rank 0 waits for it in every step.

    torchrun --nproc-per-node 2 record_ddp.py ddp
"""

import gzip
import sys
import time
from pathlib import Path

import torch
import torch.distributed as dist
from torch import nn
from torch.profiler import ProfilerActivity, profile, record_function, schedule

STEPS = 6


def make_model() -> nn.Module:
    return nn.Sequential(
        nn.Conv2d(3, 32, 3, padding=1),
        nn.ReLU(),
        nn.MaxPool2d(2),
        nn.Conv2d(32, 64, 3, padding=1),
        nn.ReLU(),
        nn.AdaptiveAvgPool2d(4),
        nn.Flatten(),
        nn.Linear(1024, 10),
    )


def make_batch(rank: int) -> tuple[torch.Tensor, torch.Tensor]:
    with record_function("augment_batch"):
        time.sleep(0.030 if rank == 1 else 0.002)
        return torch.randn(32, 3, 32, 32), torch.randint(10, (32,))


def save(profiler: profile, path: Path) -> None:
    path.parent.mkdir(exist_ok=True)
    profiler.export_chrome_trace(str(path))
    Path(f"{path}.gz").write_bytes(gzip.compress(path.read_bytes()))
    path.unlink()


def main(folder: str) -> None:
    dist.init_process_group("gloo")
    rank = dist.get_rank()
    model = nn.parallel.DistributedDataParallel(make_model())
    optimizer = torch.optim.SGD(model.parameters(), lr=0.01)

    with profile(
        activities=[ProfilerActivity.CPU],
        schedule=schedule(wait=3, warmup=2, active=STEPS, repeat=1),
        on_trace_ready=lambda done: save(done, Path(folder) / f"rank{rank}.pt.trace.json"),
        record_shapes=True,
        profile_memory=True,
        with_stack=True,
    ) as profiler:
        for _ in range(3 + 2 + STEPS):
            images, labels = make_batch(rank)
            nn.functional.cross_entropy(model(images), labels).backward()
            optimizer.step()
            optimizer.zero_grad()
            profiler.step()
    dist.destroy_process_group()


if __name__ == "__main__":
    main(sys.argv[1])
