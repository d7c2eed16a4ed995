"""Checks exported ONNX files with ONNX's checker, and ONNX Runtime's predictions against ours.

The weights of a model from timm or transformers must also load back into its PyTorch module.
"""

import argparse
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime
import timm
import torch
import transformers
from engine import enginebench
from torch import nn

TOLERANCE = 1e-4  # of the largest prediction
BATCHES = (1, 3)
SIDE = 64
CLASSES = 10
TOKENS = 9
VOCABULARY = 50
FORMAT_1 = Path(__file__).resolve().parents[2] / "tests/fixtures/boston_mlp_v1.safetensors"

Arrays = dict[str, Any]


@dataclass
class Source:
    flags: dict[str, object]  # that name the model and its weights
    module: nn.Module | None = None  # that has the same weights
    original: Path | None = None  # the ONNX file that it came from


def trained(scratch: Path, **flags: object) -> Source:
    path = scratch / "trained.safetensors"
    flags["init_learning_rate"] = 1e-6
    enginebench("bench", num_warmup_batches=0, num_batches=1, batch_size=2, save=path, **flags)
    return Source({"checkpoint": path})


@torch.no_grad()
def disturbed(module: nn.Module) -> nn.Module:
    """Without the zeros and ones that a new network has, which would hide a wrong wire."""
    for each in module.state_dict().values():
        if each.is_floating_point() and each.dim() == 1:
            each.add_(0.2 * torch.rand_like(each))
    return module


@torch.no_grad()
def timm_module(name: str, **arguments: object) -> nn.Module:
    """With statistics that fit its weights, as the input would otherwise fade out."""
    module = disturbed(timm.create_model(name, num_classes=CLASSES, **arguments))
    torch.optim.swa_utils.update_bn([torch.randn(8, 3, SIDE, SIDE)], module)
    return module


def from_timm(scratch: Path, name: str) -> Source:
    size = {"img_size": SIDE} if name.startswith("vit") else {}
    module = timm_module(name, **size)
    module.pretrained_cfg["input_size"] = (3, SIDE, SIDE)
    timm.models.save_for_hf(module, scratch / "model", model_args=size, safe_serialization=True)
    return Source({"model": scratch / "model"}, module)


def from_transformers(scratch: Path, name: str) -> Source:
    kind = getattr(transformers, name)
    sizes = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 4}
    module = disturbed(kind(kind.config_class(vocab_size=VOCABULARY, **sizes)))
    module.save_pretrained(scratch / "model")
    return Source({"model": scratch / "model", "sequence_length": TOKENS}, module)


def imported(scratch: Path, name: str) -> Source:
    module = timm_module(name)
    path = scratch / "original.onnx"
    example = (torch.rand(2, 3, SIDE, SIDE),)
    free = ({0: torch.export.Dim("batch")},)
    torch.onnx.export(
        module.eval(), example, path, optimize=False, dynamic_shapes=free, verbose=False
    )
    return Source({"model": path}, module, path)


def from_file(_scratch: Path, path: Path) -> Source:
    if path.suffix == ".onnx":
        return Source({"model": path}, original=path)
    return Source({"checkpoint": path})


PHOTOS: dict[str, Any] = {"num_classes": CLASSES, "image_size": "80x80"}
CASES: dict[str, Callable[[Path], Source]] = {
    "format_1": partial(from_file, path=FORMAT_1),
    **{
        name: partial(trained, model=name)
        for name in ("mlp", "mnist_mlp", "donkey_linear", "donkey_categorical")
    },
    **{name: partial(trained, model=name, **PHOTOS) for name in ("googlenet", "resnet50")},
    **{
        name: partial(from_timm, name=name)
        for name in (
            "resnet18",
            "mobilenetv3_small_100",
            "efficientnet_b0",
            "convnext_atto",
            "convnext_tiny",
            "vit_tiny_patch16_224",
        )
    },
    "bert": partial(from_transformers, name="BertForSequenceClassification"),
    "bert_masked": partial(from_transformers, name="BertForMaskedLM"),
    "gpt2": partial(from_transformers, name="GPT2LMHeadModel"),
    **{f"{name}.onnx": partial(imported, name=name) for name in ("resnet18", "regnety_004")},
}


