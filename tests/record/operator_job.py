"""Makes the calls that PyTorch's shim would, without PyTorch: operator_job.py SCENE"""

import ctypes
import os
import signal
import sys
import time
from pathlib import Path

ring = ctypes.CDLL(os.environ["STEPSCOPE_RECORDER_LIBRARY"])


class Call(ctypes.Structure):
    _fields_ = (
        ("token", ctypes.c_void_p),
        ("name", ctypes.c_char_p),
        ("is_annotation", ctypes.c_bool),
        ("is_backward", ctypes.c_bool),
        ("sequence", ctypes.c_int64),
        ("autograd_thread", ctypes.c_uint64),
        ("arguments", ctypes.c_char_p),
        ("arguments_size", ctypes.c_size_t),
    )


def call(name, seconds=0.0):
    is_range = name.startswith("gloo:")
    ring.stepscope_begin_call(ctypes.byref(Call(8, name.encode(), is_range, False, -1)))
    if seconds:
        time.sleep(seconds)
    ring.stepscope_end(ctypes.c_void_p(8))


def forward():
    time.sleep(0.01)
    for name in ("randn", *("addmm", "relu") * 3, "addmm", "softmax"):
        call(f"aten::{name}")


def train(steps):
    for _ in range(steps):
        forward()
        ring.stepscope_step()


def repeat(action, seconds):
    until = time.monotonic() + seconds
    while time.monotonic() < until:
        action()


def poll():
    call("aten::item")
    time.sleep(0.01)


def two_ranks(busy):
    """Rank 1 is busy in step 8, while rank 0 waits for it."""
    reader, writer = os.pipe()
    rank = int(os.fork() == 0)
    ring.stepscope_place(ctypes.c_int64(rank), ctypes.c_int64(2))
    train(8)
    if rank == 1:
        busy()
        os.write(writer, b".")
    barrier = Call(16, b"gloo:barrier", True, False, -1)
    ring.stepscope_begin_call(ctypes.byref(barrier))
    if rank == 0:
        os.read(reader, 1)
    ring.stepscope_end(ctypes.c_void_p(16))
    train(3)
    if rank == 0:
        os.wait()


def evaluate():
    two_ranks(lambda: repeat(forward, 4))


def wait_for_a_poller():
    two_ranks(lambda: repeat(poll, 60))


def pause():
    train(8)
    print("quiet", os.getpid(), flush=True)
    signal.signal(signal.SIGUSR1, lambda *_: None)
    signal.pause()
    train(3)


def end_as_pytorch_jobs_do():
    import stepscope_attach

    stepscope_attach.report_ending(ring)
    train(8)


def wait_for_data():
    end_as_pytorch_jobs_do()
    time.sleep(600)


def show_an_error():
    """As pytest and consoles do."""
    end_as_pytorch_jobs_do()
    try:
        raise ValueError
    except ValueError as error:
        sys.last_value = error


def pause_every_epoch():
    for _ in range(5):
        train(4)
        time.sleep(2)
    train(4)


def serve():
    for request in range(30):
        if request == 12:
            time.sleep(1.5)
        forward()


def serve_and_hang():
    for _ in range(12):
        forward()
    call("aten::randn", 60)


def generate(choice=("argmax",)):
    for prompt in range(3):
        call("aten::arange")
        for _ in range(4 + prompt):
            for name in ("embedding", *("addmm", "gelu") * 40, *choice, "cat"):
                call(f"aten::{name}")


def search_beams():
    generate(("topk", "add", "topk"))


def pool():
    for _ in range(30):
        if os.fork() == 0:
            call("aten::ones")
            os._exit(0)
        os.wait()
    time.sleep(0.2)
    train(8)


def modelling_pool():
    """The worker runs a model until its passes are in a history."""
    folder = Path(os.environ["OUTPUT"])
    if os.fork() == 0:
        while not any(folder.glob("*.history")):
            forward()
        os._exit(0)
    os.wait()
    train(8)


if __name__ == "__main__":
    globals()[sys.argv[1]]()
