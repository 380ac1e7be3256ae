"""Distil the classifier into the live network."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np
import torch
from batches import Sample, Sampler, stacked
from classifier import Classifier
from export import embed_all
from live_network import BATCH, LiveNetwork, Trainer
from numpy.typing import NDArray

_RATE, _MILD_SHARE = 0.25, 0.45
_TAUGHT_PER_BATCH = BATCH // 2
_CHUNK = 512


@dataclass(frozen=True)
class TaughtCrops:
    """Augmented crops with the classifier's logits, which are too slow to compute at each step."""

    rgb: NDArray[np.uint8]
    masks: NDArray[np.uint8]
    trusted: NDArray[np.bool_]
    answers: NDArray[np.float32]
    log_prior: NDArray[np.float32]
    logits: NDArray[np.float32]

    @classmethod
    def make(cls, teacher: Classifier, sampler: Sampler, count: int, seed: int) -> Self:
        chunks = zip(*_taught_chunks(teacher, sampler, count, seed), strict=True)
        return cls(*map(np.concatenate, chunks))

    @classmethod
    def load(cls, path: Path) -> Self:
        with np.load(path) as stored:
            return cls(**stored)

    def save(self, path: Path) -> None:
        with path.open("wb") as file:
            np.savez(file, **vars(self))

    def sample(self, index: int, rng: np.random.Generator) -> Sample:
        """One of them, in any of its eight orientations."""
        rgb, masks = self.rgb[index], self.masks[index] / np.float32(255)
        sample = Sample(rgb, masks, self.trusted[index], self.answers[index], self.log_prior[index])
        turns, step = int(rng.integers(4)), int(rng.choice([-1, 1]))
        return replace(
            sample,
            rgb=np.ascontiguousarray(np.rot90(rgb, turns)[::step]),
            masks=np.rot90(masks, turns, (1, 2))[:, ::step],
        )


def distill(
    network: LiveNetwork, taught: TaughtCrops, sampler: Sampler, steps: int, seed: int
) -> LiveNetwork:
    """Go on training gently, with half of each batch from the crops that the classifier typed."""
    trainer = Trainer(network, steps, _RATE)
    for step in range(steps):
        rng = np.random.default_rng([seed, step, 2])
        chosen = rng.integers(len(taught.rgb), size=_TAUGHT_PER_BATCH)
        samples = [taught.sample(index, rng) for index in chosen]
        samples += sampler.draw(BATCH - len(samples), rng, _MILD_SHARE)
        trainer.step(samples, torch.from_numpy(taught.logits[chosen]))
    return network.eval()


def _taught_chunks(
    teacher: Classifier, sampler: Sampler, count: int, seed: int
) -> Iterator[tuple[NDArray[np.generic], ...]]:
    weights, biases = (each.detach().numpy() for each in teacher.classify.parameters())
    for start in range(0, count, _CHUNK):
        rng = np.random.default_rng([seed, start, 3])
        samples = sampler.draw(min(_CHUNK, count - start), rng, _MILD_SHARE)
        yield (
            stacked(samples, "rgb"),
            np.rint(255 * np.clip(stacked(samples, "masks"), 0, 1)).astype(np.uint8),
            *(stacked(samples, name) for name in ("trusted", "answers", "log_prior")),
            embed_all(teacher, [sample.rgb for sample in samples]) @ weights.T + biases,
        )
