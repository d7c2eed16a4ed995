"""The models as lists of layers, from which each peer builds its own.

They are written apart from the C++ models, so that agreement with a peer checks both.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial


@dataclass
class Layer:
    kind: str
    name: str
    sources: list[int]  # indices of earlier layers
    shape: tuple[int, ...]  # of one example's output: (height, width, channels) or (units,)
    kernel: tuple[int, int] = (1, 1)
    stride: int = 1
    relu: bool = False
    rate: float = 0.0


@dataclass
class Network:
    batch: int
    optimizer: str
    learning_rate: float
    loss: str  # "cross_entropy" or "squared_error", summed over the heads
    head_weight: float = 1.0
    layers: list[Layer] = field(default_factory=list)
    heads: list[int] = field(default_factory=list)

    def add(self, layer: Layer) -> int:
        self.layers.append(layer)
        return len(self.layers) - 1

    def input(self, *shape: int) -> int:
        return self.add(Layer("input", "input", [], shape))

    def dense(self, name: str, x: int, units: int, relu: bool = True) -> int:
        return self.add(Layer("dense", name, [x], (units,), relu=relu))

    def conv(self, name: str, x: int, filters: int, size: int, stride: int) -> int:
        height, width = ((side - size) // stride + 1 for side in self.layers[x].shape[:2])
        shape = (height, width, filters)
        return self.add(Layer("conv", name, [x], shape, (size, size), stride, relu=True))

    def dropout(self, x: int, rate: float) -> int:
        return self.add(Layer("dropout", f"dropout_{x}", [x], self.layers[x].shape, rate=rate))


def mlp(batch: int, loss: str, widths: list[int]) -> Network:
    net = Network(batch, "rmsprop", 0.001, loss)
    x = net.input(widths[0])
    for number, units in enumerate(widths[1:], start=1):
        x = net.dense(f"dense_{number}", x, units, relu=number < len(widths) - 1)
    net.heads = [x]
    return net


def donkey(categorical: bool) -> Network:
    if categorical:
        net = Network(128, "adam", 0.001, "cross_entropy", head_weight=0.5)
        heads = {"angle_out": 15, "throttle_out": 20}
    else:
        net = Network(128, "adam", 0.001, "squared_error")
        heads = {"n_outputs0": 1, "n_outputs1": 1}
    x = net.input(120, 160, 3)
    convs = [(24, 5, 2), (32, 5, 2), (64, 5, 2), (64, 3, 2 if categorical else 1), (64, 3, 1)]
    for number, (filters, size, stride) in enumerate(convs, start=1):
        x = net.dropout(net.conv(f"conv2d_{number}", x, filters, size, stride), 0.2)
    x = net.dropout(net.dense("dense_1", x, 100), 0.2)
    x = net.dropout(net.dense("dense_2", x, 50), 0.2)
    net.heads = [net.dense(name, x, units, relu=False) for name, units in heads.items()]
    return net


NETWORKS: dict[str, Callable[[], Network]] = {
    "mnist_mlp": partial(mlp, 128, "cross_entropy", [784, 512, 10]),
    "boston_mlp": partial(mlp, 16, "squared_error", [13, 64, 64, 1]),
    "donkey_linear": partial(donkey, categorical=False),
    "donkey_categorical": partial(donkey, categorical=True),
}
