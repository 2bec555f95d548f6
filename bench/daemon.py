"""The daemon at rest, one capture of a real job, and a request to many daemons."""

import os
import re
import subprocess
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from bench.measure import Command, show

IDLE_SECONDS = 60
DAEMONS = 256
JOB = "import time, torch\nwhile True: torch.ones(64, 64).mm(torch.ones(64, 64)); time.sleep(0.01)"


@contextmanager
def running(program: Path, *flags: str | Path) -> Iterator[tuple[int, str]]:
    """Yields the daemon's process id and address."""
    command = [program, "daemon", "--port", "0", *flags]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as daemon:
        assert daemon.stderr
        try:
            lines = (re.search(r"Listening on (.*)\.", line) for line in daemon.stderr)
            yield daemon.pid, next(filter(None, lines))[1]
        finally:
            daemon.terminate()


def cpu_seconds(pid: int) -> float:
    tasks = Path(f"/proc/{pid}/task").iterdir()
    return sum(int((task / "schedstat").read_text().split()[0]) for task in tasks) / 1e9


def seconds_of(command: Command) -> float:
    start = time.perf_counter()
    subprocess.run(command, check=True, capture_output=True)
    return time.perf_counter() - start


def with_a_job(program: Path, python: Path, folder: Path) -> None:
    with running(program, "--jsonl", folder / "samples", "--", python, "-c", JOB) as (pid, _):
        time.sleep(12)
        before = cpu_seconds(pid)
        time.sleep(IDLE_SECONDS)
        share = (cpu_seconds(pid) - before) / IDLE_SECONDS
        show("idle, with a job and telemetry", f"{share:.3%}", "of a core")
        peak = re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[0]
        show("its peak memory", f"{int(peak) * 1024 / 1e6:.1f} MB")
        times = [seconds_of([program, "capture", "--output", folder / "out"]) for _ in range(3)]
        show("500 ms capture to summary, slowest of 3", f"{max(times):.2f} s")


def across_daemons(program: Path) -> None:
    with ExitStack() as stack:
        daemons = [
            stack.enter_context(running(program, "--", "sleep", "600")) for _ in range(DAEMONS)
        ]
        hosts = ",".join(address for _, address in daemons)
        times = [seconds_of([program, "capture", "--list", "--hosts", hosts]) for _ in range(5)]
        show(f"a request to {DAEMONS} daemons, slowest of 5", f"{max(times):.2f} s")


def measure(program: Path, python: Path, folder: Path) -> None:
    print("The daemon")
    os.environ["STEPSCOPE_RUNTIME_DIR"] = str(folder / "run")
    os.environ["XDG_CONFIG_HOME"] = str(folder / "config")
    with_a_job(program, python, folder)
    across_daemons(program)
