import gzip
import json
import random
import shlex
import shutil
import sqlite3

import pytest

from bench.formats.nsight_export import CUDA_EVENT, GRAPH, MEMCPY, MEMSET, SYNC, US, Export, Process

ADD = (
    "void at::native::<unnamed>::each<(int)4, (bool)0, void at::native::impl<float>"
    "(at::Iter &, const T1 &)::[lambda(int) (instance 2)], std::array<char *, (unsigned long)3>>"
    "(int, T3)"
)
ADD_IN_KINETO = (
    "void at::native::(anonymous namespace)::each<4, false, at::native::impl<float>"
    "(at::Iter&, float const&)::{lambda(int)#2}, std::array<char*, 3ul> >(int, float)"
)


def write_training(path):
    """Two ranks with the same correlation ids. The lower process id has the higher device."""
    export = Export(path)
    export.add("TARGET_INFO_GPU", id=5, name="NVIDIA H100", smCount=132)
    for pid, device in ((10, 1), (11, 0)):
        export.add("TARGET_INFO_CUDA_DEVICE", gpuId=5, cudaId=device, pid=pid)
        job = Process(export, pid, device)
        job.nccl("ncclCommInitRank", 0, 5, communicator=7, size=2, rank=device)
        for step in range(4):
            at = 1000 * step + 10
            job.range(f"iteration {step}", at, at + 990)
            shapes = "sizes = [[8, 16], [16, 4]], input_op_ids = [(0,-1), (3,0)]"
            job.range(f"aten::mm, seq = {step}, op_id = {at}, {shapes}", at + 10, at + 30)
            job.launch("gemm", at + 15, at + 20, at + 120 + device)
            job.range("FSDP::pre_forward, op_id = 2", at + 40, at + 70)
            job.range("aten::add, op_id = 3", at + 45, at + 60)
            job.launch(ADD, at + 50, at + 130, at + 150)
            job.thread = 99
            job.range(f"MmBackward0, seq = {step}, op_id = 5", at + 205, at + 240)
            job.range(
                "autograd::engine::evaluate_function: MmBackward0, op_id = 4", at + 200, at + 250
            )
            job.launch("gemm_grad", at + 210, at + 220, at + 420)
            job.thread = pid
            job.call("cudaEventRecord_v3020", at + 290, at + 292)
            ids = {"correlationId": job.correlation, "globalPid": job.global_pid}
            export.add(CUDA_EVENT, streamId=7, eventId=1, **ids)
            job.call("cudaStreamWaitEvent_v3020", at + 294, at + 296)
            job.work(SYNC, at + 294, at + 295, syncType=2, eventId=1, streamId=20, deviceId=0)
            job.range("nccl:_all_gather_base, op_id = 6", at + 300, at + 340)
            job.nccl("ncclGroupStart", at + 302, at + 303)
            job.nccl("ncclAllGather", at + 305, at + 310, communicator=7, bytes=4096)
            job.nccl("ncclGroupEnd", at + 315, at + 335)
            job.launch("ncclDevKernel_AllGather_RING_LL", at + 320, at + 425, at + 600, streamId=20)
            job.call("cudaMemsetAsync_v3020", at + 610, at + 612)
            job.work(MEMSET, at + 615, at + 620, bytes=4, memKind=2)
            job.call("cudaMemcpyAsync_ptsz_v7000", at + 630, at + 632)
            job.work(MEMCPY, at + 640, at + 900, bytes=512, copyKind=2, srcKind=2, dstKind=1)
            job.call("cudaStreamSynchronize_v3020", at + 635, at + 905)
            job.work(SYNC, at + 636, at + 904, syncType=3, deviceId=0)
    Process(export, 9).range("the launcher", 0, 5000)
    export.close()
    return path


@pytest.fixture(scope="module")
def training(tmp_path_factory):
    return write_training(tmp_path_factory.mktemp("nsight") / "report.sqlite")


def by(rows, key):
    return {row[key]: row for row in rows}


