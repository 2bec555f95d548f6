"""The sampler of Python's stacks, beside py-spy and torch.profiler's with_stack=True."""

import gzip
import json
import os
import shutil
import signal
import statistics
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from bench.measure import Command, show

JOB = Path(__file__).with_name("sampled_job.py")
# Sets the scene for a turn, and gives the word that tells the job which kind it is.
Turn = Callable[[], AbstractContextManager[str]]


class Job:
    def __init__(self, process: subprocess.Popen[str]) -> None:
        self.process = process
        ids = self.answer()
        self.pid: int = ids["pid"]
        self.parent: int = ids["parent"]  # Under `record`, the process that samples.

    def answer(self) -> Any:
        assert self.process.stdout
        return json.loads(self.process.stdout.readline())

    def seconds(self, turn: Turn) -> float:
        with turn() as mode:
            print(mode, file=self.process.stdin, flush=True)
            return float(self.answer())


@dataclass(frozen=True)
class Bench:
    program: Path
    python: Path
    spy: Path | None
    folder: Path

    @property
    def traces(self) -> Path:
        return self.folder / "sampled"

    def record(self, *flags: str) -> Command:
        shutil.rmtree(self.traces, ignore_errors=True)
        quiet = ["--port", "0", "--slow-step", "0"]
        return [self.program, "record", "--output", self.traces, *quiet, *flags, "--"]

    @contextmanager
    def job(self, name: str, wrapper: Command = ()) -> Iterator[Job]:
        command: Command = [*wrapper, self.python, JOB, name, str(os.getpid())]
        log = self.folder / "sampled.log"
        with log.open("w") as errors:
            pipe = subprocess.PIPE
            process = subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=errors, text=True)
        try:
            yield Job(process)
        finally:
            process.communicate()
            if process.returncode != 0:
                raise RuntimeError(f"{name}: exit {process.returncode}: {log.read_text()}")

    @contextmanager
    def spying(self, job: Job, *flags: str) -> Iterator[int]:
        """py-spy at its default of 100 Hz, like ours, and like ours on idle threads too."""
        assert self.spy
        output: Command = ["--format", "raw", "--output", self.folder / "spied.txt"]
        command: Command = [self.spy, "record", "--idle", "--pid", str(job.pid), *output, *flags]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as spy:
            assert spy.stdout
            try:
                if not any("Sampling process" in line for line in spy.stdout):
                    raise RuntimeError("py-spy did not start")
                yield spy.pid
            finally:
                spy.send_signal(signal.SIGINT)
                spy.stdout.read()


def only_saying(mode: str) -> Turn:
    return lambda: nullcontext(mode)


@contextmanager
def stopped(pid: int) -> Iterator[str]:
    os.kill(pid, signal.SIGSTOP)
    try:
        yield "off"
    finally:
        os.kill(pid, signal.SIGCONT)


def slowdown(job: Job, off: Turn, on: Turn, pairs: int) -> tuple[float, float]:
    """The median and its standard error. Turns alternate, so that the machine's drift cancels."""
    ratios = []
    for pair in range(pairs + 1):
        times = {turn: job.seconds(turn) for turn in ((off, on) if pair % 2 else (on, off))}
        ratios.append(times[on] / times[off] - 1)
    low, median, high = statistics.quantiles(ratios[1:])
    return median, 0.93 * (high - low) / pairs**0.5


def show_slowdowns(bench: Bench, name: str, title: str, rounds: int) -> None:
    def row(what: str, result: tuple[float, float]) -> None:
        show(what, f"{result[0]:.2%}", f"± {result[1]:.2%}")

    with bench.job(name, bench.record()) as job:
        off, on = partial(stopped, job.parent), only_saying("on")
        row(f"slowdown of {title}", slowdown(job, off, on, 30 * rounds))

    with bench.job(name) as job:

        @contextmanager
        def spied(*flags: str) -> Iterator[str]:
            with bench.spying(job, *flags):
                yield "off"

        plain = only_saying("off")
        for flags in ((), ("--nonblocking",)) if bench.spy else ():
            result = slowdown(job, plain, partial(spied, *flags), 8 * rounds)
            row(" ".join(("  py-spy", *flags)), result)
        with_stack = only_saying("with_stack")
        row("  with_stack=True", slowdown(job, plain, with_stack, 2 * rounds))


def share_of_a_core(pid: int, seconds: float) -> float:
    def used() -> int:
        # The clock of a process, as clock_getcpuclockid makes it.
        return time.clock_gettime_ns(~pid << 3 | 2)

    time.sleep(1)  # Past the start.
    before = used()
    time.sleep(seconds)
    return (used() - before) / 1e9 / seconds


def events_and_rate(bench: Bench) -> tuple[list[dict[str, Any]], float]:
    """Of the trace that was written when the job ended."""
    newest = max(bench.traces.rglob("*.json.gz"), key=lambda path: path.stat().st_mtime)
    trace = json.loads(gzip.decompress(newest.read_bytes()))
    return trace["traceEvents"], 1e9 / trace["sampling"]["interval_ns"]


def show_processor_time(bench: Bench, seconds: float) -> None:
    def recording(*flags: str) -> float:
        with bench.job("threads", bench.record(*flags)) as job:
            return share_of_a_core(job.parent, seconds)

    rest = recording("--sample-rate", "0")
    ours = recording() - rest
    note = f"at {events_and_rate(bench)[1]:.0f} Hz; the rest of `record` takes {rest:.2%}"
    show("share of a core, 4 threads of 50 frames", f"{ours:.2%}", note)
    if bench.spy:
        with bench.job("threads") as job, bench.spying(job, "--nonblocking") as spy:
            theirs = share_of_a_core(spy, seconds)
        show("  py-spy --nonblocking", f"{theirs:.2%}", f"{theirs / ours:.1f} × ours")


def show_shares(bench: Bench) -> None:
    with bench.job("shares", bench.record()) as job:
        spent: dict[str, float] = job.answer()
    events, _ = events_and_rate(bench)
    sampled = [event for event in events if event.get("args", {}).get("sampled")]
    errors = []
    for name, seconds in spent.items():
        seen = sum(event["dur"] for event in sampled if event["name"].endswith(f": {name}")) / 1e6
        errors.append(abs(seen - seconds) / sum(spent.values()) * 100)
    show("worst error in a function's share, 10 s", f"{max(errors):.2f}", "points")


def measure(program: Path, python: Path, spy: Path | None, folder: Path, rounds: int) -> None:
    print("The sampler")
    os.environ["XDG_CONFIG_HOME"] = str(folder / "config")
    bench = Bench(program, python, spy, folder)
    show_slowdowns(bench, "python_loop", "a Python-heavy loop", rounds)
    show_slowdowns(bench, "resnet18", "a ResNet-18 step", rounds)
    show_processor_time(bench, seconds=2 * rounds)
    show_shares(bench)
