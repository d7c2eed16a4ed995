"""Keywords as the command's flags."""

import os
from collections.abc import Mapping
from typing import Any

from ._errors import BadInputError

ALIASES = {
    "classes": "num_classes",
    "learning_rate": "init_learning_rate",
    "lr": "init_learning_rate",
}
# What users of Keras and timm try.
OTHER_WAYS = {
    "callbacks": "use on_epoch",
    "metrics": "fit and evaluate always give the loss, and a classifier's accuracy",
    "pretrained": "download the model's folder, and give it as weights",
    "help": "run enginebench --help in a shell",
    "h": "run enginebench --help in a shell",
    "help_tf_flags": "run enginebench --help_tf_flags in a shell",
    "version": "see enginebench.__version__",
}
SIZES = {"image_size", "input_shape"}


def text_of(name: str, value: Any) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, (str, bytes, os.PathLike)):
        return os.fsdecode(value)
    if isinstance(value, (list, tuple)):
        return ("x" if name in SIZES else ",").join(text_of(name, each) for each in value)
    return str(value)


def by_flag(options: Mapping[str, Any]) -> dict[str, Any]:
    """Under the flags' own names, and without those that are None."""
    return {ALIASES.get(name, name): value for name, value in options.items() if value is not None}


def flags_of(options: Mapping[str, Any]) -> list[str]:
    flags = []
    for name, value in by_flag(options).items():
        if name in OTHER_WAYS:
            raise BadInputError(f"there is no option {name}; {OTHER_WAYS[name]}")
        if isinstance(value, Mapping):  # the sizes of several inputs
            flags += [f"--{name}={key}:{text_of(name, each)}" for key, each in value.items()]
        else:
            flags.append(f"--{name}={text_of(name, value)}")
    return flags
