"""What a seed decides about a job, and the conditions that a fault changes."""

import random
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

from bench.simulator.model import ELEMENT_BYTES, Model, build, device_time
from bench.simulator.parts import PARTS, Part


@dataclass(frozen=True)
class Job:
    seed: int
    part: Part
    ranks: int
    steps: int  # whole ones; a cut-off step comes on top
    layers: int
    tokens: int
    width: int
    # Shares of a step's device time.
    host_share: float
    loader_share: float
    memory_share: float  # of the device, at the peak
    first_step: Literal["steady", "slow", "compiles"]
    last_step: Literal["whole", "empty", "cut"]
    reads_loss: bool

    @cached_property
    def model(self) -> Model:
        return build(self.part, self.layers, self.tokens, self.width)

    @cached_property
    def device_time(self) -> float:
        return device_time(self.model.ops)

    @cached_property
    def dispatch_time(self) -> float:
        """Host time for one operator, the Python around it included."""
        return self.host_share * self.device_time / len(self.model.ops)

    @property
    def steady_steps(self) -> range:
        return range(0 if self.first_step == "steady" else 1, self.steps)

    def transfer_time(self, elements: int) -> float:
        """A ring all-reduce on a healthy network."""
        sent = elements * ELEMENT_BYTES * 2 * (self.ranks - 1) / self.ranks
        return 15 + sent / self.part.bus_bytes_per_us

    def random(self, purpose: str) -> random.Random:
        """A stream for each purpose, so that a fault's draws leave the others as they were."""
        return random.Random(f"{self.seed} {purpose}")


def draw_job(seed: int, *, distributed: bool = False, nvidia: bool = False) -> Job:
    rng = random.Random(seed)
    part, ranks = rng.choice(PARTS), rng.choice((1, 1, 2, 2, 3, 4, 4, 6, 8))
    return Job(
        seed=seed,
        part=PARTS[seed % 2] if nvidia and not part.is_nvidia else part,
        ranks=max(ranks, 2) if distributed else ranks,
        steps=rng.randint(6, 12),
        layers=rng.randint(3, 9),
        tokens=rng.choice((4096, 6144, 8192)),
        width=rng.choice((2048, 2560, 3072)),
        host_share=rng.uniform(0.15, 0.4),
        loader_share=rng.uniform(0.002, 0.008),
        memory_share=rng.uniform(0.3, 0.8),
        first_step=rng.choice(("steady", "steady", "slow", "compiles")),
        last_step=rng.choice(("whole", "whole", "empty", "cut")),
        reads_loss=rng.random() < 0.5,
    )


@dataclass(frozen=True)
class Conditions:
    """How one rank departs from health. The defaults are healthy."""

    model: Model | None = None
    dispatch_factor: float = 1
    device_factor: float = 1
    network_factor: float = 1
    overlaps_comm: bool = True
    loader_delay: float = 0
    host_delay: float = 0
    items_per_op: float = 0
    pageable_copy_time: float = 0
    memory_share: float | None = None
    allocator_stall: float = 0
    leak_bytes: int = 0
    # Keyed by step.
    pauses: Mapping[int, float] = field(default_factory=dict)
    compiles: Mapping[int, float] = field(default_factory=dict)
    throttles: Mapping[int, float] = field(default_factory=dict)
