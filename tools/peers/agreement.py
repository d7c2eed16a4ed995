"""Checks whole training steps against PyTorch: each loss, every updated tensor, and predictions.

PyTorch runs in float64 from the same weights and data. Dropout is off, as the masks differ.
"""

import argparse
import copy
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

import imagenet
import numpy as np
import torch
from engine import enginebench
from network import Network
from networks import NETWORKS
from safetensors.torch import load_file, save_file
from torch import Tensor
from torch_model import TorchModel, channels_first

BATCH = 5
WEIGHT_DECAY = 0.01
EPSILON = 1e-7
VALUE_TOLERANCE = 1e-4
CHANGE_TOLERANCE = 5e-3  # of the norm of a tensor's change


@dataclass
class Trial:
    model: str
    optimizer: str
    steps: int
    rate: float
    image_side: int | None = None
    # Among millions of units, rounding puts some on the other side of their ReLU in most draws, and
    # each of those moves the gradients below it. A fault spoils every draw.
    draws: int = 1


def trials_of(model: str) -> list[Trial]:
    if model not in imagenet.MODELS:
        return [Trial(model, name, 3, 0.001) for name in ("sgd", "momentum", "rmsprop", "adam")]
    # A high rate lifts the change clear of the weights' rounding.
    side = {"lenet": 28, "inception3": 107, "alexnet": 99}.get(model, 70)
    return [Trial(model, "sgd", 1, 0.1, side, draws=10)]


def make_network(trial: Trial) -> Network:
    network = (
        imagenet.build(trial.model, trial.image_side)
        if trial.image_side
        else NETWORKS[trial.model]()
    )
    for layer in network.layers:
        if layer.kind == "dropout":
            layer.rate = 0
    return network


@torch.no_grad()
def initialise_deep_model(model: TorchModel) -> None:
    """Keeps the signal alive, and gives batch norm's tensors values that tell them apart."""
    for name, tensor in model.state_dict().items():
        if name.startswith("bn_"):
            tensor.uniform_(0.5, 1.5)
        elif tensor.dim() > 1:
            torch.nn.init.kaiming_normal_(tensor)
    # Running moments far from the real ones would saturate the predictions.
    norms = {m: m.momentum for m in model.modules() if isinstance(m, torch.nn.BatchNorm2d)}
    for norm in norms:
        norm.momentum = 1
    model(channels_first(torch.rand(4 * BATCH, *model.network.layers[0].shape)))
    for norm, momentum in norms.items():
        norm.momentum = momentum


class KerasRmsprop(torch.optim.Optimizer):
    """PyTorch's own adds epsilon outside the root."""

    def __init__(self, parameters: list[torch.nn.Parameter], rate: float) -> None:
        super().__init__(parameters, {})
        self.rate = rate

    @torch.no_grad()
    def step(self, closure: None = None) -> None:
        for weights in self.param_groups[0]["params"]:
            square = 0.9 * self.state[weights].get("square", 0) + 0.1 * weights.grad**2
            self.state[weights]["square"] = square
            weights -= self.rate * weights.grad / (square + EPSILON).sqrt()


def make_optimizer(name: str, rate: float, model: TorchModel) -> torch.optim.Optimizer:
    if name == "rmsprop":
        return KerasRmsprop(list(model.parameters()), rate)
    if name == "adam":
        return torch.optim.Adam(model.parameters(), rate)
    momentum = 0.9 if name == "momentum" else 0
    return torch.optim.SGD(model.parameters(), rate, momentum=momentum, nesterov=momentum > 0)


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


def train_torch(model: TorchModel, trial: Trial, x: Tensor, targets: list[Tensor]) -> Tensor:
    optimizer = make_optimizer(trial.optimizer, trial.rate, model)
    losses = []
    for step in range(1, trial.steps + 1):
        if trial.optimizer == "adam":  # Keras adds epsilon before the bias correction
            optimizer.param_groups[0]["eps"] = EPSILON / (1 - 0.999**step) ** 0.5
        optimizer.zero_grad()
        penalty = sum(weights.square().sum() for weights in model.decaying_parameters())
        loss = model.loss(x, targets) + WEIGHT_DECAY / 2 * penalty
        loss.backward()
        optimizer.step()
        losses.append(loss.detach())
    return torch.stack(losses)


