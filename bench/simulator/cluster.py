"""Runs the ranks of a job side by side. They meet only in collectives."""

import statistics
from collections.abc import Sequence

from bench.simulator.events import Log
from bench.simulator.job import Conditions, Job
from bench.simulator.training import Collectives, Rank


def resume(loop: Collectives, end: float) -> tuple[float, float] | None:
    try:
        return loop.send(end)
    except StopIteration:
        return None


def run(job: Job, conditions: Sequence[Conditions]) -> list[Log]:
    ranks = [Rank(job, rank, own) for rank, own in enumerate(conditions)]
    loops = [rank.run() for rank in ranks]
    arrivals = [next(loop, None) for loop in loops]
    while waiting := [arrival for arrival in arrivals if arrival]:
        last_start, transfer = max(waiting)
        arrivals = [resume(loop, last_start + transfer) for loop in loops]
    return [rank.machine.log for rank in ranks]


def mean_step_time(job: Job, logs: Sequence[Log]) -> float:
    """Over the steady steps. A step ends when both host and device are done with it."""
    first = job.steady_steps.start
    return statistics.fmean(
        (log.step_ends[-1] - (log.step_ends[first - 1] if first else log.spans[0].start))
        / len(job.steady_steps)
        for log in logs
    )
