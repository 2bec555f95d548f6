"""The viewer's What if on 64 ranks: the wait for an answer at each position of a slider."""

import json
import statistics
import time
from dataclasses import replace
from pathlib import Path

from bench.measure import show
from bench.ranks import write_world
from bench.simulator import draw_job, run_job
from bench.viewer import get, serving

WORLD = 64
FACTORS = [position / 20 for position in range(20)]


def time_what_ifs(program: Path, folder: Path) -> None:
    job = replace(draw_job(0, nvidia=True), ranks=8, layers=6, steps=7)  # about 1 MB a rank
    write_world(run_job(job, "straggler"), WORLD, folder)
    print(f"what if on {WORLD} ranks; target 200 ms")
    with serving(program, folder) as url:
        run = json.loads(get(url, "state", {}))["runs"][0]["name"]
        ops = json.loads(get(url, "table", {"run": run, "name": "ops", "sort": "device_self_ns"}))
        name = ops["rows"][0][[column["name"] for column in ops["columns"]].index("name")]

        def milliseconds(changes: dict[str, object]) -> float:
            start = time.perf_counter()
            get(url, "whatif", {"run": run, **changes})
            return (time.perf_counter() - start) * 1e3

        show("first answer, which builds the graphs", f"{milliseconds({}):.0f} ms")
        sliders: dict[str, list[dict[str, object]]] = {
            name: [{"scale": name, "factor": factor} for factor in FACTORS],
            "host": [{"host": factor} for factor in FACTORS],
            "network": [{"comm": factor} for factor in FACTORS],
            "network, balanced": [{"comm": factor, "balance": 1} for factor in FACTORS],
        }
        for label, positions in sliders.items():
            times = [milliseconds(changes) for changes in positions]
            median = f"{statistics.median(times):.0f} ms"
            show(f"{label}, median", median, f"the slowest {max(times):.0f} ms")
