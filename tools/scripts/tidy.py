"""Runs clang-tidy on all sources of a build. What has passed is not read again until it changes.

The CUDA kernels are read as the GPU's stand-in builds them, since clang may not know this CUDA.
"""

import argparse
import hashlib
import json
import os
import re
import shlex
import subprocess
import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PASSED = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "enginebench/tidy"


@dataclass
class Unit:
    compiler: str
    flags: list[str]
    source: Path
    size: int
    uses_analyzer: bool


def units_of(build: Path, thorough: bool, only: str) -> Iterator[Unit]:
    """A unit for each batch that the build compiles, or if thorough for each source."""
    seen = set()
    for entry in json.loads((build / "compile_commands.json").read_text()):
        if " -x cu " in entry["command"]:
            continue
        compiler, *words = shlex.split(entry["command"])
        flags, source = words[: words.index("-o")], Path(entry["file"])
        members = [str(source)]
        if source.parent.name == "Unity":
            members = re.findall(r'#include "(.+)"', source.read_text())
        # The CPU's kernels differ with the instruction set, so each of their builds is read.
        members = [each for each in members if each not in seen or "/cpu/kernels/" in each]
        members = [each for each in members if not only or each.startswith(str(ROOT / only))]
        seen.update(members)
        if thorough or len(members) <= 1:
            yield from (Unit(compiler, flags, Path(each), 1, thorough) for each in members)
            continue
        batch = source.with_name(f"batch_{source.stem}.cpp")
        batch.write_text("".join(f'#include "{each}"  // NOLINT\n' for each in members))
        yield Unit(compiler, flags, batch, len(members), uses_analyzer=False)


def without_root(text: bytes) -> bytes:
    """So that another checkout finds the same results."""
    return text.replace(bytes(ROOT), b"")


@cache
def digest_of(path: str) -> bytes:
    return hashlib.sha256(without_root(Path(path).read_bytes())).digest()


def key_of(unit: Unit, settings: str) -> str:
    """Changes with the flags, and with any file that the unit includes."""
    listing = [unit.compiler, *unit.flags, "-M", "-MT", "unit", str(unit.source)]
    rule = subprocess.check_output(listing, text=True)
    key = hashlib.sha256(without_root(repr((settings, unit)).encode()))
    for path in shlex.split(rule.replace("\\\n", " "))[1:]:
        key.update(digest_of(path))
    return key.hexdigest()


def passes(unit: Unit, tidy: list[str], settings: str) -> bool:
    record = PASSED / key_of(unit, settings)
    if record.exists():
        return True
    checks = [] if unit.uses_analyzer else ["--checks=-clang-analyzer-*"]
    command = [*tidy, *checks, str(unit.source), "--", *unit.flags]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    if result.returncode == 0:
        record.touch()
    else:
        print(result.stdout + result.stderr, flush=True)
    return result.returncode == 0


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clang_tidy")
    parser.add_argument("build", type=Path)
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("--thorough", action="store_true", help="see tools/scripts/lint.sh")
    parser.add_argument("--only", default="", help="the start of the sources' paths")
    options = parser.parse_args()

    config = ROOT / ".clang-tidy"
    tidy = [options.clang_tidy, "--quiet", f"--config-file={config}"]
    settings = subprocess.check_output([options.clang_tidy, "--version"], text=True)
    settings += config.read_text()
    PASSED.mkdir(parents=True, exist_ok=True)
    found = units_of(options.build, options.thorough, options.only)
    units = sorted(found, key=lambda unit: -unit.size)
    with ThreadPoolExecutor(options.jobs) as pool:
        results = list(pool.map(lambda unit: passes(unit, tidy, settings), units))
    print(f"{sum(results)} of {len(units)} units pass")
    sys.exit(0 if units and all(results) else 1)


if __name__ == "__main__":
    main()
