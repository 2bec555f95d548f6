"""Input beyond the limits, and machines that run out. Caps on resources stand in for timing."""

import gzip
import resource
import signal
import subprocess

import pytest
from conftest import BINARY, ROOT
from daemons import wait_until

from bench import extremes, spans

pytestmark = pytest.mark.long  # Sanitizers need more address space than any cap leaves.
EVENT = spans.span("cpu_op", "aten::mm", 0, 1)


def capped(*words, memory=3 << 30, file_size=resource.RLIM_INFINITY):
    def cap():
        resource.setrlimit(resource.RLIMIT_AS, (memory, memory))
        resource.setrlimit(resource.RLIMIT_CPU, (60, 60))
        resource.setrlimit(resource.RLIMIT_FSIZE, (file_size, file_size))
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)

    command = [BINARY, *words, "--threads", "2"]
    return subprocess.run(command, capture_output=True, text=True, preexec_fn=cap)


def many_events(folder, count):
    return spans.write(extremes.many_steps(count), folder / "trace.json")


def test_a_file_that_unpacks_without_end_is_refused(tmp_path):
    member = gzip.compress(f"{EVENT},\n".encode() * 100_000)
    bomb = tmp_path / "bomb.json.gz"
    bomb.write_bytes(gzip.compress(gzip.compress(b"[") + member * 3000, 1))
    result = capped("summary", bomb)
    assert result.returncode == 1
    assert "bomb.json.gz unpacks to over 500 times" in result.stderr


def test_too_many_names_are_refused(tmp_path):
    def event(first):
        texts = (f'"k{key}": "n{first + key:x}"' for key in range(20))
        return spans.span("cpu_op", "a", first, 1, args=",".join(texts))

    result = capped("summary", spans.write(map(event, range(0, 4_100_000, 20)), tmp_path / "t"))
    assert result.returncode == 1
    assert "over 4 million distinct names" in result.stderr


@pytest.mark.parametrize(
    ("value", "defect"),
    [
        (lambda: "[" * 10**6 + "]" * 10**6, "unreadable_events"),
        (lambda: f'"{"a" * (70 << 20)}"', "oversized_value"),
    ],
)
def test_a_value_past_a_limit_is_a_reported_loss(tmp_path, value, defect):
    events = [EVENT, spans.span("cpu_op", "a", 5, 1, args=f'"x": {value()}'), EVENT]
    assert defect in capped("report", "defects", spans.write(events, tmp_path / "t")).stdout


def test_climbs_up_a_very_deep_stack_find_the_right_call(stepscope, tmp_path):
    depth = 3000
    events = [spans.span("python_function", "train.py(1): main", 0, 10 * depth)]
    for level in range(1, depth):
        name = "train.py(9): inner" if level == 700 else "torch/x.py(1): f"
        events.append(spans.span("python_function", name, level, 4 * (depth - level)))
        events.append(spans.span("cpu_op", f"op{level}", level, 2 * (depth - level)))
    events += spans.launch(depth - 2, 1)
    events += spans.launch(depth + 2, 2)
    # The frame at level 700 ends at 9900.
    events += [
        spans.span("cuda_runtime", "cudaDeviceSynchronize", time, 1) for time in (9890, 9895, 9905)
    ]
    trace = spans.write(events, tmp_path / "t")
    assert [row["op"] for row in stepscope.report("sequences", trace)] == ["op1"]
    lines = {row["line"]: row["calls"] for row in stepscope.report("syncs", trace)}
    assert lines == {"train.py(9): inner": 2, "train.py(1): main": 1}


def test_running_out_of_memory_is_an_error(tmp_path):
    result = capped("report", "events", many_events(tmp_path, 200_000), memory=100 << 20)
    assert result.returncode == 1
    assert "Out of memory" in result.stderr


@pytest.mark.parametrize("memory", [300 << 20, 1500 << 20])
@pytest.mark.parametrize(
    "select",
    [
        "i FROM n",
        "'row ' || i FROM n",
        "i, zeroblob(1000) FROM n ORDER BY -i",
        "count(DISTINCT printf('%1000d', i)) FROM n",
    ],
)
def test_a_query_that_fills_the_memory_is_blamed(select, memory):
    query = f"WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT {select}"
    result = capped("sql", query, ROOT / "examples" / "ddp", "--limit", "0", memory=memory)
    assert (result.returncode, result.stdout) == (1, "")
    assert "The query needs" in result.stderr


def test_a_query_without_an_end_is_stopped():
    query = "SELECT count(*) FROM events a, events b, events c"
    assert "The query does far more work" in capped("sql", query, ROOT / "examples" / "ddp").stderr


@pytest.mark.parametrize("form", ["kineto", "perfetto", "html"])
def test_a_full_disk_leaves_no_file(tmp_path, form):
    output = ("--to", form, "--output", tmp_path / "out")
    result = capped("export", ROOT / "examples" / "ddp", *output, file_size=4096)
    assert result.returncode == 1
    assert "cannot be written" in result.stderr
    assert [path for path in tmp_path.rglob("*") if path.is_file()] == []


def test_a_closed_pipe_ends_quietly(tmp_path):
    command = [BINARY, "report", "events", many_events(tmp_path, 5000), "--format", "csv"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.readline()
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", -signal.SIGPIPE)


def test_an_interrupt_leaves_no_file(tmp_path):
    command = [BINARY, "export", "-", "--to", "perfetto", "--output", tmp_path / "out"]
    with subprocess.Popen(
        command,
        stdin=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        process.stdin.write(b"[" + f"{EVENT},".encode() * 20_000)
        process.stdin.flush()
        process.send_signal(signal.SIGINT)
        assert wait_until(process.poll) == -signal.SIGINT
    assert list(tmp_path.iterdir()) == []
