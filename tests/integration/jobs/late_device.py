"""Prints when Kineto starts, in a PyTorch that passes for a CUDA build: late_device.py EVENT"""

import os
import sys
import time
from unittest.mock import Mock

import torch

assert os.environ["KINETO_USE_DAEMON"] == "1"
print("imported", file=sys.stderr, flush=True)
if sys.argv[1] == "device":
    for call, _ in torch.cuda._queued_calls:  # What torch.cuda does once it has started CUDA.
        if call.__module__ == "stepscope_daemon":
            call()
# What an optimizer's step does, without the seconds that its import of the compiler takes.
step = torch.optim.Optimizer.profile_hook_step(lambda _: None)
optimizer = Mock(_optimizer_step_pre_hooks={}, _optimizer_step_post_hooks={})
while True:
    step(optimizer)
    time.sleep(0.01)
