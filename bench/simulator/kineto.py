"""Writes a rank's log as Kineto does, on that rank's own clock."""

import json
from collections.abc import Iterator
from functools import lru_cache

from bench.simulator.events import BACKWARD_THREAD, Log, Work
from bench.simulator.job import Job
from bench.simulator.model import Shape

BASE_TIME_NS = 1_767_225_600_000_000_000
START_US = 1_234_567_890_000
MAX_CLOCK_OFFSET_US = 30_000


@lru_cache(maxsize=1024)
def input_args(shapes: tuple[Shape, ...], dtype: str) -> str:
    types, dims = json.dumps([dtype] * len(shapes)), json.dumps(shapes)
    return f', "Input type": {types}, "Input Dims": {dims}' if shapes else ""


def complete(cat: str, name: str, where: str, start: float, duration: float, args: str) -> str:
    return (
        f'  {{\n    "ph": "X", "cat": "{cat}", "name": "{name}", {where},\n'
        f'    "ts": {start:.3f}, "dur": {duration:.3f},\n    "args": {{\n      {args}\n    }}\n  }}'
    )


def flow(phase: str, correlation: int, where: str, time: float) -> str:
    binding = ', "bp": "e"' if phase == "f" else ""
    return (
        f'  {{\n    "ph": "{phase}", "id": {correlation}, {where}, "ts": {time:.3f},\n'
        f'    "cat": "ac2g", "name": "ac2g"{binding}\n  }}'
    )


