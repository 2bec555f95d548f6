"""Sends with their receives, and collectives within their own group. Times are microseconds."""

import json
import shutil

import pytest
from conftest import DATA
from synthetic import Rank, write

PIPELINE = DATA / "recorded" / "pipeline-1f1b"


@pytest.fixture
def report(stepscope, tmp_path):
    def rows(ranks, columns="wait_ns transfer_ns", table="collectives"):
        write(ranks, tmp_path)

        def cell(row, name):
            return row[name] / 1000 if name.endswith("_ns") and row[name] else row[name]

        found = stepscope.report(table, tmp_path)
        return [tuple(cell(row, name) for name in columns.split()) for row in found]

    return rows


@pytest.mark.parametrize("ahead", [0, 7000, -7000])
def test_a_transfer_never_includes_the_wait_whatever_the_clocks_say(report, ahead):
    ranks = [
        Rank(0).nccl("send", 1, 500, 520).nccl("send", 1, 600, 920),
        Rank(1, ahead=ahead).nccl("recv", 0, 100, 520).nccl("recv", 0, 900, 920),
    ]
    assert report(ranks, "peer wait_ns transfer_ns last_rank") == [
        (1, 0, 20, 0),
        (1, 300, 20, 1),
        (0, 400, 20, 0),
        (0, 0, 20, 1),
    ]
    assert report(ranks, "algorithm_bytes_per_s") == [(pytest.approx(1024 / 20e-6),)] * 4
    assert report(ranks, "clock_offset_ns", "ranks") == [(0,), (ahead,)]


def test_a_buffered_send_waits_for_nobody(report):
    ranks = [Rank(0).nccl("send", 1, 100, 130), Rank(1).nccl("recv", 0, 900, 910)]
    assert report(ranks, "wait_ns transfer_ns last_rank") == [(0, 30, 1), (0, 10, 1)]


def test_a_batch_is_each_of_its_transfers(report):
    ranks = [
        Rank(0, 3).batch([("send", 1)], 300, 320),
        Rank(1, 3).batch([("recv", 0), ("send", 2)], 100, 920),
        Rank(2, 3, ahead=5000).batch([("recv", 1)], 900, 920),
    ]
    ranks[0].nccl("recv", 1, 1000, 2020)
    ranks[1].nccl("send", 0, 2000, 2020)
    assert report(ranks, "rank name peer wait_ns transfer_ns") == [
        (0, "send", 1, 0, 20),
        (0, "recv", 1, 1000, 20),
        (1, "recv", 0, 200, 20),
        (1, "send", 2, 800, 20),
        (1, "send", 0, 0, 20),
        (2, "recv", 1, 0, 20),
    ]


def test_clocks_are_aligned_along_a_chain(report):
    ranks = [Rank(rank, 6, ahead=300 * rank) for rank in range(6)]
    for rank in range(5):
        ranks[rank].nccl("send", rank + 1, 1000 * (rank + 1), 1000 * (rank + 1) + 20)
        ranks[rank + 1].nccl("recv", rank, 100, 1000 * (rank + 1) + 20)
    assert report(ranks, "clock_offset_ns", "ranks") == [(300 * rank,) for rank in range(6)]


@pytest.mark.parametrize("ahead", [0, 30_000])
def test_ranges_that_the_host_left_open_are_not_transfer(report, ahead):
    first = Rank(0).gloo("send", 1, 5000, 5100).gloo("recv", 1, 6000, 9100)
    second = Rank(1, ahead=ahead).gloo("recv", 0, 1000, 5100).gloo("send", 0, 9000, 9100)
    first.gloo("send", 1, 10_000, 50_000).compute(10_100, 49_900)
    second.gloo("recv", 0, 12_000, 40_000).compute(12_100, 39_900)
    waits = [0, 3000, 0, 4000, 0, 0]
    assert report([first, second]) == [(wait, 100) for wait in waits]


@pytest.mark.parametrize(("hosts", "ahead"), [("aa", 0), ("aa", -30_000), ("ab", -30_000)])
def test_one_send_that_seems_late_invents_no_offset_within_a_host(report, hosts, ahead):
    ranks = [Rank(0), Rank(1, ahead=ahead)]
    for rank, host in zip(ranks, hosts, strict=True):
        rank.members["host_name"] = host
    for at in range(5000, 65_000, 5000):
        delay = 2000 if at == 60_000 and not ahead else 0
        ranks[0].gloo("send", 1, at + delay, at + delay + 100).gloo("recv", 1, at + 2500, at + 3100)
        ranks[1].gloo("recv", 0, at - 500, at + 100).gloo("send", 0, at + 3000, at + 3100)
    assert report(ranks, "clock_offset_ns", "ranks") == [(0,), (ahead,)]


