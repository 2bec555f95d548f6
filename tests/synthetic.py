"""Small traces, written event by event. Times are microseconds."""

import json


class Rank:
    """A trace with steps of one `length`, on a clock that is `ahead`."""

    def __init__(self, rank, world=2, ahead=0, groups=(), steps=1, length=1e5):
        self.ahead, self.events, self.members = ahead, [], {}
        listed = [{"pg_name": name, "ranks": ranks} for name, ranks in dict(groups).items()]
        self.info = {"rank": rank, "world_size": world, "pg_config": listed}
        for step in range(steps):
            self.span("user_annotation", f"ProfilerStep#{step}", step * length, (step + 1) * length)

    def span(self, category, name, start, end, args=None, thread=1):
        times = {"ts": 1e6 + self.ahead + start, "dur": end - start}
        event = {"ph": "X", "cat": category, "name": name, "pid": 9, "tid": thread}
        self.events.append(event | times | {"args": args or {}})
        return self

    def kernel(self, name, start, end, launch=None):
        link = {"correlation": len(self.events)}
        self.span("cuda_runtime", "cudaLaunchKernel", *(launch or (start - 2, start - 1)), link)
        return self.span("kernel", name, start, end, link | {"device": 0, "stream": 7}, 7)

    def sync(self, start, end):
        return self.span("cuda_runtime", "cudaDeviceSynchronize", start, end)

    def record(self, op, start, end, elements=256, **args):
        sizes = {"In msg nelems": elements, "dtype": "Float", "Process Group Name": "0"}
        args = {"Collective name": op} | sizes | args
        return self.span("cpu_op", "record_param_comms", start, end, args)

    def post(self, op, peer, start, end, **args):
        return self.record(
            op, start, end, **{"Dst Rank" if op == "send" else "Src Rank": peer}, **args
        )

    def nccl(self, op, peer, start, end, **args):
        self.post(op, peer, start - 3, start, **args)
        return self.kernel("ncclDevKernel_SendRecv", start, end)

    def batch(self, transfers, start, end):
        for place, (op, peer) in enumerate(transfers):
            self.post(op, peer, start - 20 + 2 * place, start - 19 + 2 * place)
        self.span("user_annotation", "nccl:coalesced", start - 3, start)
        return self.kernel("ncclDevKernel_SendRecv", start, end)

    def reduce(self, start, end, **args):
        self.record("allreduce", start - 3, start, **args)
        return self.kernel("ncclDevKernel_AllReduce", start, end)

    def gloo(self, op, peer, start, end, tag=0):
        inputs = {
            "Concrete Inputs": ["", "", str(peer), str(tag)],
            "Input Dims": [[[4]], [], [], []],
        }
        name = "c10d::send" if op == "send" else "c10d::recv_"
        self.span("cpu_op", name, start - 5, start + 1, None if peer is None else inputs)
        return self.span("user_annotation", f"gloo:{op}", start, end)

    def compute(self, start, end):
        return self.span("cpu_op", "aten::mm", start, end)


def write(ranks, folder):
    for rank in ranks:
        trace = {"distributedInfo": rank.info, **rank.members, "traceEvents": rank.events}
        (folder / f"rank{rank.info['rank']}.json").write_text(json.dumps(trace))
    return folder


def serving(steps, folder, ranks=1):
    """As vLLM. A step is its phase, tokens and length. Its kernel is named for the phase."""
    traces = [Rank(rank, world=ranks, steps=0) for rank in range(ranks)]
    for trace in traces:
        start = 0
        for phase, tokens, length in steps:
            context, generation = f"1({tokens})", "0(0)"
            if phase == "decode":
                context, generation = "0(0)", f"{tokens}({tokens})"
            mark = f"execute_context_{context}_generation_{generation}"
            trace.span("user_annotation", mark, start, start + length)
            trace.compute(start + 1, start + 20)
            trace.kernel(f"{phase}_kernel", start + 10, start + length - 10)
            start += length
    folder.mkdir()
    return write(traces, folder)
