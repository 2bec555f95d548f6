"""Profiles without a reader are named for what they are."""

import gzip
import json

import pytest
from conftest import DATA

TRACE = DATA / "damaged" / "base" / "job.pt.trace.json"


def timeline(label):
    span = {"ph": "X", "name": "MatMul", "pid": 4, "tid": 3, "ts": "1699529623106750", "dur": 80}
    name = {"ph": "M", "name": "process_name", "pid": 4, "tid": 0, "args": {"name": label}}
    return json.dumps([span, name]).encode()


GRAPH = {"schema": "1.1.1-chakra.0.0.4", "pid": 7, "start_ts": 1, "nodes": [{"id": 2}]}
FILES = [
    ("a", b"\n\x04\x40\x01\x50\x01", "Perfetto protobuf"),
    # A first packet of 123 bytes starts the file like JSON.
    ("b", b"\n{\x50\x01\x12\x77" + b"x" * 119, "Perfetto protobuf"),
    ("c.pftrace", b"\n\xff\x7f" + b"\x01" * 600, "Perfetto protobuf"),
    ("d", b"\n\x0d\x08\x01\x12\x09/host:CPU", "XPlane profile"),
    ("e.json.gz", gzip.compress(json.dumps(GRAPH).encode()), "execution trace"),
    ("trace_view.json", timeline("Ascend Hardware"), "Ascend's profiler"),
    ("f.trace.json", timeline("/device:TPU:0"), "Chrome trace of an XPlane"),
]


@pytest.mark.parametrize(("name", "data", "what"), FILES, ids=[file[0] for file in FILES])
def test_named_alone_or_beside_a_trace(stepscope, tmp_path, name, data, what):
    (tmp_path / name).write_bytes(data)
    for path in (tmp_path / name, tmp_path):
        result = stepscope.run("summary", path)
        assert result.returncode == 1
        assert name in result.stderr
        assert what in result.stderr
    (tmp_path / TRACE.name).write_bytes(TRACE.read_bytes())
    result = stepscope.run("summary", "--strict", tmp_path)
    assert result.returncode == 0
    assert what in result.stderr


def test_our_own_perfetto_export_is_told_by_content(stepscope, tmp_path):
    assert (
        stepscope.run(
            "export", TRACE, "--to", "perfetto", "--output", tmp_path / "out.pftrace"
        ).returncode
        == 0
    )
    result = stepscope.run("summary", "-", stdin=(tmp_path / "out.pftrace").read_bytes())
    assert "Perfetto protobuf" in result.stderr


def test_other_files_in_a_folder_stay_unmentioned(stepscope, tmp_path):
    (tmp_path / TRACE.name).write_bytes(TRACE.read_bytes())
    (tmp_path / "log.txt").write_text("\n\x1b[1mloss\x1b[0m on /device:0\n")
    (tmp_path / "my_kernel_stats.csv").write_text("name,time\na,1\n")
    assert stepscope.run("summary", tmp_path).stderr == ""
