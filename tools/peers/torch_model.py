"""A network as a PyTorch module, whose state_dict has the names of a checkpoint."""

import math

import torch
from networks import Layer, Network
from torch import Tensor, nn
from torch.nn import functional


def make_module(layer: Layer, source: Layer) -> nn.Module:
    if layer.kind == "conv":
        return nn.Conv2d(source.shape[-1], layer.shape[-1], layer.kernel, layer.stride)
    if layer.kind == "dense":
        return nn.Linear(math.prod(source.shape), layer.shape[-1])
    return nn.Dropout(layer.rate)


class TorchModel(nn.Module):
    """Takes images as [n, channel, height, width]."""

    def __init__(self, network: Network) -> None:
        super().__init__()
        self.network = network
        for layer in network.layers[1:]:
            self.add_module(layer.name, make_module(layer, network.layers[layer.sources[0]]))

    def forward(self, x: Tensor) -> list[Tensor]:
        values = [x]
        for layer in self.network.layers[1:]:
            x = values[layer.sources[0]]
            if layer.kind == "dense" and x.dim() == 4:
                x = x.permute(0, 2, 3, 1).flatten(1)
            x = getattr(self, layer.name)(x)
            values.append(functional.relu(x, inplace=True) if layer.relu else x)
        return [values[head] for head in self.network.heads]

    def loss(self, x: Tensor, targets: list[Tensor]) -> Tensor:
        classifies = self.network.loss == "cross_entropy"
        measure = functional.cross_entropy if classifies else functional.mse_loss
        losses = [measure(y, target) for y, target in zip(self(x), targets, strict=True)]
        if len(losses) == 1:
            return losses[0]
        return self.network.head_weight * sum(losses[1:], losses[0])


def channels_first(x: Tensor) -> Tensor:
    return x.permute(0, 3, 1, 2) if x.dim() == 4 else x


def random_targets(network: Network, batch: int) -> list[Tensor]:
    widths = [network.layers[head].shape[0] for head in network.heads]
    if network.loss == "cross_entropy":
        return [torch.randint(width, (batch,)) for width in widths]
    return [torch.rand(batch, width) * 2 - 1 for width in widths]
