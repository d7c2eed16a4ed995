"""What a model says while it works."""

import re
import sys
import time
from collections.abc import Mapping
from typing import Any

from ._errors import LOSSES, WARNINGS, warn
from ._tables import LABEL_COLUMN, ROW_COLUMN

BAR_WIDTH = 30
TABLE = "DataFrame"  # the private folder that one is written to


class Reporter:
    """The engine calls it a few times a second, which is also when Python notices Ctrl-C."""

    def __init__(self, private_folder: str) -> None:
        self.verbose = True
        self._private_folder = private_folder
        self._told: set[str] = set()
        self._bar_length = 0
        self._bar_start: tuple[float, float] | None = None  # the time, and the share done then

    def without_own_paths(self, text: str) -> str:
        own_weights = rf"--init_from={re.escape(self._private_folder)}/\S+"
        text = re.sub(own_weights, "resume=False", text)
        text = text.replace(f"{self._private_folder}/", "")
        text = text.replace(f"{ROW_COLUMN}, ", "").replace(f", {LABEL_COLUMN}", "")
        text = text.replace(f"{TABLE}/train.csv", "the DataFrame")
        text = text.replace(f"{TABLE}/validation.csv", "the validation DataFrame")
        # Lines count from 1, and the first is the header.
        return re.sub(
            r"line (\d+)( of the \w* ?DataFrame)", lambda at: f"row {int(at[1]) - 2}{at[2]}", text
        )

    def note(self, text: str) -> None:
        text = self.without_own_paths(text)
        if text in self._told and not text.startswith(LOSSES):  # each call loses its own
            return
        self._told.add(text)
        self.clear()
        if text.startswith(WARNINGS):
            warn(text)
        elif self.verbose:
            print(f"enginebench: {text}", file=sys.stderr)

    def progress(self, share: float) -> None:
        if not self.verbose or not (sys.stderr.isatty() or "ipykernel" in sys.modules):
            return
        if self._bar_start is None or share < self._bar_start[1]:
            self._bar_start = time.monotonic(), share
        start, first_share = self._bar_start
        bar = f"[{'#' * int(share * BAR_WIDTH):.<{BAR_WIDTH}}] {share:4.0%}"
        if share > first_share:
            bar += (
                f", {(time.monotonic() - start) * (1 - share) / (share - first_share):.0f} s left"
            )
        print("\r" + bar.ljust(self._bar_length), end="", file=sys.stderr, flush=True)
        self._bar_length = len(bar)

    def epoch(self, result: Mapping[str, Any]) -> None:
        self.clear()
        names = [
            name for name in ("loss", "val_loss", "val_accuracy") if result.get(name) is not None
        ]
        figures = "  ".join(f"{name} {result[name]:.4f}" for name in names)
        if self.verbose:
            print(f"Epoch {result['epoch']}  {figures}  {result['seconds']:.1f} s", flush=True)

    def clear(self) -> None:
        if self._bar_length:
            print("\r" + " " * self._bar_length + "\r", end="", file=sys.stderr, flush=True)
        self._bar_length, self._bar_start = 0, None
