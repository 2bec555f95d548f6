"""Trains for a few steps, with torch.profiler on in some: beside_profiler.py TRACE"""

import sys

import torch
from torch import nn
from torch.profiler import profile, record_function

model = nn.Sequential(
    nn.Conv2d(3, 8, 3, stride=2), nn.BatchNorm2d(8), nn.ReLU(), nn.Flatten(), nn.Linear(392, 4)
)
optimizer = torch.optim.Adam(model.parameters())
data = torch.utils.data.TensorDataset(torch.randn(24, 3, 16, 16), torch.randint(4, (24,)))


def train(workers=0):
    for images, labels in torch.utils.data.DataLoader(data, 8, num_workers=workers):
        nn.functional.cross_entropy(model(images), labels).backward()
        optimizer.step()
        optimizer.zero_grad()


if __name__ == "__main__":
    train(workers=2)
    with profile(record_shapes=True, profile_memory=True) as profiler, record_function("compared"):
        train()
    profiler.export_chrome_trace(sys.argv[1])
    train()
