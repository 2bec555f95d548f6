"""sampled_job.py JOB: what the sampler's tests watch. It prints a line of JSON once ready."""

import asyncio
import ctypes
import itertools
import json
import os
import random
import sys
import threading
import time
import warnings
import zlib


def ready(**facts):
    print(json.dumps({"pid": os.getpid(), **facts}), flush=True)


def start(function, name, *args):
    thread = threading.Thread(target=function, name=name, args=args, daemon=True)
    thread.start()
    return thread


def stack_of(frame):
    outer = stack_of(frame.f_back) if frame.f_back else []
    code = frame.f_code
    return [*outer, [code.co_name, code.co_filename, code.co_firstlineno, frame.f_lineno]]


def resting():
    """Threads at rest in stacks of every kind, and Python's own account of them."""
    parked = []

    def park(*_):
        parked.append(None)
        time.sleep(1000)

    def recurse(depth):
        return recurse(depth - 1) if depth else park()

    def inner():
        yield park()

    def outer():
        yield from inner()

    async def awaited():
        park()

    async def awaiting():
        await awaited()

    class Made:
        def __init__(self, parks):
            if parks:
                park()

    def construct():
        for turn in range(2000):  # Often enough for the call to be specialised.
            Made(turn == 1999)

    names = {"park": park}
    source = "def größe():\n 函数()\ndef 函数():\n 𠀀()\ndef 𠀀():\n" + " x = 1\n" * 300
    source += "\n" * 5000 + " return (\n  park(\n" + "\n" * 200 + "x))"
    exec(compile(source, "/données/模型😀.py", "exec"), names)
    cases = {
        "deep": lambda: recurse(700),
        "generator": lambda: list(outer()),
        "coroutine": lambda: asyncio.run(awaiting()),
        "through C": lambda: sorted([1], key=park),
        "constructor": construct,
        "名前": names["größe"],
    }
    threads = [start(function, name) for name, function in cases.items()]
    vars(threads[0])  # Its attributes now live in a dict.
    while len(parked) < len(threads):
        time.sleep(0.01)
    while True:
        frames = sys._current_frames()
        stacks = {t.name: [t.native_id, stack_of(frames[t.ident])] for t in threads}
        if all(stack[-1][3] == stack[-1][2] + 2 for _, stack in stacks.values()):
            break
    ready(threads=stacks)
    time.sleep(1000)


def forked():
    def in_child():
        ready()
        sys.stdin.read()
        os._exit(0)

    warnings.simplefilter("ignore", DeprecationWarning)
    start(time.sleep, "only in the parent", 1000)
    if os.fork() == 0:
        in_child()
    os.wait()


def contended():
    """The main thread keeps the GIL. One thread wants it, and one does not."""

    def want():
        while True:
            time.sleep(0.001)

    start(want, "wanting")
    start(threading.Event().wait, "idle")
    ready()
    ctypes.PyDLL(None).sleep(1000)


def leaf_a():
    pass


def leaf_b():
    pass


def middle_a():
    leaf_a()


def middle_b():
    leaf_b()


def numbers():
    while True:
        yield leaf_a()


def calling(end):
    for _ in numbers():
        for _ in range(20):
            middle_a()
            middle_b()
        if time.perf_counter() > end:
            return


def looping(end):
    while time.perf_counter() < end:
        for _ in range(100):
            pass


def native(end):
    while time.perf_counter() < end:
        zlib.crc32(bytes(100_000))  # Without the GIL.


def shares():
    """Prints each function's seconds when its input closes."""
    spent = dict.fromkeys(("calling", "looping", "native"), 0.0)
    reader = start(sys.stdin.read, "reader")
    ready()
    while reader.is_alive():
        for function, seconds in ((calling, 0.005), (looping, 0.003), (native, 0.002)):
            began = time.perf_counter()
            function(began + seconds)
            spent[function.__name__] += time.perf_counter() - began
    print(json.dumps(spent))


def regenerated():
    """Functions that take each other's addresses. Only `even_*` calls `even`."""

    def even():
        time.sleep(0.002)

    def odd():
        time.sleep(0.002)

    ready()
    for turn in itertools.count():
        callee = random.choice((even, odd))
        name = f"{callee.__name__:_<5}{turn % 1000:03}"
        names = {"callee": callee}
        exec(compile(f"def {name}(): callee()", "made.py", "exec"), names)
        names.pop(name)()


def churning():
    def brief(depth):
        return brief(depth - 1) if depth else sum(range(200))

    ready()
    while True:
        for thread in [start(brief, "brief", 30) for _ in range(4)]:
            thread.join()


def damaged():
    """One thread's code object has lost its name."""

    def spoiled():
        parked.set()
        time.sleep(1000)

    parked = threading.Event()
    start(spoiled, "spoiled")
    parked.wait()
    code = spoiled.__code__
    words = (ctypes.c_uint64 * 20).from_address(id(code))
    words[list(words).index(id(code.co_name))] = 8
    ready()
    time.sleep(1000)


def replaced():
    """Becomes the Python named by its input."""
    ready()
    python = sys.stdin.readline().strip()
    os.execv(python, [python, __file__, "contended"])


def guarded():
    ctypes.CDLL(None).prctl(4, 0, 0, 0, 0)  # PR_SET_DUMPABLE
    ready()
    time.sleep(1000)


globals()[sys.argv[1]]()
