"""Trains an epoch with each kind of loader worker, then fails: loaded.py METHOD..."""

import sys
import time

import torch


class Pictures(torch.utils.data.Dataset):
    def __init__(self, method):
        self.method = method

    def __len__(self):
        return 8

    def __getitem__(self, index):
        globals()[f"decode_{self.method}"]()
        return torch.ones(4)


def decode_fork():
    time.sleep(0.1)


def decode_spawn():
    time.sleep(0.1)


def decode_forkserver():
    time.sleep(0.1)


def validate():
    raise ValueError("The loss is not a number.")


def main():
    torch.set_num_threads(3)
    model = torch.nn.Linear(4, 4)
    optimizers = [torch.optim.SGD([tensor], lr=0.1) for tensor in model.parameters()]
    for method in sys.argv[1:]:
        loader = torch.utils.data.DataLoader(
            Pictures(method), num_workers=1, multiprocessing_context=method
        )
        for batch in loader:
            model(batch).sum().backward()
            for optimizer in optimizers:
                optimizer.step()
    validate()


if __name__ == "__main__":
    main()
