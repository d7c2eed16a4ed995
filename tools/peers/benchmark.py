"""Alternates enginebench with PyTorch, TensorFlow and JAX, and reports the ratio to each."""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from statistics import median

from engine import enginebench
from library_models import LIBRARY_MODELS
from networks import NETWORKS

PEERS = [
    "torch",
    "torch+channels_last",
    "torch+compile",
    "torch+compile+channels_last",
    "tensorflow",
    "tensorflow+xla",
    "jax",
]

# Plain "torch" is NCHW, and "graph" replays the whole step as a CUDA graph.
GPU_PEERS = [
    "torch",
    "torch+channels_last",
    "torch+graph+channels_last",
    "torch+compile+graph+channels_last",
]

# glibc otherwise returns large blocks to the system after each step, and faults them in again.
BEST_SETTINGS = {
    "MALLOC_MMAP_MAX_": "0",
    "MALLOC_TRIM_THRESHOLD_": "16000000000",
    "TF_ENABLE_ONEDNN_OPTS": "1",
}
# conda-forge's PyTorch does not link compiled kernels to SLEEF, and then compiles scalar ones.
if (SLEEF := Path(sys.prefix, "lib/libsleef.so")).exists():
    BEST_SETTINGS["LD_PRELOAD"] = str(SLEEF)

# MKL has no cap at AVX on every CPU, which can only help the peers.
CAPS = {
    "auto": {},
    "avx2": {
        "ONEDNN_MAX_CPU_ISA": "AVX2",
        "ATEN_CPU_CAPABILITY": "avx2",
        "MKL_ENABLE_INSTRUCTIONS": "AVX2",
    },
    "avx": {
        "ONEDNN_MAX_CPU_ISA": "AVX",
        "ATEN_CPU_CAPABILITY": "default",
        "MKL_ENABLE_INSTRUCTIONS": "AVX",
    },
}

Sample = tuple[float, int]  # images/sec and peak memory


@dataclass(frozen=True)
class Work:
    model: str
    batch: int
    device: str
    precision: str
    isa: str


