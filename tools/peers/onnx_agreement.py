"""Checks imported ONNX files: predictions against ONNX Runtime, and training against PyTorch.

A file that keeps all parameters takes three steps of SGD, which are compared with PyTorch's in
float64. If the two drift apart, as they do when rounding puts a unit on the other side of its ReLU,
the steps are guided as in agreement.py: PyTorch takes each from enginebench's weights, and with its
ReLU masks and pooling choices. The bounds are the same. ENGINEBENCH_PROGRAM names another program.
"""

import argparse
import sys
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import torch
from agreement import TOLERANCES, change_error
from engine import EngineError, enginebench, save_activations
from guided_model import Guide
from library_training import Batch
from markdown_table import print_header, print_row
from onnx_models import (
    GPT2_INPUTS,
    KEEP_PARAMETERS,
    MODELS,
    add_file_arguments,
    chosen_files,
    exported,
    make_module,
)
from onnx_references import (
    BATCH,
    SMALL_SIDE,
    STEPS,
    backward,
    prediction_of,
    training_of,
    weights_of,
)
from safetensors.torch import load_file, save_file
from torch import Tensor

COLUMNS = ("predictions", "loss", "change", "activations")


class MismatchError(Exception):
    """The results cannot even be compared."""


@dataclass
class Result:
    errors: dict[str, float] = field(default_factory=dict)  # the largest of each kind
    worst: str = ""  # the tensor whose change is furthest off
    guided: bool = False
    failure: str = ""

    def misses(self) -> list[str]:
        return [kind for kind, error in self.errors.items() if not error <= TOLERANCES[kind]]


def largest_error(actual: Tensor, expected: Tensor) -> float:
    """Relative to the largest value."""
    if actual.shape != expected.shape:
        raise MismatchError(f"an output of {list(actual.shape)}, not {list(expected.shape)}")
    return float(((actual - expected).abs().max() / expected.abs().max()).nan_to_num(torch.inf))


def save_arrays(path: Path, arrays: Batch) -> None:
    np.savez(path, **{name: each.numpy() for name, each in arrays.items()})


def prediction_error(name: str, path: Path, work: Path, flags: dict[str, object]) -> float:
    expected = prediction_of(name, path)
    data, output = work / "predict.npz", work / "y.npy"
    save_arrays(data, expected.inputs)
    enginebench("predict", model=path, data_dir=data, output=output, batch_size=BATCH, **flags)
    return largest_error(torch.from_numpy(np.load(output)), expected.output)


