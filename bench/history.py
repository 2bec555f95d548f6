"""The recorder's own memory, and the size of its history, over a million steps."""

import json
import os
import subprocess
import sys
from pathlib import Path

from bench.measure import Command, rows_of, show


def measure(program: Path, folder: Path) -> None:
    print("The recorder over a million steps")
    os.environ["XDG_CONFIG_HOME"] = str(folder / "config")
    traces, job = folder / "long", Path(__file__).parent / "long_job.py"
    command: Command = [program, "record", "--output", traces, "--port", "0", "--buffer", "2"]
    with subprocess.Popen([*command, "--", sys.executable, job], stdout=subprocess.PIPE) as run:
        assert run.stdout
        levels = [f"{level / 2**20:.0f}" for level in json.loads(run.stdout.readline())]
        show("its memory in the last tenth", f"{levels[-1]} MiB", f"by tenth: {' '.join(levels)}")
        run.stdout.read()
    [history] = traces.glob("*.history")
    rows = rows_of(program, "report", "history", traces, "--columns", "steps")
    steps = f"{sum(row['steps'] for row in rows):,} steps in {len(rows):,} rows"
    show("the history on disk", f"{history.stat().st_size / 2**20:.1f} MiB", steps)