class Writer:
    """`rank` and `world` need not be the simulated ones, so a few logs can stand for many ranks."""

    def __init__(self, job: Job, log: Log, rank: int, world: int) -> None:
        self.part, self.log, self.rank, self.world = job.part, log, rank, world
        self.zero = START_US + job.random(f"clock {rank}").uniform(-1, 1) * MAX_CLOCK_OFFSET_US
        self.pid, self.device = 4100 + rank, rank % 8
        self.tids = (self.pid, self.pid + 5000)
        self.threads = [f'"pid": {self.pid}, "tid": {tid}' for tid in self.tids]
        # Kineto abridges long lists.
        ranks = list(range(world))
        self.group = str(ranks) if world <= 30 else f"{str(ranks[:29])[:-1]}, ..., {world - 1}]"

    def text(self) -> str:
        events = ",\n".join([*self.spans(), *self.memory(), *self.calls(), *self.frame()])
        head = "".join(f'  "{key}": {json.dumps(value)},\n' for key, value in self.head().items())
        name = f"rank{self.rank}.pt.trace.json"
        return f'{{\n{head}  "traceEvents": [\n{events}\n  ],\n  "traceName": "{name}"\n}}\n'

    def head(self) -> dict[str, object]:
        part = self.part
        device = {
            "name": part.name,
            "totalGlobalMem": part.memory_bytes,
            "computeMajor": part.capability[0],
            "computeMinor": part.capability[1],
            "maxThreadsPerBlock": 1024,
            "maxThreadsPerMultiprocessor": 2048,
            "regsPerBlock": 65536,
            "warpSize": 32 if part.is_nvidia else 64,
            "sharedMemPerBlock": 49152 if part.is_nvidia else 65536,
            "numSms": part.processors,
        }
        return {
            "schemaVersion": 1,
            "deviceProperties": [{"id": index} | device for index in range(min(self.world, 8))],
            "distributedInfo": {"backend": "nccl", "rank": self.rank, "world_size": self.world},
            "record_shapes": 1,
            "profile_memory": 1,
            "displayTimeUnit": "ms",
            "baseTimeNanoseconds": BASE_TIME_NS,
        }

    def collective_args(self, elements: int) -> str:
        return (
            f', "Collective name": "allreduce", "In msg nelems": {elements}, '
            f'"Out msg nelems": {elements}, "Group size": {self.world}, "dtype": "BFloat16", '
            '"In split size": "[]", "Out split size": "[]", "Process Group Name": "0", '
            f'"Process Group Description": "default_pg", "Process Group Ranks": "{self.group}", '
            f'"Rank": {self.rank}'
        )

    def spans(self) -> Iterator[str]:
        for index, span in enumerate(self.log.spans):
            args = f'"External id": {index + 1}, "Record function id": 0'
            if span.sequence is not None:
                forward_thread = int(span.thread == BACKWARD_THREAD)
                args += f', "Sequence number": {span.sequence}, "Fwd thread id": {forward_thread}'
            args += f'{input_args(span.shapes, span.dtype)}, "Ev Idx": {index}'
            if span.reduced:
                args += self.collective_args(span.reduced)
            cat = "user_annotation" if span.is_annotation else "cpu_op"
            start, duration = self.zero + span.start, span.end - span.start
            yield complete(cat, span.name, self.threads[span.thread], start, duration, args)

    def memory(self) -> Iterator[str]:
        for event in self.log.allocations:
            yield (
                '  {\n    "ph": "i", "cat": "cpu_instant_event", "s": "t", "name": "[memory]",\n'
                f'    {self.threads[event.thread]}, "ts": {self.zero + event.time:.3f},\n'
                f'    "args": {{\n      "Total Reserved": {event.reserved}, '
                f'"Total Allocated": {event.allocated}, "Bytes": {event.size}, '
                f'"Device Id": {self.device}, "Device Type": 1, "Addr": {event.address}\n'
                "    }\n  }"
            )

    def calls(self) -> Iterator[str]:
        for correlation, call in enumerate(self.log.calls, 1):
            link = f'"External id": {call.span_id}, ' if call.span_id else ""
            link += f'"correlation": {correlation}'
            thread, start = self.threads[call.thread], self.zero + call.start
            name = self.part.api + call.name
            yield complete("cuda_runtime", name, thread, start, call.end - call.start, link)
            if work := call.work:
                stream, begun = (
                    f'"pid": {self.device}, "tid": {work.stream}',
                    self.zero + work.start,
                )
                cat = "gpu_memcpy" if work.size else "kernel"
                args = f'{link}, "device": {self.device}, "stream": {work.stream}, '
                args += self.work_args(work)
                yield flow("s", correlation, thread, start)
                yield complete(cat, work.name, stream, begun, work.end - work.start, args)
                yield flow("f", correlation, stream, begun)

    def work_args(self, work: Work) -> str:
        if work.size:
            bandwidth = work.size / (work.end - work.start) / 1000
            return f'"bytes": {work.size}, "memory bandwidth (GB/s)": {bandwidth:.4f}'
        collective = self.collective_args(work.reduced) if work.reduced else ""
        if not self.part.is_nvidia:
            return f'"kind": "Dispatch Kernel"{collective}'
        per_sm = work.blocks / self.part.processors
        # 256 threads of 64 registers: four blocks fit on an SM, and fill half of its warp slots.
        return (
            '"context": 1, "queued": 0, "registers per thread": 64, "shared memory": 0, '
            f'"blocks per SM": {per_sm:.6f}, "warps per SM": {8 * per_sm:.6f}, '
            f'"grid": [{work.blocks}, 1, 1], "block": [256, 1, 1], '
            f'"est. achieved occupancy %": {round(12.5 * min(per_sm, 4))}{collective}'
        )

    def frame(self) -> Iterator[str]:
        """Names of processes and threads, and the bounds of the recording."""
        start, end = self.zero - 50, self.zero + self.log.calls[-1].end + 50
        streams = sorted({call.work.stream for call in self.log.calls if call.work})
        for name, pid, tid, key, value in (
            ("process_name", self.pid, 0, "name", "python"),
            ("process_labels", self.pid, 0, "labels", "CPU"),
            ("process_name", self.device, 0, "name", "python"),
            ("process_labels", self.device, 0, "labels", f"GPU {self.device}"),
            ("thread_name", self.pid, self.tids[0], "name", f"thread {self.tids[0]} (python)"),
            ("thread_name", self.pid, self.tids[1], "name", f"thread {self.tids[1]} (pt_autograd)"),
            *(("thread_name", self.device, s, "name", f"stream {s} ") for s in streams),
        ):
            yield (
                f'  {{\n    "name": "{name}", "ph": "M", "ts": {start:.3f}, "pid": {pid}, '
                f'"tid": {tid},\n    "args": {{\n      "{key}": "{value}"\n    }}\n  }}'
            )
        where = '"pid": "Spans", "tid": "PyTorch Profiler"'
        yield complete("Trace", "PyTorch Profiler (0)", where, start, end - start, '"Op count": 0')
        yield (
            '  {\n    "name": "Record Window End", "ph": "i", "s": "g",\n'
            f'    "pid": "", "tid": "", "ts": {end:.3f}\n  }}'
        )
