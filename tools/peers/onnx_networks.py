"""Small networks of the kinds that people write themselves, for onnx_models.py."""

import torch
from torch import Tensor, nn
from torch.nn import functional


def conv_block(channels: int, out: int) -> nn.Module:
    return nn.Sequential(nn.Conv2d(channels, out, 3, padding=1), nn.GroupNorm(4, out), nn.ReLU())


class UNet(nn.Module):
    """Each level goes up in another way."""

    def __init__(self, classes: int) -> None:
        super().__init__()
        self.down = nn.ModuleList(conv_block(*pair) for pair in ((3, 8), (8, 16), (16, 24)))
        self.pool = nn.MaxPool2d(2)
        self.middle = conv_block(24, 32)
        self.transposed = nn.ConvTranspose2d(32, 24, 2, stride=2)
        self.up = nn.ModuleList(conv_block(*pair) for pair in ((48, 24), (40, 16), (24, 8)))
        self.overlapping = nn.ConvTranspose2d(8, 8, 3, stride=2, padding=1, output_padding=1)
        self.stem = nn.Conv2d(3, 3, 3, stride=2, padding=1)
        self.head = nn.Conv2d(8, classes, 1)

    def forward(self, x: Tensor) -> Tensor:
        large = self.down[0](self.stem(x))
        medium = self.down[1](self.pool(large))
        small = self.down[2](self.pool(medium))
        x = self.transposed(self.middle(self.pool(small)))
        x = self.up[0](torch.cat([x, small], 1))
        x = functional.interpolate(x, size=medium.shape[2:], mode="bilinear")
        x = self.up[1](torch.cat([x, medium], 1))
        x = functional.interpolate(x, scale_factor=2, mode="nearest")
        x = self.up[2](torch.cat([x, large], 1))
        return self.head(self.overlapping(x))


def cnn1d(classes: int) -> nn.Module:
    """For 100 samples of 6 channels."""
    return nn.Sequential(
        nn.Conv1d(6, 16, 7, stride=2, padding=3),
        nn.BatchNorm1d(16),
        nn.ReLU(),
        nn.MaxPool1d(2),
        nn.Conv1d(16, 24, 3, padding=2, dilation=2),
        nn.LeakyReLU(0.1),
        nn.AvgPool1d(3),
        nn.Flatten(),
        nn.Linear(24 * 8, 32),
        nn.BatchNorm1d(32),
        nn.Tanh(),
        nn.Linear(32, classes),
    )


class Encoder(nn.Module):
    """For 12 steps of 10 features."""

    def __init__(self, classes: int) -> None:
        super().__init__()
        self.embedding = nn.Linear(10, 32)
        self.positions = nn.Parameter(torch.randn(1, 12, 32))
        layer = nn.TransformerEncoderLayer(32, 4, 64, dropout=0, batch_first=True)
        self.encoder = nn.TransformerEncoder(layer, 2, enable_nested_tensor=False)
        self.head = nn.Linear(32, classes)
        for weights in self.encoder.parameters():  # its layers start as copies of one
            if weights.dim() > 1:
                nn.init.xavier_uniform_(weights)

    def forward(self, x: Tensor) -> Tensor:
        return self.head(self.encoder(self.embedding(x) + self.positions).mean(1))
