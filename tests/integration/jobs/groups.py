"""Three ranks communicate after their groups have left the ring: groups.py MEETING_FILE"""

import os
import sys

import torch
import torch.distributed as dist

os.environ["GLOO_SOCKET_IFNAME"] = "lo"
rank = 1 if os.fork() == 0 else 2 if os.fork() == 0 else 0
dist.init_process_group("gloo", f"file://{sys.argv[1]}", rank=rank, world_size=3)
pair = dist.new_group([1, 2])
value = torch.full((4,), float(rank))
dist.all_reduce(value.clone())
for _ in range(50_000):
    value.add_(0)

if rank == 1:
    dist.send(value, 2, group=pair, tag=5)
if rank == 2:
    dist.recv(value, 1, group=pair, tag=5)
if rank > 0:
    with torch.inference_mode():
        dist.broadcast(value, 2, group=pair)
dist.all_reduce(value)
assert value.tolist() == [2.0] * 4
dist.destroy_process_group()
if rank == 0:
    assert [os.wait()[1], os.wait()[1]] == [0, 0]
