"""A job whose story is longer than its traces, without PyTorch: long_job.py SCENE [ARGUMENT]"""

import ctypes
import os
import sys
import time
from pathlib import Path

from operator_job import call, ring


def decay():
    """Loading grows, memory leaks, and every 50th step pauses."""
    kept = []
    for step in range(200):
        call("enumerate(DataLoader)#_SingleProcessDataLoaderIter.__next__", step * 0.00015)
        call("aten::addmm", 0.005)
        call("autograd::engine::evaluate_function: AddmmBackward0", 0.002)
        call("Optimizer.step#SGD.step", 0.001)
        kept.append(b"x" * 2**20)
        if step % 50 == 20:
            time.sleep(0.3)
        ring.stepscope_step()
    kept.clear()
    time.sleep(0.3)  # The recorder sees a teardown, which is no step's memory.


def race():
    for _ in range(int(sys.argv[2])):
        ring.stepscope_step()


def change_pace():
    """Its pace changes every 7 s, until it is told to stop."""
    ring.stepscope_place(ctypes.c_int64(0), ctypes.c_int64(1))
    print("job", os.getpid(), "below", os.getppid(), flush=True)
    start = time.monotonic()
    while not Path(sys.argv[2]).exists():
        is_slow = (time.monotonic() - start) // 7 % 2
        call("aten::addmm", 0.02)
        call("enumerate(DataLoader)#_Iter.__next__", 0.1 if is_slow else 0.04)
        ring.stepscope_step()


globals()[sys.argv[1]]()
