"""Writes databases with the layout of Nsight Systems 2026.2's SQLite exports."""

import sqlite3
import struct
from pathlib import Path

WORK = "start end deviceId contextId greenContextId streamId correlationId globalPid"
KERNEL = "CUPTI_ACTIVITY_KIND_KERNEL"
MEMCPY = "CUPTI_ACTIVITY_KIND_MEMCPY"
MEMSET = "CUPTI_ACTIVITY_KIND_MEMSET"
RUNTIME = "CUPTI_ACTIVITY_KIND_RUNTIME"
SYNC = "CUPTI_ACTIVITY_KIND_SYNCHRONIZATION"
CUDA_EVENT = "CUPTI_ACTIVITY_KIND_CUDA_EVENT"
GRAPH = "CUPTI_ACTIVITY_KIND_GRAPH_TRACE"
NVTX = "NVTX_EVENTS"
COLUMNS = {
    KERNEL: f"""{WORK} demangledName shortName mangledName launchType cacheConfig registersPerThread
        gridX gridY gridZ blockX blockY blockZ staticSharedMemory dynamicSharedMemory
        localMemoryPerThread localMemoryTotal gridId sharedMemoryExecuted graphNodeId
        sharedMemoryLimitConfig qmdBulkReleaseDone qmdPreexitDone qmdLastCtaDone graphId clusterX
        clusterY clusterZ clusterSchedulingPolicy maxPotentialClusterSize maxActiveClusters
        sharedMemoryRequestedPercentage tensorSizeMinusOneElements""",
    MEMCPY: f"""{WORK} bytes copyKind deprecatedSrcId srcKind dstKind srcDeviceId srcContextId
        dstDeviceId dstContextId migrationCause graphNodeId virtualAddress copyCount""",
    MEMSET: f"{WORK} value bytes graphNodeId memKind",
    RUNTIME: "start end eventClass globalTid correlationId nameId returnValue callchainId",
    SYNC: f"{WORK} deprecatedSyncType syncType eventId eventSyncId",
    CUDA_EVENT: "timestamp deviceId contextId streamId correlationId globalPid eventId eventSyncId",
    GRAPH: f"{WORK} graphId graphExecId",
    NVTX: """start end eventType rangeId category color text globalTid endGlobalTid textId domainId
        uint64Value int64Value doubleValue uint32Value int32Value floatValue jsonTextId jsonText
        binaryData""",
    "NVTX_PAYLOAD_SCHEMA_ENTRIES": "domainId schemaId idx type name offset",
    "TARGET_INFO_GPU": "id name totalMemory smCount computeMajor computeMinor",
    "TARGET_INFO_CUDA_DEVICE": "gpuId cudaId pid",
    "TARGET_INFO_SESSION_START_TIME": "utcEpochNs",
    "META_DATA_CAPTURE": "name value",
    "ThreadNames": "nameId priority globalTid",
}
PAYLOAD_FIELDS = {
    "communicator": ("NCCL communicator ID", "Q"),
    "bytes": ("Message size [bytes]", "Q"),
    "peer": ("Peer rank", "i"),
    "size": ("No. of ranks", "i"),
    "rank": ("Rank", "i"),
}
US = 1000
Value = int | str | bytes | None


