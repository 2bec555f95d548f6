"""The summary of a 1 GB export of Nsight Systems, beside a scan of the tables that it reads."""

import sys
from pathlib import Path

from bench.formats.nsight_export import (
    COLUMNS,
    KERNEL,
    MEMCPY,
    NVTX,
    RUNTIME,
    SYNC,
    Export,
    Process,
)
from bench.measure import compare, show

RANKS = 4
OPERATORS = 500
STEP_US = 50 * OPERATORS + 1000
TABLES = (NVTX, RUNTIME, KERNEL, MEMCPY, SYNC)
# Each value is fetched, and none leaves SQLite, so that Python costs nothing.
SCAN = """
import sqlite3, sys
db = sqlite3.connect(sys.argv[1])
for table in sys.argv[2:]:
    counts = ", ".join(f"count([{row[1]}])" for row in db.execute(f"PRAGMA table_info({table})"))
    db.execute(f"SELECT {counts} FROM {table}").fetchall()
"""


def write_step(rank: Process) -> None:
    """With a real export's proportions: five ranges and two calls to a kernel."""
    rank.range("train_step", 0, STEP_US - 10)
    for index in range(OPERATORS):
        at = 10 + 50 * index
        for depth, name in enumerate(("linear", "to", "_to_copy", "copy_", f"op{index % 40}")):
            sequence = f", seq = {50_000 + index}" if depth % 2 == 0 else ""
            label = f"aten::{name}{sequence}, op_id = {1_000_000 + 5 * index + depth}"
            rank.range(label, at + depth, at + 30 - depth)
        rank.launch(f"void at::native::k{index % 40}<(int)4>(int, T2)", at + 6, at + 12, at + 55)
        if index % 4 == 0:
            rank.call("cudaMemcpyAsync_v3020", at + 10, at + 12)
            rank.work(MEMCPY, at + 55, at + 58, bytes=2**20, copyKind=8, srcKind=2, dstKind=2)
        else:
            rank.call("cuKernelGetAttribute", at + 10, at + 11)
    end = 50 * OPERATORS
    rank.launch("ncclDevKernel_AllReduce_Sum_f32_RING_LL", end + 10, end + 100, end + 800)
    rank.call("cudaStreamSynchronize_v3020", end + 20, end + 810)
    rank.work(SYNC, end + 21, end + 809, syncType=3)


def write(path: Path, size: int) -> None:
    export = Export(path)
    for rank in range(RANKS):
        write_step(Process(export, 100 + rank, rank))
    db = export.db
    db.commit()
    db.execute("PRAGMA journal_mode = OFF")
    rows = {table: db.execute(f"SELECT count(*) FROM {table}").fetchone()[0] for table in TABLES}
    strides = {"start": STEP_US * 1000, "end": STEP_US * 1000, "correlationId": 10_000}
    step = 0
    while path.stat().st_size < size:
        step += 1
        for table in TABLES:
            values = ", ".join(
                f"[{name}] + {step * strides[name]}" if name in strides else f"[{name}]"
                for name in COLUMNS[table].split()
            )
            first_step = f"SELECT {values} FROM {table} WHERE rowid <= {rows[table]}"
            db.execute(f"INSERT INTO {table} {first_step}")
        db.commit()
    export.close()


def measure(program: Path, folder: Path, rounds: int, size: int = 10**9) -> None:
    path = folder / "report.sqlite"
    write(path, size)
    costs = compare(
        {
            "summary": [program, "summary", path],
            "scan": [sys.executable, "-c", SCAN, path, *TABLES],
        },
        rounds,
    )
    size = path.stat().st_size
    summary, scan = costs["summary"], costs["scan"]
    print(f"An export of Nsight Systems of {size / 1e6:.0f} MB")
    show("SQLite's scan", f"{scan.seconds:.2f} s")
    show("summary", f"{summary.seconds:.2f} s", f"{summary.seconds / scan.seconds:.2f} x")
    show("its memory", f"{summary.peak_bytes / 1e6:.0f} MB", f"{summary.peak_bytes / size:.2f} x")
    path.unlink()
