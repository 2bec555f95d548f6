"""Generates 3 x 6 tokens with a small model and no optimizer. It pauses before token 9."""

import time

import torch
from torch import nn

torch.set_num_threads(1)
layer = nn.TransformerEncoderLayer(32, 2, 64, batch_first=True)
model = nn.Sequential(nn.Embedding(50, 32), nn.TransformerEncoder(layer, 6), nn.Linear(32, 50))
for request in range(3):
    tokens = torch.zeros(1, 4, dtype=torch.long)
    for token in range(6):
        time.sleep(2 if (request, token) == (1, 3) else 0.01)
        with torch.no_grad():
            tokens = torch.cat([tokens, model(tokens)[:, -1:].argmax(-1)], 1)
