"""Users' data as the engine takes it: paths, or arrays that share their memory."""

import os
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ._errors import BadInputError
from ._tables import Tables, is_data_frame

if TYPE_CHECKING:
    from ._native.engine import _Part


def paths_in(x: Any) -> list[str]:
    """Empty unless x is a path, or a list of them."""
    items = x if isinstance(x, (list, tuple)) else [x]
    are_paths = all(isinstance(item, (str, os.PathLike)) for item in items)
    return [os.fspath(item) for item in items] if are_paths else []


def as_numpy(values: Any, name: str) -> NDArray[Any]:
    if hasattr(values, "detach"):  # PyTorch's, which may be on a GPU or in a type that NumPy lacks
        values = values.detach().cpu()
        values = values.float() if "bfloat" in str(values.dtype) else values
    try:
        return np.asarray(values)
    except (TypeError, ValueError) as error:
        raise BadInputError(
            f"{name} is a {type(values).__name__} that makes no array ({error}); stack the "
            "examples into one array, and their labels into another"
        ) from None


def as_numbers(values: Any, name: str) -> NDArray[Any]:
    array = as_numpy(values, name)
    if array.ndim == 0:
        raise BadInputError(
            f"{name} is a {type(values).__name__}; give a path, or an array with a row for each "
            "example"
        )
    # A table's whole numbers are values, where an array's might be pixels.
    is_table = is_data_frame(values) and array.dtype.kind != "f"
    if is_table or array.dtype.kind in "OV" or array.dtype == np.longdouble:
        try:
            array = array.astype(np.float32)
        except (TypeError, ValueError) as error:
            remedy = (
                "only an mlp, or a model with target=, takes text" if is_table else "give numbers"
            )
            raise BadInputError(f"{name} is not all numbers ({error}); {remedy}") from None
    if array.dtype.kind not in "buif":
        raise BadInputError(f"{name} holds {array.dtype}; give floats or integers")
    return np.require(array, array.dtype.newbyteorder("="), ["C_CONTIGUOUS", "ALIGNED"])


def labels_of(y: Any) -> tuple[NDArray[Any], list[str]]:
    """Labels that are text become the numbers of their names."""
    array = as_numpy(y, "y")
    is_text = [isinstance(label, str) for label in array.flat] if array.dtype.kind == "O" else []
    if array.dtype.kind != "U" and not any(is_text):
        return as_numbers(array, "y"), []
    if not all(is_text):
        raise BadInputError(f"label {is_text.index(False)} in y is no text, as others are; mend it")
    names, numbers = np.unique(array.astype(str), return_inverse=True)
    return numbers.reshape(array.shape), names.tolist()


def part_of(x: Any, y: Any) -> "_Part":
    """A dict has several inputs by their names, and a tuple in their order."""
    if isinstance(x, Mapping):
        if y is None and "labels" in x:  # as transformers has them
            x, y = {name: x[name] for name in x if name != "labels"}, x["labels"]
        inputs = [(str(name), as_numbers(values, name)) for name, values in x.items()]
    else:
        inputs = [("", as_numbers(each, "x")) for each in (x if isinstance(x, tuple) else [x])]
    return (inputs, None, []) if y is None else (inputs, *labels_of(y))


class Data(NamedTuple):
    """The flags that name it, or else its arrays."""

    flags: list[str]
    table_classes: list[str]
    parts: "list[_Part]"


def data_of(x: Any, y: Any, validation: Any, tables: Tables) -> Data:
    if isinstance(y, str):
        raise BadInputError(f"y is for the labels; to name their column, give target='{y}'")
    if paths := paths_in(x):
        if y is not None or validation is not None:
            raise BadInputError(
                "a path brings its own labels and parts; leave out y and validation_data"
            )
        return Data([f"--data_dir={path}" for path in paths], [], [])
    parts = {"train": (x, y)}
    if is_data_frame(validation):
        parts["validation"] = validation, None
    elif isinstance(validation, list | tuple) and len(validation) == 2:
        parts["validation"] = validation[0], validation[1]
    elif validation is not None:
        raise BadInputError("validation_data is a pair; give (x, y)")
    if tables.take(x, y):
        return Data(*tables.write(parts), [])
    return Data([], [], [part_of(*part) for part in parts.values()])
