"""A job without PyTorch: stepping_job.py STEPS SECONDS [CALLS]. Each step makes that many calls.

With 0 steps it runs until its input ends, and obeys the lines "slow" and "hang" there.
"""

import ctypes
import itertools
import os
import select
import sys
import time

ring = ctypes.CDLL(os.environ["STEPSCOPE_RECORDER_LIBRARY"])
steps, seconds = int(sys.argv[1]), float(sys.argv[2])
calls = int(sys.argv[3]) if sys.argv[3:] else 1

for step in range(steps) if steps else itertools.count():
    for _ in range(calls):
        ring.stepscope_begin(b"work", None)
        ring.stepscope_end(None)
    if step == 40:
        print(f"job {os.getpid()} below {os.getppid()}", flush=True)
    if select.select([] if steps else [0], [], [], seconds)[0]:
        order = os.read(0, 5)
        if not order:
            break
        ring.stepscope_begin(order.strip(), None)
        if order == b"slow\n":
            time.sleep(2)
        else:
            select.select([0], [], [])
        ring.stepscope_end(None)
    ring.stepscope_step()
