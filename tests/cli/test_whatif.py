"""Replays of jobs so small that the answers follow from a sum. Times are microseconds."""

import pytest
from small_jobs import about, data_parallel, pipeline
from synthetic import Rank, write

GEMM = "void gemm<float, 128>(float const*, float*)"


@pytest.fixture
def whatif(stepscope, tmp_path):
    def row(ranks, *flags):
        [found] = stepscope.rows("whatif", write(ranks, tmp_path), *flags)
        return found | {
            name.removesuffix("_ns"): value / 1000
            for name, value in found.items()
            if name.endswith("_ns")
        }

    return row


def device_bound(polls=False):
    """100 until the first launch, kernels of 4000 and 2000, and 1900 on the host after them."""
    rank = Rank(0, 1, length=8000)
    rank.span("user_annotation", "forward", 0, 300)
    rank.span("python_function", "train.py(7): run_model", 10, 250)
    rank.span("python_function", "nn.Module: Linear_0", 20, 110)
    rank.span("cpu_op", "aten::mm", 40, 100).kernel(GEMM, 100, 4100, (95, 100))
    rank.span("cpu_op", "aten::relu", 150, 200).kernel("relu", 4100, 6100, (195, 200))
    if polls:
        for start in range(300, 6100, 100):
            rank.span("cuda_runtime", "cudaEventQuery", start + 1, start + 100)
    else:
        rank.sync(300, 6100)
    return [rank.span("cpu_op", "aten::add", 6100, 8000)]


def host_bound():
    """Ten operators of 1000, each of which launches a kernel of 100 half-way."""
    rank = Rank(0, 1, length=10_000)
    for at in range(0, 10_000, 1000):
        rank.compute(at, at + 1000).kernel("gemm", at + 500, at + 600, (at + 495, at + 500))
    return [rank]


def test_without_changes_the_replay_is_the_measured_step(whatif):
    row = whatif(data_parallel())
    assert (row["measured"], row["replayed"], row["predicted"]) == (8000, 8000, 8000)
    assert (row["speedup"], row["unmatched"], row["note"]) == (1, 0, None)
    assert (row["limit"], row["limit_rank"]) == ("compute", 1)
    assert row["limit_share"] == pytest.approx(6000 / 8000, abs=0.01)


@pytest.mark.parametrize("ahead", [0, 3000, -3000, 5e6])
@pytest.mark.parametrize(
    ("flags", "predicted"),
    [
        ("--balance", 100 + 4000 + 1000 + 900),
        ("--scale gemm=0.5", 100 + 3000 + 1000 + 900),
        ("--scale gemm=2", 100 + 12_000 + 1000 + 900),
        ("--scale-comm 0.5", 100 + 6000 + 500 + 900),
        ("--scale ncclDevKernel_AllReduce=0.5", 100 + 6000 + 500 + 900),
        ("--scale-host 0.5", 50 + 6000 + 1000 + 450),
        ("--scale gemm=0.5 --scale aten::add=0", 100 + 3000 + 1000),
        ("--balance --scale gemm=0.5 --scale-comm 0 --scale-host 0.5", 50 + 2000 + 450),
    ],
)
def test_each_change_saves_its_part_whatever_the_clocks_say(whatif, ahead, flags, predicted):
    row = whatif(data_parallel(ahead=ahead), *flags.split())
    assert (row["replayed"], row["predicted"]) == (8000, about(predicted))
    assert row["speedup"] == pytest.approx(8000 / row["predicted"])


def test_a_rank_that_only_waits_gains_nothing_from_being_faster(whatif):
    ranks = data_parallel()
    for event in ranks[0].events:
        event["name"] = event["name"].replace("gemm", "small_gemm")
    assert whatif(ranks, "--scale", "small_gemm=0.5")["predicted"] == 8000
    row = whatif(ranks, "--scale", "gemm=0.1")
    assert (row["predicted"], row["limit_rank"]) == (about(100 + 2000 + 1000 + 900), 0)


def test_choosing_a_rank_or_a_step_still_replays_the_whole_job(whatif):
    for choice in ["--rank=0", "--step=1"]:
        assert whatif(data_parallel(), "--balance", choice)["predicted"] == about(6000)
        assert whatif(data_parallel(), "--scale=gemm=0.5", choice)["predicted"] == about(5000)


def test_the_network_can_become_the_limit(whatif):
    row = whatif(data_parallel(), "--scale-comm=13")
    assert (row["predicted"], row["limit"], row["limit_rank"]) == (20_000, "comm", None)
    assert row["limit_share"] == pytest.approx(13_000 / 20_000, abs=0.01)


