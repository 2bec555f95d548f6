"""Small models whose steps take 20 to 60 ms on one core."""

import math
import time
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.utils.data import Dataset

VOCABULARY = 128
HEAD = 32


def plain_attention(q: Tensor, k: Tensor, v: Tensor) -> Tensor:
    return torch.softmax(q @ k.transpose(-2, -1) / math.sqrt(HEAD), -1) @ v


def plain_hardswish(x: Tensor) -> Tensor:
    return x * (x + 3).clamp(0, 6) / 6


class PlainNorm(nn.LayerNorm):  # type: ignore[misc]
    def forward(self, x: Tensor) -> Tensor:
        centred = x - x.mean(-1, keepdim=True)
        spread = (centred.pow(2).mean(-1, keepdim=True) + self.eps).sqrt()
        return centred / spread * self.weight + self.bias


class Block(nn.Module):  # type: ignore[misc]
    def __init__(self, width: int, *, fuses_attention: bool, fuses_formulas: bool) -> None:
        super().__init__()
        self.attend: Callable[[Tensor, Tensor, Tensor], Tensor] = (
            functional.scaled_dot_product_attention if fuses_attention else plain_attention
        )
        self.activate: Callable[[Tensor], Tensor] = (
            functional.hardswish if fuses_formulas else plain_hardswish
        )
        norm = nn.LayerNorm if fuses_formulas else PlainNorm
        self.first_norm, self.second_norm = norm(width), norm(width)
        self.q, self.k, self.v, self.out = (nn.Linear(width, width) for _ in range(4))
        self.up, self.down = nn.Linear(width, 4 * width), nn.Linear(4 * width, width)

    def forward(self, x: Tensor) -> Tensor:
        h = self.first_norm(x)
        q, k, v = (f(h).unflatten(-1, (-1, HEAD)).transpose(1, 2) for f in (self.q, self.k, self.v))
        x = x + self.out(self.attend(q, k, v).transpose(1, 2).flatten(2))
        return x + self.down(self.activate(self.up(self.second_norm(x))))


class Recurrent(nn.Module):  # type: ignore[misc]
    def __init__(self, width: int) -> None:
        super().__init__()
        self.cells = nn.LSTM(width, width, num_layers=2, batch_first=True)

    def forward(self, x: Tensor) -> Tensor:
        return self.cells(x)[0]


class Experts(nn.Module):  # type: ignore[misc]
    """Each token goes to the one that its router likes best."""

    def __init__(self, width: int, count: int) -> None:
        super().__init__()
        self.router = nn.Linear(width, count)
        self.experts = nn.ModuleList(
            nn.Sequential(nn.Linear(width, 4 * width), nn.GELU(), nn.Linear(4 * width, width))
            for _ in range(count)
        )

    def forward(self, x: Tensor) -> Tensor:
        tokens = x.flatten(0, 1)
        weights, choices = self.router(tokens).softmax(-1).max(-1)
        order = choices.argsort()
        groups = tokens[order].split(choices.bincount(minlength=len(self.experts)).tolist())
        outputs = torch.cat([expert(own) for expert, own in zip(self.experts, groups, strict=True)])
        return tokens.index_add(0, order, outputs * weights[order, None]).view_as(x)


class Dilated(nn.Module):  # type: ignore[misc]
    def __init__(self, width: int, dilation: int) -> None:
        super().__init__()
        self.convolve = nn.Conv1d(width, 2 * width, 3, padding=dilation, dilation=dilation)

    def forward(self, x: Tensor) -> Tensor:
        return x + functional.glu(self.convolve(x.mT), 1).mT


class MessagePassing(nn.Module):  # type: ignore[misc]
    """Each node of a ring hears from those at a few distances."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.message, self.update = nn.Linear(2 * width, width), nn.Linear(width, width)

    def forward(self, x: Tensor) -> Tensor:
        nodes = torch.arange(x.shape[1])
        receivers = nodes.repeat(3)
        senders = torch.cat([nodes.roll(distance) for distance in (1, 3, 7)])
        ends = torch.cat((x.index_select(1, senders), x.index_select(1, receivers)), -1)
        return self.update(x.index_add(1, receivers, functional.gelu(self.message(ends))))


# Inside an operator, a sleep stands for the model's work and not for slow Python.
OPERATORS = torch.library.Library("bench", "DEF")
OPERATORS.define("work(float seconds) -> ()")
OPERATORS.impl("work", time.sleep, "CompositeExplicitAutograd")


class Wait(torch.autograd.Function):  # type: ignore[misc]
    @staticmethod
    def forward(context: Any, x: Tensor, seconds: float) -> Tensor:
        context.seconds = seconds
        torch.ops.bench.work(seconds)
        return x.clone()

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, None]:
        torch.ops.bench.work(2 * context.seconds)
        return gradient, None


class Offloaded(nn.Module):  # type: ignore[misc]
    """Stands for layers on an accelerator: it takes time, but no core."""

    def __init__(self, seconds: float) -> None:
        super().__init__()
        self.seconds = seconds

    def forward(self, x: Tensor) -> Tensor:
        return Wait.apply(x, self.seconds)


def language_model(width: int, layers: list[nn.Module]) -> nn.Sequential:
    return nn.Sequential(nn.Embedding(VOCABULARY, width), *layers, nn.Linear(width, VOCABULARY))


def convnet(width: int) -> nn.Sequential:
    def stage(inputs: int, outputs: int, stride: int) -> list[nn.Module]:
        convolution = nn.Conv2d(inputs, outputs, 3, stride, padding=1, bias=False)
        return [convolution, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True)]

    return nn.Sequential(
        *stage(3, width, 2),
        *stage(width, 2 * width, 1),
        *stage(2 * width, 2 * width, 2),
        nn.AdaptiveAvgPool2d(1),
        nn.Flatten(),
        nn.Linear(2 * width, 10),
    )


def read_file(seconds: float) -> None:
    time.sleep(seconds)


def jitter_colours(pixels: int) -> int:
    total = 0
    for pixel in range(pixels):
        total ^= pixel
    return total


class Images(Dataset):  # type: ignore[misc]
    def __init__(self, count: int, read_seconds: float, jittered_pixels: int) -> None:
        self.count, self.read_seconds, self.jittered_pixels = count, read_seconds, jittered_pixels
        self.pool = torch.randn(64, 3, 32, 32)

    def __len__(self) -> int:
        return self.count

    def __getitem__(self, index: int) -> tuple[Tensor, int]:
        if self.read_seconds:
            read_file(self.read_seconds)
        jitter_colours(self.jittered_pixels)
        return self.pool[index % len(self.pool)], index % 10
