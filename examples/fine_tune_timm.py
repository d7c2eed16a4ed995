"""Fine-tunes a timm model with enginebench and with PyTorch's own loop, and compares the two.

    python fine_tune_timm.py PHOTOS

PHOTOS has a folder for each class. It needs torch, timm and onnxscript.
"""

import argparse
import copy
import time
from typing import Any

import timm
import torch
from torchvision.datasets import ImageFolder

import enginebench as eb

BATCH, RATE, WEIGHT_DECAY = 16, 3e-4, 0.01


def train_with_enginebench(module: Any, x: Any, y: Any, epochs: int) -> Any:
    """Leaves the trained weights in the module, and returns the model."""
    model = eb.from_torch(module, x[:2], device="cpu", verbose=False)
    start = time.perf_counter()
    model.fit(
        x,
        y,
        epochs=epochs,
        batch_size=BATCH,
        optimizer="adamw",
        learning_rate=RATE,
        weight_decay=WEIGHT_DECAY,
        validation_split=0,
    )
    print(f"enginebench: {time.perf_counter() - start:.1f} s")
    model.copy_to(module)
    return model


def train_with_pytorch(module: Any, x: Any, y: Any, epochs: int) -> None:
    module.train().to(memory_format=torch.channels_last)
    x = x.contiguous(memory_format=torch.channels_last)
    optimizer = torch.optim.AdamW(module.parameters(), RATE, weight_decay=WEIGHT_DECAY, fused=True)
    start = time.perf_counter()
    for _ in range(epochs):
        for rows in torch.randperm(len(x)).split(BATCH):
            optimizer.zero_grad()
            torch.nn.functional.cross_entropy(module(x[rows]), y[rows]).backward()
            optimizer.step()
    print(f"PyTorch:     {time.perf_counter() - start:.1f} s")


def probabilities(module: Any, x: Any) -> Any:
    with torch.no_grad():
        return torch.cat([module.eval()(batch).softmax(1) for batch in x.split(BATCH)])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos")
    parser.add_argument("--model", default="resnet18.a1_in1k")
    parser.add_argument("--epochs", type=int, default=3)
    args = parser.parse_args()

    torch.manual_seed(0)
    photos = ImageFolder(args.photos)
    ours = timm.create_model(args.model, pretrained=True, num_classes=len(photos.classes))
    theirs = copy.deepcopy(ours)
    photos.transform = timm.data.create_transform(**timm.data.resolve_model_data_config(ours))
    x, y = next(iter(torch.utils.data.DataLoader(photos, len(photos), shuffle=True)))
    held_out = len(x) // 5

    model = train_with_enginebench(ours, x[held_out:], y[held_out:], args.epochs)
    train_with_pytorch(theirs, x[held_out:], y[held_out:], args.epochs)

    x, y = x[:held_out], y[:held_out]
    copied_back = probabilities(ours, x)
    for name, answers in ("enginebench", copied_back), ("PyTorch", probabilities(theirs, x)):
        print(f"Accuracy after training by {name}: {(answers.argmax(1) == y).float().mean():.3f}")
    difference = (torch.from_numpy(model.predict(x)) - copied_back).abs().max()
    print(f"Largest difference between the model's and the module's predictions: {difference:.1e}")


if __name__ == "__main__":
    main()
