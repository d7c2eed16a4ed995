"""The command's exit codes, as exceptions, and its warnings as Python's."""

import os
import sys
import traceback
import warnings

# How the engine's notes begin if they tell of data that is left out.
LOSSES = ("skipped", "not used")
WARNINGS = ("warning", *LOSSES)


class Error(Exception):
    """A failure that the user can act on. The message names the cause and the remedy."""

    __module__ = "enginebench"


class BadInputError(Error, ValueError):
    """An argument, an array or a file is wrong."""

    __module__ = "enginebench"


class UnavailableError(Error, RuntimeError):
    """The device, the precision, memory or disk space is lacking."""

    __module__ = "enginebench"


class DivergedError(Error, ArithmeticError):
    """The loss has stopped being finite."""

    __module__ = "enginebench"


def warn(text: str) -> None:
    """It is shown at the line that called the package."""
    package = os.path.dirname(__file__)
    files = (frame.f_code.co_filename for frame, _ in traceback.walk_stack(sys._getframe()))
    level = next((n for n, file in enumerate(files, 1) if os.path.dirname(file) != package), 1)
    warnings.warn(text.removeprefix("warning").lstrip(": "), stacklevel=level)


def error_for(exit_code: int, message: str) -> Error:
    kinds = {2: BadInputError, 3: UnavailableError, 4: DivergedError}
    return kinds.get(exit_code, Error)(message)
