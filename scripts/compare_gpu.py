"""Run one small workload under `stepscope record` and under torch.profiler, and compare the traces.

Needs an NVIDIA GPU, and a Python whose PyTorch uses it. Exits with 1 if the traces differ.
"""

import argparse
import gzip
import json
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path
from typing import Any

Json = dict[str, Any]

REGION = "compared"
WORK = {"kernel": "kernels", "gpu_memcpy": "copies", "gpu_memset": "memsets"}
SETTINGS = ("grid", "block", "registers per thread", "shared memory", "bytes")
TOPICS = (*WORK.values(), "syncs", "graph launches", "device properties")


def run_workload() -> None:
    import torch

    torch.manual_seed(0)
    model = torch.nn.Sequential(
        torch.nn.Linear(512, 1024), torch.nn.ReLU(), torch.nn.Linear(1024, 16)
    ).cuda()
    optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
    batch = torch.randn(256, 512).pin_memory()
    values = torch.ones(1 << 22, device="cuda")
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        values.mul_(0.5).add_(1)
    side = torch.cuda.Stream()

    def step() -> None:
        optimizer.zero_grad()
        loss = model(batch.to("cuda", non_blocking=True)).square().mean()
        loss.backward()  # On autograd's own thread.
        optimizer.step()
        graph.replay()
        side.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(side):
            values.clone().sum()  # A long reduction begins with a memset.
        side.record_event().synchronize()
        loss.item()
        torch.cuda.synchronize()

    for _ in range(3):
        step()
    with torch.profiler.record_function(REGION):
        for _ in range(5):
            step()


def profile_workload(path: Path) -> None:
    import torch

    with_syncs = torch.profiler._ExperimentalConfig(enable_cuda_sync_events=True)
    with torch.profiler.profile(experimental_config=with_syncs) as profiler:
        run_workload()
    profiler.export_chrome_trace(str(path))


def encloses(outer: Json, inner: Json) -> bool:
    return bool(outer["ts"] <= inner["ts"] <= outer["ts"] + outer["dur"])


class Trace:
    """What was launched in the compared region."""

    def __init__(self, document: Json) -> None:
        spans = [event for event in document["traceEvents"] if event.get("ph") == "X"]
        region = next(s for s in spans if (s["cat"], s["name"]) == ("user_annotation", REGION))
        self.operators = [span for span in spans if span["cat"] == "cpu_op"]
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


def compare(ours: Trace, theirs: Trace) -> bool:
    """Prints the differences, and returns whether there are none."""
    agree = True
    our_facts, their_facts = ours.facts(), theirs.facts()
    for topic in TOPICS:
        a, b = our_facts[topic], their_facts[topic]
        print(f"{topic}: {'same' if a == b else 'DIFFERENT'}, {a.total()} against {b.total()}")
        for owner, extra in (("stepscope", a - b), ("torch.profiler", b - a)):
            for fact, count in extra.items():
                print(f"  only {owner}, {count} times: {fact}")
        agree &= a == b
    if not ours.work or not theirs.work:
        print("A trace holds no GPU work.")
        return False

    # Times differ from run to run, so these bounds catch only a wrong unit or clock.
    busy = [sum(span["dur"] for _, span in trace.work) for trace in (ours, theirs)]
    delay = [min(span["ts"] - call["ts"] for call, span in t.work) for t in (ours, theirs)]
    print(f"GPU time: {busy[0]:.0f} µs against {busy[1]:.0f} µs")
    print(f"shortest delay after a launch: {delay[0]:.1f} µs against {delay[1]:.1f} µs")
    return bool(agree and busy[1] / 2 <= busy[0] <= busy[1] * 2 and abs(delay[0] - delay[1]) < 1000)


def require_gpu() -> None:
    try:
        import torch
    except ImportError:
        sys.exit(f"The comparison needs an NVIDIA GPU and PyTorch, which {sys.executable} lacks.")
    if torch.version.cuda is None or not torch.cuda.is_available():
        sys.exit(f"The comparison needs an NVIDIA GPU, and PyTorch {torch.__version__} finds none.")
    print(f"{torch.cuda.get_device_name()}, PyTorch {torch.__version__}, CUDA {torch.version.cuda}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("stepscope", nargs="?", default="stepscope", help="the program to check")
    parser.add_argument("--workload", action="store_true", help=argparse.SUPPRESS)
    parser.add_argument("--profile", type=Path, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.workload:
        return run_workload()
    if options.profile:
        return profile_workload(options.profile)

    require_gpu()
    folder = Path(tempfile.mkdtemp(prefix="compare_gpu."))
    print(f"The traces are kept in {folder}.", flush=True)
    recorded, profiled = folder / "recorded", folder / "profiled.json"
    script = [sys.executable, __file__]
    record = [options.stepscope, "record", "--output", str(recorded), "--port", "0", "--"]
    subprocess.run([*record, *script, "--workload"], check=True, stdout=subprocess.DEVNULL)
    subprocess.run([*script, "--profile", str(profiled)], check=True)

    # A slow step may have left an earlier trace. The last one written has the whole run.
    last = max(recorded.rglob("*.json.gz"), key=lambda path: path.stat().st_mtime_ns)
    ours = Trace(json.loads(gzip.decompress(last.read_bytes())))
    if not compare(ours, Trace(json.loads(profiled.read_bytes()))):
        sys.exit("The traces differ.")
    print("The traces agree.")


if __name__ == "__main__":
    main()