@pytest.mark.parametrize(
    ("name", "on_host", "on_device"),
    [
        (GEMM, 0, 4000),
        ("gemm", 0, 4000),
        ("aten::mm", 60, 4000),
        ("aten::relu", 0, 2000),
        ("aten::add", 1900, 0),
        ("Linear_0", 80, 4000),
        ("nn.Module: Linear_0", 80, 4000),
        ("train.py(7): run_model", 90, 6000),
        ("run_model", 90, 6000),
        ("forward", 100, 6000),
    ],
)
def test_a_name_scales_its_host_time_and_all_it_launches(whatif, name, on_host, on_device):
    row = whatif(device_bound(), "--scale", f"{name}=0.5")
    assert row["predicted"] == pytest.approx(8000 - (on_host + on_device) / 2, abs=1)


def test_the_factors_of_nested_names_multiply(whatif):
    row = whatif(device_bound(), "--scale=forward=0.5", "--scale=gemm=0.5")
    assert row["predicted"] == about(50 + 1000 + 1000 + 1900)


@pytest.mark.parametrize(
    ("scales", "predicted"),
    [
        (["aten::mm=0", "aten::add=0"], 2000),
        (["aten::mm=2", "aten::add=2"], 8000 + 8000 + 2000),
        (["forward=0.5", "aten::mm=0.5"], 1000 + 4000 + 2000),
    ],
)
def test_each_name_scales_only_its_own_host_time(whatif, scales, predicted):
    rank = Rank(0, 1, length=10_000).span("user_annotation", "forward", 0, 4000).compute(0, 4000)
    rank.span("cpu_op", "aten::add", 4000, 8000).span("cpu_op", "aten::relu", 8000, 10_000)
    assert whatif([rank], *(f"--scale={scale}" for scale in scales))["predicted"] == predicted


def test_a_faster_kernel_saves_nothing_while_the_host_is_the_limit(whatif):
    row = whatif(host_bound(), "--scale=gemm=0.5")
    assert (row["predicted"], row["speedup"]) == (10_000, 1)
    assert (row["limit"], row["limit_share"], row["limit_rank"]) == ("host", 1, None)


def test_a_faster_host_saves_time_until_the_device_is_the_limit(whatif):
    row = whatif(host_bound(), "--scale-host=0.5")
    assert (row["predicted"], row["limit"]) == (5000, "host")
    row = whatif(host_bound(), "--scale-host=0.02")
    assert (row["predicted"], row["limit"]) == (about(10 + 10 * 100), "compute")


def test_faster_kernels_leave_the_host_as_the_limit(whatif):
    assert whatif(device_bound())["limit"] == "compute"
    row = whatif(device_bound(), "--scale=gemm=0", "--scale=relu=0")
    assert (row["predicted"], row["limit"]) == (about(300 + 1900), "host")


@pytest.mark.parametrize("polls", [False, True], ids=["blocking", "polling"])
def test_waiting_is_not_the_hosts_work(whatif, polls):
    assert whatif(device_bound(polls), "--scale=gemm=0.5")["predicted"] == about(6000)
    assert whatif(device_bound(polls), "--scale=gemm=2")["predicted"] == about(12_000)
    assert whatif(device_bound(polls), "--scale-host=0.5")["predicted"] == about(7000)


@pytest.mark.parametrize(
    ("flag", "predicted"),
    [
        ("--scale=gemm=0.5", 15_000 + 40_000),
        ("--scale=gemm=1.2", 36_000 + 40_000),
        ("--scale-host=0.9", 30_000 + 36_000),
        ("--scale-host=0.5", 60_000),
    ],
)
def test_a_launch_into_a_full_queue_waits_for_the_device(whatif, flag, predicted):
    """600 kernels of 100, of which the queue holds 300. The host then has 40,000 to do."""
    rank = Rank(0, 1, length=70_000)
    now = 0
    for index in range(600):
        launch = now, max(now + 0.1, 100 * (index - 299))
        rank.kernel("gemm", max(0.1, 100 * index), 100 * (index + 1), launch)
        now = launch[1]
    rank.span("cpu_op", "aten::add", 30_000, 70_000)
    assert whatif([rank], flag)["predicted"] == about(predicted)


def test_a_single_rank_of_a_job_keeps_its_wait_and_says_so(whatif):
    row = whatif(data_parallel()[:1], "--scale=gemm=0.5")
    assert (row["replayed"], row["predicted"], row["unmatched"]) == (8000, about(7000), 3)
    assert "For 3 collectives the other ranks' part is not in the traces" in row["note"]
    assert whatif(data_parallel()[:1], "--scale-comm=0.5")["predicted"] == about(8000 - 5000 / 2)


def test_the_ranks_that_are_there_are_balanced_among_themselves(whatif):
    ranks = data_parallel((2000, 6000, 1000))[:2]
    assert whatif(ranks, "--balance")["predicted"] == about(6000)


