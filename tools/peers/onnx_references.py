"""What ONNX Runtime and PyTorch compute for the models of onnx_models.py.

The results are kept in the folder `references` beside the files. Delete it after changing a model.
"""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import onnx
import onnxruntime
import torch
from library_training import Batch
from onnx_models import GPT2_INPUTS, MODELS, Model, make_module, random_inputs, statistics_of
from torch import Tensor, nn
from torch.nn import functional

BATCH = 5
STEPS = 3
TOKENS = 17  # where the length is free; the files were exported with another
SMALL_SIDE = 64
# The rate makes the first step this long: clear of the weights' rounding, and too short to diverge.
STEP_LENGTH = 0.1


def cached(path: Path, compute: Callable[[], dict[str, Any]]) -> Any:
    if not path.exists():
        path.parent.mkdir(exist_ok=True)
        draft = path.with_suffix(".part")
        torch.save(compute(), draft)
        draft.rename(path)
    return torch.load(path, mmap=True)


def inference_session(path: Path) -> Any:
    """ONNX Runtime would otherwise use the batch's statistics in a file exported for training."""
    document = onnx.load(path)
    for node in document.graph.node:
        if node.op_type == "BatchNormalization":
            del node.output[1:]
            for attribute in node.attribute:
                if attribute.name == "training_mode":
                    attribute.i = 0
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = torch.get_num_threads()
    options.log_severity_level = 3
    return onnxruntime.InferenceSession(document.SerializeToString(), options)


@dataclass
class Prediction:
    inputs: Batch  # under the file's names
    output: Tensor


def compute_prediction(model: Model, path: Path) -> Prediction:
    session = inference_session(path)
    names = [each.name for each in session.get_inputs()]
    batch, length, *_ = session.get_inputs()[0].shape
    torch.manual_seed(1)
    arrays = random_inputs(model, BATCH, None if isinstance(length, int) else (TOKENS,))
    inputs = dict(zip(names, arrays.values(), strict=True))
    # ONNX Runtime takes only the batch size that is written in.
    size = batch if isinstance(batch, int) else BATCH
    outputs = []
    for first in range(0, BATCH, size):
        rows = torch.arange(first, first + size) % BATCH
        (output,) = session.run(None, {name: each[rows].numpy() for name, each in inputs.items()})
        outputs.append(torch.from_numpy(output))
    return Prediction(inputs, torch.cat(outputs)[:BATCH])


def prediction_of(name: str, path: Path) -> Prediction:
    file = path.parent / "references" / f"{path.stem}.pt"
    return Prediction(**cached(file, lambda: vars(compute_prediction(MODELS[name], path))))


def weights_of(module: nn.Module) -> dict[str, Tensor]:
    """Tied ones come once."""
    return {key: each.detach() for key, each in module.named_parameters()} | statistics_of(module)


def logits_of(module: nn.Module, inputs: Batch) -> Tensor:
    dtype = next(module.parameters()).dtype
    return module(*(x.to(dtype) if x.is_floating_point() else x for x in inputs.values()))


def make_labels(model: Model, inputs: Batch) -> Tensor:
    if model.inputs == GPT2_INPUTS:
        return inputs["input_ids"].where(inputs["attention_mask"] == 1, -100)
    pixels = model.example[1:] if model.segments else ()
    if model.classes == 1:
        return torch.randint(2, (BATCH, 1, *pixels)).float()
    return torch.randint(model.classes, (BATCH, *pixels))


def loss_of(model: Model, logits: Tensor, labels: Tensor) -> Tensor:
    if model.inputs == GPT2_INPUTS:  # each token predicts the next
        return functional.cross_entropy(logits[:, :-1].flatten(0, 1), labels[:, 1:].flatten())
    if model.classes == 1:
        return functional.binary_cross_entropy_with_logits(logits, labels.to(logits))
    return functional.cross_entropy(logits, labels)


@dataclass
class Training:
    """Steps of SGD on one batch, in float64."""

    inputs: Batch
    labels: Tensor
    rate: float
    losses: list[float]
    before: dict[str, Tensor]
    changes: dict[str, Tensor]  # over all steps
    tied: dict[str, str]  # the other name of a tensor that has two


def backward(model: Model, module: nn.Module, inputs: Batch, labels: Tensor) -> float:
    module.zero_grad()
    loss = loss_of(model, logits_of(module, inputs), labels)
    loss.backward()
    return float(loss.detach())


def compute_training(model: Model) -> Training:
    module = make_module(model)
    names = {id(each): key for key, each in module.named_parameters()}
    every_name = module.named_parameters(remove_duplicate=False)
    tied = {names[id(each)]: key for key, each in every_name if names[id(each)] != key}
    before = {key: each.clone() for key, each in weights_of(module).items()}

    torch.manual_seed(2)
    small = (3, SMALL_SIDE, SMALL_SIDE) if model.any_image_size else None
    inputs = random_inputs(model, BATCH, (TOKENS,) if model.vocabulary else small)
    labels = make_labels(model, inputs)

    losses = [backward(model, module.double(), inputs, labels)]
    norm = torch.nn.utils.get_total_norm([each.grad for each in module.parameters()])
    rate = float((STEP_LENGTH / norm).float())
    optimizer = torch.optim.SGD(module.parameters(), rate)
    optimizer.step()
    for _ in range(1, STEPS):
        losses.append(backward(model, module, inputs, labels))
        optimizer.step()
    changes = {key: (each - before[key]).float() for key, each in weights_of(module).items()}
    return Training(inputs, labels, rate, losses, before, changes, tied)


def training_of(name: str, folder: Path) -> Training:
    file = folder / "references" / f"{name}.pt"
    return Training(**cached(file, lambda: vars(compute_training(MODELS[name]))))
