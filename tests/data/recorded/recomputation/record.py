"""Records one pass under each kind of activation checkpointing, into the current folder."""

import torch
from torch import nn
from torch.utils.checkpoint import checkpoint


class Block(nn.Module):
    def __init__(self):
        super().__init__()
        self.linear, self.relu = nn.Linear(256, 256), nn.ReLU()

    def forward(self, x):
        return self.relu(self.linear(x))


class Net(nn.Module):
    def __init__(self, reentrant):
        super().__init__()
        self.reentrant = reentrant
        self.stem, self.blocks = nn.Linear(256, 256), nn.ModuleList([Block(), Block()])

    def forward(self, x):
        x = self.stem(x)
        for block in self.blocks:
            x = checkpoint(block, x, use_reentrant=self.reentrant, preserve_rng_state=False)
        return x


torch.set_num_threads(1)
for name, reentrant in (("reentrant", True), ("non-reentrant", False)):
    net, batch = Net(reentrant), torch.randn(256, 256)
    net(batch).sum().backward()
    with torch.profiler.profile(with_stack=True) as profiler:
        net(batch).sum().backward()
    profiler.export_chrome_trace(f"{name}.json")
