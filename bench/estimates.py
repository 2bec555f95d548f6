"""Estimated savings against what the real cure saves."""

import statistics
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path

from bench.measure import Command, rows_of, show

JOB = Path(__file__).resolve().parent / "curable_job.py"
# Faults of that job, and the finding that each should get.
CURES = {
    "fusion": "unfused_kernels",
    "attention": "unfused_attention",
    "optimizer": "unfused_optimizer",
    "batching": "unbatched_loop",
}


def step_ns(program: Path, folder: Path) -> float:
    steps = rows_of(program, "report", "steps", folder)
    return statistics.fmean(step["duration_ns"] for step in steps)


def one_round(program: Path, python: Path, fault: str) -> tuple[float, float, float]:
    """The step before the cure, the predicted saving and the measured one, in milliseconds."""
    with tempfile.TemporaryDirectory(prefix="stepscope-job-") as name:
        command: Command = [python, JOB, fault, name]
        result = subprocess.run(command, capture_output=True, text=True, timeout=900)
        if result.returncode != 0:
            raise RuntimeError(f"{JOB.name} {fault}: exit {result.returncode}: {result.stderr}")
        before, after = (step_ns(program, Path(name, part)) for part in ("before", "after"))
        findings = rows_of(program, "report", "findings", Path(name, "before"))
    predicted = sum(row["lost_ns"] for row in findings if row["kind"] == CURES[fault])
    return before / 1e6, predicted / 1e6, (before - after) / 1e6


def show_saving(what: str, step: float, predicted: float, measured: float) -> None:
    error = f"{predicted / measured - 1:+.0%}" if measured > 0 else "no saving"
    figures = f"{predicted:.2f} ms predicted, {measured:.2f} ms measured, of {step:.2f} ms"
    show(what, error if predicted else "no finding", figures)


def measure(program: Path, python: Path, faults: Sequence[str], rounds: int) -> None:
    print("Predicted against measured saving of the real cure; target 30%")
    for fault in faults:
        results = []
        for _ in range(rounds):
            results.append(one_round(program, python, fault))
            show_saving(f"  {fault}", *results[-1])
        show_saving(f"{fault}, median", *map(statistics.median, zip(*results, strict=True)))
