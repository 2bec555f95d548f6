"""Trains a small transformer, with torch.profiler on in steps 3 to 5: transformer.py TRACE"""

import sys
import time

import torch
from torch import nn
from torch.profiler import profile, schedule

torch.set_num_threads(1)  # torch.profiler misses the operators on the pool's threads.
layer = nn.TransformerEncoderLayer(32, 4, 64, dropout=0.0, activation="gelu", batch_first=True)
model = nn.Sequential(nn.Embedding(50, 32), layer, nn.Dropout(0.1), nn.Linear(32, 50))
optimizer = torch.optim.AdamW(model.parameters())
with profile(
    record_shapes=True,
    schedule=schedule(wait=2, warmup=1, active=3, repeat=1),
    on_trace_ready=lambda done: done.export_chrome_trace(sys.argv[1]),
) as profiler:
    for step in range(8):
        if step == 3:  # Else chance would decide whether either trace begins with a warm-up.
            time.sleep(1)
        optimizer.zero_grad()
        tokens = torch.randint(50, (2, 16))
        nn.functional.cross_entropy(model(tokens).flatten(0, 1), tokens.flatten()).backward()
        optimizer.step()
        profiler.step()
