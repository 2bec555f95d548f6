"""The small job that the doctor runs. Given a folder, it describes PyTorch and profiles itself."""

import ctypes
import json
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import torch
from stepscope_comparison import REGION

EARLIER_STEPS = 13  # Enough for `record` to be done with PyTorch's profiler, where it needs it.


def find_device() -> str:
    for kind in ("cuda", "xpu", "mtia"):
        if hasattr(torch, kind) and getattr(torch, kind).is_available():
            return kind
    return "cpu"


def loaded_cupti() -> str | None:
    for line in Path("/proc/self/maps").read_text().splitlines():
        if "/libcupti" in line:
            path, version = line.split(maxsplit=5)[5], ctypes.c_uint32()
            with suppress(OSError, AttributeError):
                ctypes.CDLL(path).cuptiGetVersion(ctypes.byref(version))
            return f"version {version.value}, {path}"
    return None


def describe(device: str) -> dict[str, Any]:
    name = getattr(getattr(torch, device), "get_device_name", None)
    return {
        "version": torch.__version__,
        "folder": torch.__path__[0],
        "cuda": torch.version.cuda,
        "hip": torch.version.hip,
        "device": device,
        "device_name": name() if name else device,
        "cupti": loaded_cupti(),
    }


def cuda_features() -> Callable[[], None]:
    values = torch.ones(1 << 22, device="cuda")
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        values.mul_(0.5).add_(1)
    side = torch.cuda.Stream()

    def use() -> None:
        graph.replay()
        side.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(side):
            values.clone().sum()  # A long reduction begins with a memset.
        side.record_event().synchronize()
        torch.cuda.synchronize()

    return use


def train(device: str) -> None:
    torch.manual_seed(0)
    layers = (torch.nn.Linear(512, 1024), torch.nn.ReLU(), torch.nn.Linear(1024, 16))
    model = torch.nn.Sequential(*layers).to(device)
    optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
    batch, use_features = torch.randn(256, 512), None
    if device == "cuda":
        batch, use_features = batch.pin_memory(), cuda_features()

    def take_steps(count: int) -> None:
        for _ in range(count):
            optimizer.zero_grad()
            loss = model(batch.to(device, non_blocking=True)).square().mean()
            loss.backward()  # On a device, on autograd's own thread.
            optimizer.step()
            if use_features:
                use_features()
            loss.item()

    take_steps(EARLIER_STEPS)
    with torch.profiler.record_function(REGION):
        take_steps(5)


def main() -> None:
    torch.set_num_threads(1)  # torch.profiler does not see the pool's threads.
    device = find_device()
    if len(sys.argv) == 1:
        return train(device)
    folder = Path(sys.argv[1])
    (folder / "torch.json").write_text(json.dumps(describe(device)))
    with_syncs = torch.profiler._ExperimentalConfig(enable_cuda_sync_events=True)
    with torch.profiler.profile(experimental_config=with_syncs) as profiler:
        train(device)
    profiler.export_chrome_trace(str(folder / "profiled.json"))
    (folder / "torch.json").write_text(json.dumps(describe(device)))  # CUPTI may load late.


if __name__ == "__main__":
    main()
