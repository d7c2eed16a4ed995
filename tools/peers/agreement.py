"""Checks whole training steps against PyTorch: each loss, every updated tensor, and predictions.

PyTorch takes each step in float64, from the same weights and data, and with enginebench's ReLU
masks and pooling choices. Dropout is off, as its masks differ. Every draw must agree.
"""

import argparse
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

import imagenet
import numpy as np
import torch
from engine import enginebench, save_activations
from guided_model import GuidedModel
from network import Network
from networks import NETWORKS
from safetensors.torch import load_file, save_file
from torch import Tensor
from torch_model import TorchModel, channels_first

BATCH = 5
WEIGHT_DECAY = 0.01
EPSILON = 1e-7
# docs/numerics.md says what each measures, and gives the errors that were found.
TOLERANCES = {"loss": 2e-6, "predictions": 1e-4, "activations": 1e-3, "change": 1e-3}


@dataclass
class Trial:
    model: str
    optimizer: str
    steps: int
    rate: float
    image_side: int | None = None


def trials_of(model: str) -> list[Trial]:
    # A high rate lifts a change that follows the gradient's size clear of the weights' rounding.
    if model not in imagenet.MODELS:
        rates = {"sgd": 0.05, "momentum": 0.05, "rmsprop": 0.001, "adam": 0.001}
        return [Trial(model, name, 3, rate) for name, rate in rates.items()]
    side = {"lenet": 28, "inception3": 107, "alexnet": 99}.get(model, 70)
    return [Trial(model, "sgd", 1, 0.1, side)]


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


def relative_error(difference: Tensor, expected: Tensor, least_norm: float = 0) -> float:
    error = difference.norm() / expected.norm().clamp(min=least_norm)
    return float(error.nan_to_num(nan=float("inf")))


def change_error(before: Tensor, actual: Tensor, expected: Tensor) -> float:
    """Relative to the change, and beyond the last place of the fp32 number that holds it."""
    excess = ((actual - expected).abs() - 2**-23 * expected.abs()).clamp(min=0)
    # Some changes are zero in exact arithmetic, as that of a shift that batch norm then removes.
    return relative_error(excess, expected - before, 1e-5 * float(before.norm()))


