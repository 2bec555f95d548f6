import argparse
import json
from dataclasses import asdict
from pathlib import Path

from bench.simulator import KINDS, simulate


def main() -> None:
    parser = argparse.ArgumentParser(
        prog="python3 -m bench.simulator",
        description="Writes the traces of one simulated job, and prints what was planted in it.",
    )
    parser.add_argument("folder", type=Path)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--fault", choices=KINDS, help="without it, the job is healthy")
    args = parser.parse_args()
    # Ranks left by a larger job would be read as part of this one.
    if any(args.folder.glob("*.trace.json*")):
        parser.error(f"{args.folder} already holds traces")

    simulation = simulate(args.seed, args.fault)
    simulation.write(args.folder)
    job = asdict(simulation.job) | {"part": simulation.job.part.name}
    planted = asdict(simulation.planted) if simulation.planted else None
    print(json.dumps({"job": job, "step_ns": simulation.step_ns, "planted": planted}, indent=2))


main()
