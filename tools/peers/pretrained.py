"""Checks the predictions of pretrained models against those of timm and transformers.

An image model gets photo files, so that its preprocessing is checked too.
"""

import argparse
import json
import sys
import tempfile
from pathlib import Path

import numpy as np
import timm
import torch
import transformers
from engine import enginebench
from hub import download
from PIL import Image
from torch import Tensor

MODELS = [
    "timm/resnet18.a1_in1k",
    "timm/resnet50.a1_in1k",
    "google/vit-base-patch16-224",
    "distilbert/distilgpt2",
]
TOLERANCE = 1e-4  # of any one probability
PHOTO_SIZES = [(640, 480), (333, 500), (224, 224), (97, 61)]


def write_photos(data: Path) -> list[Image.Image]:
    """Blotches of colour, to which a network gives a clearer answer than to noise."""
    data.mkdir()
    random = np.random.default_rng(0)
    photos = []
    for number, size in enumerate(PHOTO_SIZES):
        coarse = random.integers(256, size=(3 + 4 * number, 4 + 4 * number, 3), dtype=np.uint8)
        photos.append(Image.fromarray(coarse).resize(size))
        photos[-1].save(data / f"{number}.png")
    return photos


@torch.no_grad()
def expected_logits(folder: str, scratch: Path) -> tuple[Path, Tensor]:
    """Also returns where it has put the data."""
    config = json.loads(Path(folder, "config.json").read_text())
    photos = scratch / "photos"
    if "architecture" in config:
        model = timm.create_model(f"local-dir:{folder}", pretrained=True).eval()
        transform = timm.data.create_transform(**timm.data.resolve_model_data_config(model))
        return photos, model(torch.stack([transform(photo) for photo in write_photos(photos)]))
    model = getattr(transformers, config["architectures"][0]).from_pretrained(folder).eval()
    if config["model_type"] == "vit":
        processor = transformers.AutoImageProcessor.from_pretrained(folder, backend="pil")
        return photos, model(**processor(write_photos(photos), return_tensors="pt")).logits
    torch.manual_seed(0)
    mask = (torch.arange(19) < torch.tensor([[19], [11], [3]])).long()
    tokens = {"input_ids": torch.randint(config["vocab_size"], mask.shape), "attention_mask": mask}
    np.savez(scratch / "tokens.npz", **{name: each.numpy() for name, each in tokens.items()})
    return scratch / "tokens.npz", model(**tokens).logits


def largest_error(folder: str, device: str) -> float:
    with tempfile.TemporaryDirectory() as scratch:
        data, logits = expected_logits(folder, Path(scratch))
        output = Path(scratch, "y.npy")
        enginebench("predict", model=folder, data_dir=data, output=output, device=device)
        expected = logits.softmax(-1) if logits.shape[-1] > 1 else logits
        return float(np.abs(np.load(output).ravel() - expected.numpy().ravel()).max())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--models", nargs="+", default=MODELS, help="folders, or names on the hub")
    parser.add_argument("--device", default="cpu")
    args = parser.parse_args()
    errors = []
    for name in args.models:
        errors.append(largest_error(name if Path(name).is_dir() else download(name), args.device))
        verdict = "" if errors[-1] <= TOLERANCE else "  MISMATCH"
        print(f"{name:<56}{errors[-1]:>9.1e}{verdict}", flush=True)
    sys.exit(0 if all(error <= TOLERANCE for error in errors) else 1)


if __name__ == "__main__":
    main()
