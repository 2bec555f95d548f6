"""The flight recorder beside torch.profiler, at the same detail."""

import json
import os
import shutil
import subprocess
from pathlib import Path

from bench.measure import Command, show

HERE = Path(__file__).parent
Figures = dict[str, float]


def figures(command: Command) -> Figures:
    output = subprocess.run(command, check=True, capture_output=True, text=True).stdout
    printed: Figures = json.loads(output.splitlines()[0])
    return printed


def measure(program: Path, python: Path, folder: Path) -> None:
    print("The recorder")
    os.environ["XDG_CONFIG_HOME"] = str(folder / "config")
    traces, script = folder / "recorded", HERE / "recorded_job.py"

    def recorded(command: Command, *flags: str) -> Figures:
        shutil.rmtree(traces, ignore_errors=True)
        return figures(
            [program, "record", "--output", traces, "--port", "0", *flags, "--", *command]
        )

    def both(job: str, *detail: str) -> tuple[Figures, Figures]:
        ours = recorded([python, script, job, "ours", *detail], *(f"--{word}" for word in detail))
        return ours, figures([python, script, job, "theirs", *detail])

    added = []
    for detail in ((), ("shapes",)):
        ours, theirs = both("added_time", *detail)
        added.append(ours["ns"])
        ratio = f"{ours['ns'] / theirs['ns']:.2f} × torch.profiler's {theirs['ns']:.0f} ns"
        show(", with ".join(("added time per operator", *detail)), f"{ours['ns']:.0f} ns", ratio)

    ours, theirs = both("slowdown")
    ratio = f"± {ours['error']:.2%}; torch.profiler {theirs['share']:.2%} ± {theirs['error']:.2%}"
    show("slowdown of a ResNet-18 step", f"{ours['share']:.2%}", ratio)

    ours, theirs = both("writing")
    ratio = f"{ours['quiet'] * 1e3:.2f} ms without writing; torch.profiler {theirs['pause']:.1f} s"
    show("longest pause while a trace is written", f"{ours['pause'] * 1e3:.2f} ms", ratio)

    show("times the job blocked in five writes", str(ours["waits"]))

    recorded([python, script, "fill_ring", "ours"], "--buffer", "2", "--slow-step", "0")
    [trace] = json.loads(
        subprocess.check_output([program, "report", "traces", traces, "--format", "json"])
    )
    calls = trace["operators"] + trace["annotations"]
    show(
        "ResNet-18's operators at that added time", f"{calls * added[0] / trace['duration_ns']:.2%}"
    )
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
