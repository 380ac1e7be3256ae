"""The cell network: a small U-Net that outlines the middle cell of a crop, and embeds it."""

import torch
from torch import Tensor, nn
from torch.nn import functional

EMBEDDING = 64


def _conv(inputs: int, outputs: int, stride: int = 1, size: int = 3) -> nn.Sequential:
    conv = nn.Conv2d(inputs, outputs, size, stride, (size - 1) // 2, bias=False)
    return nn.Sequential(conv, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))


class _Residual(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.body = nn.Sequential(_conv(width, width), *_conv(width, width)[:2])
        nn.init.constant_(self.body[-1].weight, 0.3)

    def forward(self, x: Tensor) -> Tensor:
        return functional.relu(x + self.body(x))


class CellNetwork(nn.Module):
    """From (n, 3, 112, 112) to logits of nucleus and cell at that size, and an embedding."""

    def __init__(self, classes: int) -> None:
        super().__init__()
        self.down2 = _conv(3, 16, 2, 4)
        self.down4 = nn.Sequential(_conv(16, 32, 2), _conv(32, 32))
        self.down8 = nn.Sequential(_conv(32, 80, 2), _Residual(80))
        self.down16 = nn.Sequential(_conv(80, 160, 2), _Residual(160))
        self.context = _conv(160, 32, size=1)
        self.side8, self.up8 = _conv(80, 32, size=1), _conv(32, 32)
        self.up4 = _conv(32, 16)
        self.up2 = nn.Conv2d(16, 8, 3, padding=1)
        # Convolutions cannot tell where the middle is, and the middle cell is the one we want.
        self.place = nn.Parameter(torch.zeros(1, 32, 28, 28))
        self.embed = nn.Sequential(
            nn.Linear(160 + 80 + 32, 192, bias=False),
            nn.BatchNorm1d(192),
            nn.ReLU(),
            nn.Linear(192, EMBEDDING, bias=False),
            nn.BatchNorm1d(EMBEDDING, affine=False),
        )
        self.classify = nn.Linear(EMBEDDING, classes)

    def forward(self, crop: Tensor) -> tuple[Tensor, Tensor]:
        x2 = self.down2(crop)
        x4 = self.down4(x2)
        x8 = self.down8(x4 + self.place.to(x4.dtype))
        x16 = self.down16(x8)
        up8 = self.up8(self.side8(x8) + _double(self.context(x16)))
        up4 = self.up4(x4 + _double(up8))
        masks = functional.pixel_shuffle(self.up2(x2 + _double(up4)), 2)
        # Features are averaged over the cell, so that its neighbours have little say in its type.
        cell = functional.avg_pool2d(masks[:, 1:].detach().float(), 4).sigmoid() + 0.01
        pooled = [
            _mean_over(x, functional.avg_pool2d(cell, step))
            for x, step in ((x4, 1), (x8, 2), (x16, 4))
        ]
        return masks, self.embed(torch.cat(pooled, 1))


def _double(x: Tensor) -> Tensor:
    return functional.interpolate(x, scale_factor=2.0)


def _mean_over(x: Tensor, weights: Tensor) -> Tensor:
    return (x * (weights / weights.sum((2, 3), keepdim=True)).to(x.dtype)).sum((2, 3))