def defects(stepscope, path):
    return by(stepscope.report("defects", path), "kind")


def exported(stepscope, path, rank, folder):
    result = stepscope.run("export", path, "--rank", rank, "--to", "kineto", "--output", folder)
    assert result.returncode == 0, result.stderr
    (out,) = folder.iterdir()
    data = out.read_bytes()
    return json.loads(gzip.decompress(data) if out.suffix == ".gz" else data)


def test_each_process_is_a_rank_with_its_own_launches(stepscope, training):
    for rank in (0, 1):
        ops = by(stepscope.report("ops", training, "--rank", rank), "name")
        assert ops["aten::mm"]["device_self_ns"] == 4 * (100 + rank) * US
        assert ops["MmBackward0"]["device_self_ns"] == 4 * 200 * US
    assert len(stepscope.report("steps", training)) == 8
    assert set(defects(stepscope, training)) == {"rank_inferred", "helper_process", "no_step_marks"}


def test_labels_give_kinds_and_shapes(stepscope, training, tmp_path):
    trace = exported(stepscope, training, 1, tmp_path / "out")
    events = by([event for event in trace["traceEvents"] if event["ph"] == "X"], "name")
    assert events["aten::mm"]["args"]["Input Dims"] == [[8, 16], [16, 4]]
    assert events["FSDP::pre_forward"]["cat"] == "user_annotation"
    engine = events["autograd::engine::evaluate_function: MmBackward0"]["args"]
    assert (engine["Sequence number"], engine["Fwd thread id"]) == (3, 1)
    assert events["Memcpy DtoH (Device -> Pinned)"]["args"]["bytes"] == 512
    assert events["Stream Sync"]["args"]["device"] == 1
    assert events["Stream Wait Event"]["args"]["wait_on_stream"] == 7
    assert {"cudaMemcpyAsync", "Memset (Device)"} <= set(events)
    assert trace["deviceProperties"] == [{"id": 1, "name": "NVIDIA H100", "numSms": 132}]


def test_payloads_size_the_collectives(stepscope, training):
    rows = stepscope.report("collectives", training)
    assert {row["bytes"] for row in rows} == {8192}


def test_diff_matches_kernels_across_tools(stepscope, training, tmp_path):
    out = tmp_path / "kineto.json"
    trace = exported(stepscope, training, 0, tmp_path / "out")
    for event in trace["traceEvents"]:
        if "::each<" in event["name"]:
            event["name"] = ADD_IN_KINETO
    out.write_text(json.dumps(trace), encoding="utf-8")
    rows = stepscope.rows("diff", out, training, "--group-by", "kernel")
    (row,) = (row for row in rows if "::each<" in row["name"])
    assert (row["name"], row["before_ns"], row["after_ns"]) == (ADD_IN_KINETO, 20 * US, 20 * US)


@pytest.mark.parametrize("by_node", [False, True])
def test_a_server_that_replays_graphs(stepscope, tmp_path, by_node):
    export = Export(tmp_path / "server.sqlite")
    export.add("META_DATA_CAPTURE", name="PROCESS_0:ENVIRONMENT_VARIABLE", value="RANK=3")
    export.add("META_DATA_CAPTURE", name="PROCESS_0:ENVIRONMENT_VARIABLE", value="WORLD_SIZE=4")
    job = Process(export, 10)
    for step in range(5):
        at = 500 * step
        mark = export.string(f"[Executor] _forward_step {step}: 0 ctx reqs, 6 gen reqs")
        job.range(None, at, at + 100, textId=mark)
        job.call("cudaGraphLaunch_v10000", at + 10, at + 20)
        if by_node:
            job.kernel("first", at + 30, at + 200, graphNodeId=2 << 32)
            job.kernel("second", at + 200, at + 430, graphNodeId=2 << 32 | 1)
        else:
            job.work(GRAPH, at + 30, at + 430, graphId=2)
    export.close()
    (trace,) = stepscope.report("traces", tmp_path)
    assert (trace["rank"], trace["kernel_ns"]) == (3, 5 * 400 * US)
    assert len(stepscope.report("launches", tmp_path)) == (10 if by_node else 5)
    assert [step["tokens"] for step in stepscope.report("steps", tmp_path)] == [6] * 5
    assert ("whole_graphs" in defects(stepscope, tmp_path)) != by_node


