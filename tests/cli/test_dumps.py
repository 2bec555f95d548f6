"""Dumps of c10d's flight recorder, laid out as FlightRecorderDetail.hpp writes them."""

import gzip
import json
import pickle
import random
import shutil

import pytest
from conftest import DATA

FRAMES = [
    {"name": "all_reduce", "filename": "/env/torch/distributed/distributed_c10d.py", "line": 9},
    {"name": "train", "filename": "/home/me/train.py", "line": 32},
]
OPEN = {"state": "scheduled", "retired": False}


def call(sequence, name="nccl:all_reduce", group="0", size=8, dtype="Float", **more):
    return {
        "frames": FRAMES,
        "process_group": (group, "default_pg" if group == "0" else "undefined"),
        "collective_seq_id": sequence,
        "profiling_name": name,
        "input_sizes": [[2, size]],
        "input_dtypes": [dtype],
        "output_sizes": [[2, size]],
        "output_dtypes": [dtype],
        "state": "scheduled" if name.startswith("gloo") else "completed",
        "retired": True,
        "timeout_ms": 600_000,
        "is_p2p": "send" in name or "recv" in name,
        **more,
    }


def calls(last, first=1, **more):
    return [call(sequence, **more) for sequence in range(first, last + 1)]


def batch(*names, group="0", **state):
    members = [call(1, f"nccl:{name}", group, **OPEN) for name in names]
    return [*members, call(1, "nccl:coalesced", group, is_p2p=True, **state)]


def write(folder, ranks, groups=None, form="pickle", world=None):
    groups = {"0": range(world or len(ranks)), **(groups or {})}
    for rank, entries in enumerate(ranks):
        if entries is None:
            continue
        first = entries[0]["collective_seq_id"] - 1 if entries else 0
        dump = {
            "version": "2.10",
            "pg_config": {
                name: {"desc": "default_pg" if name == "0" else "", "ranks": str(list(members))}
                for name, members in groups.items()
                if rank in members
            },
            "entries": [
                {"record_id": record, "time_created_ns": 18 * 10**17 + record * 1000, **entry}
                for record, entry in enumerate(entries, first)
            ],
        }
        data = pickle.dumps(dump, 2) if form == "pickle" else json.dumps(dump).encode()
        (folder / f"trace_{rank}").write_bytes(data)
    return folder


def verdict(stepscope, folder):
    return [(row["kind"], row["rank"]) for row in stepscope.report("findings", folder)]


def summary(stepscope, folder):
    result = stepscope.run("summary", folder)
    assert result.returncode == 0, result.stderr
    return " ".join(result.stdout.split())


WAITS = [*calls(4), call(5, **OPEN)]
GLOO = {"name": "gloo:all_reduce"}
HANG, MISMATCH = [("hang", 1)], [("collective_mismatch", 1)]
CASES = {
    "healthy": ([calls(5)] * 3, []),
    "never came": ([WAITS, calls(4), WAITS], HANG),
    "never called anything": ([[call(1, **OPEN)], [], [call(1, **OPEN)]], HANG),
    "wrapped": ([calls(9, 3), calls(9, 6), calls(9)], []),
    "wrapped and stuck": ([WAITS[2:], calls(4, 2), WAITS], HANG),
    "in flight": ([WAITS, WAITS, calls(5)], []),
    "hosts run ahead": ([[*WAITS, *calls(8, 6, **OPEN)], WAITS, WAITS], []),
    "dumped at other moments": ([[*calls(7), call(8, **OPEN)], calls(4), calls(7)], []),
    "timed out with all there": ([[*calls(4), call(5, state="started")]] * 2, [("hang", 0)]),
    "gloo retires a failure": ([calls(5, **GLOO), calls(4, **GLOO), calls(5, **GLOO)], HANG),
    "kind": ([WAITS, [*calls(4), call(5, "nccl:broadcast", **OPEN)], WAITS], MISMATCH),
    "barrier": ([calls(1), [call(1, "nccl:all_reduce_barrier")], calls(1)], MISMATCH),
    "size": ([calls(2), [call(1), call(2, size=9)], calls(2)], MISMATCH),
    "type": ([calls(2), [call(1), call(2, dtype="Int")], calls(2)], MISMATCH),
    "uneven all_to_all": ([[call(1, "nccl:all_to_all", size=size)] for size in (1, 2, 3)], []),
    "batches": ([batch("send 0->1"), batch("recv 1<-0", "send 1->2"), batch("recv 2<-1")], []),
    "transfer in flight": ([batch("send 0->1", **OPEN), batch("recv 1<-0", **OPEN)], []),
    "only active entries": (
        [[call(1, "nccl:send 0->1", **OPEN), call(2, record_id=9, **OPEN)], [call(2, **OPEN)]],
        [],
    ),
    "no sender": ([batch("recv 0<-2", **OPEN), [], batch("recv 2<-1", **OPEN)], HANG),
}