def examples(session: Any, batch: int) -> Arrays:
    random = np.random.default_rng(batch)
    arrays = {}
    for each in session.get_inputs():
        shape = (batch, *each.shape[1:])
        if "float" in each.type:
            arrays[each.name] = random.normal(size=shape).astype(np.float32)
            continue
        values: Any = random.integers(VOCABULARY if each.name == "input_ids" else 2, size=shape)
        if each.name == "attention_mask":  # each example has more padding than the last
            values = np.arange(shape[1]) < shape[1] - np.arange(batch)[:, None]
        arrays[each.name] = values.astype(each.type.removeprefix("tensor(").removesuffix(")"))
    return arrays


def as_rows(outputs: list[Any]) -> Any:
    return np.concatenate([each.reshape(len(each), -1) for each in outputs], axis=1)


def our_predictions(source: Source, arrays: Arrays, channels_first: bool, scratch: Path) -> Any:
    if channels_first and source.original is None:  # only an imported model's data is as its file
        arrays = {name: each.transpose(0, 2, 3, 1) for name, each in arrays.items()}
    if len(arrays) == 1:
        arrays = {"x": next(iter(arrays.values()))}
    np.savez(scratch / "x.npz", **arrays)
    enginebench("predict", data_dir=scratch / "x.npz", output=scratch / "y.npz", **source.flags)
    return as_rows(list(np.load(scratch / "y.npz").values()))


def loads_back(model: Any, module: nn.Module) -> bool:
    """Whether the file's weights, under their own names, restore the module."""
    expected = {name: each.clone() for name, each in module.state_dict().items()}
    stored = {
        each.name: torch.tensor(onnx.numpy_helper.to_array(each))
        for each in model.graph.initializer
    }
    unused = disturbed(module).load_state_dict(stored, strict=False).unexpected_keys
    needed = {name for name, _ in module.named_parameters()}
    restored = all(torch.equal(each, expected[name]) for name, each in module.state_dict().items())
    return restored and not unused and needed <= set(stored)


def signature(session: Any) -> list[tuple[str, str]]:
    return [(each.name, each.type) for each in (*session.get_inputs(), *session.get_outputs())]


def open_session(path: Path) -> Any:
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 3
    options.intra_op_num_threads = 1
    return onnxruntime.InferenceSession(path, options)


def check(name: str, make: Callable[[Path], Source], scratch: Path) -> bool:
    torch.manual_seed(0)
    source = make(scratch)
    path = scratch / "exported.onnx"
    channels_first = enginebench("export", output=path, **source.flags)["channels_first"]
    onnx.checker.check_model(path, full_check=True)
    session = open_session(path)
    errors = []
    for batch in BATCHES:
        arrays = examples(session, batch)
        ours = our_predictions(source, arrays, channels_first, scratch)
        errors.append(np.abs(as_rows(session.run(None, arrays)) - ours).max() / np.abs(ours).max())
    faults = [] if np.max(errors) <= TOLERANCE else ["MISMATCH"]
    if np.ptp(ours, axis=0).max() < 10 * TOLERANCE * np.abs(ours).max():
        faults.append("THE INPUT CHANGES TOO LITTLE TO TELL")
    if source.original is not None and signature(open_session(source.original)) != signature(
        session
    ):
        faults.append("THE INPUTS OR OUTPUTS DIFFER")
    if source.module is not None and not loads_back(onnx.load(path), source.module):
        faults.append("THE WEIGHTS DO NOT LOAD BACK")
    print(f"{name:<40}{np.max(errors):>9.1e}", *faults, sep="  ", flush=True)
    return not faults


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--models", nargs="+", default=list(CASES), help="cases, checkpoints or ONNX files"
    )
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    passed = []
    for name in parser.parse_args().models:
        with tempfile.TemporaryDirectory() as scratch:
            make = CASES.get(name, partial(from_file, path=Path(name)))
            passed.append(check(Path(name).name, make, Path(scratch)))
    sys.exit(0 if all(passed) else 1)


if __name__ == "__main__":
    main()
