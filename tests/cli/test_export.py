import gzip
import json
import resource
import shutil
import signal
import subprocess
import zlib

import pytest
from conftest import BINARY, DATA, ROOT

DDP = ROOT / "examples" / "ddp"
DAMAGED = DATA / "damaged"
NO_TRACE = {"empty_file", "no_events", "not_a_trace"}
SETS = [path for path in sorted(DAMAGED.iterdir()) if path.is_dir() and path.name not in NO_TRACE]
# What an export changes on purpose: names of files, repairs, and the spelling of events.
MAY_DIFFER = {"run", "file", "gpu_shift_ns", "repairs", "health", "category", "args"}
TABLES = ["traces", "events", "ops", "kernels", "gpu", "steps", "collectives", "copies", "idle"]


def export(stepscope, source, output, *flags, to="kineto"):
    result = stepscope.run("export", source, "--to", to, "--output", output, *flags)
    assert result.returncode == 0, result.stderr
    return result.stdout.splitlines()


def comparable(rows):
    return [{key: value for key, value in row.items() if key not in MAY_DIFFER} for row in rows]


def losses(stepscope, path):
    rows = stepscope.report("defects", path)
    return sorted((row["kind"], row["count"]) for row in rows if row["severity"] == "partial")


def test_an_export_is_one_gzip_member_of_labelled_parts(stepscope, tmp_path):
    export(stepscope, DDP, tmp_path)
    path = min(tmp_path.glob("*.gz"))
    rest, texts = path.read_bytes()[10:], []
    while len(rest) > 13:
        label = "".join(f"{byte >> 3:05b}" for byte in rest[:45:5])
        version, packed, size = int(label[:5], 2), int(label[5:25], 2), int(label[25:], 2)
        texts.append(zlib.decompressobj(-15).decompress(rest[45 : 45 + packed]))
        assert (version, size) == (1, len(texts[-1]))
        rest = rest[45 + packed :]
    assert len(texts) > 2
    first_member = zlib.decompressobj(31)
    assert first_member.decompress(path.read_bytes()) == b"".join(texts)
    assert (first_member.eof, first_member.unused_data) == (True, b"")
    assert subprocess.check_output(["gzip", "-dc", path]) == b"".join(texts)
    assert json.loads(b"".join(texts))["traceEvents"]


def refuse(constant):
    raise ValueError(constant)


@pytest.mark.parametrize("source", [*SETS, DDP], ids=lambda path: path.name)
def test_an_export_is_valid_and_reads_back_the_same(stepscope, tmp_path, source):
    for path in export(stepscope, source, tmp_path):
        assert path.endswith(".pt.trace.json.gz")
        with gzip.open(path, "rt", encoding="utf-8") as text:
            assert json.load(text, parse_constant=refuse)["traceEvents"]
    for table in TABLES:
        before, after = stepscope.report(table, source), stepscope.report(table, tmp_path)
        assert comparable(after) == comparable(before), table
    assert losses(stepscope, tmp_path) == losses(stepscope, source)
    assert [r for r in stepscope.report("defects", tmp_path) if r["severity"] == "repaired"] == []


def test_a_cut_keeps_the_chosen_steps_whole(stepscope, tmp_path):
    step = stepscope.report("steps", DDP)[1]["step"]
    chosen = ["--rank", 1, "--step", step]
    assert len(export(stepscope, DDP, tmp_path, *chosen)) == 1
    assert [(row["rank"], row["step"]) for row in stepscope.report("steps", tmp_path)] == [
        (1, step)
    ]
    assert comparable(stepscope.report("ops", tmp_path)) == comparable(
        stepscope.report("ops", DDP, *chosen)
    )


def test_a_range_keeps_kernels_with_their_launches(stepscope, tmp_path):
    events = stepscope.report("events", DAMAGED / "base")
    kernels = [event for event in events if event["kind"] == "kernel"]
    last = kernels[-1]
    time = f"{last['start_ns']}ns-{last['start_ns'] + 1}ns"
    export(stepscope, DAMAGED / "base", tmp_path, "--range", time)
    kept = [event for event in stepscope.report("events", tmp_path) if event["kind"] == "kernel"]
    assert (kept[-1]["name"], kept[-1]["op"]) == (last["name"], last["op"])
    assert len(kept) < len(kernels)


@pytest.mark.parametrize("to", ["kineto", "perfetto", "html"])
def test_an_existing_output_is_kept_unless_forced(stepscope, tmp_path, to):
    [path] = export(stepscope, DAMAGED / "base", tmp_path / "out", to=to)
    (tmp_path / path).write_text("mine")
    result = stepscope.run("export", DAMAGED / "base", "--to", to, "--output", tmp_path / "out")
    assert result.returncode == 1
    assert "--force" in result.stderr
    assert (tmp_path / path).read_text() == "mine"
    export(stepscope, DAMAGED / "base", tmp_path / "out", "--force", to=to)
    assert (tmp_path / path).stat().st_size > len("mine")


def test_inputs_are_never_replaced(stepscope, tmp_path):
    folder = shutil.copytree(DDP, tmp_path / "ddp")
    result = stepscope.run("export", folder, "--to", "kineto", "--output", folder, "--force")
    assert result.returncode != 0
    for path in DDP.iterdir():
        assert (folder / path.name).read_bytes() == path.read_bytes()


@pytest.mark.parametrize("to", ["kineto", "perfetto", "html"])
@pytest.mark.parametrize("on_overflow", [signal.SIG_IGN, signal.SIG_DFL], ids=["fails", "killed"])
def test_a_write_that_stops_half_way_leaves_no_output(tmp_path, to, on_overflow):
    def limit_files():
        signal.signal(signal.SIGXFSZ, on_overflow)
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096))

    command = [BINARY, "export", DDP, "--to", to, "--output", tmp_path / "out"]
    result = subprocess.run(command, preexec_fn=limit_files, capture_output=True)
    assert result.returncode == (1 if on_overflow == signal.SIG_IGN else -signal.SIGXFSZ)
    left = [path.name for path in tmp_path.rglob("*") if path.is_file()]
    if on_overflow == signal.SIG_DFL:  # A killed process cannot remove its hidden drafts.
        left = [name for name in left if not name.startswith(".stepscope-")]
    assert left == []
