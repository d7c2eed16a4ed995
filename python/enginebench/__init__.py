"""Trains neural networks on a CPU or an NVIDIA GPU, and says why a host is slow.

Every keyword that a function does not name is the `enginebench` command's flag of that name.
"""

from ._commands import bench, doctor, score
from ._errors import BadInputError, DivergedError, Error, UnavailableError
from ._model import Epoch, Model, from_torch, load
from ._native import engine

__version__: str = engine.version
__all__ = [
    "BadInputError",
    "DivergedError",
    "Epoch",
    "Error",
    "Model",
    "UnavailableError",
    "bench",
    "doctor",
    "from_torch",
    "load",
    "score",
]
