"""A PyTorch module to an ONNX file, and weights back into it. Only these calls import PyTorch."""

import importlib.util
import logging
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from ._errors import BadInputError, UnavailableError


@contextmanager
def quiet_exporter() -> Iterator[None]:
    """It warns of training mode, which is meant, and of its own parts."""
    logger = logging.getLogger("torch.onnx")
    level = logger.level
    logger.setLevel(logging.ERROR)
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Exporting a model while it is in training mode")
            warnings.filterwarnings("ignore", "# The axis name")
            warnings.simplefilter("ignore", FutureWarning)
            yield
    finally:
        logger.setLevel(level)


def export_module(module: Any, example_input: Any, path: Path) -> None:
    """In training mode and unoptimized, which keeps batch norm, dropout and the names."""
    if importlib.util.find_spec("torch") is None or importlib.util.find_spec("onnxscript") is None:
        raise UnavailableError("from_torch needs PyTorch's exporter; pip install torch onnxscript")
    import torch

    if not isinstance(module, torch.nn.Module):
        raise BadInputError(f"from_torch takes a torch.nn.Module, not a {type(module).__name__}")

    def batch_of_two(values: Any) -> Any:  # the exporter takes a size of 1 for a constant
        tensor = torch.as_tensor(values)
        if tensor.ndim == 0 or len(tensor) == 0:
            raise BadInputError("example_input has no examples; give a batch of one or more")
        return torch.cat([tensor[:1], tensor[-1:]])

    batch = {0: torch.export.Dim("batch")}
    if isinstance(example_input, Mapping):
        named = {name: batch_of_two(values) for name, values in example_input.items()}
        inputs: dict[str, Any] = {"kwargs": named, "dynamic_shapes": dict.fromkeys(named, batch)}
    else:
        listed = example_input if isinstance(example_input, tuple) else (example_input,)
        inputs = {"args": tuple(map(batch_of_two, listed)), "dynamic_shapes": [batch] * len(listed)}

    modes = {part: part.training for part in module.modules()}
    try:
        with quiet_exporter():
            torch.onnx.export(
                module.train(), f=path, dynamo=True, optimize=False, verbose=False, **inputs
            )
    except torch.onnx.OnnxExporterError as error:
        cause = str(error.__cause__ or error).strip().splitlines()[0]
        raise BadInputError(
            f"PyTorch cannot export this module ({cause}); check that example_input has an axis "
            "for the batch, that the module runs on it, and that no branch depends on the data"
        ) from error
    finally:
        for part, was_training in modes.items():
            part.training = was_training


def frozen_names(module: Any) -> list[str]:
    return [name for name, weights in module.named_parameters() if not weights.requires_grad]


def copy_weights(weights: Mapping[str, Any], module: Any) -> None:
    """Checks all of them before it changes any."""
    import torch

    state = module.state_dict()
    for name, values in weights.items():
        if name not in state or state[name].shape != values.shape:
            theirs = f"{list(state[name].shape)}" if name in state else "no such tensor"
            raise BadInputError(
                f"the model has {name} of {list(values.shape)}, and the module has {theirs}; give "
                "the module the same layers, with a last one for the data's classes"
            )
    with torch.no_grad():
        for name, values in weights.items():
            state[name].copy_(torch.from_numpy(values))
