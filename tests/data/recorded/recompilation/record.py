"""Records the trace beside this file: a compiled function that sees two new shapes."""

import torch
from torch.profiler import profile, schedule

step = torch.compile(lambda x: (x @ x).relu().sum(), backend="eager", dynamic=False)
with profile(
    schedule=schedule(wait=0, warmup=1, active=6, repeat=1),
    on_trace_ready=lambda done: done.export_chrome_trace("job.pt.trace.json.gz"),
) as profiler:
    for size in (256, 256, 256, 264, 256, 272, 256):
        step(torch.ones(size, size))
        profiler.step()
