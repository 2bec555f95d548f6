"""Plants a fault in a job, and measures its cost against the same job without it."""

from dataclasses import dataclass
from pathlib import Path

from bench.simulator import cluster, faults
from bench.simulator.events import Log
from bench.simulator.job import Conditions, Job, draw_job
from bench.simulator.kineto import Writer

SMALLEST_SHARE, LARGEST_SHARE = 0.15, 0.5  # of the faulty step
SIZING_ATTEMPTS = 5


@dataclass(frozen=True)
class Planted:
    kind: str
    variant: str
    rank: int | None
    cost_ns: int | None  # per steady step


@dataclass(frozen=True)
class Simulation:
    job: Job
    logs: list[Log]
    planted: Planted | None = None

    @property
    def step_ns(self) -> int:
        return round(1000 * cluster.mean_step_time(self.job, self.logs))

    def write(self, folder: Path) -> list[Path]:
        return [self.write_rank(folder, r, r, self.job.ranks) for r in range(self.job.ranks)]

    def write_rank(self, folder: Path, simulated: int, rank: int, world: int) -> Path:
        """Writes the `simulated` rank's trace, stamped as `rank` of `world`."""
        folder.mkdir(parents=True, exist_ok=True)
        path = folder / f"rank{rank}.pt.trace.json"
        path.write_text(Writer(self.job, self.logs[simulated], rank, world).text())
        return path


def run_job(job: Job, kind: str | None = None) -> Simulation:
    healthy = Simulation(job, cluster.run(job, [Conditions()] * job.ranks))
    if kind is None:
        return healthy
    healthy_step = cluster.mean_step_time(job, healthy.logs)
    share = job.random("size").uniform(SMALLEST_SHARE + 0.01, LARGEST_SHARE - 0.02)
    extra = wanted = healthy_step * share / (1 - share)
    for _ in range(SIZING_ATTEMPTS):
        fault = faults.FAULTS[kind](job, job.random("fault"), extra)
        logs = cluster.run(job, fault.per_rank(job))
        if kind in faults.COST_NO_TIME:
            return Simulation(job, logs, Planted(kind, fault.variant, fault.rank, None))
        cost = cluster.mean_step_time(job, logs) - healthy_step
        if SMALLEST_SHARE <= cost / (healthy_step + cost) <= LARGEST_SHARE:
            break
        extra += wanted - cost
    return Simulation(job, logs, Planted(kind, fault.variant, fault.rank, round(1000 * cost)))


def simulate(seed: int, kind: str | None = None) -> Simulation:
    """The seed's job, given a second rank or another GPU if the fault needs one."""
    job = draw_job(seed, distributed=kind in faults.NEED_RANKS, nvidia=kind in faults.NEED_NVIDIA)
    return run_job(job, kind)
