"""`summary` on one large trace, beside igzip and beside the tools it replaces."""

import subprocess
from pathlib import Path

from bench import extremes, inputs, spans
from bench.measure import Command, compare, run_once, show

PEERS = {"HolisticTraceAnalysis": "hta", "torch-tb-profiler": "tb"}


def beside_igzip(program: Path, plain: Path, folder: Path, rounds: int) -> None:
    damaged = inputs.with_stray_quotes(plain, folder / "damaged.json")
    files = {"plain": plain, "gzip": inputs.compress(plain)}
    files["our own gzip"] = inputs.compress_in_parts(plain, folder / "parts.json.gz")
    files |= {"plain, stray quotes": damaged, "gzip, stray quotes": inputs.compress(damaged)}
    commands: dict[str, Command] = {"igzip": ["igzip", "-t", files["gzip"]]}
    commands |= {name: [program, "summary", path] for name, path in files.items()}
    costs = compare(commands, rounds)

    size = plain.stat().st_size
    print(f"summary of {size / 1e6:.0f} MB")
    show("igzip -t, the yardstick", f"{costs['igzip'].seconds:.3f} s")
    for name in ("plain", "gzip"):
        clean, quoted = costs[name].seconds, costs[f"{name}, stray quotes"].seconds
        show(name, f"{clean:.3f} s", f"{clean / costs['igzip'].seconds:.2f} x the yardstick")
        show(f"{name}, stray quotes", f"{quoted:.3f} s", f"{quoted / clean:.2f} x the clean file")
    ours = costs["our own gzip"].seconds
    show("our own gzip", f"{ours:.3f} s", f"{ours / costs['igzip'].seconds:.2f} x the yardstick")
    peak = max(costs[name].peak_bytes for name in files)
    show("peak memory", f"{peak / 1e6:.0f} MB", f"{peak / size:.2f} x the plain size")


def without_marks(program: Path, marked: Path, folder: Path, rounds: int) -> None:
    bare = inputs.without_marks(marked, folder / "unmarked.json")
    costs = compare({path.stem: [program, "summary", path] for path in (marked, bare)}, rounds)
    table = subprocess.check_output([program, "report", "steps", bare, "--format", "csv"])
    seconds = costs[bare.stem].seconds
    show(
        f"no marks, {len(table.splitlines()) - 1} steps found",
        f"{seconds:.3f} s",
        f"{seconds / costs[marked.stem].seconds:.2f} x the marked file",
    )
    bare.unlink()


def many_names(program: Path, baseline: Path | None, folder: Path, rounds: int) -> None:
    trace = spans.write(extremes.names(10**6), folder / "names.json")
    programs = {"ours": program} | ({"baseline": baseline} if baseline else {})
    costs = compare({name: [path, "summary", trace] for name, path in programs.items()}, rounds)
    seconds = costs["ours"].seconds
    ratio = f"{seconds / costs['baseline'].seconds:.2f} x the baseline" if baseline else ""
    show("a million distinct names", f"{seconds:.3f} s", ratio)
    trace.unlink()


def beside_peers(program: Path, source: Path, folder: Path, rounds: int, python: Path) -> None:
    trace = inputs.grow(source, folder / "medium.json", 250 * 10**6)
    ours = compare({"ours": [program, "summary", trace]}, rounds)["ours"]
    print(f"overview of {trace.stat().st_size / 1e6:.0f} MB")
    show("stepscope", f"{ours.seconds:.3f} s")
    for name, key in PEERS.items():
        try:
            cost = run_once([python, Path(__file__).with_name("peer_overview.py"), key, trace])
        except subprocess.CalledProcessError as error:
            show(name, "failed", error.stderr.decode().strip().splitlines()[-1][:60])
            continue
        time, memory = cost.seconds / ours.seconds, cost.peak_bytes / ours.peak_bytes
        show(name, f"{cost.seconds:.1f} s", f"{time:.0f} x our time, {memory:.0f} x our memory")


def at_ten_times(program: Path, source: Path, large: Path) -> None:
    print("Ten times the trace")
    huge = inputs.grow(source, large.with_name("huge.json"), 10 * large.stat().st_size)
    costs = compare({path.stem: [program, "summary", path] for path in (large, huge)}, 3)
    small, big = costs[large.stem], costs[huge.stem]
    show(
        f"{huge.stat().st_size / 1e9:.1f} GB",
        f"{big.seconds:.2f} s",
        f"{big.seconds / small.seconds:.1f} × the time",
    )
    show(
        "peak memory",
        f"{big.peak_bytes / 1e6:.0f} MB",
        f"{big.peak_bytes / small.peak_bytes:.1f} ×",
    )
