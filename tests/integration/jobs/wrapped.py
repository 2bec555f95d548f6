"""Prints how the functions that the recorder wraps behave."""

import inspect
import multiprocessing
import os
import pickle

import numpy
import torch
import torch.distributed as dist
from torch.distributed import distributed_c10d as c10d


class Holder:
    leave = os._exit


def show(function, *given, **named):
    try:
        print(repr(function(*given, **named)), flush=True)
    except Exception as error:
        print(repr(error), flush=True)


def exit_code(function, *given, **named):
    child = multiprocessing.get_context("fork").Process(target=function, args=given, kwargs=named)
    child.start()
    child.join()
    return child.exitcode


torch.ones(1)
for wrong in ((), (None,), ("1",), (1.0,), (1, 2), (2**31,), (numpy.ones(2),)):
    show(os._exit, *wrong)
show(os._exit, code=1)
for status in (numpy.int64(3), torch.tensor(4), True, 256, -1):
    show(exit_code, os._exit, status)
show(exit_code, os._exit, status=5)
show(exit_code, Holder().leave, 6)
show(lambda: pickle.loads(pickle.dumps(os._exit)) is os._exit)
for function in (os._exit, c10d._update_default_pg, c10d._new_process_group_helper):
    print(function.__name__, inspect.signature(function))
show(c10d._update_default_pg, pg=None)
show(c10d._update_default_pg)

os.environ["GLOO_SOCKET_IFNAME"] = "lo"
dist.init_process_group("gloo", store=dist.HashStore(), rank=0, world_size=1)
show(dist.new_group, [1])
show(dist.all_gather, [torch.ones(3)], torch.ones(2))
show(lambda: dist.all_reduce(torch.ones(2), async_op=True).get_future().wait())
print("done", flush=True)
os._exit(numpy.int64(0))