class Export:
    """As in a real one, a table exists only if it has rows."""

    def __init__(self, path: Path) -> None:
        self.db = sqlite3.connect(path)
        self.db.execute("PRAGMA synchronous = OFF")
        self.db.execute("CREATE TABLE StringIds (id INTEGER PRIMARY KEY, value TEXT NOT NULL)")
        self.strings: dict[str, int] = {}
        self.schemas: dict[tuple[str, ...], int] = {}
        self.tables: list[str] = []
        self.add("TARGET_INFO_SESSION_START_TIME", utcEpochNs=1_780_000_000 * 10**9)

    def add(self, table: str, /, **values: Value) -> None:
        if table not in self.tables:
            self.tables.append(table)
            columns = ", ".join(f"[{column}]" for column in COLUMNS[table].split())
            self.db.execute(f"CREATE TABLE {table} ({columns})")
        names = ", ".join(f"[{name}]" for name in values)
        holes = ", ".join("?" * len(values))
        self.db.execute(f"INSERT INTO {table} ({names}) VALUES ({holes})", [*values.values()])

    def string(self, text: str) -> int:
        if text not in self.strings:
            self.strings[text] = 1_000_000 + len(self.strings)
            self.db.execute("INSERT INTO StringIds VALUES (?, ?)", (self.strings[text], text))
        return self.strings[text]

    def payload(self, **fields: int) -> bytes:
        is_new = tuple(fields) not in self.schemas
        schema = self.schemas.setdefault(tuple(fields), 2**24 + len(self.schemas))
        body = b""
        for index, (field, value) in enumerate(fields.items()):
            name, code = PAYLOAD_FIELDS[field]
            if is_new:
                entry: dict[str, Value] = {"idx": index, "name": name, "offset": len(body) or None}
                self.add("NVTX_PAYLOAD_SCHEMA_ENTRIES", domainId=1, schemaId=schema, **entry)
            body += struct.pack(f"<{code}", value)
        return struct.pack("<4Q", 1, schema, len(body), 32 + len(body)) + body

    def close(self) -> None:
        self.db.commit()
        self.db.close()


class Process:
    """Times are microseconds after the session's first minute."""

    def __init__(self, export: Export, pid: int, device: int = 0) -> None:
        self.export, self.pid, self.device = export, pid, device
        self.global_pid = 1 << 48 | pid << 24
        self.thread = pid
        self.correlation = 1_000_000

    def span(self, start: int, end: int) -> dict[str, Value]:
        return {"start": 60 * 10**9 + start * US, "end": 60 * 10**9 + end * US}

    def range(self, text: str | None, start: int, end: int, **more: Value) -> None:
        row = {"eventType": 59, "text": text, "globalTid": self.global_pid | self.thread}
        self.export.add(NVTX, **{**self.span(start, end), **row, "domainId": 0, **more})

    def nccl(self, name: str, start: int, end: int, **fields: int) -> None:
        blob = self.export.payload(**fields) if fields else None
        self.range(None, start, end, textId=self.export.string(name), domainId=1, binaryData=blob)

    def call(self, name: str, start: int, end: int) -> None:
        self.correlation += 1
        self.export.add(
            RUNTIME,
            **self.span(start, end),
            eventClass=0,
            globalTid=self.global_pid | self.thread,
            correlationId=self.correlation,
            nameId=self.export.string(name),
            returnValue=0,
        )

    def work(self, table: str, start: int, end: int, /, **more: Value) -> None:
        """Belongs to the last call."""
        place = {"deviceId": self.device, "contextId": 1, "streamId": 7}
        ids = {"correlationId": self.correlation, "globalPid": self.global_pid}
        self.export.add(table, **{**self.span(start, end), **place, **ids, **more})

    def kernel(self, name: str, start: int, end: int, **more: Value) -> None:
        names = dict.fromkeys(
            ("demangledName", "shortName", "mangledName"), self.export.string(name)
        )
        grid = {"gridX": 1320, "gridY": 1, "gridZ": 1, "blockX": 128, "blockY": 1, "blockZ": 1}
        memory = {"staticSharedMemory": 16, "dynamicSharedMemory": 32, "localMemoryTotal": 2**28}
        rest = {"registersPerThread": 18, "gridId": self.correlation, "sharedMemoryExecuted": 2**15}
        self.work(KERNEL, start, end, **{**names, **grid, **memory, **rest, **more})

    def launch(self, name: str, at: int, start: int, end: int, **more: Value) -> None:
        self.call("cudaLaunchKernel_v7000", at, at + 2)
        self.kernel(name, start, end, **more)