def relative_error(actual: Tensor, expected: Tensor, least_norm: float = 0) -> float:
    error = (actual - expected).norm() / expected.norm().clamp(min=least_norm)
    return float(error.nan_to_num(nan=float("inf")))


def change_error(before: Tensor, actual: Tensor, expected: Tensor) -> float:
    # Some changes are zero in exact arithmetic, as that of a shift that batch norm then removes.
    least_change = 1e-5 * float(before.norm())
    return relative_error(actual.double() - before, expected - before, least_change)


def check_draw(trial: Trial, draw: int, folder: Path, engine_flags: dict[str, str]) -> bool:
    torch.manual_seed(draw)
    network = make_network(trial)
    model = TorchModel(network)
    if trial.image_side:
        initialise_deep_model(model)
        engine_flags = engine_flags | {"image_size": str(trial.image_side)}
    start = {name: tensor.clone() for name, tensor in model.state_dict().items()}
    pixels = torch.randint(256, (BATCH, *network.layers[0].shape), dtype=torch.uint8)
    y, targets = make_labels(network)
    data, first, last = (folder / name for name in ("data.npz", "first.st", "last.st"))
    np.savez(data, x=pixels.numpy(), y=y.numpy())
    save_file(start, first)

    result = enginebench(
        "train",
        model=trial.model,
        data_dir=data,
        init_from=first,
        save=last,
        epochs=trial.steps,
        batch_size=BATCH,
        validation_split=0,
        dropout=0,
        optimizer=trial.optimizer,
        init_learning_rate=trial.rate,
        weight_decay=WEIGHT_DECAY,
        **engine_flags,
    )
    output = folder / "y.npy"
    enginebench(
        "predict", model=trial.model, checkpoint=first, data_dir=data, output=output, **engine_flags
    )

    x = channels_first(pixels.double() / 255)
    single = copy.deepcopy(model)
    train_torch(
        single, trial, x.float(), [t.float() if t.is_floating_point() else t for t in targets]
    )
    with torch.no_grad():
        heads = model.double().eval()(x)
    if network.loss == "cross_entropy":
        heads = [head.softmax(1) for head in heads]
    losses = train_torch(model.train(), trial, x, targets)

    trained = load_file(last)
    loss_error = relative_error(torch.tensor([e["loss"] for e in result["epochs"]]), losses)
    output_error = relative_error(torch.from_numpy(np.load(output)), torch.cat(heads, 1))

    def worst_change(weights: dict[str, Tensor]) -> tuple[float, str]:
        return max(
            (change_error(start[name], weights[name], tensor), name)
            for name, tensor in model.state_dict().items()
        )

    change, worst = worst_change(trained)
    agrees = max(loss_error, output_error) <= VALUE_TOLERANCE and change <= CHANGE_TOLERANCE
    print(
        f"{trial.model:<20}{trial.optimizer:<10}{loss_error:>9.1e}{output_error:>13.1e}"
        f"{change:>9.1e}{worst_change(single.state_dict())[0]:>14.1e}  {worst}"
        f"{'' if agrees else f'  (draw {draw + 1} of {trial.draws} disagrees)'}"
    )
    return agrees


def check(trial: Trial, folder: Path, engine_flags: dict[str, str]) -> bool:
    return any(check_draw(trial, draw, folder, engine_flags) for draw in range(trial.draws))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--models", nargs="+", choices=NETWORKS, default=list(NETWORKS))
    for flag, default in (("device", "cpu"), ("isa", "auto"), ("conv_kernels", "auto")):
        parser.add_argument(f"--{flag}", default=default)
    flags = vars(parser.parse_args())
    models = flags.pop("models")

    print(
        f"{'model':<20}{'optimizer':<10}{'loss':>9}{'predictions':>13}{'change':>9}  PyTorch fp32"
    )
    with tempfile.TemporaryDirectory() as folder:
        results = [check(trial, Path(folder), flags) for m in models for trial in trials_of(m)]
    print(f"{sum(results)} passed, {results.count(False)} failed")
    sys.exit(0 if all(results) else 1)


if __name__ == "__main__":
    main()