@pytest.mark.parametrize("form", ["pickle", "json"])
@pytest.mark.parametrize("case", CASES)
def test_verdict(stepscope, tmp_path, case, form):
    ranks, expected = CASES[case]
    assert verdict(stepscope, write(tmp_path, ranks, form=form)) == expected


def test_waits_are_followed_through_groups(stepscope, tmp_path):
    waits = [[*calls(4), call(1, group=group, **OPEN)] for group in "67"]
    write(tmp_path, [*waits, calls(4)], {"6": [0, 1], "7": [1, 2]})
    assert verdict(stepscope, tmp_path) == [("hang", 2)]
    text = summary(stepscope, tmp_path)
    assert "(number 1 of group 7) at train (train.py:32). Rank 2 never arrived." in text
    assert not {"step", "steps", "idle", "operators"} & set(text.lower().split())


@pytest.mark.parametrize("form", ["pickle", "json"])
def test_a_missing_or_cut_dump_is_named_and_not_blamed(stepscope, tmp_path, form):
    write(tmp_path, [WAITS, None, WAITS], form=form)
    assert "Rank 1 left no whole dump" in summary(stepscope, tmp_path)
    (tmp_path / "trace_1").write_bytes((tmp_path / "trace_0").read_bytes()[:-60])
    text = summary(stepscope, tmp_path)
    assert "Rank 1 left no whole dump" in text
    assert "never arrived" not in text
    assert [row["kind"] for row in stepscope.report("defects", tmp_path)] == ["truncated"]


@pytest.mark.parametrize("form", ["pickle", "json"])
def test_collectives(stepscope, tmp_path, form):
    entries = [call(1, duration_ms=1.5), call(1, "nccl:send 0->1", "7", **OPEN)]
    path = write(tmp_path, [entries], {"7": [0, 3]}, form, world=4) / "trace_0"
    path.write_bytes(gzip.compress(path.read_bytes()))
    columns = ["name", "peer", "bytes", "duration_ns", "group_size", "sequence", "has_ended"]
    assert [[row[key] for key in columns] for row in stepscope.report("collectives", path)] == [
        ["all_reduce", None, 64, 1_500_000, 4, 1, True],
        ["send", 3, 64, None, 2, None, False],
    ]


@pytest.mark.parametrize(
    ("encoding", "number", "options"),
    [
        ("utf-8-sig", int, {"indent": 2, "sort_keys": True}),
        ("utf-16", int, {"indent": "\t"}),
        ("utf-8", float, {}),  # As a tool that knows only doubles writes times: 1.8e+18.
    ],
)
def test_json_as_people_save_it(stepscope, tmp_path, encoding, number, options):
    for path in write(tmp_path, [WAITS, calls(4), WAITS], form="json").iterdir():
        dump = json.loads(path.read_text(), parse_int=number)
        path.write_text(json.dumps(dump, **options), encoding, newline="\r\n")
    assert verdict(stepscope, tmp_path) == HANG
    assert len(stepscope.report("collectives", tmp_path)) == 14


def test_json_in_a_legacy_encoding_is_mended(stepscope, tmp_path):
    path = write(tmp_path, [WAITS, calls(4), WAITS], form="json") / "trace_0"
    path.write_text(path.read_text().replace("/home/me", "/home/josé"), "cp1252")
    assert verdict(stepscope, tmp_path) == HANG
    assert [row["kind"] for row in stepscope.report("defects", tmp_path)] == ["invalid_utf8"]


def test_dumps_beside_a_trace_are_a_run_of_their_own(stepscope, tmp_path):
    write(tmp_path, [WAITS, calls(4)])
    shutil.copy(min((DATA / "recorded").rglob("*.json.gz")), tmp_path)
    traced, dumped = stepscope.report("runs", tmp_path)
    assert (traced["ranks"], dumped["ranks"], dumped["step_ns"]) == (1, 2, None)
    assert "Rank 1 never arrived" in summary(stepscope, tmp_path)


@pytest.mark.parametrize("form", ["pickle", "json"])
def test_mutated_dumps_are_read_or_refused(stepscope, tmp_path, form):
    sound = (write(tmp_path, [WAITS + batch("send 0->1")], form=form) / "trace_0").read_bytes()
    rng = random.Random(0)
    for rank in range(1, 150):
        data = bytearray(sound)
        data[rng.randrange(len(data))] = rng.choice([rng.randrange(256), rng.choice(sound)])
        (tmp_path / f"trace_{rank}").write_bytes(data)
    assert "flight-recorder dumps" in summary(stepscope, tmp_path)
    assert len(stepscope.report("collectives", tmp_path)) > 100
