"""A file of each format, of any size. Each function fills a folder."""

import json
import pickle
import tarfile
import zipfile
from collections.abc import Callable
from pathlib import Path

from bench.formats import dumps, nsight, snapshot
from bench.spans import launch, span, steps

TIMES = "Correlation_Id,Start_Timestamp,End_Timestamp"


def rocprof_csv(size: int, folder: Path) -> None:
    kernels = [f"Agent_Id,Queue_Id,Stream_Id,Kernel_Name,{TIMES}"]
    calls = [f"Domain,Function,Process_Id,Thread_Id,{TIMES}"]
    for index in range(1, size + 1):
        at = 10**12 + 10_000 * index
        kernels.append(f'"Agent 1",1,2,"k{index % 40}<int, 2>",{index},{at + 3000},{at + 9000}')
        calls.append(f"HIP_RUNTIME_API,hipLaunchKernel,7,7,{index},{at},{at + 2000}")
    (folder / "7_kernel_trace.csv").write_text("\n".join(kernels) + "\n")
    (folder / "7_hip_api_trace.csv").write_text("\n".join(calls) + "\n")


def rocprof_json(size: int, folder: Path) -> None:
    def record(index: int, start: int, end: int, **rest: object) -> dict[str, object]:
        at = 10**12 + 10_000 * index
        times = {"start_timestamp": at + start, "end_timestamp": at + end}
        return {"thread_id": 7, "correlation_id": {"internal": index + 1}, **times, **rest}

    dispatches = [{"kernel_id": kernel, "agent_id": {"handle": 9}} for kernel in range(40)]
    process = {
        "metadata": {"pid": 7},
        "agents": [{"id": {"handle": 9}, "type": 2}],
        "strings": {
            "buffer_records": [{"kind": "HIP_RUNTIME_API", "operations": ["hipLaunchKernel"]}]
        },
        "kernel_symbols": [{"kernel_id": n, "kernel_name": f"k{n}"} for n in range(40)],
        "buffer_records": {
            "hip_api": [record(n, 0, 2000, kind=0, operation=0) for n in range(size)],
            "kernel_dispatch": [
                record(n, 3000, 9000, dispatch_info=dispatches[n % 40]) for n in range(size)
            ],
        },
    }
    (folder / "7_results.json").write_text(json.dumps({"rocprofiler-sdk-tool": [process]}))


def nsight_export(size: int, folder: Path) -> None:
    nsight.write(folder / "report.sqlite", size * 10**6)


def memory_snapshot(size: int, folder: Path) -> None:
    snapshot.write(folder / "snapshot.pickle", size)


def pickled_dumps(size: int, folder: Path) -> None:
    dumps.write(folder / "dumps", size)


def json_dumps(size: int, folder: Path) -> None:
    for rank in range(2):
        dump = pickle.loads(dumps.dump(2, waits=rank == 0, count=size))
        (folder / f"rank_{rank}.json").write_text(json.dumps(dump))


def small_trace(rank: int, world: int) -> str:
    events = [*steps(4, 100)]
    for at in range(0, 400, 10):
        events += [span("cpu_op", "aten::mm", at, 8), *launch(at, at + 1)]
    info = json.dumps({"rank": rank, "world_size": world})
    return f'{{"distributedInfo": {info}, "traceEvents": [{",".join(events)}]}}'


def zip_archive(size: int, folder: Path) -> None:
    with zipfile.ZipFile(folder / "run.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        for rank in range(size):
            archive.writestr(f"rank{rank}.json", small_trace(rank, size))


def tar_archive(size: int, folder: Path) -> None:
    with tarfile.open(folder / "run.tar.gz", "w:gz", compresslevel=1) as archive:
        for rank in range(size):
            (path := folder / f"rank{rank}.json").write_text(small_trace(rank, size))
            archive.add(path, path.name)
            path.unlink()


CASES: dict[str, tuple[Callable[[int, Path], None], int]] = {
    "kernels in rocprofv3's CSV": (rocprof_csv, 100_000),
    "kernels in rocprofv3's JSON": (rocprof_json, 50_000),
    "MB of an Nsight export": (nsight_export, 30),
    "steps in a memory snapshot": (memory_snapshot, 40),
    "ranks' pickled dumps": (pickled_dumps, 80),
    "entries in JSON dumps": (json_dumps, 10_000),
    "ranks in a zip": (zip_archive, 1000),
    "ranks in a tar.gz": (tar_archive, 1000),
}
