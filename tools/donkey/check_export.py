"""Checks that a car gets from an exported pilot what `enginebench predict` gives.

It records a tub with the donkeycar package, trains and exports both models, and runs them on each
frame: in LiteRT by signature, and through the package's own loader.
"""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np
from ai_edge_litert.interpreter import Interpreter
from donkeycar.parts.tub_v2 import Tub
from donkeycar.utils import get_model_by_type
from PIL import Image

PROGRAM = Path(__file__).resolve().parents[2] / "build/bin/enginebench"
TOLERANCE = 1e-4
THROTTLE_RANGE = 0.8
OUTPUTS = {"linear": ["n_outputs0", "n_outputs1"], "categorical": ["angle_out", "throttle_out"]}


def enginebench(*arguments: str) -> None:
    subprocess.run([PROGRAM, *arguments, "--device=cpu"], check=True, stdout=subprocess.DEVNULL)


def record_tub(folder: Path) -> None:
    keys = ["cam/image_array", "user/angle", "user/throttle"]
    tub = Tub(str(folder), keys, ["image_array", "float", "float"], max_catalog_len=25)
    random = np.random.default_rng(1)
    for _ in range(64):
        frame = random.integers(0, 90, (120, 160, 3), np.uint8)
        top, left = random.integers(0, 100), random.integers(0, 140)
        frame[top : top + 20, left : left + 20] = (250, 200, 40)
        tub.write_record(dict(zip(keys, [frame, left / 70 - 1, top / 125], strict=True)))
    tub.delete_records([3, 30, 31])
    tub.close()


def frames_of(folder: Path) -> list[Any]:
    records = Tub(str(folder), read_only=True)
    names = [record["cam/image_array"] for record in records]
    records.close()
    return [np.asarray(Image.open(folder / "images" / name)) for name in names]


def by_signature(pilot: Path, kind: str, frames: list[Any]) -> Any:
    run = Interpreter(model_path=str(pilot)).get_signature_runner("serving_default")
    results = [run(img_in=(frame[None] / 255).astype(np.float32)) for frame in frames]
    return np.array([np.hstack([each[name][0] for name in OUTPUTS[kind]]) for each in results])


def by_car(pilot: Path, kind: str, frames: list[Any]) -> Any:
    config = SimpleNamespace(
        IMAGE_H=120, IMAGE_W=160, IMAGE_DEPTH=3, MODEL_CATEGORICAL_MAX_THROTTLE_RANGE=THROTTLE_RANGE
    )
    car = get_model_by_type(f"tflite_{kind}", config)
    car.load(str(pilot))
    return np.array([car.run(frame) for frame in frames])


def as_controls(kind: str, rows: Any) -> Any:
    if kind == "linear":
        return rows
    angle, throttle = rows[:, :15].argmax(1), rows[:, 15:].argmax(1)
    return np.stack([angle * 2 / 14 - 1, throttle * THROTTLE_RANGE / 20], 1)


def check(kind: str, tub: Path, work: Path) -> bool:
    weights, pilot, rows = work / "pilot.safetensors", work / "pilot.tflite", work / "rows.npy"
    training = [f"--model=donkey_{kind}", "--epochs=12", "--patience=0", "--batch_size=8"]
    enginebench("train", *training, "--nokeep_best", f"--tub={tub}", f"--save={weights}")
    enginebench("export", f"--checkpoint={weights}", f"--output={pilot}")
    enginebench("predict", f"--checkpoint={weights}", f"--tub={tub}", f"--output={rows}")
    expected, frames = np.load(rows), frames_of(tub)

    runtime_error = np.abs(by_signature(pilot, kind, frames) - expected).max()
    car_error = np.abs(by_car(pilot, kind, frames) - as_controls(kind, expected)).max()
    # A model that ignores its input would hide a wrong layout of the weights.
    spread = np.ptp(expected, axis=0).max()
    print(
        f"donkey_{kind}: over {len(frames)} frames with outputs {spread:.2f} apart, LiteRT is off "
        f"by {runtime_error:.1e} and the car by {car_error:.1e}"
    )
    return bool(max(runtime_error, car_error) <= TOLERANCE and spread > 100 * TOLERANCE)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tub", type=Path, help="a writable tub of version 2, with 160x120 frames")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        work = Path(folder)
        if args.tub is None:
            record_tub(work / "tub")
        passed = [check(kind, args.tub or work / "tub", work) for kind in OUTPUTS]
    sys.exit(0 if all(passed) else 1)


if __name__ == "__main__":
    main()
