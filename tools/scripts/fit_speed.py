"""Times `fit` and `enginebench train` by turns. Run it where the package is installed."""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np

import enginebench as eb

# One example, how many of them, and the epochs.
WORK = {"mnist_mlp": ((784,), 60_000, 3), "resnet18": ((224, 224, 3), 80, 1)}


def time_command(model: str, folder: str, epochs: int) -> tuple[float, float]:
    """The seconds of the epochs, and of the whole call."""
    flags = [f"--model={model}", f"--epochs={epochs}", f"--data_dir={folder}/data.npz"]
    flags += ["--device=cpu", f"--save={folder}/saved.safetensors", "--json=-"]
    start = time.perf_counter()
    program = Path(sys.executable).with_name("enginebench")
    output = subprocess.check_output([program, "train", *flags], stderr=subprocess.DEVNULL)
    seconds = time.perf_counter() - start
    Path(folder, "saved.safetensors").unlink()
    return sum(epoch["seconds"] for epoch in json.loads(output)["epochs"]), seconds


def time_fit(model: str, x: Any, y: Any, epochs: int) -> tuple[float, float]:
    start = time.perf_counter()
    history = eb.Model(model, device="cpu", verbose=False).fit(x, y, epochs=epochs)
    return sum(epoch["seconds"] for epoch in history), time.perf_counter() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=11)
    rounds = parser.parse_args().rounds
    random = np.random.default_rng(0)
    for model, (shape, count, epochs) in WORK.items():
        x, y = random.integers(256, size=(count, *shape), dtype=np.uint8), np.arange(count) % 10
        ratios = []
        with tempfile.TemporaryDirectory() as folder:
            np.savez(f"{folder}/data.npz", x=x, y=y)
            for turn in range(rounds):  # turning the order round cancels a steady drift
                first = time_fit(model, x, y, epochs) if turn % 2 else None
                command = time_command(model, folder, epochs)
                ratios.append(np.divide(command, first or time_fit(model, x, y, epochs)))
        for part, each in zip(("epochs", "whole call"), zip(*ratios, strict=True), strict=True):
            spread = f"{min(each):.2f} to {max(each):.2f}"
            print(f"{model}, {part}: fit is {median(each):.3f} times as fast ({spread})")


if __name__ == "__main__":
    main()
