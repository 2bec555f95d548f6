"""Runs a case, given as JSON, with all its faults. It knows nothing of Stepscope."""

import importlib
import multiprocessing
import os
import random
import sys
import tempfile
from collections.abc import Callable
from multiprocessing.process import BaseProcess

import torch
import torch.distributed as dist

from bench.diagnosis.cases import Case
from bench.diagnosis.faults import Planted
from bench.diagnosis.jobs import LOOPS

LIBRARIES = {
    "fsdp": "torch.distributed.fsdp",
    "pipeline": "torch.distributed.pipelining",
    "generate": "transformers.models.gpt2.modeling_gpt2",
}


def run_rank(
    case: Case, cured: str, rank: int, store: str, after_step: Callable[[int], None]
) -> None:
    torch.set_num_threads(1)
    torch.manual_seed(case.seed)
    if case.ranks > 1:
        os.environ["GLOO_SOCKET_IFNAME"] = "lo"
        dist.init_process_group("gloo", f"file://{store}", rank=rank, world_size=case.ranks)
    LOOPS[case.job](Planted(case, cured, rank, after_step), random.Random(case.seed))
    if case.ranks > 1:
        dist.barrier()
        dist.destroy_process_group()


def start_rank(
    case: Case, cured: str, rank: int, store: str, after_step: Callable[[int], None]
) -> BaseProcess:
    """Imports come before the fork, so that all ranks and rounds pay for them once."""
    importlib.import_module("torch._dynamo")
    importlib.import_module(LIBRARIES.get(case.job, "torch"))
    arguments = (case, cured, rank, store, after_step)
    process = multiprocessing.get_context("fork").Process(target=run_rank, args=arguments)
    process.start()
    return process


def main() -> None:
    case = Case.from_json(sys.argv[1])
    with tempfile.TemporaryDirectory() as folder:
        ranks = [
            start_rank(case, "", rank, f"{folder}/store", lambda _: None)
            for rank in range(case.ranks)
        ]
        for process in ranks:
            process.join()
    sys.exit(any(process.exitcode for process in ranks))


if __name__ == "__main__":
    main()