def test_many_reductions_of_scalars_are_told_to_merge(stepscope, tmp_path):
    ranks = [Rank(rank, length=10_000) for rank in range(2)]
    for rank in ranks:
        for at in range(100, 9000, 500):
            rank.reduce(at, at + 400, elements=1).sync(at, at + 400)
    first = stepscope.report("findings", write(ranks, tmp_path))[0]
    assert (first["kind"], first["lost_ns"]) == ("exposed_comm", 18 * 400_000)
    assert "merge small tensors" in first["advice"]


def test_tags_keep_transfers_apart(report):
    ranks = [
        Rank(0).gloo("send", 1, 3000, 3100, tag=2).gloo("send", 1, 5000, 5100, tag=1),
        Rank(1).gloo("recv", 0, 1000, 5100, tag=1).gloo("recv", 0, 2000, 3100, tag=2),
    ]
    assert report(ranks, "wait_ns") == [(0,), (0,), (4000,), (1000,)]


def test_without_shapes_two_ranks_are_each_others_peers(report):
    ranks = [Rank(0).gloo("send", None, 3000, 3100), Rank(1).gloo("recv", None, 1000, 3100)]
    assert report(ranks, "peer wait_ns") == [(1, 0), (0, 2000)]


def test_without_shapes_other_peers_are_unknown(report):
    ranks = [
        Rank(rank, 3).gloo("send", None, 100, 200).gloo("recv", None, 300, 400) for rank in range(3)
    ]
    assert set(report(ranks, "peer wait_ns")) == {(None, None)}
    defects = report(ranks, "kind message", "defects")
    assert [kind for kind, text in defects if "record_shapes" in text] == ["unknown_peers"] * 3


def test_a_pipeline_of_replicas_on_gloo_finds_its_groups(report):
    ranks = []
    for rank in range(4):
        stage, replica = divmod(rank, 2)
        groups = {"data": [2 * stage, 2 * stage + 1], "pipeline": [replica, replica + 2]}
        trace = Rank(rank, 4, groups=groups)
        trace.gloo(*(("recv", 0, 1000, 3100) if stage else ("send", 1, 3000, 3100)))
        end = 9000 + 9000 * stage
        trace.span("user_annotation", "gloo:all_reduce", end - 100 - 500 * replica, end, thread=2)
        ranks.append(trace)
    rows = report(ranks, "peer wait_ns ranks")
    assert rows[::2] == [(2, 0, 2), (3, 0, 2), (0, 2000, 2), (1, 2000, 2)]
    assert rows[1::2] == [(None, 0, 2), (None, 500, 2)] * 2


@pytest.mark.parametrize("is_listed", [True, False])
def test_groups_that_share_a_name_are_matched_apart(report, is_listed):
    ranks = [
        Rank(rank, 4, groups={"0": [rank % 2, rank % 2 + 2]} if is_listed else {}).reduce(
            start, 500 + 200 * (rank % 2), **{"Group size": 2}
        )
        for rank, start in enumerate([100, 200, 150, 450])
    ]
    assert report(ranks, "wait_ns ranks") == [(50, 2), (250, 2), (0, 2), (0, 2)]


def test_groups_that_nothing_tells_apart_are_left_unmatched(report):
    ranks = [Rank(rank, 4).reduce(100 + rank, 500, **{"Group size": 2}) for rank in range(4)]
    assert report(ranks, "wait_ns") == [(None,)] * 4
    assert report(ranks, "kind", "defects").count(("unknown_groups",)) == 4


def test_the_root_of_a_broadcast_may_leave_early(report):
    ranks = [Rank(0).reduce(50, 90), Rank(1, ahead=4000).reduce(50, 90)]
    for rank, span in zip(ranks, [(100, 150), (900, 910)], strict=True):
        rank.record("broadcast", span[0] - 3, span[0]).kernel("ncclDevKernel_Broadcast", *span)
    assert report(ranks, "wait_ns transfer_ns last_rank")[1::2] == [(0, 50, 1), (0, 10, 1)]


def test_a_slightly_wrong_clock_does_not_hide_the_wait_in_a_broadcast(report):
    ranks = [Rank(0).reduce(50, 2000), Rank(1).reduce(50, 1000)]
    for rank, start in zip(ranks, [3000, 53_000], strict=True):
        rank.record("broadcast", start - 3, start).kernel("ncclDevKernel_Broadcast", start, 53_100)
    assert report(ranks)[1::2] == [(50_000, 100), (0, 100)]


def exchange(sends, receives):
    ranks = [Rank(0, steps=len(sends)), Rank(1, steps=len(sends))]
    for rank, op, counts in ((0, "send", sends), (1, "recv", receives)):
        for step, count in enumerate(counts):
            for order in range(count):
                start = step * 1e5 + 100 * (order + 1)
                ranks[rank].nccl(op, 1 - rank, start, start + 20)
    return ranks


@pytest.mark.parametrize(
    ("sends", "receives", "paired"),
    [
        ([2, 2, 2], [1, 2, 2], {1, 2}),
        ([2, 2, 1, 2], [1, 2, 2, 2], {3}),
        ([3, 1, 2, 1, 1, 1], [1, 1, 1, 1, 2, 1], {1, 5}),
    ],
)
def test_unequal_counts_are_said_and_never_paired(report, sends, receives, paired):
    ranks = exchange(sends, receives)
    assert {step for step, count in report(ranks, "step ranks") if count == 2} == paired
    assert report(ranks, "kind", "defects").count(("unequal_transfers",)) == 2


