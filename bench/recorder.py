"""The flight recorder beside torch.profiler, at the same detail.

`python3 -m bench.recorder PROGRAM operators|ending` runs one part alone.
"""

import argparse
import json
import os
import shutil
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

from bench.measure import Command, show

HERE = Path(__file__).parent
SCRIPT = HERE / "recorded_job.py"
TRACES = "recorded"
Figures = dict[str, float]


def figures(command: Command) -> Figures:
    output = subprocess.run(command, check=True, capture_output=True, text=True).stdout
    printed: Figures = json.loads(output.splitlines()[0])
    return printed


def recording(program: Path, folder: Path, command: Command, *flags: str) -> Command:
    """Also clears the way for its traces."""
    os.environ["XDG_CONFIG_HOME"] = str(folder / "config")
    shutil.rmtree(folder / TRACES, ignore_errors=True)
    return [program, "record", "--output", folder / TRACES, "--port", "0", *flags, "--", *command]


def operators(program: Path, python: Path, folder: Path) -> float:
    """Returns the nanoseconds that the recorder adds to each, without shapes."""
    added = figures(recording(program, folder, [python, SCRIPT, "added_time", "ours"]))
    for detail in ("", " with shapes"):
        ours, theirs, empty = (added[name + detail] for name in ("recorder", "profiler", "empty"))
        ratio = f"{ours / theirs:.2f} × torch.profiler's {theirs:.0f} ns"
        show(f"added time per operator{detail}", f"{ours:.0f} ns", ratio)
        show("  of an empty observer", f"{empty:.0f} ns", f"{empty / theirs:.2f} ×")
    return added["recorder"]


def wait_for_summary(program: Path, python: Path, folder: Path) -> float:
    command = recording(program, folder, [python, SCRIPT, "train_and_end"], "--slow-step", "0")
    result = subprocess.run(command, check=True, capture_output=True, text=True)
    now = time.monotonic()
    job, _, summary = result.stdout.partition("\n")
    if "made room for the latest" not in result.stderr or not summary:
        raise RuntimeError(f"The ring was not full, or no summary came: {result.stderr}")
    return now - float(json.loads(job)["end"])


def ending(program: Path, python: Path, folder: Path, baseline: Path | None, rounds: int) -> None:
    programs = [program, baseline] if baseline else [program]
    turns = [[wait_for_summary(each, python, folder) for each in programs] for _ in range(rounds)]
    ours, *theirs = map(statistics.median, zip(*turns, strict=True))
    ratio = f"{ours / theirs[0]:.2f} × the baseline's {theirs[0]:.2f} s" if theirs else ""
    show("from the job's end to the summary", f"{ours:.2f} s", ratio)


def measure(program: Path, python: Path, folder: Path, baseline: Path | None) -> None:
    print("The recorder")

    def recorded(command: Command, *flags: str) -> Figures:
        return figures(recording(program, folder, command, *flags))

    def both(job: str) -> tuple[Figures, Figures]:
        return recorded([python, SCRIPT, job, "ours"]), figures([python, SCRIPT, job, "theirs"])

    added = operators(program, python, folder)
    ending(program, python, folder, baseline, rounds=5)

    ours, theirs = both("slowdown")
    ratio = f"± {ours['error']:.2%}; torch.profiler {theirs['share']:.2%} ± {theirs['error']:.2%}"
    show("slowdown of a ResNet-18 step", f"{ours['share']:.2%}", ratio)

    ours, theirs = both("writing")
    ratio = f"{ours['quiet'] * 1e3:.2f} ms without writing; torch.profiler {theirs['pause']:.1f} s"
    show("longest pause while a trace is written", f"{ours['pause'] * 1e3:.2f} ms", ratio)

    show("times the job blocked in five writes", str(ours["waits"]))

    recorded([python, SCRIPT, "fill_ring", "ours"], "--buffer", "2", "--slow-step", "0")
    [trace] = json.loads(
        subprocess.check_output([program, "report", "traces", folder / TRACES, "--format", "json"])
    )
    calls = trace["operators"] + trace["annotations"]
    show("ResNet-18's operators at that added time", f"{calls * added / trace['duration_ns']:.2%}")
    size = (2 << 20) / calls
    show("memory per operator", f"{size:.0f} B", f"torch.profiler {theirs['bytes']:.0f} B")

    native = folder / "native_scope"
    source = HERE / "native_scope.cc"
    subprocess.run(
        ["c++", "-O2", f"-I{HERE.parent / 'include'}", source, "-o", native, "-ldl"], check=True
    )
    ours = recorded([native])
    show(
        "a native scope",
        f"{ours['scope']:.0f} ns",
        f"{ours['scope'] / ours['clocks']:.2f} × two clock reads",
    )


def main() -> None:
    parser = argparse.ArgumentParser(prog="python3 -m bench.recorder")
    parser.add_argument("program", type=Path)
    parser.add_argument("part", choices=("operators", "ending"))
    parser.add_argument("--torch", type=Path, default=Path("build/torch-newest/bin/python"))
    parser.add_argument("--baseline", type=Path, help="another build, whose ending is timed too")
    parser.add_argument("--rounds", type=int, default=5, help="of the ending")
    args = parser.parse_args()
    if args.rounds < 1:
        parser.error("--rounds must be at least 1")
    with tempfile.TemporaryDirectory(prefix="stepscope-bench-") as name:
        if args.part == "operators":
            operators(args.program, args.torch, Path(name))
        else:
            ending(args.program, args.torch, Path(name), args.baseline, args.rounds)


if __name__ == "__main__":
    main()
