"""A DDP job whose rank 1 misbehaves in step 12: faulty.py slow|hang|kill|raise|exit|differ"""

import os
import signal
import sys
import time

import torch
import torch.distributed as dist
from torch import nn


def misbehave(habit):
    with torch.profiler.record_function("read_shard"):
        if habit == "kill":
            os.kill(os.getpid(), signal.SIGKILL)
        if habit == "raise":
            raise ValueError("bad shard")
        if habit == "differ":
            dist.broadcast(torch.zeros(4), 0)
        if habit == "exit":
            sys.exit(3)
        time.sleep(1.5 if habit == "slow" else 600)


def train(rank, meeting):
    torch.set_num_threads(1)
    dist.init_process_group("gloo", f"file://{meeting}", rank=rank, world_size=2)
    model = nn.parallel.DistributedDataParallel(nn.Linear(64, 64))
    optimizer = torch.optim.SGD(model.parameters(), lr=0.001)
    for step in range(25):
        time.sleep(0.02)
        if (rank, step) == (1, 12):
            misbehave(sys.argv[1])
        model(torch.randn(8, 64)).sum().backward()
        optimizer.step()
        if step == 11 and sys.argv[1] != "slow":
            # Else, on a busy machine, rank 0 may be ended before it has finished this step.
            dist.barrier()
    dist.destroy_process_group()


if __name__ == "__main__":
    if "RANK" in os.environ:
        train(int(os.environ["RANK"]), sys.argv[2])
    else:
        torch.multiprocessing.spawn(train, (sys.argv[2],), nprocs=2)
