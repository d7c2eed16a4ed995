"""PyTorch's training step for the benchmark."""

from collections.abc import Callable

import torch
from network import Network
from torch_model import TorchModel, channels_first, random_targets


def make_optimizer(model: TorchModel) -> torch.optim.Optimizer:
    rate = model.network.learning_rate
    if model.network.optimizer == "sgd":
        decay = model.network.weight_decay
        return torch.optim.SGD(model.parameters(), rate, weight_decay=decay, fused=True)
    if model.network.optimizer == "adam":
        return torch.optim.Adam(model.parameters(), rate, eps=1e-7, fused=True)
    return torch.optim.RMSprop(model.parameters(), rate, alpha=0.9, eps=1e-7, foreach=True)


def prepare(network: Network, options: set[str], threads: int) -> Callable[[int], int]:
    torch.set_flush_denormal(True)  # before the threads start, so that they inherit it
    torch.set_num_threads(threads)
    model = TorchModel(network)
    x = channels_first(torch.rand(network.batch, *network.layers[0].shape))
    if "channels_last" in options:
        model.to(memory_format=torch.channels_last)
    else:
        x = x.contiguous()
    targets = random_targets(network, network.batch)
    optimizer = make_optimizer(model)

    loss_of = torch.compile(model.loss) if "compile" in options else model.loss
    # Compiling the update pays where PyTorch has no fused kernel for it.
    compiles_update = "compile" in options and not optimizer.defaults.get("fused")
    update = torch.compile(optimizer.step) if compiles_update else optimizer.step

    def run(steps: int) -> int:
        for _ in range(steps):
            optimizer.zero_grad()
            loss = loss_of(x, targets)
            loss.backward()
            update()
            loss.item()
        return steps

    return run
