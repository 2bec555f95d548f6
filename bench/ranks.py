"""`summary` on hundreds of ranks, beside igzip on the same files."""

import shutil
from dataclasses import replace
from pathlib import Path

from bench import inputs
from bench.measure import compare, show
from bench.simulator import Simulation, draw_job, run_job

WORLDS = (128, 256, 512)


def write_world(simulation: Simulation, world: int, folder: Path) -> list[Path]:
    """The simulated ranks as they are, then copies of the healthy ones: still one straggler."""
    distinct = range(simulation.job.ranks)
    healthy = [r for r in distinct if not simulation.planted or r != simulation.planted.rank]
    return [
        simulation.write_rank(folder, r if r in distinct else healthy[r % len(healthy)], r, world)
        for r in range(world)
    ]


def across_ranks(program: Path, folder: Path, rounds: int) -> None:
    job = replace(draw_job(0, nvidia=True), ranks=8, layers=6, steps=7)  # about 1 MB a rank
    simulation = run_job(job, "straggler")
    for world in WORLDS:
        plain, packed = folder / "plain", folder / "gzip"
        packed.mkdir()
        files = write_world(simulation, world, plain)
        archives = [inputs.compress(file).rename(packed / f"{file.name}.gz") for file in files]
        costs = compare(
            {
                "igzip": ["igzip", "-t", *archives],
                "plain": [program, "summary", plain],
                "gzip": [program, "summary", packed],
            },
            rounds,
        )

        size = sum(file.stat().st_size for file in files)
        yardstick = costs.pop("igzip").seconds
        print(f"summary of {world} ranks, {size / 1e6:.0f} MB")
        show("igzip -t, the yardstick", f"{yardstick:.3f} s")
        for name, cost in costs.items():
            ratio = f"{cost.seconds / yardstick:.2f} x the yardstick"
            show(
                name,
                f"{cost.seconds:.3f} s",
                f"{ratio}, {cost.seconds / world * 1e3:.2f} ms a rank",
            )
        show("peak memory", f"{max(cost.peak_bytes for cost in costs.values()) / 1e6:.0f} MB")
        shutil.rmtree(plain)
        shutil.rmtree(packed)
