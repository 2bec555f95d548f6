"""The faults that any training or serving loop can have, as their authors would write them."""

import gc
import io
import random
import threading
import time
from collections.abc import Callable

import torch
import torch.distributed as dist
from torch import Tensor

from bench.diagnosis.cases import Case, Fault

# About what one core does in a second. Faults are amounts of work, which a busy machine stretches.
LETTERS_PER_SECOND = 2.5e7
FLOATS_PER_SECOND = 3e8


def tokenize(seconds: float) -> int:
    words = 0
    for letter in "a text, " * int(seconds * LETTERS_PER_SECOND / 8):
        words += letter in " ,"
    return words


def send_metrics(seconds: float) -> None:
    time.sleep(seconds)


def fetch_shard(seconds: float) -> None:
    time.sleep(seconds)


def retry_request(seconds: float) -> None:
    time.sleep(seconds)


def save_checkpoint(seconds: float) -> None:
    torch.save(torch.zeros(100_000), io.BytesIO())
    time.sleep(seconds)  # The storage's time.


def encode_reports(seconds: float, pause: float) -> None:
    while True:
        total = 0
        for number in range(int(seconds * LETTERS_PER_SECOND)):
            total ^= number
        # In parts, or it would run out whenever the stopwatch stops the job.
        for _ in range(6):
            time.sleep(pause / 6)


def running_mean(history: list[Tensor], floats: int) -> float:
    history.append(history[0] if history else torch.ones(floats))
    return float(torch.cat(history).mean())


def describe_samples(kept: list[object], count: int) -> None:
    kept.append([[number] for number in range(count)])
    del kept[:-8]


def reduce_metrics(count: int, at_once: bool) -> None:
    metrics = torch.ones(count)
    for part in [metrics] if at_once else metrics.split(1):
        dist.all_reduce(part)


def clip_scores(scores: Tensor) -> Tensor:
    return (scores - scores.mean()).clamp(-3, 3).softmax(0)


class Planted:
    """A case's faults on one rank. The job calls `visit` at each place, and asks about the rest."""

    def __init__(
        self, case: Case, cured: str, rank: int, after_step: Callable[[int], None]
    ) -> None:
        self.case, self.cured, self.rank, self.after_step = case, cured, rank, after_step
        self.healthy_step = 0.013 if case.job == "generate" else 0.04
        self.steps, self.step = case.steps, 0
        self.history: list[Tensor] = []
        self.kept: list[object] = []
        self.stalled_steps = self.draw_irregular_steps()
        if self.drawn("recompiles"):
            self.clip = torch.compile(clip_scores, backend="aot_eager", dynamic=False)

    def drawn(self, name: str) -> Fault | None:
        """Whether or not it is cured."""
        return next((fault for fault in self.case.faults if fault.name == name), None)

    def has(self, name: str) -> Fault | None:
        return None if name == self.cured else self.drawn(name)

    def seconds(self, fault: Fault) -> float:
        return fault.size * self.healthy_step

    def draw_irregular_steps(self) -> list[int]:
        draw = random.Random(self.case.seed)
        while True:
            a, b, c = sorted(draw.sample(range(4, self.steps - 2), 3))
            if b - a != c - b:
                return [a, b, c]

    def start(self) -> None:
        gc.collect()
        if self.drawn("gc_churn") and not self.has("gc_churn"):
            gc.disable()
        if fault := self.has("threads"):
            torch.set_num_threads(round(torch.multiprocessing.cpu_count() * (1 + 2 * fault.size)))
        if fault := self.has("gil"):
            times = (self.seconds(fault), 0.03)
            threading.Thread(target=encode_reports, args=times, daemon=True).start()

    def end_step(self) -> None:
        self.after_step(self.step)
        self.step += 1

    def visit(self, place: str) -> None:
        for fault in self.case.faults:
            if fault.place == place:
                self.strike(fault, self.step)

    def strike(self, fault: Fault, step: int) -> None:
        seconds, is_cured = self.seconds(fault), fault.name == self.cured
        is_due = step % fault.period == fault.period - 1
        is_mine = self.rank == fault.rank % self.case.ranks
        match fault.name:
            case "gc_churn":
                describe_samples(self.kept, int(seconds * 1e6))
            case "small_reduces":
                reduce_metrics(int(seconds * 3e3), at_once=is_cured)
            case "recompiles":
                self.clip(torch.ones(8 if is_cured else 8 + step // (fault.period + 1)))
            case _ if is_cured:
                pass
            case "python":
                tokenize(seconds)
            case "blocking_log":
                send_metrics(seconds)
            case "gc_call" if step % (fault.period - 2) == 0:
                gc.collect()
            case "checkpoint" if is_due and is_mine:
                save_checkpoint(seconds * fault.period)
            case "stalls" if step in self.stalled_steps and is_mine:
                retry_request(seconds * self.steps / len(self.stalled_steps))
            case "growing_list":
                running_mean(self.history, int(seconds * FLOATS_PER_SECOND * 2 / self.steps))
            case "slow_rank" if is_mine:
                fetch_shard(seconds)
            case "busy_rank" if is_mine:
                tokenize(seconds)
            case "ranks_in_turn" if (step + step // fault.period) % 2 == self.rank:
                fetch_shard(seconds)
            case "leak":
                self.history.append(torch.ones(int(400_000 * (1 + fault.size))))

    def evaluation_batches(self) -> int:
        """A forward pass takes about a third of a step."""
        fault = self.has("evaluation")
        is_due = fault and self.step % fault.period == fault.period - 1
        return round(3 * fault.size * fault.period) if fault and is_due else 0

    def length_factor(self) -> float:
        """Of this rank's inputs in this step. Over the ranks it averages 1."""
        fault = self.has("long_rank") or self.has("lengths")
        if not fault:
            return 1
        turn = self.step * 7 // 3 if fault.name == "lengths" else 0
        spread = 0.25 + 0.4 * fault.size
        return 1 + spread if (fault.rank + turn) % 2 == self.rank else 1 - spread
