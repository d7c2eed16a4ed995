"""What runs in a process of its own, so that Python's threads and memory are not in its figures."""

import json
import os
import signal
import subprocess
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ._errors import WARNINGS, error_for, warn
from ._flags import flags_of

if TYPE_CHECKING:
    from ._model import Model

PROGRAM = Path(__file__).with_name("bin") / "enginebench"
ERROR = "enginebench: error: "
FOUND_A_PROBLEM = 1


def run_command(command: str, flags: list[str], verbose: bool) -> dict[str, Any]:
    arguments = [str(PROGRAM), command, *flags, "--json=-"]
    done = subprocess.run(arguments, capture_output=True, stdin=subprocess.DEVNULL, check=False)
    said = os.fsdecode(done.stderr)
    if done.returncode < 0:
        raise error_for(3, f"enginebench {command} died of {signal.Signals(-done.returncode).name}")
    if done.returncode > FOUND_A_PROBLEM or not done.stdout:
        raise error_for(done.returncode, said.rpartition(ERROR)[2].strip())
    for line in said.splitlines():
        _, is_note, note = line.partition("enginebench: ")
        if is_note and note.startswith(WARNINGS):
            warn(note)
        elif verbose:
            print(line)
    result: dict[str, Any] = json.loads(done.stdout)
    return result


def bench(
    model: "str | os.PathLike[str] | Model | None" = None, *, verbose: bool = False, **options: Any
) -> dict[str, Any]:
    """Times training, or inference with `forward_only=True`. The rate is `images_per_sec`."""
    if model is None or isinstance(model, (str, os.PathLike)):
        return run_command("bench", flags_of({"model": model, **options}), verbose)
    return run_command("bench", model._flags("bench", options), verbose)


def score(*, verbose: bool = False, **options: Any) -> dict[str, Any]:
    """Gives this host a `training_score` and an `inference_score`, in about a minute."""
    return run_command("score", flags_of(options), verbose)


def doctor(*, verbose: bool = False, **options: Any) -> dict[str, Any]:
    """Says why this host is slow, if it is, in `verdict` and `findings`."""
    return run_command("doctor", flags_of(options), verbose)
