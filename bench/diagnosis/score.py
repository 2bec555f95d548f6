"""Holds each recording's first finding against the planted cause and its timed cure."""

import statistics
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from bench.diagnosis.cases import CAUSES, Case, Fault, draw_faulty, draw_healthy
from bench.diagnosis.trials import Timing, Trials, busy_processes
from bench.measure import rows_of, show

# Of two faults, either may come first if the smaller saves this much of the larger.
AS_LARGE = 0.8


@dataclass(frozen=True)
class Outcome:
    case: Case
    timing: Timing
    findings: list[dict[str, Any]]

    def saving(self, fault: Fault) -> float:
        return self.timing[""] - self.timing[fault.name]

    def costliest(self) -> list[Fault]:
        if len(self.case.faults) < 2:
            return list(self.case.faults)
        most = max(map(self.saving, self.case.faults))
        return [
            fault for fault in self.case.faults if self.saving(fault) >= min(most, AS_LARGE * most)
        ]

    def named_first(self) -> Fault | None:
        """The costliest fault, if the first finding names it and its cure does save time."""
        for fault in self.costliest() if self.findings else ():
            cause, first = CAUSES[fault.name], self.findings[0]
            has_rank = not cause.names_rank or first["rank"] == fault.rank
            is_named = first["kind"] == cause.finding and cause.word in first["message"]
            if is_named and has_rank and (not cause.costs_time or self.saving(fault) > 0):
                return fault
        return None

    @property
    def is_right(self) -> bool:
        return self.named_first() is not None if self.case.faults else not self.findings

    @property
    def blames_only_the_load(self) -> bool:
        return bool(self.findings) and all("other processes" in f["message"] for f in self.findings)

    @property
    def error(self) -> float | None:
        """Of a right finding's saving. One that predicts nothing is off by all of it."""
        fault = self.named_first()
        if fault is None or not CAUSES[fault.name].costs_time:
            return None
        return float(self.findings[0]["lost_ns"] or 0) / 1e9 / self.saving(fault) - 1

    @property
    def change_of_pace(self) -> float | None:
        """From the recording to the timing of the same faulty job. No prediction can know it."""
        if self.error is None or not self.findings[0]["share"]:
            return None
        recorded_step = float(self.findings[0]["lost_ns"] / self.findings[0]["share"]) / 1e9
        return recorded_step / self.timing[""] - 1

    def __str__(self) -> str:
        found = ", ".join(f"{f['kind']} {(f['lost_ns'] or 0) / 1e6:.1f}" for f in self.findings[:3])
        if not self.timing:
            return f"found {found or 'nothing'}"
        timed = ", ".join(f"{self.saving(fault) * 1e3:.1f}" for fault in self.case.faults)
        return f"found {found or 'nothing'}; cures save {timed} of {self.timing[''] * 1e3:.1f} ms"


def judge(program: Path, trials: Trials, case: Case) -> Outcome:
    timing = trials.run(case)
    # Sub-folders hold what the recorder wrote early, for a slow step.
    traces = sorted(trials.traces(case).glob("*.json.gz"))
    outcome = Outcome(case, timing, rows_of(program, "report", "findings", *traces))
    if case.faults or not outcome.is_right:
        verdict = "right" if outcome.error is None else f"{outcome.error:+.0%}"
        show(case.name, verdict if outcome.is_right else "WRONG", str(outcome))
    return outcome


def report(title: str, outcomes: Sequence[Outcome]) -> None:
    def rate(what: str, hits: list[bool], target: str = "") -> None:
        if hits:
            show(what, f"{sum(hits)} of {len(hits)}", f"{statistics.fmean(hits):.1%}{target}")

    print(title)
    faulty = [outcome for outcome in outcomes if outcome.case.faults]
    rate("the planted cause comes first", [o.is_right for o in faulty], "; target 95%")
    rate("  of two faults, the costlier", [o.is_right for o in faulty if len(o.case.faults) > 1])
    if errors := sorted(abs(o.error) for o in faulty if o.error is not None):
        note = f"nine in ten under {errors[len(errors) * 9 // 10]:.0%}; target 10%"
        show("median error of its saving", f"{statistics.median(errors):.1%}", note)
    if paces := [(o.error, p) for o in faulty if o.error and (p := o.change_of_pace) is not None]:
        noise = statistics.median(abs(pace) for _, pace in paces)
        show("  the same job's step, from run to run", f"{noise:.1%}", "the machine's noise")
        of_share = statistics.median(abs((1 + error) / (1 + pace) - 1) for error, pace in paces)
        show("  of its saving as a share of the step", f"{of_share:.1%}")
    healthy = [outcome for outcome in outcomes if not outcome.case.faults]
    rate("healthy runs with a finding", [not o.is_right for o in healthy], "; target 2%")
    rate("  only that other processes take the cores", [o.blames_only_the_load for o in healthy])


def measure(
    program: Path, python: Path, folder: Path, seeds: range, jobs: tuple[str, ...], load: int
) -> None:
    print(f"verdicts on real jobs, seeds {seeds[0]} to {seeds[-1]}, beside {load} busy processes")
    cases = [draw(seed, jobs) for seed in seeds for draw in (draw_faulty, draw_healthy)]
    with busy_processes(load), ExitStack() as stack:
        trials = Trials(program, python, folder, stack)
        outcomes = [judge(program, trials, case) for case in cases]
    for job in jobs:
        report(job, [outcome for outcome in outcomes if outcome.case.job == job])
    report("all jobs", outcomes)