def test_unequal_sizes_are_never_paired(report):
    ranks = [Rank(0).nccl("send", 1, 100, 120), Rank(1).nccl("recv", 0, 100, 120, elements=8)]
    assert report(ranks) == [(None, None)] * 2
    assert ("unequal_transfers",) in report(ranks, "kind", "defects")


def test_one_rank_alone_has_peers_but_no_waits_or_rates(report):
    ranks = [Rank(0).nccl("send", 1, 100, 900)]
    assert report(ranks, "peer wait_ns bus_bytes_per_s") == [(1, None, None)]
    assert "replay keeps" in dict(report(ranks, "kind message", "defects"))["missing_peers"]


def shifted_captures(waiter_from, straggler_from, transfer):
    """Ten steps each. Rank 0 waits for rank 1 for all but `transfer` of its 8 ms all_reduce."""
    ranks = [Rank(rank, steps=0) for rank in range(2)]
    for rank, first, start in zip(
        ranks, (waiter_from, straggler_from), (1000, 9000 - transfer), strict=True
    ):
        for step in range(first, first + 10):
            at = step * 10_000
            rank.span("user_annotation", f"ProfilerStep#{step}", at, at + 10_000)
            rank.kernel("gemm", at + 10, at + start - 10).reduce(at + start, at + 9000)
            rank.sync(at + start, at + 9000)
    return ranks


@pytest.mark.parametrize(("waiter_from", "transfer"), [(9, 100), (0, 6000)])
def test_waits_that_cannot_be_matched_do_not_pass_for_transfer(report, waiter_from, transfer):
    findings = dict(report(shifted_captures(waiter_from, 0, transfer), "kind message", "findings"))
    assert ("It may be waiting for another rank" in findings["exposed_comm"]) == (waiter_from > 0)


@pytest.mark.parametrize("starts", [(9, 0), (0, 9)])
def test_captures_that_barely_overlap_say_so(stepscope, tmp_path, starts):
    summary = stepscope.run("summary", write(shifted_captures(*starts, 100), tmp_path)).stdout
    assert "share only 1 of their 19 steps, from step 9." in " ".join(summary.split())


def test_captures_that_differ_by_a_step_still_name_the_straggler(report):
    ranks = shifted_captures(1, 0, 100)
    assert ("straggler", 1) in report(ranks, "kind rank", "findings")
    assert report(ranks, "kind", "defects") == []


def test_a_real_pipeline_pairs_every_transfer_and_survives_a_missing_stage(stepscope, tmp_path):
    def transfers(path):
        return [row for row in stepscope.report("collectives", path) if row["peer"] is not None]

    rows = transfers(PIPELINE)
    assert {(row["rank"], row["peer"]) for row in rows} == {(0, 1), (1, 0), (1, 2), (2, 1)}
    assert all(row["wait_ns"] + row["transfer_ns"] <= row["duration_ns"] for row in rows)
    # The tensors have 128 bytes, so nearly all is waiting.
    assert sum(row["transfer_ns"] for row in rows) < 0.03 * sum(row["duration_ns"] for row in rows)
    for path in sorted(PIPELINE.glob("rank*"))[:2]:
        shutil.copy(path, tmp_path)
    assert {row["peer"] for row in transfers(tmp_path) if row["wait_ns"] is None} == {2}


def test_an_export_of_a_time_keeps_the_calls_that_make_its_work_wait(stepscope, tmp_path):
    rank = Rank(0, 1).kernel("producer", 100, 5000)
    wait = {"wait_on_stream": 7, "wait_on_cuda_event_record_corr_id": 50}
    other = {"device": 0, "stream": 20}
    rank.span("cuda_runtime", "cudaEventRecord", 110, 111, {"correlation": 50})
    rank.span("cuda_runtime", "cudaStreamWaitEvent", 120, 121, {"correlation": 51})
    rank.span("cuda_sync", "Stream Wait Event", 120, 121, {"correlation": 51} | other | wait, 20)
    rank.span("cuda_runtime", "cudaLaunchKernel", 130, 131, {"correlation": 52})
    rank.span("kernel", "consumer", 5001, 9000, {"correlation": 52} | other, 20)
    source, output = tmp_path / "job.json", tmp_path / "cut.json.gz"
    source.write_text(json.dumps({"traceEvents": rank.events}))
    result = stepscope.run(
        "export", source, "--to", "kineto", "--output", output, "--range", "4ms-6ms"
    )
    assert result.returncode == 0, result.stderr
    kept = {row["name"]: row["args"] for row in stepscope.report("events", output)}
    assert {"cudaEventRecord", "cudaStreamWaitEvent"} <= kept.keys()
    assert wait.items() <= json.loads(kept["Stream Wait Event"]).items()
