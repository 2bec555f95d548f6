"""A small transformer with one inefficiency, traced before and after its real cure.

Writes FOLDER/before/trace.json and FOLDER/after/trace.json.
"""

import argparse
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.profiler import profile, schedule

HEAD = 32
WARM_UP = 3
STEPS = 6


@dataclass(frozen=True)
class Size:
    batch: int
    length: int
    width: int
    layers: int


# Each makes its inefficiency a large part of the step: on a CPU, and on a GPU.
SIZES = {
    "fusion": (Size(32, 64, 64, 2), Size(32, 512, 1024, 4)),
    "attention": (Size(2, 512, 128, 2), Size(8, 2048, 512, 4)),
    "optimizer": (Size(1, 8, 256, 6), Size(2, 128, 2048, 8)),
    "batching": (Size(32, 16, 64, 2), Size(32, 128, 512, 4)),
}


class RmsNorm(nn.Module):  # type: ignore[misc]
    def __init__(self, width: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.ones(width))

    def forward(self, x: Tensor) -> Tensor:
        wide = x.float()
        wide = wide * torch.rsqrt(wide.pow(2).mean(-1, keepdim=True) + 1e-6)
        return self.weight * wide.to(x.dtype)


def rotate(x: Tensor, cos: Tensor, sin: Tensor) -> Tensor:
    return x * cos + torch.cat((-x[..., HEAD // 2 :], x[..., : HEAD // 2]), -1) * sin


def plain_attention(q: Tensor, k: Tensor, v: Tensor) -> Tensor:
    return torch.softmax(q @ k.transpose(-2, -1) * HEAD**-0.5, -1) @ v


class Block(nn.Module):  # type: ignore[misc]
    def __init__(self, width: int, attend: Callable[[Tensor, Tensor, Tensor], Tensor]) -> None:
        super().__init__()
        self.attend = attend
        self.first_norm, self.second_norm = RmsNorm(width), RmsNorm(width)
        self.q, self.k, self.v, self.out = (nn.Linear(width, width, bias=False) for _ in range(4))
        self.gate, self.up = (nn.Linear(width, 2 * width, bias=False) for _ in range(2))
        self.down = nn.Linear(2 * width, width, bias=False)

    def forward(self, x: Tensor, cos: Tensor, sin: Tensor) -> Tensor:
        h = self.first_norm(x)
        q, k, v = (f(h).unflatten(-1, (-1, HEAD)).transpose(1, 2) for f in (self.q, self.k, self.v))
        h = self.attend(rotate(q, cos, sin), rotate(k, cos, sin), v)
        x = x + self.out(h.transpose(1, 2).flatten(2))
        h = self.second_norm(x)
        x = x + self.down(functional.silu(self.gate(h)) * self.up(h))
        return x


class Model(nn.Module):  # type: ignore[misc]
    def __init__(self, size: Size, attend: Callable[[Tensor, Tensor, Tensor], Tensor]) -> None:
        super().__init__()
        self.blocks = nn.ModuleList(Block(size.width, attend) for _ in range(size.layers))

    def forward(self, x: Tensor, cos: Tensor, sin: Tensor) -> Tensor:
        for block in self.blocks:
            x = block(x, cos, sin)
        return x.float().pow(2).mean()


def record(size: Size, fault: str, is_cured: bool, target: Path) -> float:
    """Gives the thread's CPU time in a step, which a busy machine disturbs less than the clock."""
    device, dtype = "cpu", torch.float32
    if torch.cuda.is_available():
        device, dtype = "cuda", torch.bfloat16
    left = None if is_cured else fault
    attend = plain_attention if left == "attention" else functional.scaled_dot_product_attention
    model = Model(size, attend).to(device, dtype)
    run = torch.compile(model) if fault == "fusion" and is_cured else model
    optimizer = torch.optim.AdamW(
        model.parameters(), 1e-5, foreach=False, fused=left != "optimizer"
    )
    x = torch.randn(size.batch, size.length, size.width, device=device, dtype=dtype)
    angles = torch.randn(size.length, HEAD, device=device, dtype=dtype)
    cos, sin = angles.cos(), angles.sin()

    def step() -> None:
        for part in x.split(1) if left == "batching" else [x]:
            run(part, cos, sin).backward()
        optimizer.step()
        optimizer.zero_grad()
        if device == "cuda":
            torch.cuda.synchronize()

    for _ in range(WARM_UP):
        step()
    target.mkdir(parents=True, exist_ok=True)
    spent = []
    with profile(
        record_shapes=True,
        schedule=schedule(wait=0, warmup=1, active=STEPS, repeat=1),
        on_trace_ready=lambda done: done.export_chrome_trace(str(target / "trace.json")),
    ) as profiler:
        for _ in range(STEPS + 1):
            start = time.thread_time()
            step()
            spent.append(time.thread_time() - start)
            profiler.step()
    return sum(spent[1:]) / STEPS


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("fault", choices=SIZES)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--before-only", action="store_true")
    for name in ("batch", "length", "width", "layers"):
        parser.add_argument(f"--{name}", type=int)
    args = parser.parse_args()
    size = SIZES[args.fault][torch.cuda.is_available()]
    size = replace(size, **{name: value for name in vars(size) if (value := getattr(args, name))})
    torch.set_num_threads(1)
    torch.manual_seed(0)
    for name in ("before",) if args.before_only else ("before", "after"):
        seconds = record(size, args.fault, name == "after", args.folder / name)
        print(f"{name}: {seconds * 1e3:.1f} ms of the thread's CPU time in a step")


if __name__ == "__main__":
    main()
