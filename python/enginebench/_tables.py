"""A DataFrame as CSV, so that it is scaled and encoded as the command's tables are."""

import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ._errors import BadInputError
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
        table[target] = labels.reshape(-1)
    return table


@dataclass(frozen=True)
class Tables:
    """How one call of a model treats a DataFrame."""

    folder: Path
    learnt_target: str | None  # if the model has been trained on a table
    named_target: str | None
    suits_model: bool  # even without a target
    trains: bool

    def take(self, x: Any, y: Any) -> bool:
        is_wanted = self.named_target is not None or (self.suits_model and np.ndim(y) == 1)
        return self.learnt_target is not None or (has_named_columns(x) and is_wanted)

    def write(self, parts: dict[str, tuple[Any, Any]]) -> list[str]:
        """Each part is a DataFrame, and its labels unless it holds them. Returns the flags."""
        target = self.named_target or self.learnt_target or LABEL_COLUMN
        is_new = self.learnt_target is None
        shutil.rmtree(self.folder, ignore_errors=True)
        self.folder.mkdir()
        for name, (frame, y) in parts.items():
            # An ONNX file that has not been trained takes every column.
            with_labels(frame, y, target).to_csv(
                self.folder / f"{name}.csv", index=self.trains or not is_new, index_label=ROW_COLUMN
            )
        flags = {
            "data_dir": self.folder,
            "decimal": "point",
            "target": target if is_new else None,
            "ignore_columns": ROW_COLUMN if is_new and self.trains else None,
        }
        return flags_of(flags)
