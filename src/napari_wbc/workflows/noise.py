"""Whether two frames differ by more than a camera's noise."""

from dataclasses import dataclass
from typing import Any, Self

import cv2
import numpy as np
from numpy.typing import NDArray

from napari_wbc.types import Frame

# Every fourth row, in blocks of 4 by 4: a quarter of the noise, and any platelet still shows.
BLOCK = 4
# In grey levels. Noise of 4 levels a pixel stays below it; an edge that moves a pixel does not.
BLOCK_CHANGE = 8
# In grey levels. Noise averages out over a frame; a change of lamp or exposure does not.
MEAN_CHANGE = 0.5
# A touch of the fine focus hardly changes a block's mean, but must be seen.
SHARPNESS_CHANGE = 0.01


@dataclass(frozen=True, eq=False)
class Fingerprint:
    """What is left of a frame when its noise is averaged away."""

    optics: tuple[tuple[int, ...], float | None]
    blocks: NDArray[Any]
    mean: NDArray[np.float64]
    sharpness: float

    @classmethod
    def of(cls, frame: Frame) -> Self:
        sample = frame.rgb[::BLOCK]
        rows, cols = (max(size // BLOCK, 1) for size in sample.shape[:2])
        # Whole blocks only: any other ratio takes OpenCV's slow path.
        whole = sample[: rows * BLOCK, : cols * BLOCK]
        blocks = cv2.resize(whole, (cols, rows), interpolation=cv2.INTER_AREA)
        return cls(
            optics=(frame.rgb.shape, frame.pixel_size_um),
            blocks=blocks,
            mean=np.array(cv2.mean(blocks)),
            sharpness=cv2.norm(sample[:, 2:], sample[:, :-2], cv2.NORM_L2SQR),
        )

    def matches(self, other: Self) -> bool:
        """True only where it is sure. A noisy camera merely has every frame segmented."""
        return bool(
            self.optics == other.optics
            and abs(self.sharpness - other.sharpness) <= SHARPNESS_CHANGE * other.sharpness
            and np.abs(self.mean - other.mean).max() <= MEAN_CHANGE
            and cv2.norm(self.blocks, other.blocks, cv2.NORM_INF) <= BLOCK_CHANGE
        )
