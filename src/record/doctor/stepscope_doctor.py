"""`stepscope doctor`, in the job's Python. Arguments: the program's path and its version."""

import sys

if sys.hexversion < 0x030A0000:  # Before anything that an old Python cannot run.
    print("FAIL  Python: " + sys.version.split()[0] + ", " + sys.executable)
    print("      Recording needs 3.10 or later. Name the job's Python with --python.")
    sys.exit(1)

import gzip
import json
import os
import platform
import shutil
import tempfile
from pathlib import Path
from typing import Any

sys.path.insert(0, os.path.dirname(__file__))  # PYTHONSAFEPATH leaves it out.

import stepscope_checks as checks
from stepscope_checks import FAIL, OK, Check, last_line, run
from stepscope_comparison import Trace, compare

WORKLOAD = (sys.executable, "-B", Path(__file__).with_name("stepscope_workload.py"))
# Named one by one, since a report is made public and other variables may hold secrets.
VARIABLES = (
    *("CUDA_VISIBLE_DEVICES", "HIP_VISIBLE_DEVICES", "CUDA_INJECTION64_PATH", "KINETO_USE_DAEMON"),
    *("CXX", "LD_PRELOAD", "LD_LIBRARY_PATH", "PYTHONPATH"),
)


class Report:
    def __init__(self) -> None:
        self.failures = 0

    def add(self, check: Check) -> None:
        self.failures += check.state == FAIL
        print(f"{check.state:<6}{check.topic}: {check.found}", flush=True)
        for line in check.remedy.splitlines():
            print(f"      {line}", flush=True)


def tail(output: str) -> str:
    return "\n".join(output.splitlines()[-12:])


def check_comparison(torch: dict[str, Any], recorded: Path, profiled: Path) -> Check:
    on_gpu = torch["device"] == "cuda" and not torch["hip"]
    try:
        ours = Trace(json.loads(gzip.decompress(recorded.read_bytes())))
        agree = compare(ours, Trace(json.loads(profiled.read_bytes())), on_gpu)
    except (StopIteration, KeyError, ValueError, OSError) as error:
        return Check(FAIL, "Comparison", f"a trace is incomplete: {error!r}", "Please report this.")
    if agree:
        return Check(OK, "Comparison", f"both saw the same on the {'GPU' if on_gpu else 'CPU'}")
    return Check(FAIL, "Comparison", "the traces differ", "Please report this, with the traces.")


def check_device_trace(folder: Path) -> Check:
    """For a device that only PyTorch's profiler sees."""
    for path in folder.glob("device-step*/*.json"):
        events = json.loads(path.read_bytes())["traceEvents"]
        if count := sum(e.get("cat") in ("kernel", "mtia_ccp_events") for e in events):
            return Check(OK, "Device time", f"PyTorch's profiler gave `record` {count} kernels")
    remedy = "Check that torch.profiler alone sees the device, and that no other profiler runs."
    return Check(FAIL, "Device time", "PyTorch's profiler gave `record` no kernel", remedy)


def run_workloads(report: Report, program: str, folder: Path) -> None:
    is_profiled, output = run(*WORKLOAD, folder)
    if not (folder / "torch.json").exists():
        remedy = "Name the job's Python with --python, or install PyTorch in this one."
        return report.add(Check(FAIL, "PyTorch", last_line(output), remedy))
    torch = json.loads((folder / "torch.json").read_text())
    report.add(checks.check_torch(torch))
    report.add(checks.check_driver(torch, checks.driver_cuda_version()))
    if not is_profiled:
        report.add(Check(FAIL, "torch.profiler", "it fails without Stepscope", tail(output)))

    recorded = folder / "recorded"
    flags = ("--output", recorded, "--port", 0, "--slow-step", 0)
    has_ended, output = run(program, "record", *flags, "--", *WORKLOAD)
    report.add(checks.check_cupti(torch, output))
    traces = list(recorded.glob("*.json.gz"))
    if not has_ended or len(traces) != 1:
        found = f"it left {len(traces)} traces, not one" if has_ended else "the workload failed"
        return report.add(Check(FAIL, "Recording", found, tail(output)))
    if "but no operators" in output:
        return report.add(Check(FAIL, "Recording", "it has no operators", tail(output)))
    report.add(Check(OK, "Recording", "the workload ran under `record`"))
    if torch["hip"] or torch["device"] not in ("cpu", "cuda"):
        report.add(check_device_trace(recorded))
    if is_profiled:
        print("      `record` against torch.profiler:")
        report.add(check_comparison(torch, traces[0], folder / "profiled.json"))


def main() -> None:
    program, version = sys.argv[1:]
    os.environ.pop("PYTHONSAFEPATH", None)  # The workload imports its neighbour.
    print(f"Stepscope {version}, {program}, {platform.platform()}")
    for name in VARIABLES:
        if name in os.environ:
            print(f"{name}={os.environ[name]}")
    print()
    report = Report()
    report.add(checks.check_python())
    report.add(checks.check_compiler())
    report.add(checks.check_cache())
    report.add(checks.check_shared_memory())
    report.add(checks.check_memory_reading())
    folder = Path(tempfile.mkdtemp(prefix="stepscope-doctor."))
    try:
        run_workloads(report, program, folder)
    finally:
        if not report.failures or not any(folder.iterdir()):
            shutil.rmtree(folder)
    if not report.failures:
        return print("\nRecording works.")
    kept = f" The traces are kept in {folder}." if folder.exists() else ""
    print(f"\nFailed checks: {report.failures}.{kept}")
    sys.exit(1)


if __name__ == "__main__":
    try:
        main()
    except KeyboardInterrupt:
        sys.exit(130)
