"""A job without PyTorch whose stacks are known: stacked_job.py ENDING"""

import ctypes
import gc
import os
import signal
import sys
import threading
import time

import stepscope_python

ring = ctypes.PyDLL(os.environ["STEPSCOPE_RECORDER_LIBRARY"])


def spin(seconds):
    until = time.monotonic() + seconds
    while time.monotonic() < until:
        pass


def tokenise():
    spin(0.03)


def hog():
    spin(1)
    time.sleep(600)


def load_sample():
    time.sleep(2)
    os._exit(0)


def stuck(ending):
    time.sleep(1)
    if ending == "die":
        os.kill(os.getpid(), signal.SIGKILL)
    time.sleep(600)


def main(ending):
    if ending == "hide":
        ctypes.CDLL(None).prctl(4, 0, 0, 0, 0)  # PR_SET_DUMPABLE
    ring.stepscope_step()
    stepscope_python.report_collections(ring)
    gc.disable()
    ring.stepscope_loader_worker(os.fork() or load_sample(), 3)
    threading.Thread(target=hog, name="logger", daemon=True).start()
    for step in range(40):
        tokenise()
        gc.collect(step % 2)
        ring.stepscope_step()
    if ending in ("die", "hang"):
        stuck(ending)


main(sys.argv[1])
