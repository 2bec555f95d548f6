"""A small language model on the CPU. It tokenizes its text anew in every step, unless --cached."""

import functools
import random
import sys

import torch
from torch import nn

STEPS, BATCH, LENGTH, WIDTH, VOCABULARY = 40, 8, 128, 256, 1024
TEXT = "The quick brown fox, it jumps over 13 lazy dogs! " * 10_000


def tokenize(text: str) -> list[int]:
    tokens, word = [], 0
    for letter in text:
        if letter.isalnum():
            word = (31 * word + ord(letter)) % VOCABULARY
        elif word:
            tokens.append(word)
            word = 0
    return tokens


def main() -> None:
    torch.set_num_threads(1)
    tokens_of = functools.cache(tokenize) if "--cached" in sys.argv else tokenize
    model = nn.Sequential(
        nn.Embedding(VOCABULARY, WIDTH),
        nn.LayerNorm(WIDTH),
        nn.Linear(WIDTH, WIDTH),
        nn.GELU(),
        nn.Linear(WIDTH, VOCABULARY),
    )
    optimizer = torch.optim.AdamW(model.parameters(), fused=True)
    for _ in range(STEPS):
        tokens = tokens_of(TEXT)
        start = random.randrange(len(tokens) - BATCH * LENGTH)
        batch = torch.tensor(tokens[start : start + BATCH * LENGTH + 1])
        nn.functional.cross_entropy(model(batch[:-1]), batch[1:]).backward()
        optimizer.step()
        optimizer.zero_grad()


if __name__ == "__main__":
    main()
