"""A seeded model of multi-rank GPU training that writes traces with faults of known cost.

It shares no code and no formula with the analyses that it tests.
"""

from bench.simulator.faults import FAULTS
from bench.simulator.job import draw_job
from bench.simulator.simulation import Planted, Simulation, run_job, simulate

KINDS = tuple(FAULTS)

__all__ = ["KINDS", "Planted", "Simulation", "draw_job", "run_job", "simulate"]
