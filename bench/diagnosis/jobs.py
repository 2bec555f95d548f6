"""One loop for each kind of job. Each takes its sizes from the seed."""

import random
import warnings
from collections.abc import Callable, Iterable, Iterator

import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy, mse_loss
from torch.utils.data import DataLoader

from bench.diagnosis import models
from bench.diagnosis.faults import LETTERS_PER_SECOND, Planted

Batch = tuple[Tensor, Tensor]


def make_optimizer(model: nn.Module, planted: Planted) -> Callable[[], None]:
    """With the fault, there are also many small adapters, as in LoRA."""
    fault = planted.drawn("optimizer")
    count = int(planted.seconds(fault) * 2.5e4) if fault else 0
    adapters = [nn.Parameter(torch.randn(16)) for _ in range(count)]
    for adapter in adapters:
        adapter.grad = torch.randn(16)
    groups = [{"params": list(model.parameters())}, {"params": adapters}]
    optimizer = torch.optim.AdamW(groups, 1e-4, foreach=False, fused=not planted.has("optimizer"))

    def update() -> None:
        optimizer.step()
        planted.end_step()
        model.zero_grad()

    return update


def evaluate(model: nn.Module, x: Tensor, batches: int) -> None:
    with torch.no_grad():
        for _ in range(batches):
            model(x)


def train(model: nn.Module, layer: nn.Module, batches: Iterable[Batch], planted: Planted) -> None:
    update = make_optimizer(model, planted)
    layer.register_forward_pre_hook(
        lambda *_: planted.visit("layer") if torch.is_grad_enabled() else None
    )
    planted.start()
    for x, target in batches:
        planted.visit("input")
        if count := planted.evaluation_batches():
            evaluate(model, x, count)
        cross_entropy(model(x).flatten(0, -2), target.flatten()).backward()
        update()
        planted.visit("logging")


def texts(batch: int, length: int, planted: Planted) -> Iterator[Batch]:
    for _ in range(planted.steps):
        tokens = torch.randint(models.VOCABULARY, (batch, round(length * planted.length_factor())))
        yield tokens, tokens.roll(-1, 1)


def blocks(count: int, width: int, planted: Planted) -> list[nn.Module]:
    fuses_attention, fuses_formulas = (
        not planted.has("attention"),
        not planted.has("plain_formulas"),
    )
    return [
        models.Block(width, fuses_attention=fuses_attention, fuses_formulas=fuses_formulas)
        for _ in range(count)
    ]


