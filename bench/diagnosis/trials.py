"""Records each case once, and times it with and without each of its faults."""

import json
import shutil
import subprocess
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from bench.diagnosis.cases import CAUSES, Case

ROOT = Path(__file__).resolve().parents[2]
# The mean step in seconds, unrecorded: by the fault that is cured, and under "" with none.
Timing = dict[str, float]


@contextmanager
def busy_processes(count: int) -> Iterator[None]:
    """Each is busy and idle in turn, for up to 0.4 s at a time."""
    loop = (
        "import random, time\n"
        "while True:\n"
        "    until = time.monotonic() + random.uniform(0, 0.4)\n"
        "    while time.monotonic() < until: pass\n"
        "    time.sleep(random.uniform(0, 0.4))"
    )
    with ExitStack() as stack:
        for _ in range(count):
            stack.callback(stack.enter_context(subprocess.Popen([sys.executable, "-c", loop])).kill)
        yield


class Trials:
    """Keeps each case in a folder of its own, and runs only those that are not there yet."""

    def __init__(self, program: Path, python: Path, folder: Path, stack: ExitStack) -> None:
        self.program, self.python = program.absolute(), python.absolute()
        self.folder, self.stack = folder.absolute(), stack
        self.stopwatches: dict[str, subprocess.Popen[str]] = {}

    def traces(self, case: Case) -> Path:
        return self.folder / case.name / "traces"

    def run(self, case: Case) -> Timing:
        result = self.folder / case.name / "timing.json"
        if not result.exists():
            self.record(case)
            result.write_text(json.dumps(self.time_cures(case)))
        return dict(json.loads(result.read_text()))

    def record(self, case: Case) -> None:
        shutil.rmtree(self.traces(case), ignore_errors=True)
        job = (str(self.python), "-m", "bench.diagnosis.launch", case.to_json())
        command = (str(self.program), "record", "--output", str(self.traces(case)), "--", *job)
        done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, timeout=600)
        if done.returncode != 0:
            raise RuntimeError(f"{case.name}: exit {done.returncode}: {done.stderr}")
        (self.folder / case.name / "output.txt").write_text(done.stdout + done.stderr)

    def time_cures(self, case: Case) -> Timing:
        if not any(CAUSES[fault.name].costs_time for fault in case.faults):
            return {}
        # One for each kind of job, so that the collector has as much to scan as in the recording.
        if case.job not in self.stopwatches:
            pipe, command = subprocess.PIPE, (str(self.python), "-m", "bench.diagnosis.stopwatch")
            process = subprocess.Popen(command, cwd=ROOT, stdin=pipe, stdout=pipe, text=True)
            self.stopwatches[case.job] = self.stack.enter_context(process)
        stopwatch = self.stopwatches[case.job]
        assert stopwatch.stdout
        print(case.to_json(), file=stopwatch.stdin, flush=True)
        return dict(json.loads(stopwatch.stdout.readline()))
