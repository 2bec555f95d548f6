"""Draws a job and its faults from a seed."""

import json
import math
import random
from dataclasses import asdict, dataclass

DATA_PARALLEL = ("ddp", "fsdp", "recurrent", "experts", "wavenet", "graph")
TRANSFORMERS = ("ddp", "fsdp", "pipeline")
TWO_RANKS = (*DATA_PARALLEL, "pipeline")
TRAINING = (*TWO_RANKS, "convnet")
JOBS = (*TRAINING, "generate")


@dataclass(frozen=True)
class Cause:
    """What the first finding has to say, and where the fault can be planted."""

    finding: str
    word: str  # In its message.
    jobs: tuple[str, ...]
    names_rank: bool = False
    costs_time: bool = True


CAUSES = {
    "python": Cause("python_overhead", "tokenize", JOBS),
    "blocking_log": Cause("python_overhead", "send_metrics", JOBS),
    "gc_call": Cause("garbage_collection", "", JOBS),
    "gc_churn": Cause("garbage_collection", "", JOBS),
    "gil": Cause("gil_contention", "encode_reports", JOBS),
    "threads": Cause("cpu_contention", "too many threads", TWO_RANKS),
    "checkpoint": Cause("periodic_work", "save_checkpoint", JOBS),
    "evaluation": Cause("periodic_work", "evaluat", (*DATA_PARALLEL, "convnet")),
    "stalls": Cause("slow_step", "retry_request", JOBS),
    "growing_list": Cause("drift", "running_mean", JOBS),
    "no_cache": Cause("drift", "", ("generate",)),
    "recompiles": Cause("recompilation", "", TRAINING),
    "optimizer": Cause("unfused_optimizer", "AdamW", TRAINING),
    "attention": Cause("unfused_attention", "", TRANSFORMERS),
    "plain_formulas": Cause("unfused_kernels", "", ("ddp", "fsdp")),
    "slow_rank": Cause("straggler", "fetch_shard", DATA_PARALLEL, names_rank=True),
    "busy_rank": Cause("straggler", "tokenize", DATA_PARALLEL, names_rank=True),
    "ranks_in_turn": Cause("rotating_straggler", "fetch_shard", DATA_PARALLEL),
    "long_rank": Cause("imbalance", "", DATA_PARALLEL, names_rank=True),
    "lengths": Cause("imbalance", "", DATA_PARALLEL),
    "small_reduces": Cause("exposed_comm", "all_reduce", TWO_RANKS),
    "heavy_stage": Cause("pipeline_imbalance", "", ("pipeline",), names_rank=True),
    "bubble": Cause("pipeline_bubble", "", ("pipeline",)),
    "slow_transform": Cause("data_loading", "jitter_colours", ("convnet",)),
    "few_workers": Cause("data_loading", "read_file", ("convnet",)),
    "leak": Cause("memory_growth", "", TRAINING, costs_time=False),
}


@dataclass(frozen=True)
class Fault:
    name: str
    size: float  # Roughly what it costs, in healthy steps.
    rank: int
    place: str  # "input", "layer" or "logging"
    period: int


@dataclass(frozen=True)
class Case:
    job: str
    seed: int
    faults: tuple[Fault, ...]

    @property
    def name(self) -> str:
        return "-".join((str(self.seed), self.job, *(fault.name for fault in self.faults)))

    @property
    def ranks(self) -> int:
        return 2 if self.job in TWO_RANKS else 1

    @property
    def steps(self) -> int:
        """One to warm up, and the rest. Memory is read only a few times a second."""
        leaks = any(fault.name == "leak" for fault in self.faults)
        return 1 + (120 if leaks else 64 if self.job == "generate" else 32)

    def to_json(self) -> str:
        return json.dumps(asdict(self))

    @staticmethod
    def from_json(text: str) -> "Case":
        fields = json.loads(text)
        return Case(fields["job"], fields["seed"], tuple(Fault(**own) for own in fields["faults"]))


def draw_fault(draw: random.Random, name: str, job: str, rank: int) -> Fault:
    # A pipeline's layers run once for each micro-batch.
    places = ("input", "logging") if job == "pipeline" else ("input", "layer", "logging")
    size = math.exp(draw.uniform(math.log(0.4), math.log(1.5)))
    return Fault(name, round(size, 2), rank, draw.choice(places), draw.randint(5, 8))


def draw_faulty(seed: int, jobs: tuple[str, ...]) -> Case:
    """Consecutive seeds go through all faults. A quarter get a second one, with another finding."""
    draw = random.Random(seed)
    names = [name for name, cause in CAUSES.items() if set(cause.jobs) & set(jobs)]
    first = names[seed % len(names)]
    job = draw.choice([job for job in CAUSES[first].jobs if job in jobs])
    chosen = [first]
    if draw.random() < 0.25 and CAUSES[first].costs_time:
        others = [
            name
            for name, cause in CAUSES.items()
            if job in cause.jobs and cause.costs_time and cause.finding != CAUSES[first].finding
        ]
        chosen.append(draw.choice(others))
    # On different ranks, two faults would hide each other, and neither cure would save anything.
    rank = draw.randrange(2)
    return Case(job, seed, tuple(draw_fault(draw, name, job, rank) for name in chosen))


def draw_healthy(seed: int, jobs: tuple[str, ...]) -> Case:
    return Case(jobs[seed % len(jobs)], seed, ())
