"""A DataFrame as CSV, so that it is scaled and encoded as the command's tables are."""

import shutil
from pathlib import Path
from typing import Any

import numpy as np

from ._errors import BadInputError

LABEL_COLUMN = "(y)"


def is_data_frame(x: Any) -> bool:
    return hasattr(x, "columns") and hasattr(x, "to_csv")


def has_named_columns(x: Any) -> bool:
    return is_data_frame(x) and any(isinstance(name, str) for name in x.columns)


def write_tables(folder: Path, parts: dict[str, tuple[Any, Any]], target: str) -> None:
    """Each part is a DataFrame, and its labels unless those are its column `target`."""
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    for name, (frame, y) in parts.items():
        if not has_named_columns(frame):
            raise BadInputError(
                f"the model takes a table, and got a {type(frame).__name__}; give a DataFrame with "
                "its columns, such as frame.iloc[[0]] for one row, or a CSV file"
            )
        # With a number in front, no row looks like a spreadsheet's empty row, note or total.
        table = frame.reset_index(drop=True)
        if y is not None:
            labels = np.asarray(y)
            if labels.size != len(table):
                raise BadInputError(
                    f"y has {labels.size} values, and the table has {len(table)} rows; give one "
                    "for each"
                )
            table[target] = labels.reshape(-1)
        table.to_csv(folder / f"{name}.csv")
