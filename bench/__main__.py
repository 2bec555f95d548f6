import argparse
import random
import tempfile
from dataclasses import replace
from pathlib import Path

from bench import (
    daemon,
    estimates,
    extremes,
    findings,
    history,
    inputs,
    ranks,
    reader,
    recorder,
    replay,
    sampler,
)
from bench.diagnosis import cases, score
from bench.formats import dumps, nsight, snapshot
from bench.gpu import measure as gpu
from bench.simulator import KINDS, draw_job, run_job


def simulated_trace(folder: Path) -> Path:
    """One rank of a healthy job, a few MB. Every step is steady, so that it can be repeated."""
    job = replace(draw_job(0, nvidia=True), ranks=2, layers=12, steps=16)
    job = replace(job, first_step="steady", last_step="whole", reads_loss=True)
    return run_job(job).write_rank(folder, 0, 0, job.ranks)


def chosen_cures(args: argparse.Namespace, known: dict[str, str]) -> list[str]:
    return [cure for cure in args.cure or known if cure in known]


def first_seed(args: argparse.Namespace) -> int:
    return random.randrange(10**7, 10**9) if args.first_seed is None else int(args.first_seed)


def measure_diagnosis(args: argparse.Namespace, folder: Path) -> None:
    first, jobs = first_seed(args), tuple(args.job or cases.JOBS)
    seeds = range(first, first + args.jobs)
    score.measure(args.program, args.torch, args.keep or folder, seeds, jobs, args.load)


def measure_replay(args: argparse.Namespace, folder: Path) -> None:
    parts = args.part or replay.PARTS
    if "fidelity" in parts:
        replay.fidelity(args.program, args.sets)
    if "studies" in parts:
        replay.studies(args.program, args.sets)
    if "cures" in parts:
        replay.cures(args.program, args.torch, chosen_cures(args, replay.CURES), args.rounds)
    if "simulated" in parts:
        findings.score(args.program, args.jobs, first_seed(args), args.fault or KINDS)
    if "large" in parts:
        replay.large(args.program, args.baseline, folder / "pipeline", args.ranks, args.rounds)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python3 -m bench")
    parser.add_argument("program", type=Path)
    parser.add_argument(
        "--only",
        choices=(
            "reader",
            "viewer",
            "ranks",
            "diagnosis",
            "findings",
            "replay",
            "estimates",
            "daemon",
            "recorder",
            "sampler",
            "history",
            "extremes",
            "formats",
            "scale",
            "gpu",
        ),
    )
    parser.add_argument("--torch", type=Path, default=Path("build/torch-newest/bin/python"))
    parser.add_argument("--trace", type=Path, help="the trace to grow; plain or gzip")
    parser.add_argument("--peers", type=Path, help="a Python that has bench/requirements.txt")
    parser.add_argument("--no-peers", action="store_true")
    parser.add_argument("--rounds", type=int, default=9)
    parser.add_argument("--jobs", type=int, help="faulty jobs, and as many healthy")
    parser.add_argument("--first-seed", type=int, help="of the jobs to score")
    parser.add_argument("--fault", action="append", choices=KINDS, help="to plant; all by default")
    cures = [*replay.CURES, *estimates.CURES]
    parser.add_argument("--cure", action="append", choices=cures, help="all by default")
    group = parser.add_argument_group("diagnosis")
    group.add_argument("--job", action="append", choices=cases.JOBS, help="all by default")
    group.add_argument("--load", type=int, default=0, help="busy processes beside the jobs")
    group.add_argument("--keep", type=Path, help="a folder for the recordings, to score them again")
    group = parser.add_argument_group("replay")
    group.add_argument("--part", action="append", choices=replay.PARTS, help="all by default")
    group.add_argument("--sets", type=int, help="only so many sets of real traces")
    group.add_argument("--ranks", type=int, default=4096, help="of the large pipeline")
    group.add_argument("--baseline", type=Path, help="another build, to time beside this one")
    args = parser.parse_args()
    if args.jobs is None:
        args.jobs = 2 * len(cases.CAUSES) if args.only == "diagnosis" else 200
    if min(args.rounds, args.jobs) < 1:
        parser.error("--rounds and --jobs must be at least 1")
    own = {"replay": replay.CURES, "estimates": estimates.CURES}.get(args.only)
    if own and not set(args.cure or ()) <= set(own):
        parser.error(f"with --only {args.only}, --cure must be one of {', '.join(own)}")
    if args.sets is not None and args.sets < 1:
        parser.error("--sets must be at least 1")
    if args.ranks < 1 or args.ranks % (2 * replay.STAGES):
        parser.error(f"--ranks must be a positive multiple of {2 * replay.STAGES}")

    with tempfile.TemporaryDirectory(prefix="stepscope-bench-") as name:
        folder = Path(name)
        if args.only in (None, "reader", "viewer", "scale"):
            source = args.trace or simulated_trace(folder)
            large = inputs.grow(source, folder / "large.json", 10**9 - 10**6)
        if args.only == "scale":  # It needs 11 GB of disk, and as much memory for the file cache.
            reader.at_ten_times(args.program, source, large)
        if args.only in (None, "viewer"):
            from bench import viewer, viewer_whatif  # Only this part needs Playwright.

            viewer.in_browser(args.program, large)
            viewer.on_many_ranks(args.program, folder / "world")
            viewer_whatif.time_what_ifs(args.program, folder / "replayed")
        if args.only in (None, "reader"):
            reader.beside_igzip(args.program, large, folder, args.rounds)
            reader.without_marks(args.program, large, folder, args.rounds)
            reader.many_names(args.program, args.baseline, folder, args.rounds)
            if args.peers and not args.no_peers:
                reader.beside_peers(args.program, source, folder, args.rounds, args.peers)
        if args.only in (None, "ranks"):
            ranks.across_ranks(args.program, folder, args.rounds)
        if args.only in (None, "daemon"):
            daemon.measure(args.program, args.torch, folder)
        if args.only in (None, "recorder"):
            recorder.measure(args.program, args.torch, folder, args.baseline)
        if args.only in (None, "sampler"):
            spy = args.peers.with_name("py-spy") if args.peers and not args.no_peers else None
            sampler.measure(args.program, args.torch, spy, folder, args.rounds)
        if args.only in (None, "history"):
            history.measure(args.program, folder)
        if args.only in (None, "extremes"):
            extremes.measure(args.program, folder)
        if args.only in (None, "formats"):
            nsight.measure(args.program, folder, args.rounds)
            snapshot.measure(args.program, folder, args.rounds)
            dumps.measure(args.program, folder, args.rounds, args.torch)
        if args.only in (None, "replay"):
            measure_replay(args, folder)
        if args.only in (None, "estimates"):
            faults = chosen_cures(args, estimates.CURES)
            estimates.measure(args.program, args.torch, faults, args.rounds)
        if args.only == "diagnosis":  # It needs the machine to itself for twenty minutes.
            measure_diagnosis(args, folder)
        if args.only == "gpu":  # It needs an NVIDIA GPU, and a --torch that can use it.
            gpu.faults(args.torch)
            gpu.observers(args.program, args.torch, folder, args.rounds)
    if args.only == "findings":  # The replay's simulated part, on seeds that stay the same.
        findings.score(args.program, args.jobs, args.first_seed or 0, args.fault or KINDS)


if __name__ == "__main__":
    main()
