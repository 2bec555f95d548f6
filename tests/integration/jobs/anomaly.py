"""Trains with autograd's anomaly detection left on."""

import torch
from torch import nn

torch.set_num_threads(1)
torch.autograd.set_detect_anomaly(True)
model = nn.Sequential(*[nn.Linear(256, 256) for _ in range(16)])
optimizer = torch.optim.SGD(model.parameters(), lr=0.001)
for _ in range(12):
    model(torch.randn(8, 256)).square().mean().backward()
    optimizer.step()
    optimizer.zero_grad()
