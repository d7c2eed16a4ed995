"""Calls the enginebench that tools/run.sh built, or the one that ENGINEBENCH_PROGRAM names."""

import json
import os
import subprocess
from pathlib import Path
from typing import Any

BUILT = Path(__file__).resolve().parents[2] / "build/bin/enginebench"
PROGRAM = os.environ.get("ENGINEBENCH_PROGRAM", str(BUILT))
# Without the settings that are meant for a peer.
ENVIRONMENT = {name: value for name, value in os.environ.items() if not name.startswith("MALLOC_")}


class EngineError(SystemExit):
    """Ends the script with the program's message, unless it is caught."""


def output_of(command: list[str], flags: dict[str, object]) -> str:
    arguments = [f"--{name}={value}" for name, value in flags.items()]
    done = subprocess.run(
        [*command, *arguments], capture_output=True, text=True, check=False, env=ENVIRONMENT
    )
    if done.returncode != 0:
        raise EngineError(done.stderr or f"{command[0]} ended with status {done.returncode}")
    return done.stdout


def enginebench(command: str, **flags: object) -> Any:
    return json.loads(output_of([PROGRAM, command, "--json=-"], flags))


def save_activations(**flags: object) -> None:
    """Runs activations.cpp, which is built beside the program."""
    output_of([str(Path(PROGRAM).with_name("enginebench_activations")), "train"], flags)
