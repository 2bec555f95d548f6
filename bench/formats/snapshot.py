"""`summary` of a 200 MB memory snapshot, beside Python's pickle.load."""

import pickle
import random
import sys
from pathlib import Path
from typing import Any

from bench.measure import compare, show

BLOCKS_PER_STEP = 2000
STEPS = 128


def write(path: Path, steps: int = STEPS) -> None:
    """As PyTorch does with its defaults: frames are shared, and each call has a list of 75."""
    rng = random.Random(0)
    native = [{"name": f"at::native::f{n}()", "filename": "??", "line": 0} for n in range(500)]
    python = [{"name": "forward", "filename": "model.py", "line": n} for n in range(300)]
    stacks = [rng.sample(native, 60) + rng.sample(python, 15) for _ in range(BLOCKS_PER_STEP)]
    history: list[dict[str, Any]] = []

    def note(action: str, block: int, frames: list[dict[str, Any]]) -> None:
        history.append(
            {
                "action": action,
                "addr": (1 << 40) + (block << 23),
                "size": 1 << 23,
                "stream": 0,
                "time_us": 1_780_000_000_000_000 + 10 * len(history),
                "compile_context": "N/A",
                "user_metadata": "",
                "frames": frames,
            }
        )

    for _ in range(steps):
        for block, stack in enumerate(stacks):
            note("alloc", block, list(stack))
        for block, stack in enumerate(stacks):
            frames = list(stack)
            note("free_requested", block, frames)
            note("free_completed", block, frames)
    segment = {"device": 0, "address": 1 << 40, "total_size": BLOCKS_PER_STEP << 23, "blocks": []}
    with path.open("wb") as file:
        pickle.dump({"segments": [segment], "device_traces": [history]}, file)


def measure(program: Path, folder: Path, rounds: int) -> None:
    path = folder / "snapshot.pickle"
    write(path)
    # It leaves without freeing, which is no part of loading.
    load = "import os, pickle, sys; kept = pickle.load(open(sys.argv[1], 'rb')); os._exit(0)"
    costs = compare(
        {"summary": [program, "summary", path], "pickle.load": [sys.executable, "-c", load, path]},
        rounds,
    )
    print(f"A memory snapshot of {path.stat().st_size / 1e6:.0f} MB")
    for name, cost in costs.items():
        ratio = cost.seconds / costs["summary"].seconds
        show(name, f"{cost.seconds:.2f} s", f"{ratio:.1f} x, {cost.peak_bytes / 1e6:.0f} MB")
    path.unlink()
