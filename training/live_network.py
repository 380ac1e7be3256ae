"""The live network: a small U-Net that outlines and types the middle cell of a crop."""

import logging
from collections.abc import Sequence

import numpy as np
import torch
from batches import Sample, Sampler, stacked
from losses import distillation_loss, outline_loss, type_loss, warm_cosine
from torch import Tensor, nn
from torch.nn import functional

from napari_wbc.segmentation.network.crops import network_input
from napari_wbc.segmentation.network.head import CLASSES
from napari_wbc.types import RGB

EMBEDDING = 64
BATCH = 48
_LEARNING_RATE, _WEIGHT_DECAY, _WARM_UP, _MOMENTUM = 6e-3, 0.05, 0.02, 0.92
_OUTLINE_WEIGHT = 15.0

logger = logging.getLogger(__name__)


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


class LiveNetwork(nn.Module):
    """From (n, 3, 112, 112) to logits of nucleus and cell at that size, and an embedding."""

    def __init__(self) -> None:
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
        self.project = nn.Sequential(
            nn.Linear(160 + 80 + 32, 192, bias=False),
            nn.BatchNorm1d(192),
            nn.ReLU(),
            nn.Linear(192, EMBEDDING, bias=False),
            nn.BatchNorm1d(EMBEDDING, affine=False),
        )
        self.classify = nn.Linear(EMBEDDING, len(CLASSES))
        self.to(memory_format=torch.channels_last)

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
        return masks, self.project(torch.cat(pooled, 1))

    def read(self, crops: Sequence[RGB]) -> tuple[Tensor, Tensor]:
        images = torch.from_numpy(np.array([*map(network_input, crops)]))
        with torch.autocast("cpu", torch.bfloat16):
            masks, embeddings = self(images.permute(0, 3, 1, 2))
        return masks.float(), embeddings.float()

    def embed(self, crops: Sequence[RGB]) -> Tensor:
        return self.read(crops)[1]


class Trainer:
    """Steps of Muon on the weight matrices, and of AdamW on the rest."""

    def __init__(self, network: LiveNetwork, steps: int, rate: float = 1.0) -> None:
        self._network, self._steps, self._rate = network.train(), steps, rate * _LEARNING_RATE
        outputs = {network.up2.weight, network.classify.weight, network.place}
        self._matrices = [w for w in network.parameters() if w.ndim > 1 and w not in outputs]
        rest = [w for w in network.parameters() if w.ndim == 1 or w in outputs]
        # Muon takes only matrices, so it gets a view of each kernel, with its channels last.
        self._views = [_as_matrix(weights.detach()) for weights in self._matrices]
        self._optimizers = (
            torch.optim.Muon(
                self._views,
                weight_decay=_WEIGHT_DECAY,
                momentum=_MOMENTUM,
                adjust_lr_fn="match_rms_adamw",
            ),
            torch.optim.AdamW(rest, betas=(0.9, 0.98), weight_decay=0, fused=True),
        )
        self._losses: list[list[float]] = []

    def step(self, samples: Sequence[Sample], taught: Tensor | None = None) -> None:
        """Learn from a batch, and from the classifier's logits for its first samples."""
        masks, embeddings = self._network.read([sample.rgb for sample in samples])
        logits = self._network.classify(embeddings)
        true_masks, trusted, answers, log_prior = (
            torch.from_numpy(stacked(samples, name))
            for name in ("masks", "trusted", "answers", "log_prior")
        )
        outline = _OUTLINE_WEIGHT * outline_loss(masks, true_masks, trusted)
        kind = type_loss(logits, answers, log_prior)
        if taught is not None:
            kind = kind / 2 + distillation_loss(logits[: len(taught)], taught) / 2
        self._network.zero_grad()
        (outline + kind).backward()
        nn.utils.clip_grad_norm_(self._network.parameters(), 2.0, foreach=True)
        self._losses.append([outline.item(), kind.item()])
        done = len(self._losses)
        for view, weights in zip(self._views, self._matrices, strict=True):
            view.grad = _as_matrix(weights.grad)
        for optimizer in self._optimizers:
            progress = done / (self._steps + 1)
            optimizer.param_groups[0]["lr"] = self._rate * warm_cosine(progress, _WARM_UP)
            optimizer.step()
        if done % 500 == 0:
            means = np.mean(self._losses[-500:], axis=0)
            logger.info("live step %d: outline loss %.3f, type loss %.3f", done, *means)


def train(sampler: Sampler, steps: int, seed: int) -> LiveNetwork:
    """Train from scratch on the labels."""
    torch.manual_seed(seed)
    network = LiveNetwork()
    trainer = Trainer(network, steps)
    for step in range(steps):
        trainer.step(sampler.draw(BATCH, np.random.default_rng([seed, step, 1])))
    return network.eval()


def _as_matrix(weights: Tensor) -> Tensor:
    return weights.movedim(1, -1).view(len(weights), -1)


def _double(x: Tensor) -> Tensor:
    return functional.interpolate(x, scale_factor=2.0)


def _mean_over(x: Tensor, weights: Tensor) -> Tensor:
    return (x * (weights / weights.sum((2, 3), keepdim=True)).to(x.dtype)).sum((2, 3))
