"""A DataFrame as CSV, so that it is scaled and encoded as the command's tables are."""

import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ._errors import BadInputError, warn
from ._flags import flags_of

LABEL_COLUMN = "(y)"
# With a number in front, no row looks like a spreadsheet's empty row, note or total.
ROW_COLUMN = "(row)"


def is_data_frame(x: Any) -> bool:
    return hasattr(x, "columns") and hasattr(x, "to_csv")


def has_named_columns(x: Any) -> bool:
    return is_data_frame(x) and any(isinstance(name, str) for name in x.columns)


def with_labels(frame: Any, y: Any, target: str) -> Any:
    if not has_named_columns(frame):
        raise BadInputError(
            f"the model takes a table, and got a {type(frame).__name__}; give a DataFrame with its "
            "columns, such as frame.iloc[[0]] for one row, or a CSV file"
        )
    table = frame.reset_index(drop=True)
    if y is not None:
        labels = np.asarray(y)
        if labels.size != len(table):
            raise BadInputError(
                f"y has {labels.size} values for {len(table)} rows of the table; give one for each"
            )
        name = getattr(y, "name", None)
        if name != target and name in table and np.array_equal(table[name], labels):
            warn(f"the labels are among the inputs, as {name}; drop that, or give target='{name}'")
        table[target] = y.array if hasattr(y, "cat") else labels.reshape(-1)
    return table


def number_classes(tables: list[Any], target: str) -> list[str]:
    """Text and categories become places in the list of their names, which CSV cannot alter."""
    columns = [table[target] for table in tables if target in table]
    if not all(getattr(column, "ndim", 0) == 1 for column in columns):
        return []  # the engine will say that the name is there twice
    values = {value for column in columns for value in column.dropna().unique()}
    is_text = any(isinstance(value, str) for value in values)
    if not is_text and not any(hasattr(column, "cat") for column in columns):
        return []
    ordered = sorted(values, key=str) if is_text else sorted(values)
    names = list(dict.fromkeys(map(str, ordered)))
    places = {name: place for place, name in enumerate(names)}
    numbers = {value: places[str(value)] for value in values}
    for table in tables:
        if target in table:
            table[target] = table[target].astype(object).map(numbers)
    return names


@dataclass(frozen=True)
class Tables:
    """How one call of a model treats a DataFrame."""

    folder: Path
    learnt_target: str | None  # if the model has been trained on a table
    named_target: str | None
    suits_model: bool  # even without a target
    trains: bool
    reads_labels: bool

    def take(self, x: Any, y: Any) -> bool:
        is_wanted = self.named_target is not None or (self.suits_model and np.ndim(y) == 1)
        return self.learnt_target is not None or (has_named_columns(x) and is_wanted)

    def write(self, parts: dict[str, tuple[Any, Any]]) -> tuple[list[str], list[str]]:
        """Each part is a DataFrame, and its labels unless it holds them.

        Returns the flags, and the names of the classes if the labels have any.
        """
        target = self.named_target or self.learnt_target or LABEL_COLUMN
        is_new = self.learnt_target is None
        shutil.rmtree(self.folder, ignore_errors=True)
        self.folder.mkdir()
        tables = {name: with_labels(frame, y, target) for name, (frame, y) in parts.items()}
        classes = number_classes([*tables.values()], target) if self.reads_labels else []
        for name, table in tables.items():
            # An ONNX file that has not been trained takes every column.
            table.to_csv(
                self.folder / f"{name}.csv", index=self.trains or not is_new, index_label=ROW_COLUMN
            )
        flags = {
            "data_dir": self.folder,
            "decimal": "point",
            "target": target if is_new else None,
            "ignore_columns": ROW_COLUMN if is_new and self.trains else None,
        }
        return flags_of(flags), classes
