"""A network as a list of layers, from which each peer builds its own."""

from dataclasses import dataclass, field

Padding = tuple[tuple[int, int], tuple[int, int]]  # before and after, for height and width
Size = int | tuple[int, int]


@dataclass
class Layer:
    kind: str
    name: str
    sources: list[int]  # indices of earlier layers
    shape: tuple[int, ...]  # of one example's output: (height, width, channels) or (units,)
    relu: bool = False
    bias: bool = True
    kernel: tuple[int, int] = (1, 1)
    stride: int = 1
    padding: Padding = ((0, 0), (0, 0))
    rate: float = 0.0  # of dropout, or the decay of batch norm
    epsilon: float = 0.0
    gamma: bool = True


def axis_padding(rule: str, side: int, size: int, stride: int) -> tuple[int, int]:
    totals = {
        "valid": 0,
        "same": max((-(-side // stride) - 1) * stride + size - side, 0),
        "resnet": size - 1,
    }
    return totals[rule] // 2, totals[rule] - totals[rule] // 2


@dataclass
class Network:
    batch: int
    optimizer: str
    learning_rate: float
    loss: str  # "cross_entropy" or "squared_error", summed over the heads
    head_weight: float = 1.0
    weight_decay: float = 0.0
    layers: list[Layer] = field(default_factory=list)
    heads: list[int] = field(default_factory=list)

    def append(self, kind: str, sources: list[int], shape: tuple[int, ...], name: str) -> Layer:
        number = 1 + sum(layer.kind == kind for layer in self.layers)
        self.layers.append(Layer(kind, name or f"{kind}_{number}", sources, shape))
        return self.layers[-1]

    def append_window(self, kind: str, x: int, size: Size, stride: int, rule: str) -> Layer:
        kernel = (size, size) if isinstance(size, int) else size
        *sides, channels = self.layers[x].shape
        pads = [axis_padding(rule, n, k, stride) for n, k in zip(sides, kernel, strict=True)]
        out = [(n + sum(p) - k) // stride + 1 for n, k, p in zip(sides, kernel, pads, strict=True)]
        layer = self.append(kind, [x], (*out, channels), "")
        layer.kernel, layer.stride, layer.padding = kernel, stride, (pads[0], pads[1])
        return layer

    @property
    def last(self) -> int:
        return len(self.layers) - 1

    def input(self, *shape: int) -> int:
        self.append("input", [], shape, "")
        return self.last

    def dense(self, x: int, units: int, relu: bool = True, name: str = "") -> int:
        self.append("dense", [x], (units,), name).relu = relu
        return self.last

    def conv(
        self, x: int, size: Size, out: int, stride: int = 1, rule: str = "same", plain: bool = False
    ) -> int:
        """A plain convolution has neither bias nor ReLU."""
        layer = self.append_window("conv", x, size, stride, rule)
        layer.shape = (*layer.shape[:2], out)
        layer.bias = layer.relu = not plain
        return self.last

    def batch_norm(self, x: int, decay: float, epsilon: float, gamma: bool, relu: bool) -> int:
        layer = self.append("bn", [x], self.layers[x].shape, "")
        layer.rate, layer.epsilon, layer.gamma, layer.relu = decay, epsilon, gamma, relu
        return self.last

    def pool(self, kind: str, x: int, size: Size, stride: int, rule: str = "valid") -> int:
        self.append_window(f"{kind}_pool", x, size, stride, rule)
        return self.last

    def global_mean(self, x: int) -> int:
        self.append("mean", [x], self.layers[x].shape[-1:], "")
        return self.last

    def add(self, a: int, b: int, relu: bool) -> int:
        self.append("add", [a, b], self.layers[a].shape, "").relu = relu
        return self.last

    def concat(self, parts: list[int]) -> int:
        channels = sum(self.layers[part].shape[-1] for part in parts)
        self.append("concat", parts, (*self.layers[parts[0]].shape[:2], channels), "")
        return self.last

    def dropout(self, x: int, rate: float) -> int:
        self.append("dropout", [x], self.layers[x].shape, "").rate = rate
        return self.last