class Peer:
    def __init__(self, name: str, work: Work, cleanup: ExitStack) -> None:
        self.name = name
        self.log = cleanup.enter_context(tempfile.TemporaryFile("w+"))  # noqa: SIM115
        threads = len(os.sched_getaffinity(0))
        worker = Path(__file__).with_name("worker.py")
        arguments = [name, work.model, work.batch, threads, work.device, work.precision]
        self.process = subprocess.Popen(
            [sys.executable, str(worker), *map(str, arguments)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self.log,
            text=True,
            env=os.environ | BEST_SETTINGS | CAPS[work.isa] | {"KERAS_BACKEND": name.split("+")[0]},
        )
        cleanup.enter_context(self.process)

    def measure(self, seconds: float) -> Sample:
        assert self.process.stdin and self.process.stdout
        print(seconds, file=self.process.stdin, flush=True)
        reply = self.process.stdout.readline().split()
        if not reply:
            self.log.seek(0)
            raise ChildProcessError(f"{self.log.read()[-3000:]}\n{self.name} failed")
        time.sleep(0.3)  # its threads spin for a while before they sleep
        return float(reply[0]), int(reply[1])


def measure_engine(work: Work, seconds: float, rate: float) -> Sample:
    """Takes as many steps as a peer would at that rate, in a new process."""
    steps_per_second = rate / work.batch
    result = enginebench(
        "bench",
        device=work.device,
        precision=work.precision,
        isa=work.isa,
        model=work.model,
        batch_size=work.batch,
        num_batches=max(1, round(steps_per_second * seconds)),
        num_warmup_batches=max(1, round(steps_per_second / 10)),
        display_every=10**9,
    )
    return result["images_per_sec"], result["peak_memory_bytes"]


def report(title: str, samples: dict[str, list[Sample]]) -> None:
    rates = {name: [rate for rate, _ in runs] for name, runs in samples.items()}
    print(f"\n{title:<36}{'images/sec':>12}{'lowest':>12}{'highest':>12}{'peak MiB':>10}")
    for name, each in rates.items():
        figures = "".join(f"{rate:>12.2f}" for rate in (median(each), min(each), max(each)))
        print(f"{name:<36}{figures}{max(peak for _, peak in samples[name]) >> 20:>10}")
    ours = rates.pop("enginebench")
    for name in sorted(rates, key=lambda name: median(rates[name])):  # the fastest comes last
        ratios = [a / b for a, b in zip(ours, rates[name], strict=True)]
        print(
            f"{median(ratios):.2f} times {name}, from {min(ratios):.2f} to {max(ratios):.2f} "
            f"over {len(ratios)} rounds",
            flush=True,
        )


def compare(work: Work, peer_names: list[str], rounds: int, seconds: float) -> bool:
    """Returns whether every peer took part."""
    samples: dict[str, list[Sample]] = {name: [] for name in ["enginebench", *peer_names]}
    engine_rate, _ = measure_engine(work, seconds, 0)
    with ExitStack() as cleanup:
        peers = {}
        for name in peer_names:
            print(f"starting {name} on {work.model}", file=sys.stderr)
            peers[name] = Peer(name, work, cleanup)
            try:
                peers[name].measure(seconds / 2)
            except ChildProcessError as error:
                print(error, flush=True)
                del samples[name]
        for turn in range(rounds):
            # Turning the order round cancels a steady drift of the host.
            for name in list(samples)[:: 1 if turn % 2 == 0 else -1]:
                samples[name].append(
                    peers[name].measure(seconds)
                    if name in peers
                    else measure_engine(work, seconds, engine_rate)
                )
    report(f"{work.model}, batch {work.batch}, {work.precision}, {work.isa}", samples)
    return all(name in samples for name in peer_names)


def batch_and_peers(model: str, wanted: list[str]) -> tuple[int, list[str]]:
    """The model's own batch, and those of the peers that apply to it."""
    if model in LIBRARY_MODELS:
        batch, has_images = LIBRARY_MODELS[model].batch, LIBRARY_MODELS[model].tokens is None
        wanted = [name for name in wanted if name.startswith("torch")]
    else:
        network = NETWORKS[model]()
        batch, has_images = network.batch, len(network.layers[0].shape) == 3
    peers = [name if has_images else name.removesuffix("+channels_last") for name in wanted]
    return batch, list(dict.fromkeys(peers))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--models",
        nargs="+",
        choices=[*NETWORKS, *LIBRARY_MODELS],
        default=["mnist_mlp", "donkey_linear"],
    )
    parser.add_argument("--peers", nargs="+", choices=sorted({*PEERS, *GPU_PEERS}))
    parser.add_argument("--device", choices=["cpu", "gpu"], default="cpu")
    parser.add_argument("--precision", choices=["fp32", "tf32", "fp16", "bf16"], default="fp32")
    parser.add_argument("--isa", choices=CAPS, default="auto", help="caps both sides")
    parser.add_argument("--batch_size", type=int)
    parser.add_argument("--rounds", type=int, default=7)
    parser.add_argument("--seconds", type=float, default=2, help="for each contender in a round")
    args = parser.parse_args()
    wanted = args.peers or (GPU_PEERS if args.device == "gpu" else PEERS)
    if args.device == "gpu" and not all(name.startswith("torch") for name in wanted):
        parser.error("on a GPU, the only peer is PyTorch")
    if args.device == "cpu" and any("graph" in name for name in wanted):
        parser.error("a CUDA graph needs --device=gpu")
    if args.isa != "auto" and not all(name.startswith("torch") for name in wanted):
        parser.error("only PyTorch can be capped; name its variants with --peers")
    complete = True
    for model in args.models:
        batch, peers = batch_and_peers(model, wanted)
        work = Work(model, args.batch_size or batch, args.device, args.precision, args.isa)
        complete &= compare(work, peers, args.rounds, args.seconds)
    if not complete:
        sys.exit("Some peers did not run, so a ratio to the fastest may be missing")


if __name__ == "__main__":
    main()
