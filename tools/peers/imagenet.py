"""The models of tf_cnn_benchmarks. Layers are numbered in the order in which they are added."""

from collections.abc import Callable
from functools import partial

from network import Network, Size


def trivial(net: Network, x: int) -> int:
    return net.dense(net.dense(x, 1), 4096)


def lenet(net: Network, x: int) -> int:
    for filters in (32, 64):
        x = net.pool("max", net.conv(x, 5, filters), 2, 2)
    return net.dense(x, 512)


def wide_classifier(net: Network, x: int) -> int:
    for _ in range(2):
        x = net.dropout(net.dense(x, 4096), 0.5)
    return x


def alexnet(net: Network, x: int) -> int:
    x = net.pool("max", net.conv(x, 11, 64, 4, "valid"), 3, 2)
    x = net.pool("max", net.conv(x, 5, 192), 3, 2)
    for filters in (384, 384, 256):
        x = net.conv(x, 3, filters)
    return wide_classifier(net, net.pool("max", x, 3, 2))


def vgg(depths: list[int], net: Network, x: int) -> int:
    for depth, filters in zip(depths, (64, 128, 256, 512, 512), strict=True):
        for _ in range(depth):
            x = net.conv(x, 3, filters)
        x = net.pool("max", x, 2, 2)
    return wide_classifier(net, x)


def googlenet(net: Network, x: int) -> int:
    x = net.pool("max", net.conv(x, 7, 64, 2), 3, 2, "same")
    x = net.conv(net.conv(x, 1, 64), 3, 192)
    stages = [
        [(64, 96, 128, 16, 32, 32), (128, 128, 192, 32, 96, 64)],
        [
            (192, 96, 208, 16, 48, 64),
            (160, 112, 224, 24, 64, 64),
            (128, 128, 256, 24, 64, 64),
            (112, 144, 288, 32, 64, 64),
            (256, 160, 320, 32, 128, 128),
        ],
        [(256, 160, 320, 32, 128, 128), (384, 192, 384, 48, 128, 128)],
    ]
    for stage in stages:
        x = net.pool("max", x, 3, 2, "same")
        for a, b, c, d, e, f in stage:
            branches = [
                net.conv(x, 1, a),
                net.conv(net.conv(x, 1, b), 3, c),
                net.conv(net.conv(x, 1, d), 5, e),
                net.conv(net.pool("max", x, 3, 1, "same"), 1, f),
            ]
            x = net.concat(branches)
    return net.global_mean(x)


def default_norm(net: Network, x: int) -> int:
    return net.batch_norm(x, 0.999, 1e-3, gamma=False, relu=True)


def resnet(depths: list[int], version: str, net: Network, x: int) -> int:
    def conv(x: int, size: int, out: int, stride: int = 1, ends: str = "relu") -> int:
        x = net.conv(x, size, out, stride, "resnet", plain=True)
        return x if ends == "bare" else net.batch_norm(x, 0.9, 1e-5, True, relu=ends == "relu")

    x = net.pool("max", conv(x, 7, 64, 2), 3, 2, "same")
    ends = "bare" if version == "v2" else "norm"
    for stage, depth in enumerate(depths):
        width = 64 << stage
        for block in range(depth):
            stride = 2 if stage > 0 and block == 0 else 1
            first, second = (1, stride) if version == "v1.5" else (stride, 1)
            p = default_norm(net, x) if version == "v2" else x
            shortcut = conv(p, 1, 4 * width, stride, ends) if block == 0 else x
            y = conv(conv(conv(p, 1, width, first), 3, width, second), 1, 4 * width, 1, ends)
            x = net.add(y, shortcut, relu=version != "v2")
    return net.global_mean(default_norm(net, x) if version == "v2" else x)


def inception3(net: Network, x: int) -> int:
    def chain(x: int, *convs: tuple[Size, int], stride: int = 1, rule: str = "same") -> int:
        for size, out in convs:
            x = default_norm(net, net.conv(x, size, out, stride, rule, plain=True))
        return x

    def halve(x: int, out: int) -> int:
        return chain(x, (3, out), stride=2, rule="valid")

    def pooled(x: int, out: int, kind: str = "average") -> int:
        return chain(net.pool(kind, x, 3, 1, "same"), (1, out))

    row, column = (1, 7), (7, 1)
    x = net.pool("max", chain(chain(halve(x, 32), (3, 32), rule="valid"), (3, 64)), 3, 2)
    x = net.pool("max", chain(x, (1, 80), (3, 192), rule="valid"), 3, 2)
    for n in (32, 64, 64):
        a, b = chain(x, (1, 64)), chain(x, (1, 48), (5, 64))
        x = net.concat([a, b, chain(x, (1, 64), (3, 96), (3, 96)), pooled(x, n)])
    a, b = halve(x, 384), halve(chain(x, (1, 64), (3, 96)), 96)
    x = net.concat([a, b, net.pool("max", x, 3, 2)])
    for n in (128, 160, 160, 192):
        a, b = chain(x, (1, 192)), chain(x, (1, n), (row, n), (column, 192))
        c = chain(x, (1, n), (column, n), (row, n), (column, n), (row, 192))
        x = net.concat([a, b, c, pooled(x, 192)])
    a = halve(chain(x, (1, 192)), 320)
    b = halve(chain(x, (1, 192), (row, 192), (column, 192)), 192)
    x = net.concat([a, b, net.pool("max", x, 3, 2)])
    for kind in ("average", "max"):
        parts = [chain(x, (1, 320))]
        for stem in ([(1, 384)], [(1, 448), (3, 384)]):
            t = chain(x, *stem)
            parts += [chain(t, ((1, 3), 384)), chain(t, ((3, 1), 384))]
        x = net.concat([*parts, pooled(x, 192, kind)])
    return net.global_mean(x)


# The image's side, the benchmark's batch, and the layers.
MODELS: dict[str, tuple[int, int, Callable[[Network, int], int]]] = {
    "trivial": (227, 32, trivial),
    "lenet": (28, 32, lenet),
    "alexnet": (227, 64, alexnet),
    "vgg11": (224, 8, partial(vgg, [1, 1, 2, 2, 2])),
    "vgg16": (224, 8, partial(vgg, [2, 2, 3, 3, 3])),
    "vgg19": (224, 8, partial(vgg, [2, 2, 4, 4, 4])),
    "googlenet": (224, 16, googlenet),
    "inception3": (299, 16, inception3),
    "resnet50_v1.5": (224, 16, partial(resnet, [3, 4, 6, 3], "v1.5")),
}
MODELS |= {
    f"resnet{layers}{suffix}": (224, 16, partial(resnet, depths, version))
    for layers, depths in ((50, [3, 4, 6, 3]), (101, [3, 4, 23, 3]), (152, [3, 8, 36, 3]))
    for suffix, version in (("", "v1"), ("_v2", "v2"))
}


def build(name: str, side: int | None = None) -> Network:
    default_side, batch, layers = MODELS[name]
    net = Network(batch, "sgd", 0.005, "cross_entropy", weight_decay=4e-5)
    x = layers(net, net.input(side or default_side, side or default_side, 3))
    net.heads = [net.dense(x, 1001, relu=False)]
    return net
