"""Checks whole training steps against PyTorch: each loss, every updated tensor, and predictions.

PyTorch runs in float64 from the same weights and data. Dropout is off, as the masks differ.
"""

import argparse
import sys
import tempfile
from pathlib import Path

import numpy as np
import torch
from engine import enginebench
from networks import NETWORKS, Network
from safetensors.torch import load_file, save_file
from torch import Tensor
from torch_model import TorchModel, channels_first

OPTIMIZERS = ["sgd", "momentum", "rmsprop", "adam"]
STEPS = 3
BATCH = 5
RATE = 0.001
WEIGHT_DECAY = 0.01
EPSILON = 1e-7
VALUE_TOLERANCE = 1e-4
# Of the norm of a tensor's change. The change is far smaller than the weights that fp32 rounds.
CHANGE_TOLERANCE = 5e-3


class KerasRmsprop(torch.optim.Optimizer):
    """PyTorch's own adds epsilon outside the root."""

    def __init__(self, parameters: list[torch.nn.Parameter]) -> None:
        super().__init__(parameters, {})

    @torch.no_grad()
    def step(self, closure: None = None) -> None:
        for weights in self.param_groups[0]["params"]:
            square = 0.9 * self.state[weights].get("square", 0) + 0.1 * weights.grad**2
            self.state[weights]["square"] = square
            weights -= RATE * weights.grad / (square + EPSILON).sqrt()


def make_optimizer(name: str, model: TorchModel) -> torch.optim.Optimizer:
    if name == "rmsprop":
        return KerasRmsprop(list(model.parameters()))
    if name == "adam":
        return torch.optim.Adam(model.parameters(), RATE)
    momentum = 0.9 if name == "momentum" else 0
    return torch.optim.SGD(model.parameters(), RATE, momentum=momentum, nesterov=momentum > 0)


def make_labels(network: Network) -> tuple[Tensor, list[Tensor]]:
    """The labels as a data file holds them, and as PyTorch's losses take them."""
    if network.loss == "squared_error":
        y = torch.rand(BATCH, len(network.heads)).double() * 2 - 1
        return y, list(y.split(1, dim=1))
    if len(network.heads) == 1:
        y = torch.randint(network.layers[network.heads[0]].shape[0], (BATCH,))
        return y, [y]
    y = torch.rand(BATCH, 2).double() * 2 - 1
    angle = ((y[:, 0] + 1) / (2 / 14)).round().clamp(0, 14)
    throttle = (y[:, 1] / (0.8 / 20)).round().clamp(0, 19)
    return y, [angle.long(), throttle.long()]


def train_torch(model: TorchModel, name: str, x: Tensor, targets: list[Tensor]) -> Tensor:
    optimizer = make_optimizer(name, model)
    losses = []
    for step in range(1, STEPS + 1):
        if name == "adam":  # Keras adds epsilon before the bias correction
            optimizer.param_groups[0]["eps"] = EPSILON / (1 - 0.999**step) ** 0.5
        optimizer.zero_grad()
        penalty = sum(weights.square().sum() for weights in model.parameters())
        loss = model.loss(x, targets) + WEIGHT_DECAY / 2 * penalty
        loss.backward()
        optimizer.step()
        losses.append(loss.detach())
    return torch.stack(losses)


def relative_error(actual: Tensor, expected: Tensor) -> float:
    return float(((actual - expected).norm() / expected.norm()).nan_to_num(nan=float("inf")))


def check(model_name: str, optimizer: str, folder: Path, engine_flags: dict[str, str]) -> bool:
    torch.manual_seed(0)
    network = NETWORKS[model_name]()
    for layer in network.layers:
        layer.rate = 0
    model = TorchModel(network)
    start = {name: tensor.clone() for name, tensor in model.state_dict().items()}
    pixels = torch.randint(256, (BATCH, *network.layers[0].shape), dtype=torch.uint8)
    y, targets = make_labels(network)
    data, first, last = (folder / name for name in ("data.npz", "first.st", "last.st"))
    np.savez(data, x=pixels.numpy(), y=y.numpy())
    save_file(start, first)

    result = enginebench(
        "train",
        model=model_name,
        data_dir=data,
        init_from=first,
        save=last,
        epochs=STEPS,
        batch_size=BATCH,
        validation_split=0,
        dropout=0,
        optimizer=optimizer,
        init_learning_rate=RATE,
        weight_decay=WEIGHT_DECAY,
        **engine_flags,
    )
    enginebench("predict", checkpoint=last, data_dir=data, output=folder / "y.npy", **engine_flags)

    x = channels_first(pixels.double() / 255)
    losses = train_torch(model.double(), optimizer, x, targets)
    with torch.no_grad():
        heads = model.eval()(x)
    if network.loss == "cross_entropy":
        heads = [head.softmax(1) for head in heads]

    trained = load_file(last)
    loss_error = relative_error(torch.tensor([e["loss"] for e in result["epochs"]]), losses)
    output_error = relative_error(torch.from_numpy(np.load(folder / "y.npy")), torch.cat(heads, 1))
    change_error, worst = max(
        (relative_error(trained[name].double() - start[name], tensor - start[name]), name)
        for name, tensor in model.state_dict().items()
    )
    agrees = max(loss_error, output_error) <= VALUE_TOLERANCE and change_error <= CHANGE_TOLERANCE
    print(
        f"{model_name:<20}{optimizer:<10}{loss_error:>9.1e}{output_error:>13.1e}"
        f"{change_error:>9.1e} ({worst}){'' if agrees else '  MISMATCH'}"
    )
    return agrees


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--models", nargs="+", choices=NETWORKS, default=list(NETWORKS))
    for flag, default in (("device", "cpu"), ("isa", "auto"), ("conv_kernels", "auto")):
        parser.add_argument(f"--{flag}", default=default)
    flags = vars(parser.parse_args())
    models = flags.pop("models")

    print(f"{'model':<20}{'optimizer':<10}{'loss':>9}{'predictions':>13}{'change':>9}")
    with tempfile.TemporaryDirectory() as folder:
        results = [check(m, o, Path(folder), flags) for m in models for o in OPTIMIZERS]
    print(f"{sum(results)} passed, {results.count(False)} failed")
    sys.exit(0 if all(results) else 1)


if __name__ == "__main__":
    main()
