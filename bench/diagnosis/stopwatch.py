"""Times the cures of each case that it reads, and prints their mean steps in seconds, as JSON.

A shared machine changes its speed by a third from one second to the next. So the faulty job and
each cured one live side by side and take turns of a few steps, while the others are stopped.
"""

import json
import multiprocessing
import os
import signal
import sys
import tempfile
import time
from contextlib import ExitStack
from functools import partial
from multiprocessing.connection import Connection

from bench.diagnosis.cases import CAUSES, Case
from bench.diagnosis.launch import start_rank

STEPS_IN_A_TURN = 4
PATIENCE_SECONDS = 120


def wait_for_turn(pipe: Connection, step: int) -> None:
    if step % STEPS_IN_A_TURN == 0:
        pipe.send(time.monotonic())
        pipe.recv()


class Contestant:
    """All ranks of a job with one fault cured, or none."""

    def __init__(self, case: Case, cured: str, store: str) -> None:
        self.seconds = 0.0
        self.pipes, self.ranks = [], []
        for rank in range(case.ranks):
            own, theirs = multiprocessing.Pipe()
            process = start_rank(case, cured, rank, store, partial(wait_for_turn, theirs))
            theirs.close()
            os.setpgid(process.pid or 0, 0)  # So that a loader's workers stop with it.
            self.pipes.append(own)
            self.ranks.append(process)

    def send(self, sign: signal.Signals) -> None:
        for process in self.ranks:
            if process.pid:
                os.killpg(process.pid, sign)

    def finish_turn(self) -> float:
        if not all(pipe.poll(PATIENCE_SECONDS) for pipe in self.pipes):
            raise TimeoutError("A job has stopped.")
        self.send(signal.SIGSTOP)
        return float(max(pipe.recv() for pipe in self.pipes))

    def take_turn(self) -> None:
        self.send(signal.SIGCONT)
        start = time.monotonic()
        for pipe in self.pipes:
            pipe.send(None)
        self.seconds += self.finish_turn() - start

    def end(self) -> None:
        self.send(signal.SIGKILL)
        for process in self.ranks:
            process.join()


def mean_steps(case: Case) -> dict[str, float]:
    """By the fault that is cured, and under "" with none."""
    cures = ["", *(fault.name for fault in case.faults if CAUSES[fault.name].costs_time)]
    with tempfile.TemporaryDirectory() as folder, ExitStack() as stack:
        jobs = {cure: Contestant(case, cure, f"{folder}/store-{cure}") for cure in cures}
        for job in jobs.values():
            stack.callback(job.end)
        for job in jobs.values():
            job.finish_turn()
        for _ in range(case.steps // STEPS_IN_A_TURN):
            for job in jobs.values():
                job.take_turn()
    return {cure: job.seconds / (case.steps - 1) for cure, job in jobs.items()}


if __name__ == "__main__":
    for line in sys.stdin:
        print(json.dumps(mean_steps(Case.from_json(line))), flush=True)
