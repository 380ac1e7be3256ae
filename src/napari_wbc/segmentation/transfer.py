"""Colour transfer, cluster by cluster (Zhang et al. 2014), and the clusters that it works on."""

from dataclasses import dataclass
from enum import IntEnum
from typing import Self

import cv2
import numpy as np
from numpy.typing import NDArray

from napari_wbc.segmentation.clustering import Histogram, kmeans, nearest
from napari_wbc.segmentation.shapes import Gray
from napari_wbc.segmentation.stains import absorbed, is_black, nuclear_score
from napari_wbc.segmentation.survey.glass import optical_density
from napari_wbc.types import RGB

# Colours are clustered by the light they absorb and by nuclear score. Both are capped, so that
# a pile of red cells or one very dark nucleus cannot drag a centre away.
_CAPS = np.array([1.15, 1.6], np.float32)
# Below this a cluster is flat colour, and stretching it would only amplify rounding.
_MIN_DEVIATION = 0.1
_STRIP_PX = 1_000_000


class Part(IntEnum):
    """The three colour clusters of a smear. Cytoplasm falls in whichever it is most like."""

    GLASS = 0
    RBC = 1
    NUCLEUS = 2


@dataclass(frozen=True, eq=False)
class Palette:
    """The CIELAB mean and standard deviation of each `Part`; NaN for a part that is not there."""

    means: Gray
    deviations: Gray

    @classmethod
    def of(cls, lab: Gray, parts: NDArray[np.integer], weights: Gray | None = None) -> Self:
        """From a list of colours, and the part that each belongs to."""
        means, deviations = np.full((2, len(Part), 3), np.nan, np.float32)
        for part in Part:
            inside = parts == part
            if inside.any():
                colors = lab[inside]
                shares = np.ones(len(colors)) if weights is None else weights[inside]
                means[part] = shares @ colors / shares.sum()
                deviations[part] = np.sqrt(shares @ (colors - means[part]) ** 2 / shares.sum())
        return cls(means, deviations)

    def move(self, lab: Gray, parts: NDArray[np.integer], target: Self) -> Gray:
        """Give each part of these colours the target's mean and deviation."""
        gains = target.deviations / np.maximum(self.deviations, _MIN_DEVIATION)
        offsets = target.means - gains * self.means
        # A part too small to have been sampled stays as it is.
        gains, offsets = np.nan_to_num(gains, nan=1), np.nan_to_num(offsets)
        return np.asarray(lab * gains.take(parts, axis=0) + offsets.take(parts, axis=0))


def to_lab(rgb: RGB) -> Gray:
    """An image's CIELAB colours, as a list."""
    scaled = np.multiply(rgb, 1 / 255, dtype=np.float32)
    return np.asarray(cv2.cvtColor(scaled, cv2.COLOR_RGB2Lab), np.float32).reshape(-1, 3)


def from_lab(lab: Gray, shape: tuple[int, ...]) -> RGB:
    rgb = cv2.cvtColor(lab.reshape(shape), cv2.COLOR_Lab2RGB)
    return np.asarray(cv2.convertScaleAbs(rgb, alpha=255), np.uint8)


def cluster_colors(histogram: Histogram, rbc_density: Gray) -> NDArray[np.intp]:
    """The `Part` of each bin of a flattened image.

    K-means returns k clusters whatever the field holds, so a cluster is a nucleus only if it has
    a nucleus's colour, and is otherwise dissolved, but for the colours that only a nucleus has.
    """
    density = optical_density(histogram.colors)[0]
    in_red_cells = absorbed(density[:, 1], rbc_density)
    points = np.column_stack([in_red_cells, nuclear_score(density, rbc_density)]).clip(0, _CAPS)
    seeds = np.array([[0, 0], [1, 0], _CAPS], np.float32)
    parts, centers = kmeans(points, histogram.counts, seeds)
    if centers[Part.NUCLEUS, 1] < 1:
        parts, _ = kmeans(points, histogram.counts, seeds[: Part.NUCLEUS])
        # Many bluish red cells can outweigh a few nuclei, and draw their centre away.
        parts[points[:, 1] == _CAPS[1]] = Part.NUCLEUS
    return parts


def classify_pixels(flat: RGB, rbc_density: Gray, template: Palette) -> NDArray[np.uint8]:
    """The `Part` of each pixel: the template's nearest, once its colour is transferred.

    Clustering, transfer and assignment all happen on the histogram, and end in one lookup table.
    """
    histogram = Histogram.of(flat)
    parts, lab = cluster_colors(histogram, rbc_density), to_lab(histogram.colors)
    moved = Palette.of(lab, parts, histogram.counts).move(lab, parts, template)
    present = np.flatnonzero(np.bincount(parts))
    black = is_black(optical_density(histogram.colors)[0])
    return histogram.look_up(present[nearest(moved, template.means[present])] * ~black)


def part_image(flat: RGB, rbc_density: Gray) -> NDArray[np.uint8]:
    """The cluster of each pixel of a flattened image, before any transfer."""
    histogram = Histogram.of(flat)
    return histogram.look_up(cluster_colors(histogram, rbc_density))


def transfer_colors(flat: RGB, rbc_density: Gray, template: Palette) -> RGB:
    """A flattened image in the template's colours."""
    parts = part_image(flat, rbc_density)
    # In CIELAB a whole frame would take twenty times its own memory.
    stride = 1 + parts.size // _STRIP_PX
    source = Palette.of(to_lab(flat[::stride]), parts[::stride].ravel())
    moved = [
        from_lab(source.move(to_lab(strip), strip_parts.ravel(), template), strip.shape)
        for strip, strip_parts in zip(
            *(np.array_split(x, stride) for x in (flat, parts)), strict=True
        )
        if strip.size
    ]
    return np.concatenate(moved)
