"""Each step has a new size, and compiles again."""

import torch

weight = torch.ones(4, requires_grad=True)
optimizer = torch.optim.SGD([weight], lr=0.1)
loss_of = torch.compile(lambda data: (data * weight).sum(), backend="eager", dynamic=False)
for size in range(2, 10):
    loss_of(torch.ones(size, 4)).backward()
    optimizer.step()
