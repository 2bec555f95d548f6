"""Jobs so small that their replays follow from a sum. Times are microseconds."""

import pytest
from synthetic import Rank


def about(time):
    """The replay keeps a few microseconds between a launch and its kernel, and between kernels."""
    return pytest.approx(time, abs=10)


def data_parallel(work=(2000, 6000), ahead=0):
    """Three steps: 100 on the host, the work, a transfer of 1000, and 900 on the host."""
    ranks = []
    met = 100 + max(work)
    length = met + 1900
    for number, own in enumerate(work):
        rank = Rank(number, len(work), ahead * number, steps=3, length=length)
        for at in range(0, 3 * length, length):
            rank.compute(at, at + 100).kernel("gemm", at + 100, at + 100 + own, (at + 95, at + 100))
            rank.record("allreduce", at + 150, at + 200)
            launch = at + 195, at + 200
            rank.kernel("ncclDevKernel_AllReduce", at + 100 + own, at + met + 1000, launch)
            rank.sync(at + 200, at + met + 1000)
            rank.span("cpu_op", "aten::add", at + met + 1000, at + length)
        ranks.append(rank)
    return ranks


def pipeline(work=(1000, 1000, 4000, 1000), ahead=0):
    """One micro-batch goes forward through the stages. Each transfer takes 100."""
    length = sum(work) + 100 * len(work) + 100
    ranks = [Rank(rank, len(work), ahead * rank, length=length) for rank in range(len(work))]
    now = 100
    for number, (rank, own) in enumerate(zip(ranks, work, strict=True)):
        if number > 0:
            rank.post("recv", number - 1, 10, 20).kernel(
                "ncclDevKernel_SendRecv", 20, now, (15, 20)
            )
        rank.kernel("gemm", now, now + own, (35, 40))
        now += own
        if number + 1 < len(work):
            rank.post("send", number + 1, 50, 60)
            rank.kernel("ncclDevKernel_SendRecv", now, now + 100, (55, 60))
            now += 100
        rank.sync(70, now)
    return ranks
