from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeAlias, TypedDict, type_check_only

import numpy as np
from numpy.typing import NDArray

# Inputs by name, labels, and the names of the classes that those number.
_Part: TypeAlias = tuple[list[tuple[str, NDArray[Any]]], NDArray[Any] | None, list[str]]

@type_check_only
class Facts(TypedDict):
    name: str
    classes: list[str]
    target: str | None  # the column that it has learnt, if it takes a table

version: str

class Job:
    def __init__(
        self,
        arguments: list[bytes],
        note: Callable[[str], None],
        progress: Callable[[float], None],
        /,
    ) -> None: ...
    @property
    def has_begun_training(self) -> bool: ...
    def describe(self) -> Facts: ...
    def name_table_classes(self, names: list[str], /) -> None: ...
    def train(
        self, parts: list[_Part], on_epoch: Callable[[str], bool], later_file: Path, /
    ) -> None: ...
    def evaluate(self, parts: list[_Part], /) -> str: ...
    def predict(
        self, parts: list[_Part], /
    ) -> tuple[dict[str, NDArray[np.float32]], list[str]]: ...
    def save(self, path: Path, /) -> None: ...

def takes_flag(command: str, name: str, /) -> bool: ...
def describe(checkpoint: Path, /) -> Facts: ...
def read_tensors(checkpoint: Path, /) -> dict[str, NDArray[np.float32]]: ...
def copy_checkpoint(source: Path, target: Path, keeps_present_file: bool, /) -> Path | None: ...
