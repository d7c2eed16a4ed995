"""Times each reader on an input and on one ten times as large: input_scaling.py [PROGRAM]."""

import gzip
import json
import statistics
import struct
import subprocess
import sys
import tempfile
import time
import zipfile
import zlib
from collections.abc import Callable
from pathlib import Path

ROUNDS = 15
ONE_STEP = ["--device=cpu", "--num_batches=1", "--num_warmup_batches=0", "--batch_size=2"]
PILOT = [*ONE_STEP, "--model=donkey_linear", "--image_size=64x64"]
PHOTOS = [*ONE_STEP, "--model=trivial", "--image_size=8x8"]
PROGRAM = sys.argv[1] if len(sys.argv) > 1 else "build/bin/enginebench"
LOG = "Model:       resnet50\nBatch size:  {0} global\ntotal images/sec: 209.31\n"


def grey_png() -> bytes:
    def chunk(body: bytes) -> bytes:
        return struct.pack(">I", len(body) - 4) + body + struct.pack(">I", zlib.crc32(body))

    header = b"IHDR" + struct.pack(">IIBBBBB", 64, 64, 8, 0, 0, 0, 0)
    pixels = b"IDAT" + zlib.compress(bytes(65 * 64))
    return b"\x89PNG\r\n\x1a\n" + chunk(header) + chunk(pixels) + chunk(b"IEND")


def idx(folder: Path, count: int) -> list[str]:
    images = struct.pack(">4I", 0x803, count, 28, 28) + bytes(784 * count)
    (folder / "train-images-idx3-ubyte.gz").write_bytes(gzip.compress(images, 1))
    (folder / "train-labels-idx1-ubyte").write_bytes(
        struct.pack(">2I", 0x801, count) + bytes(count)
    )
    return [*ONE_STEP, f"--data_dir={folder}"]


def npz(folder: Path, count: int) -> list[str]:
    with zipfile.ZipFile(
        folder / "data.npz", "w", zipfile.ZIP_DEFLATED, compresslevel=1
    ) as archive:
        for name, width in (("x", 784), ("y", 1)):
            header = f"{{'descr': '|u1', 'fortran_order': False, 'shape': ({count}, {width})}}\n"
            start = b"\x93NUMPY\1\0" + struct.pack("<H", len(header)) + header.encode()
            archive.writestr(f"{name}.npy", start + bytes(count * width))
    return [*ONE_STEP, f"--data_dir={folder}/data.npz"]


def safetensors(folder: Path, count: int) -> list[str]:
    path = folder / "weights"
    run([*ONE_STEP, f"--save={path}"])
    content = path.read_bytes()
    end = 8 + int.from_bytes(content[:8], "little")
    tensors, data = json.loads(content[8:end]), content[end:]
    for i in range(count):
        offsets = [len(data) + 4 * i, len(data) + 4 * i + 4]
        tensors[f"extra{i}"] = {"dtype": "F32", "shape": [1], "data_offsets": offsets}
    header = json.dumps(tensors).encode()
    path.write_bytes(struct.pack("<Q", len(header)) + header + data + bytes(4 * count))
    return [*ONE_STEP, f"--init_from={path}"]


def tub(folder: Path, count: int) -> list[str]:
    (folder / "images").mkdir()
    (folder / "images/0.png").write_bytes(grey_png())
    manifest = {"paths": ["catalog_0.catalog"], "deleted_indexes": list(range(0, count, 2))}
    (folder / "manifest.json").write_text(json.dumps(manifest))
    record = {"cam/image_array": "0.png", "user/angle": 0, "user/throttle": 0}
    lines = (json.dumps({"_index": i, **record}) for i in range(count))
    (folder / "catalog_0.catalog").write_text("\n".join(lines))
    return [*PILOT, f"--data_dir={folder}"]


def tfrecord(folder: Path, count: int) -> list[str]:
    def checked(data: bytes) -> bytes:
        crc = 0xFFFFFFFF
        for byte in data:
            crc ^= byte
            for _ in range(8):
                crc = crc >> 1 ^ crc % 2 * 0x82F63B78
        crc ^= 0xFFFFFFFF
        return data + struct.pack("<I", ((crc >> 15 | crc << 17) + 0xA282EAD8) % 2**32)

    def field(number: int, body: bytes) -> bytes:
        return bytes([number << 3 | 2, len(body) % 128 | 128, len(body) // 128]) + body

    def feature(name: bytes, kind: int, value: bytes) -> bytes:
        return field(1, field(1, name) + field(2, field(kind, field(1, value))))

    features = feature(b"image/encoded", 1, grey_png()) + feature(b"image/class/label", 3, b"\1")
    example = field(1, features)
    record = checked(struct.pack("<Q", len(example))) + checked(example)
    (folder / "train-00000-of-00001").write_bytes(record * count)
    return [*PHOTOS, f"--data_dir={folder}"]


def result(folder: Path, count: int) -> list[str]:
    path = folder / "sweep.json"
    run(["sweep", *ONE_STEP, "--seed=1,2", "--repeats=1", f"--json={path}"])
    sweep = json.loads(path.read_text())
    sweep["runs"] = [{**sweep["runs"][0], "batch_size": i // 3 + 1} for i in range(count)]
    path.write_text(json.dumps(sweep))
    return ["compare", str(path), str(path)]


def log(folder: Path, count: int) -> list[str]:
    (folder / "log").write_text("".join(LOG.format(i + 1) for i in range(count)))
    return ["report", f"{folder}/log", f"--output={folder}/report.html"]


def flags(folder: Path, count: int) -> list[str]:
    (folder / "flags").write_text("--seed=1\n" * count)
    return [*ONE_STEP, f"--flagfile={folder}/flags"]


# Each writes an input of so many items, and returns the arguments that read it.
INPUTS: dict[Callable[[Path, int], list[str]], int] = {
    idx: 40_000,
    npz: 40_000,
    safetensors: 15_000,
    tub: 20_000,
    tfrecord: 20_000,
    result: 1_000,
    log: 2_000,
    flags: 9_000,
}


def run(arguments: list[str]) -> float:
    start = time.perf_counter()
    outcome = subprocess.run([PROGRAM, *arguments], capture_output=True, text=True, check=False)
    if outcome.returncode != 0:
        sys.exit(outcome.stderr)
    return time.perf_counter() - start


def main() -> None:
    for write, count in INPUTS.items():
        with tempfile.TemporaryDirectory() as one, tempfile.TemporaryDirectory() as other:
            small, large = write(Path(one), count), write(Path(other), 10 * count)
            pairs = [(run(small), run(large)) for _ in range(ROUNDS)]
        ratios = sorted(slow / fast for fast, slow in pairs)
        seconds = statistics.median(slow for _, slow in pairs)
        print(
            f"{write.__name__:12}{10 * count:8} items {seconds:6.2f} s, "
            f"{statistics.median(ratios):.1f} times a tenth's ({ratios[0]:.1f} to {ratios[-1]:.1f})"
        )


if __name__ == "__main__":
    main()
