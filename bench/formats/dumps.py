"""`summary` of 4,096 ranks' flight-recorder dumps, and of 64 beside PyTorch's analyser."""

import pickle
from pathlib import Path

from bench.measure import Command, compare, rows_of, show

ENTRIES = 2000
ANALYSER = "from torch.distributed.flight_recorder.fr_trace import main; main()"


def dump(ranks: int, waits: bool, count: int = ENTRIES) -> bytes:
    """A wrapped ring of NCCL's. If it `waits`, it ends in a collective that has not ended."""
    frames = [{"name": "f", "filename": "/env/torch/module.py", "line": n} for n in range(3)]
    frames += [{"name": "train", "filename": "train.py", "line": n} for n in range(12)]
    entries = []
    for number in range(5000 + waits, 5000 + waits + count):
        is_open = number == 5000 + count
        time = 1_790_000_000_000_000_000 + number * 1_000_000
        entries.append(
            {
                "frames": list(frames),
                "record_id": number,
                "pg_id": 0,
                "process_group": ("0", "default_pg"),
                "thread_name": "python",
                "thread_id": "139992236717888",
                "collective_seq_id": number + 1,
                "p2p_seq_id": 0,
                "op_id": number + 1,
                "profiling_name": "nccl:all_reduce",
                "time_created_ns": time,
                "input_sizes": [[1024 + number % 20]],
                "input_dtypes": ["Float"],
                "output_sizes": [[1024 + number % 20]],
                "output_dtypes": ["Float"],
                "state": "scheduled" if is_open else "completed",
                "time_discovered_started_ns": None,
                "time_discovered_completed_ns": None if is_open else time + 500_000,
                "retired": not is_open,
                "timeout_ms": 600_000,
                "is_p2p": False,
            }
        )
    world = {"name": "0", "desc": "default_pg", "ranks": str(list(range(ranks)))}
    top = {"version": "2.10", "pg_config": {"0": world}, "pg_status": {}, "entries": entries}
    return pickle.dumps(top, 2)


def write(folder: Path, ranks: int) -> Path:
    """Rank 1 never arrives. The others' files are hard links to one, to spare the disk."""
    folder.mkdir()
    for rank in range(ranks):
        if rank < 2:
            (folder / f"rank_{rank}").write_bytes(dump(ranks, waits=rank == 0))
        else:
            (folder / f"rank_{rank}").hardlink_to(folder / "rank_0")
    return folder


def measure(program: Path, folder: Path, rounds: int, torch: Path | None = None) -> None:
    print(f"Flight-recorder dumps of {ENTRIES:,} entries each")
    few = write(folder / "dumps-64", 64)
    [finding] = rows_of(program, "report", "findings", few)
    assert (finding["kind"], finding["rank"]) == ("hang", 1)
    commands: dict[str, Command] = {
        "summary, 4,096 ranks": [program, "summary", write(folder / "dumps-4096", 4096)],
        "summary, 64 ranks": [program, "summary", few],
    }
    if torch is not None and torch.exists():
        commands["PyTorch's analyser, 64 ranks"] = [torch, "-c", ANALYSER, few]
    for name, cost in compare(commands, min(rounds, 3)).items():
        show(name, f"{cost.seconds:.2f} s", f"{cost.peak_bytes / 1e6:.0f} MB")
