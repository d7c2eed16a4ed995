"""A network as a PyTorch module, whose state_dict has the names of a checkpoint."""

import math

import torch
from network import Layer, Network
from torch import Tensor, nn
from torch.nn import functional


def make_conv(layer: Layer, channels: int) -> nn.Module:
    (top, bottom), (left, right) = layer.padding
    conv = nn.Conv2d(
        channels, layer.shape[-1], layer.kernel, layer.stride, (top, left), bias=layer.bias
    )
    if (top, left) != (bottom, right):
        extra = (0, right - left, 0, bottom - top)
        conv.register_forward_pre_hook(lambda _, inputs: functional.pad(inputs[0], extra))
    return conv


def make_module(layer: Layer, source: Layer) -> nn.Module:
    before = tuple(pad[0] for pad in layer.padding)
    match layer.kind:
        case "conv":
            return make_conv(layer, source.shape[-1])
        case "dense":
            return nn.Linear(math.prod(source.shape), layer.shape[-1])
        case "bn":
            norm = nn.BatchNorm2d(layer.shape[-1], layer.epsilon, 1 - layer.rate)
            norm.num_batches_tracked = None
            if not layer.gamma:
                norm.weight = None
            return norm
        case "max_pool":  # rounding up stands for one more padded cell at the end
            uneven = any(after > first for first, after in layer.padding)
            return nn.MaxPool2d(layer.kernel, layer.stride, before, ceil_mode=uneven)
        case "average_pool":
            return nn.AvgPool2d(layer.kernel, layer.stride, before, count_include_pad=False)
        case "mean":
            return nn.AdaptiveAvgPool2d(1)
        case "dropout":
            return nn.Dropout(layer.rate)
    return nn.Identity()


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
            if layer.kind == "add":
                x = x + values[layer.sources[1]]
            elif layer.kind == "concat":
                x = torch.cat([values[source] for source in layer.sources], 1)
            elif layer.kind == "dense" and x.dim() == 4:
                x = x.permute(0, 2, 3, 1).flatten(1)
            x = getattr(self, layer.name)(x)
            values.append(self.relu(x) if layer.relu else x)
        return [values[head] for head in self.network.heads]

    def relu(self, x: Tensor) -> Tensor:
        return functional.relu(x, inplace=True)

    def decaying_parameters(self) -> list[Tensor]:
        return [tensor for name, tensor in self.named_parameters() if not name.startswith("bn_")]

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
