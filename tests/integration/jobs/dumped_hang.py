"""Rank 1 of three skips a collective. Each dumps c10d's flight recorder to the given folder."""

import os
import sys
import time
from pathlib import Path

import torch
import torch.distributed as dist

folder = Path(sys.argv[1])


def reduce_gradients():
    return dist.all_reduce(torch.ones(16), async_op=True)


# Forked, so that PyTorch is imported once.
children = []
while len(children) < 2 and (child := os.fork()):
    children.append(child)
rank = len(children)
dist.init_process_group("gloo", f"file://{folder}/store", rank=rank, world_size=3)
for _ in range(3):
    reduce_gradients().wait()
if rank != 1:
    stuck = reduce_gradients()
c10d = torch._C._distributed_c10d
# A collective is retired just after its wait returns.
while c10d._dump_fr_trace_json().count(b'"retired":true') < 3:
    time.sleep(0.01)
(folder / "pickle" / f"rank_{rank}").write_bytes(c10d._dump_fr_trace())
(folder / "json" / f"rank_{rank}.json").write_bytes(c10d._dump_fr_trace_json())
while len(list((folder / "json").iterdir())) < 3:
    time.sleep(0.01)
if rank == 2:
    for child in children:
        os.waitpid(child, 0)
os._exit(0)
