"""Calls the enginebench that tools/run.sh built."""

import json
import subprocess
import sys
from pathlib import Path
from typing import Any

PROGRAM = Path(__file__).resolve().parents[2] / "build/bin/enginebench"


def enginebench(command: str, **flags: object) -> Any:
    arguments = [f"--{name}={value}" for name, value in flags.items()]
    done = subprocess.run(
        [str(PROGRAM), command, "--json=-", *arguments], capture_output=True, text=True, check=False
    )
    if done.returncode != 0:
        sys.exit(done.stderr)
    return json.loads(done.stdout)