def test_nothing_is_written_beside_the_file(stepscope, training, tmp_path):
    folder = tmp_path / "a?b#c %41 é"
    folder.mkdir()
    path = shutil.copy(training, folder)
    db = sqlite3.connect(path)
    db.execute("PRAGMA journal_mode = WAL")
    db.execute("DELETE FROM CUPTI_ACTIVITY_KIND_KERNEL WHERE streamId = 20")
    db.commit()

    def kernels():
        before = {file: file.stat().st_mtime_ns for file in folder.iterdir()}
        folder.chmod(0o555)
        rows = stepscope.report("traces", path)
        folder.chmod(0o755)
        assert {file: file.stat().st_mtime_ns for file in folder.iterdir()} == before
        return [row["kernels"] for row in rows]

    assert kernels() == [12, 12]  # The change is only in the log.
    db.close()
    assert kernels() == [12, 12]


def test_packed_and_piped(stepscope, training, tmp_path):
    rows = stepscope.report("traces", "-", stdin=gzip.compress(training.read_bytes()))
    assert [row["kernels"] for row in rows] == [16, 16]
    archive = shutil.make_archive(tmp_path / "run", "zip", training.parent)
    assert [row["kernels"] for row in stepscope.report("traces", archive)] == [16, 16]


def test_a_cut_off_file_says_so(stepscope, training, tmp_path):
    path = tmp_path / "cut.sqlite"
    path.write_bytes(training.read_bytes()[:-4096])
    assert "ends after" in defects(stepscope, path)["truncated"]["message"]


def test_a_report_gets_its_export_command(stepscope, tmp_path):
    (tmp_path / "it's.nsys-rep").write_bytes(b"NVIDIA Tegra Profiler Report 2026@2@1")
    result = stepscope.run("summary", "it's.nsys-rep", cwd=tmp_path)
    assert result.returncode == 1
    words = shlex.split(result.stderr[result.stderr.index("nsys export") :].splitlines()[0])
    assert words[2:] == ["--type", "sqlite", "--output", "it's.sqlite", "it's.nsys-rep"]


def test_another_database_is_refused(stepscope, tmp_path):
    db = sqlite3.connect(tmp_path / "notes.db")
    db.execute("CREATE TABLE notes (text)")
    db.close()
    result = stepscope.run("summary", tmp_path / "notes.db")
    assert result.returncode == 1
    assert "neither Nsight Systems nor" in result.stderr


@pytest.mark.parametrize("seed", range(20))
def test_mutated_exports_are_read_or_refused(stepscope, training, tmp_path, seed):
    chance = random.Random(seed)
    path = tmp_path / "mutant.sqlite"
    data = bytearray(training.read_bytes())
    for _ in range(0 if seed % 2 else 60):
        data[chance.randrange(100, len(data))] = chance.randrange(256)
    path.write_bytes(data)
    if seed % 2:
        db = sqlite3.connect(path)
        tables = [name for (name,) in db.execute("SELECT name FROM sqlite_master")]
        for table in chance.choices([name for name in tables if name != "StringIds"], k=40):
            column = chance.choice(db.execute(f"PRAGMA table_info({table})").fetchall()[:12])[1]
            value = chance.choice([None, 0, -1, 2**63 - 1, -(2**63), 2**32 - 1, "x", b"\xff"])
            row = chance.randrange(1, 12)
            db.execute(f"UPDATE {table} SET [{column}] = ? WHERE rowid = {row}", (value,))
        db.commit()
        db.close()
    result = stepscope.run("summary", path)
    assert result.returncode == 0 or (result.returncode == 1 and path.name in result.stderr)