class Draw:
    """Random weights and one batch, in PyTorch and in files for enginebench."""

    def __init__(self, trial: Trial, seed: int, folder: Path, flags: dict[str, object]) -> None:
        torch.manual_seed(seed)
        self.trial = trial
        self.folder = folder
        self.first = folder / "first.st"
        network = make_network(trial)
        self.model = GuidedModel(network)
        self.flags = flags | {
            "model": trial.model,
            "data_dir": folder / "data.npz",
            "deterministic": True,  # so that a step and its trace make the same choices
        }
        if trial.image_side:
            initialise_deep_model(self.model)
            self.flags["image_size"] = trial.image_side
        save_file(self.model.state_dict(), self.first)
        self.model.double()
        pixels = torch.randint(256, (BATCH, *network.layers[0].shape), dtype=torch.uint8)
        y, self.targets = make_labels(network)
        np.savez(folder / "data.npz", x=pixels.numpy(), y=y.numpy())
        self.x = channels_first(pixels.double() / 255)

    def prediction_error(self) -> float:
        output = self.folder / "y.npy"
        enginebench("predict", checkpoint=self.first, output=output, **self.flags)
        with torch.no_grad():
            heads = self.model.eval()(self.x)
        if self.model.network.loss == "cross_entropy":
            heads = [head.softmax(1) for head in heads]
        expected = torch.cat(heads, 1)
        return relative_error(torch.from_numpy(np.load(output)) - expected, expected)

    def engine_step(self, step: int) -> tuple[float, dict[str, Tensor], dict[str, Tensor]]:
        """The loss and activations of that step, and the tensors after it. Steps come in order."""
        last, traced = self.folder / "last.st", self.folder / "activations.st"
        flags = self.flags | {
            "batch_size": BATCH,
            "validation_split": 0,
            "shuffle": False,
            "dropout": 0,
            "optimizer": self.trial.optimizer,
            "init_learning_rate": self.trial.rate,
            "weight_decay": WEIGHT_DECAY,
        }
        save_activations(init_from=self.first if step == 1 else last, save=traced, **flags)
        result = enginebench("train", init_from=self.first, save=last, epochs=step, **flags)
        return result["epochs"][-1]["loss"], load_file(traced), load_file(last)

    def torch_step(self, step: int, optimizer: torch.optim.Optimizer, plant: str | None) -> float:
        if self.trial.optimizer == "adam":  # Keras adds epsilon before the bias correction
            optimizer.param_groups[0]["eps"] = EPSILON / (1 - 0.999**step) ** 0.5
        optimizer.zero_grad()
        loss = self.model.train().loss(self.x, self.targets)
        loss.backward()
        if plant:
            self.model.get_parameter(plant).grad *= 1.01
        squares = [weights.square().sum() for weights in self.model.decaying_parameters()]
        penalty = WEIGHT_DECAY / 2 * torch.stack(squares).sum()
        penalty.backward()
        optimizer.step()
        return float((loss + penalty).detach())

    def errors(self, plant: str | None) -> tuple[dict[str, float], str]:
        """The largest of each kind, and the tensor whose change is furthest off."""
        predictions = self.prediction_error()
        optimizer = make_optimizer(self.trial.optimizer, self.trial.rate, self.model)
        losses, activations, changes = [], [], []
        for step in range(1, self.trial.steps + 1):
            before = {name: tensor.clone() for name, tensor in self.model.state_dict().items()}
            loss, traced, after = self.engine_step(step)
            self.model.guide.follow(traced)
            expected_loss = torch.tensor(
                self.torch_step(step, optimizer, plant), dtype=torch.double
            )
            losses.append(relative_error(loss - expected_loss, expected_loss))
            activations.append(self.model.guide.activation_error)
            for name, expected in self.model.state_dict().items():
                changes.append((change_error(before[name], after[name], expected), name))
                expected.copy_(after[name])
        change, worst = max(changes)
        largest = (max(losses), predictions, max(activations), change)
        return dict(zip(TOLERANCES, largest, strict=True)), worst


def report(model: str, optimizer: str, errors: dict[str, float], worst: str) -> bool:
    too_large = [kind for kind, error in errors.items() if not error <= TOLERANCES[kind]]
    figures = "".join(f"{error:>13.1e}" for error in errors.values())
    verdict = f"  MISMATCH in {', '.join(too_large)}" if too_large else ""
    print(f"{model:<20}{optimizer:<10}{figures}  {worst}{verdict}", flush=True)
    return not too_large


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--models", nargs="+", choices=NETWORKS, default=list(NETWORKS))
    parser.add_argument("--draws", type=int, default=3, help="for each model and optimizer")
    parser.add_argument(
        "--plant", metavar="TENSOR", help="makes PyTorch's gradient of it 1%% too large"
    )
    for flag, default in (("device", "cpu"), ("isa", "auto"), ("conv_kernels", "auto")):
        parser.add_argument(f"--{flag}", default=default)
    flags = vars(parser.parse_args())
    models, draws, plant = (flags.pop(name) for name in ("models", "draws", "plant"))
    if draws < 1:
        parser.error("--draws must be 1 or more")
    for model in models if plant else []:
        if plant not in dict(TorchModel(make_network(trials_of(model)[0])).named_parameters()):
            parser.error(f"{model} has no parameter {plant}")

    print(f"{'model':<20}{'optimizer':<10}{''.join(f'{kind:>13}' for kind in TOLERANCES)}")
    with tempfile.TemporaryDirectory() as folder:
        results = [
            report(model, trial.optimizer, *Draw(trial, seed, Path(folder), flags).errors(plant))
            for model in models
            for trial in trials_of(model)
            for seed in range(draws)
        ]
    print(f"{sum(results)} passed, {results.count(False)} failed")
    sys.exit(0 if all(results) else 1)


if __name__ == "__main__":
    main()
