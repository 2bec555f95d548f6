"""Trains with a long pause in every step, at a place inside PyTorch that the argument names."""

import os
import sys
import time

import torch
from torch import nn
from torch.utils.data import DataLoader

PLACE = sys.argv[1]


def pause_in(place):
    if place == PLACE:
        time.sleep(0.2)


class Identity(torch.autograd.Function):
    @staticmethod
    def forward(_context, values):
        pause_in("function")
        return values.clone()

    @staticmethod
    def backward(_context, gradient):
        return gradient


class Sampler:
    def __iter__(self):
        pause_in("sampler")
        yield 0


torch.set_num_threads(1)
os.register_at_fork(before=lambda: pause_in("workers"))
loader = DataLoader(torch.randn(1, 64), sampler=Sampler(), num_workers=int(PLACE == "workers"))
model = nn.Linear(64, 64)
model.weight.register_hook(lambda _: pause_in("hook"))
optimizer = torch.optim.SGD(model.parameters(), lr=0.001)
for _ in range(8):
    for batch in loader:
        Identity.apply(model(batch)).sum().backward()
        optimizer.step()
        optimizer.zero_grad()