def transformer(planted: Planted, draw: random.Random) -> tuple[nn.Sequential, Iterator[Batch]]:
    # Sharding over Gloo is dear, so it needs more tokens for each parameter to be healthy.
    sharded = ((64, 1536), (32, 3072))
    width, tokens = draw.choice(
        sharded if planted.case.job == "fsdp" else ((64, 1024), (96, 512), (96, 768))
    )
    if planted.drawn("plain_formulas"):
        width, tokens = 32, 3072  # Where matrix products hide them least.
    length = 512 if planted.drawn("attention") else draw.choice((32, 64, 128))
    model = models.language_model(width, blocks(2, width, planted))
    return model, texts(tokens // length, length, planted)


def ddp(planted: Planted, draw: random.Random) -> None:
    model, batches = transformer(planted, draw)
    train(nn.parallel.DistributedDataParallel(model), model[2], batches, planted)


def fsdp(planted: Planted, draw: random.Random) -> None:
    from torch.distributed.fsdp import fully_shard

    model, batches = transformer(planted, draw)
    warnings.filterwarnings("ignore", "FSDP2-wrapped module")  # Nothing is changed in place.
    for module in (model[2], model):
        fully_shard(module, reshard_after_forward=False)
    train(model, model[2], batches, planted)


def recurrent(planted: Planted, draw: random.Random) -> None:
    width, batch, length = draw.choice(((96, 24, 32), (128, 16, 32), (64, 32, 48)))
    model = models.language_model(width, [models.Recurrent(width)])
    network = nn.parallel.DistributedDataParallel(model)
    train(network, model[2], texts(batch, length, planted), planted)


def experts(planted: Planted, draw: random.Random) -> None:
    width, batch, length = draw.choice(((128, 32, 64), (192, 16, 64), (256, 16, 32)))
    model = models.language_model(width, [models.Experts(width, 4)])
    network = nn.parallel.DistributedDataParallel(model)
    train(network, model[1], texts(batch, length, planted), planted)


def wavenet(planted: Planted, draw: random.Random) -> None:
    width, batch, length = draw.choice(((64, 16, 128), (96, 8, 128), (128, 12, 64)))
    model = models.language_model(width, [models.Dilated(width, 2**n) for n in range(4)])
    network = nn.parallel.DistributedDataParallel(model)
    train(network, model[2], texts(batch, length, planted), planted)


def graph(planted: Planted, draw: random.Random) -> None:
    width, batch, length = draw.choice(((128, 12, 96), (160, 6, 128), (192, 10, 64)))
    model = models.language_model(width, [models.MessagePassing(width) for _ in range(2)])
    network = nn.parallel.DistributedDataParallel(model)
    train(network, model[2], texts(batch, length, planted), planted)


def pipeline(planted: Planted, draw: random.Random) -> None:
    from torch.distributed import pipelining

    width, micro_batches = draw.choice((64, 96)), 8
    length = 256 if planted.drawn("attention") else draw.choice((16, 32))
    layers = 1
    if fault := planted.drawn("heavy_stage"):
        layers = 2 + (1 if fault.rank == planted.rank else -1) * bool(planted.has("heavy_stage"))
    if planted.drawn("bubble"):
        micro_batches = 2 if planted.has("bubble") else 4
    model = nn.Sequential(*blocks(layers, width, planted))
    if planted.drawn("bubble"):
        # Two cores slow each other down as much as a fuller pipeline gains. Two devices would not.
        model.append(models.Offloaded(planted.healthy_step / micro_batches))
    stage = pipelining.PipelineStage(model, planted.rank, 2, torch.device("cpu"))
    kind = draw.choice((pipelining.ScheduleGPipe, pipelining.Schedule1F1B))
    schedule = kind(stage, micro_batches, loss_fn=mse_loss)
    update = make_optimizer(model, planted)
    x = torch.randn(2048 // length, length, width)
    planted.start()
    for _ in range(planted.steps):
        planted.visit("input")
        if planted.rank == 0:
            schedule.step(x)
        else:
            schedule.step(target=x)
        update()
        planted.visit("logging")


def convnet(planted: Planted, draw: random.Random) -> None:
    width, batch = draw.choice(((32, 24), (48, 12), (24, 32)))
    workers, read_seconds, pixels = draw.randrange(2), 0.0, 0
    batch *= 1 + workers  # A worker's hand-over takes over a millisecond, whatever the batch.
    if fault := planted.drawn("few_workers"):
        warnings.filterwarnings("ignore", "This DataLoader will create")  # They mostly sleep.
        workers = 1 if planted.has("few_workers") else 5
        read_seconds = (2 * planted.healthy_step + planted.seconds(fault)) / batch
    if fault := planted.drawn("slow_transform"):
        workers = workers if planted.drawn("few_workers") else 0
        pixels = int(planted.seconds(fault) * LETTERS_PER_SECOND / batch)
        pixels *= bool(planted.has("slow_transform"))
    images = models.Images(batch * planted.steps, read_seconds, pixels)
    model = models.convnet(width)
    train(model, model[3], DataLoader(images, batch, num_workers=workers), planted)


def generate(planted: Planted, draw: random.Random) -> None:
    import transformers

    width, layers = draw.choice(((768, 4), (1024, 2), (768, 3)))
    config = transformers.GPT2Config(
        vocab_size=1024,
        n_embd=width,
        n_layer=layers,
        n_head=8,
        activation_function="gelu",
        bos_token_id=None,
        eos_token_id=None,
    )
    model = transformers.GPT2LMHeadModel(config).eval()
    model.register_forward_pre_hook(lambda *_: planted.visit("input"))
    model.transformer.h[1].register_forward_pre_hook(lambda *_: planted.visit("layer"))

    def after_each_token(_: Tensor, scores: Tensor) -> Tensor:
        planted.visit("logging")
        planted.end_step()
        return scores

    prompt = torch.randint(1024, (1, draw.randint(4, 16)))
    planted.start()
    model.generate(
        prompt,
        max_new_tokens=planted.steps,
        do_sample=draw.random() < 0.5,
        use_cache=not planted.has("no_cache"),
        logits_processor=[after_each_token],
    )


LOOPS = {
    loop.__name__: loop
    for loop in (ddp, fsdp, recurrent, experts, wavenet, graph, pipeline, convnet, generate)
}
