"""Alternates `bench` on imported ONNX files with their built-in twins, and reports the ratio.

Both have the twin's batch, sizes and optimizer, and no dropout. The start is the time from the
program's launch until it is ready for its first step. ENGINEBENCH_PROGRAM names another program.
"""

import argparse
import sys
import time
from dataclasses import dataclass
from pathlib import Path
from statistics import median

from engine import enginebench
from library_models import LIBRARY_MODELS
from markdown_table import print_header, print_row
from onnx_models import FOLDER, KEEP_PARAMETERS, MODELS, exported

TWINS = [name for name in LIBRARY_MODELS if name in MODELS]
SAME_WORK = ("batch_size", "optimizer", "parameters", "sequence_length")


@dataclass
class Sample:
    rate: float  # images/sec
    peak: int  # bytes


def settings_of(name: str) -> dict[str, object]:
    twin = LIBRARY_MODELS[name]
    flags = {"batch_size": twin.batch, "optimizer": twin.optimizer, "display_every": 10**9}
    flags |= {"init_learning_rate": 1e-4, "weight_decay": 0.01, "dropout": 0}
    return flags | ({"sequence_length": twin.tokens} if twin.tokens else {})


def measure(flags: dict[str, object], seconds: float) -> Sample:
    result = enginebench(
        "bench", num_batches=10**6, max_seconds=seconds, max_warmup_seconds=seconds / 4, **flags
    )
    return Sample(result["images_per_sec"], result["peak_memory_bytes"])


def first_step(flags: dict[str, object]) -> tuple[float, dict[str, object]]:
    """All that a run of one step takes apart from that step, and what its work was."""
    start = time.perf_counter()
    result = enginebench("bench", num_batches=1, num_warmup_batches=0, **flags)
    seconds = time.perf_counter() - start - result["step_seconds"][0]
    return seconds, {key: result.get(key) for key in SAME_WORK}


def compare(name: str, variant: str, args: argparse.Namespace) -> None:
    flags = settings_of(name) | {"device": args.device, "precision": args.precision}
    sides = [flags | {"model": model} for model in (exported(args.folder, name, variant), name)]
    (start, work), (twin_start, twin_work) = map(first_step, sides)
    if work != twin_work:
        print(f"{name}: the file has {work}, and its twin {twin_work}", file=sys.stderr)
    imported: list[Sample] = []
    twin: list[Sample] = []
    for turn in range(args.rounds):
        # Turning the order round cancels a steady drift of the host.
        for samples, side in [(imported, sides[0]), (twin, sides[1])][:: -1 if turn % 2 else 1]:
            samples.append(measure(side, args.seconds))
    ratios = [a.rate / b.rate for a, b in zip(imported, twin, strict=True)]
    print_row(
        name,
        variant,
        *(f"{median(each.rate for each in samples):.2f}" for samples in (imported, twin)),
        f"{median(ratios):.2f} ({min(ratios):.2f} to {max(ratios):.2f})",
        *(str(max(each.peak for each in samples) >> 20) for samples in (imported, twin)),
        f"{start:.2f}",
        f"{twin_start:.2f}",
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--models", nargs="+", choices=TWINS, default=TWINS)
    parser.add_argument("--variants", nargs="+", choices=KEEP_PARAMETERS, default=["dynamo"])
    parser.add_argument("--folder", type=Path, default=FOLDER, help="keeps the files")
    parser.add_argument("--device", choices=["cpu", "gpu"], default="cpu")
    parser.add_argument("--precision", choices=["fp32", "tf32", "fp16", "bf16"], default="fp32")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--seconds", type=float, default=3, help="for each side in a round")
    args = parser.parse_args()
    if args.rounds < 1:
        parser.error("--rounds must be 1 or more")

    print_header(
        "Model",
        "Export",
        "Examples/sec",
        "Twin's",
        "Ratio",
        "Peak MiB",
        "Twin's",
        "Start (s)",
        "Twin's",
    )
    for name in args.models:
        for variant in args.variants:
            compare(name, variant, args)


if __name__ == "__main__":
    main()
