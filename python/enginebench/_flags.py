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
        if name in ("help", "h", "version", "help_tf_flags"):
            raise BadInputError(f"--{name} is for the command; leave it out")
        if isinstance(value, Mapping):  # the sizes of several inputs
            flags += [f"--{name}={key}:{text_of(name, each)}" for key, each in value.items()]
        else:
            flags.append(f"--{name}={text_of(name, value)}")
    return flags
