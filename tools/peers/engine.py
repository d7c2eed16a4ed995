"""Calls the enginebench that tools/run.sh built, or the one that ENGINEBENCH_PROGRAM names."""

import json
import os
import subprocess
import sys
from pathlib import Path
from typing import Any

BUILT = Path(__file__).resolve().parents[2] / "build/bin/enginebench"
PROGRAM = os.environ.get("ENGINEBENCH_PROGRAM", str(BUILT))


def enginebench(command: str, **flags: object) -> Any:
    arguments = [f"--{name}={value}" for name, value in flags.items()]
    done = subprocess.run(
        [PROGRAM, command, "--json=-", *arguments], capture_output=True, text=True, check=False
    )
    if done.returncode != 0:
        sys.exit(done.stderr)
    return json.loads(done.stdout)
