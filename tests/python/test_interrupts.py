"""Each script would run for ever if the GIL were held or the signal ignored."""

import os

from .conftest import BASE, run_python

ENDLESS_LOAD = """
import os, signal, sys, threading, stepscope

def write():
    events = b'{"ph": "X", "cat": "cpu_op", "name": "a", "pid": 1, "tid": 1, "ts": 1, "dur": 1},'
    with open(sys.argv[1], "wb", buffering=0) as pipe:
        # More than a pipe holds, so the load has begun once this returns.
        pipe.write(b'{"traceEvents": [' + events * 50_000)
        os.kill(os.getpid(), signal.SIGINT)
        try:
            while True:
                pipe.write(events + b" " * 4096)
        except BrokenPipeError:
            print("closed")

signal.signal(signal.SIGINT, signal.default_int_handler)
writer = threading.Thread(target=write)
writer.start()
try:
    stepscope.open(sys.argv[1])
except KeyboardInterrupt:
    writer.join()
    print("interrupted")
"""

ENDLESS_QUERY = """
import signal, sys, stepscope

traces = stepscope.open(sys.argv[1])
# Counts processor time, which only the query uses.
signal.signal(signal.SIGVTALRM, signal.default_int_handler)
try:
    signal.setitimer(signal.ITIMER_VIRTUAL, 0.1)
    traces.sql("with recursive n(i) as (select 1 union all select i from n) select count(*) from n")
except KeyboardInterrupt:
    print("interrupted", traces.sql("select 1 as one").rows())
"""


def test_other_threads_run_during_a_load_and_ctrl_c_stops_it(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    result = run_python("-c", ENDLESS_LOAD, tmp_path / "pipe")
    assert (result.stdout, result.stderr) == ("closed\ninterrupted\n", "")


def test_ctrl_c_stops_a_query_and_the_traces_stay_usable():
    result = run_python("-c", ENDLESS_QUERY, BASE)
    assert (result.stdout, result.stderr) == ("interrupted [{'one': 1}]\n", "")
