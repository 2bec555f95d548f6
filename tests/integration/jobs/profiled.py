"""A job that meets the recorder's use of PyTorch's profiler: profiled.py HABIT OUTPUT"""

import os
import sys
import threading
import time
from pathlib import Path

import stepscope
import torch

habit, output = sys.argv[1], Path(sys.argv[2])
torch.set_num_threads(1)
torch.manual_seed(0)
model = torch.nn.Linear(8, 8)
optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
is_profiling = torch.autograd._profiler_enabled


def train(steps):
    for _ in range(steps):
        time.sleep(0.005)
        model(torch.randn(4, 8)).sum().backward()
        optimizer.step()


def train_until_traces(count):
    while len(list(output.glob("device-step*/[!.]*"))) < count:
        train(1)


def unseen_device():
    """As on a device that the recorder has no source for."""
    torch.xpu.is_initialized = lambda: True
    torch.xpu.is_current_stream_capturing = lambda: False
    torch.xpu.synchronize = lambda: time.sleep(0.5)
    real = torch.autograd.profiler.profile
    torch.autograd.profiler.profile = lambda use_device, **named: real(**named)
    train(20)


def requests():
    unseen_device()
    stepscope.dump()
    train_until_traces(2)
    print("ready for a signal", flush=True)
    train_until_traces(3)
    print("ready for capture", flush=True)
    train_until_traces(4)


def own_profiler():
    train(8)
    assert is_profiling()
    with torch.autograd.profiler.profile() as profiler:
        train(7)
    assert sum(event.name == "aten::randn" for event in profiler.function_events) == 7
    stepscope.dump()
    for _ in range(60):
        train(1)
        assert not is_profiling()


def interruptions():
    sys.modules["stepscope_profiler"].LEAST_PATIENCE = 2
    train(7)
    assert is_profiling()
    if os.fork() == 0:
        train(20)
        os._exit(0)
    assert os.wait()[1] == 0
    while is_profiling():  # As in a long evaluation.
        time.sleep(0.01)
    stepscope.dump()
    while not is_profiling():
        train(1)
    sys.exit(7)


def compiled():
    """Neither the graphs nor the weights may depend on the recorder."""
    graphs = []

    def backend(graph, _):
        graphs.append(len(graph.graph.nodes))
        return graph

    step = torch.compile(lambda: optimizer.step(), backend=backend)
    for _ in range(14):
        model(torch.randn(4, 8)).sum().backward()
        step()
    print("outcome", graphs, model.weight.sum().item())


def marks_without_a_device():
    for _ in range(15):
        model(torch.randn(4, 8))
        stepscope.end_step()


def side_thread():
    thread = threading.Thread(target=train, args=(8,))
    thread.start()
    thread.join()


globals()[habit]()