def test_a_missing_rank_is_noted_though_the_others_match(whatif):
    """They wait 2000 for it. That passes for transfer, which no faster network would shorten."""
    row = whatif(data_parallel((2000, 4000, 6000))[:2], "--scale-comm=0")
    assert row["predicted"] == about(8000 - 1000 - 2000)
    assert "rank" in (row["note"] or "")


def test_a_trace_without_steps_says_so(whatif):
    rank = Rank(0, 1, steps=0).compute(0, 1000).span("cpu_op", "aten::add", 1000, 3000)
    row = whatif([rank], "--scale=aten::mm=0.5")
    assert (row["measured"], row["predicted"]) == (3000, 2500)
    assert "No steps were found" in row["note"]


def test_matches_that_contradict_each_other_end_and_say_so(stepscope, whatif, tmp_path):
    ranks = [Rank(rank, groups={"a": [0, 1], "b": [0, 1]}, length=3000) for rank in range(2)]
    for rank, (first, second) in zip(ranks, ["ab", "ba"], strict=True):
        rank.reduce(100, 1100, **{"Process Group Name": first})
        rank.reduce(1200, 2200, **{"Process Group Name": second}).sync(1300, 2200)
    for flags in [[], ["--balance"], ["--scale-comm=2"]]:
        row = whatif(ranks, *flags)
        assert "The matches contradict each other" in row["note"]
        assert 0 < row["replayed"] <= 3000
        assert 0 < row["predicted"] <= 2 * 3000
    assert sum(row["duration_ns"] for row in stepscope.report("job_path", tmp_path)) == 3_000_000
    [defect] = stepscope.report("defects", tmp_path)
    assert (defect["kind"], defect["count"]) == ("circular_waits", 1)
    health = " ".join(stepscope.run("summary", tmp_path).stdout.split("Trace health")[1].split())
    assert "wait for each other in a circle, as in step 0" in health


def test_a_circle_of_receives_is_a_defect(stepscope, whatif, tmp_path):
    ranks = [Rank(rank, 3, length=3000) for rank in range(3)]
    for rank, trace in enumerate(ranks):
        trace.nccl("recv", (rank - 1) % 3, 100, 1100).nccl("send", (rank + 1) % 3, 1200, 2200)
        trace.sync(1300, 2200)
    assert "The matches contradict each other" in whatif(ranks)["note"]
    assert [row["kind"] for row in stepscope.report("defects", tmp_path)] == ["circular_waits"]


def test_transfers_that_do_not_pair_keep_their_time_and_say_so(stepscope, whatif, tmp_path):
    sender = Rank(0, length=3000).nccl("send", 1, 100, 1100).nccl("send", 1, 1200, 2200)
    receiver = Rank(1, length=3000).nccl("recv", 0, 100, 2200)
    row = whatif([sender.sync(1300, 2200), receiver.sync(200, 2200)], "--balance")
    assert (row["replayed"], row["unmatched"]) == (3000, 3)
    assert {row["kind"] for row in stepscope.report("defects", tmp_path)} == {"unequal_transfers"}
    health = " ".join(stepscope.run("summary", tmp_path).stdout.split("Trace health")[1].split())
    assert "Could not pair 2 of this rank's sends and receives" in health


@pytest.mark.parametrize(
    ("flag", "message"),
    [
        ("--scale=gemm", "--scale takes NAME=FACTOR"),
        ("--scale==0.5", "--scale takes NAME=FACTOR"),
        ("--scale=gemm=", "--scale takes NAME=FACTOR"),
        ("--scale=gemm=0.5x", "--scale takes NAME=FACTOR"),
        ("--scale=gemm=-1", "-1 is no factor. Give --scale one"),
        ("--scale=gemm=nan", "nan is no factor"),
        ("--scale-comm=-0.5", "Give --scale-comm one"),
        ("--scale-comm=fast", "--scale-comm"),
        ("--scale-host=inf", "Give --scale-host one"),
        ("--scale-host=1e7", "Give --scale-host one"),
        ("--scale=gem=0.5", 'is called "gem"'),
        ("--scale=a=b=0.5", 'is called "a=b"'),
    ],
)
def test_wrong_changes_are_refused(stepscope, tmp_path, flag, message):
    result = stepscope.run("whatif", write(device_bound(), tmp_path), flag)
    assert (result.returncode, result.stdout) == (2, "")
    assert message in result.stderr


@pytest.mark.parametrize("ahead", [0, 3000])
def test_a_change_in_one_stage_reaches_the_last(whatif, ahead):
    ranks = pipeline(ahead=ahead)
    assert whatif(ranks, "--rank=3", "--scale=gemm=0.5")["predicted"] == about(7500 - 7000 / 2)
    assert whatif(ranks, "--rank=3", "--scale-comm=2")["predicted"] == about(7500 + 3 * 100)
