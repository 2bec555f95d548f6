"""A DDP job that runs until it is stopped. Rank 1 is late in every step."""

import time

import torch
import torch.distributed as dist
from torch import nn

torch.set_num_threads(1)
dist.init_process_group("gloo")
model = nn.parallel.DistributedDataParallel(nn.Sequential(nn.Linear(64, 64), nn.Linear(64, 1)))
optimizer = torch.optim.SGD(model.parameters(), lr=0.001)
print("training", flush=True)
while True:
    with torch.profiler.record_function("load_batch"):
        time.sleep(0.045 if dist.get_rank() == 1 else 0.005)
    model(torch.randn(8, 64)).sum().backward()
    optimizer.step()
    optimizer.zero_grad()