class Trial:
    """Training of one file."""

    def __init__(self, name: str, path: Path, work: Path, flags: dict[str, object]) -> None:
        self.model = MODELS[name]
        self.expected = training_of(name, path.parent)
        self.work = work
        self.last = work / "last.safetensors"
        names = prediction_of(name, path).inputs
        inputs = dict(zip(names, self.expected.inputs.values(), strict=True))
        save_arrays(work / "train.npz", inputs | {"labels": self.expected.labels})
        self.flags = flags | {
            "model": path,
            "data_dir": work / "train.npz",
            "batch_size": BATCH,
            "validation_split": 0,
            "shuffle": False,
            "optimizer": "sgd",
            "schedule": "constant",
            "init_learning_rate": self.expected.rate,
            "weight_decay": 0,
        }
        if self.model.classes > 1 and self.model.inputs != GPT2_INPUTS:
            self.flags["num_classes"] = self.model.classes  # a batch has only some of them
        if self.model.any_image_size:
            self.flags["image_size"] = SMALL_SIDE

    def engine_steps(self, steps: int) -> tuple[list[float], dict[str, Tensor]]:
        """The losses from the file's weights on, and the tensors after the last step."""
        self.last.unlink(missing_ok=True)
        result = enginebench("train", save=self.last, epochs=steps, **self.flags)
        saved = load_file(self.last)
        after = {}
        for name, before in self.expected.before.items():
            tensor = saved.get(name, saved.get(self.expected.tied.get(name)))
            if tensor is None or tensor.numel() != before.numel():
                raise MismatchError(f"the checkpoint has no {name} of {list(before.shape)}")
            after[name] = tensor.reshape_as(before)
        return [epoch["loss"] for epoch in result["epochs"]], after

    def compare(self) -> Result:
        losses, after = self.engine_steps(STEPS)
        changes = []
        for name, before in self.expected.before.items():
            expected = before.double() + self.expected.changes[name]
            changes.append((change_error(before, after[name], expected), name))
        change, worst = max(changes)
        loss = max(abs(a / b - 1) for a, b in zip(losses, self.expected.losses, strict=True))
        return Result({"loss": loss, "change": change}, worst)

    def engine_activations(self, step: int) -> dict[str, Tensor]:
        """Of the step that follows the last call of engine_steps, or of the first."""
        first, traced = self.work / "first.safetensors", self.work / "activations.safetensors"
        if step == 1:
            save_file(self.expected.before, first)
        save_activations(init_from=first if step == 1 else self.last, save=traced, **self.flags)
        activations: dict[str, Tensor] = load_file(traced)
        return activations

    def compare_guided(self) -> Result:
        module = make_module(self.model).double()
        guide = Guide(module)
        optimizer = torch.optim.SGD(module.parameters(), self.expected.rate)
        before = self.expected.before
        losses, activations, changes = [], [], []
        for step in range(1, STEPS + 1):
            for name, tensor in weights_of(module).items():
                tensor.copy_(before[name])
            if guide.modules:
                guide.follow(self.engine_activations(step))
            try:
                loss = backward(self.model, module, self.expected.inputs, self.expected.labels)
            except (KeyError, RuntimeError) as error:
                raise MismatchError(f"other activations than PyTorch's: {error}") from error
            optimizer.step()
            engine_losses, after = self.engine_steps(step)
            losses.append(abs(engine_losses[-1] / loss - 1))
            activations.append(guide.activation_error)
            for name, expected in weights_of(module).items():
                changes.append((change_error(before[name], after[name], expected), name))
            before = {name: tensor.clone() for name, tensor in after.items()}
        change, worst = max(changes)
        errors = {"loss": max(losses), "change": change, "activations": max(activations)}
        return Result(errors, worst, guided=True)


def check(name: str, variant: str, args: argparse.Namespace) -> Result:
    path = exported(args.folder, name, variant)
    # Deterministic, so that a step and its trace make the same choices.
    flags = {"device": args.device, "isa": args.isa, "deterministic": True}
    if args.threads:
        flags["threads"] = args.threads
    result, predictions = Result(), {}
    with tempfile.TemporaryDirectory() as work:
        try:
            predictions["predictions"] = prediction_error(name, path, Path(work), flags)
            if variant in KEEP_PARAMETERS and args.train:
                trial = Trial(name, path, Path(work), flags)
                result = trial.compare()
                if result.misses() and args.guide:
                    result = trial.compare_guided()
        except (EngineError, MismatchError) as error:
            print(f"{path.name}: {error}", file=sys.stderr)
            result.failure = str(error).strip().splitlines()[-1]
    result.errors |= predictions
    return result


def report(name: str, variant: str, result: Result) -> bool:
    figures = [f"{result.errors[kind]:.1e}" if kind in result.errors else "" for kind in COLUMNS]
    if result.failure:
        verdict = f"FAILED: {result.failure}"
    elif result.misses():
        verdict = f"MISMATCH in {', '.join(result.misses())}"
    else:
        verdict = "agrees, guided" if result.guided else "agrees"
    print_row(name, variant, *figures, result.worst, verdict)
    return not result.failure and not result.misses()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_file_arguments(parser)
    for flag, default in (("device", "cpu"), ("isa", "auto"), ("threads", None)):
        parser.add_argument(f"--{flag}", default=default)
    parser.add_argument("--notrain", dest="train", action="store_false", help="only predicts")
    parser.add_argument("--noguide", dest="guide", action="store_false", help="guides no steps")
    parser.add_argument("--prepare", action="store_true", help="only makes files and references")
    args = parser.parse_args()
    files = chosen_files(args)
    if args.prepare:
        for name, variant in files:
            prediction_of(name, exported(args.folder, name, variant))
            if variant in KEEP_PARAMETERS:
                training_of(name, args.folder)
        return

    print_header("Model", "Export", *map(str.capitalize, COLUMNS), "Furthest off", "Verdict")
    results = [report(name, variant, check(name, variant, args)) for name, variant in files]
    print(f"\n{sum(results)} passed, {results.count(False)} failed")
    sys.exit(0 if all(results) else 1)


if __name__ == "__main__":
    main()
