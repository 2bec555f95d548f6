"""Compares what `stepscope record` and torch.profiler saw of one workload."""

from collections import Counter
from typing import Any

Json = dict[str, Any]

REGION = "compared"
WORK = {"kernel": "kernels", "gpu_memcpy": "copies", "gpu_memset": "memsets"}
SETTINGS = ("grid", "block", "registers per thread", "shared memory", "bytes")
TOPICS = (*WORK.values(), "syncs", "graph launches", "device properties")
MOST_LISTED = 10


def encloses(outer: Json, inner: Json) -> bool:
    return bool(outer["ts"] <= inner["ts"] <= outer["ts"] + outer["dur"])


class Trace:
    """What was launched in the compared region."""

    def __init__(self, document: Json) -> None:
        spans = [event for event in document["traceEvents"] if event.get("ph") == "X"]
        region = next(s for s in spans if (s["cat"], s["name"]) == ("user_annotation", REGION))
        self.operators = [
            span for span in spans if span["cat"] == "cpu_op" and encloses(region, span)
        ]
        self.calls = {
            span["args"]["correlation"]: span
            for span in spans
            if span["cat"] in ("cuda_runtime", "cuda_driver") and encloses(region, span)
        }
        self.launched = [
            (self.calls[span["args"]["correlation"]], span)
            for span in spans
            if span["cat"] in (*WORK, "cuda_sync") and span["args"]["correlation"] in self.calls
        ]
        self.work = [(call, span) for call, span in self.launched if span["cat"] in WORK]
        used = {span["args"]["device"] for _, span in self.work}
        self.devices = [d for d in document.get("deviceProperties", []) if d["id"] in used]

    def origin(self, call: Json) -> str:
        around = [op for op in self.operators if op["tid"] == call["tid"] and encloses(op, call)]
        operator = min(around, key=lambda op: op["dur"])["name"] if around else "no operator"
        return f"{call['name']} in {operator}"

    def facts(self) -> dict[str, Counter[str]]:
        facts: dict[str, Counter[str]] = {topic: Counter() for topic in TOPICS}
        facts["operators"] = Counter(operator["name"] for operator in self.operators)
        for call, span in self.launched:
            settings = {key: span["args"][key] for key in SETTINGS if key in span["args"]}
            topic = WORK.get(span["cat"], "syncs")
            facts[topic][f"{span['name']} {settings} from {self.origin(call)}"] += 1
        work_counts = Counter(call["args"]["correlation"] for call, _ in self.work)
        for correlation, call in self.calls.items():
            if "GraphLaunch" in call["name"]:
                facts["graph launches"][f"{self.origin(call)}: {work_counts[correlation]}"] += 1
            elif "Synchronize" in call["name"]:
                facts["syncs"][self.origin(call)] += 1
        for device in self.devices:
            facts["device properties"].update(f"{key}: {value}" for key, value in device.items())
        return facts


def compare(ours: Trace, theirs: Trace, on_gpu: bool = True) -> bool:
    """Prints the differences, and returns whether there are none."""
    agree = True
    our_facts, their_facts = ours.facts(), theirs.facts()
    for topic in ("operators", *(TOPICS if on_gpu else ())):
        a, b = our_facts[topic], their_facts[topic]
        print(
            f"      {topic}: {'same' if a == b else 'DIFFERENT'}, {a.total()} against {b.total()}"
        )
        for owner, extra in (("stepscope", a - b), ("torch.profiler", b - a)):
            for fact, count in extra.most_common(MOST_LISTED):
                print(f"        only {owner}, {count} times: {fact}")
        agree &= a == b
    if not on_gpu:
        return agree and bool(ours.operators)
    if not ours.work or not theirs.work:
        print("      A trace holds no GPU work.")
        return False

    # Times differ from run to run, so these bounds catch only a wrong unit or clock.
    busy = [sum(span["dur"] for _, span in trace.work) for trace in (ours, theirs)]
    delay = [min(span["ts"] - call["ts"] for call, span in t.work) for t in (ours, theirs)]
    print(f"      GPU time: {busy[0]:.0f} us against {busy[1]:.0f} us")
    print(f"      shortest delay after a launch: {delay[0]:.1f} us against {delay[1]:.1f} us")
    return bool(agree and busy[1] / 2 <= busy[0] <= busy[1] * 2 and abs(delay[0] - delay[1]) < 1000)
