"""The models, written apart from the C++ ones, so that agreement with a peer checks both."""

from collections.abc import Callable
from functools import partial

import imagenet
from network import Network


def mlp(batch: int, loss: str, widths: list[int]) -> Network:
    net = Network(batch, "rmsprop", 0.001, loss)
    x = net.input(widths[0])
    for units in widths[1:-1]:
        x = net.dense(x, units)
    net.heads = [net.dense(x, widths[-1], relu=False)]
    return net


def donkey(categorical: bool) -> Network:
    if categorical:
        net = Network(128, "adam", 0.001, "cross_entropy", head_weight=0.5)
        heads = {"angle_out": 15, "throttle_out": 20}
    else:
        net = Network(128, "adam", 0.001, "squared_error")
        heads = {"n_outputs0": 1, "n_outputs1": 1}
    x = net.input(120, 160, 3)
    convs = [(5, 24, 2), (5, 32, 2), (5, 64, 2), (3, 64, 2 if categorical else 1), (3, 64, 1)]
    for number, (size, filters, stride) in enumerate(convs, start=1):
        x = net.conv(x, size, filters, stride, "valid")
        net.layers[x].name = f"conv2d_{number}"
        x = net.dropout(x, 0.2)
    x = net.dropout(net.dense(x, 100), 0.2)
    x = net.dropout(net.dense(x, 50), 0.2)
    net.heads = [net.dense(x, units, relu=False, name=name) for name, units in heads.items()]
    return net


NETWORKS: dict[str, Callable[[], Network]] = {
    "mnist_mlp": partial(mlp, 128, "cross_entropy", [784, 512, 10]),
    "boston_mlp": partial(mlp, 16, "squared_error", [13, 64, 64, 1]),
    "donkey_linear": partial(donkey, categorical=False),
    "donkey_categorical": partial(donkey, categorical=True),
} | {name: partial(imagenet.build, name) for name in imagenet.MODELS}
