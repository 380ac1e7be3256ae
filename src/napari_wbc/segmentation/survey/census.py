"""A first look at a field, before its scale is known: how large are its cells, and what colour?

Discs are inscribed in whatever is stained. One that touches the outline all round is a whole cell;
one inside a clump touches it at three points, and counts for little.
"""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from napari_wbc.segmentation import shapes
from napari_wbc.segmentation.shapes import Gray, Mask
from napari_wbc.segmentation.stains import MIN_DENSITY, nuclear_score, purple, weighted_quantile
from napari_wbc.segmentation.survey.glass import Glass, optical_density
from napari_wbc.segmentation.windows import Window
from napari_wbc.types import RGB

# Each look costs the same: it sees this many pixels across, of an ever smaller part of the frame.
_LOOK_PX, _CLOSER = 192, 2.5
# Cells this many pixels across are measured well; smaller ones need a closer look.
_RESOLVED_PX, _PLENTY = 11, 10
_MIN_RADIUS_PX, _MAX_DISCS = 2.0, 200
# A red cell in a chain of others still borders on glass with this share of its rim.
_MIN_SUPPORT = 0.25
_PALEST_CYTOPLASM = 0.06  # of its nucleus's density
_STAND_IN = 0.15
_LARGEST_WBC = 3.0  # red-cell diameters
# Pale centres are round. The gaps between touching cells have corners.
_ROUND_HOLE = 0.75
# An inscribed disc spans a cell's narrow axis, which is this much shorter than its mean diameter.
_MEAN_OVER_NARROW = 1.06
# A disc with this share of nuclear colour is a white cell.
_NUCLEAR_SHARE = 0.15
# Some stains make red cells as purple as nuclei, but then they fill the field. Up to this many
# discs are a crop, in which this purple is a white cell's; twice this, if another is plainly one.
_NUCLEAR_PURPLE, _FEW = 0.3, 8

_RING = np.exp(2j * np.pi * np.arange(16) / 16)
_INSIDE = np.concatenate([0.75 * _RING, 0.5 * _RING[::2], 0.2 * _RING[::4]])


@dataclass(frozen=True, eq=False)
class Census:
    """Diameters are in the frame's pixels, and None where no such cell was seen."""

    rbc_diameter_px: float | None
    rbc_density: Gray
    """The red cells' optical density in each channel. Without any, a pale white cell's."""
    rbc_evidence: float
    """About how many whole red cells the diameter rests on."""
    wbc_diameter_px: float | None
    round_share: float
    """The share of the stained area that whole, round cells explain."""


def take_census(rgb: RGB, glass: Glass) -> Census:
    """Look at the whole field, then closer until the cells are resolved."""
    rows, cols = rgb.shape[:2]
    window = Window.whole(rgb.shape, min(1.0, _LOOK_PX / np.sqrt(rows * cols)))
    if window.zoom * _CLOSER < 1:
        # In a camera's frame the middle is usually enough, and saves a look.
        middle = _closer(window, np.array([0.5, 0.5]), rgb.shape)
        census, _ = _look(rgb, glass, middle)
        if census.rbc_evidence >= _PLENTY and _is_resolved(census, middle):
            return census
    while True:
        census, stained = _look(rgb, glass, window)
        if window.zoom >= 1 or _is_resolved(census, window):
            return census
        window = _closer(window, _most_like_a_monolayer(stained), rgb.shape)


def _look(rgb: RGB, glass: Glass, window: Window) -> tuple[Census, Mask]:
    density = optical_density(glass.flatten(rgb, window))
    stained = _stained(density)
    return _count_discs(density, stained, window.zoom), stained


def _is_resolved(census: Census, window: Window) -> bool:
    return (census.rbc_diameter_px or census.wbc_diameter_px or 0) * window.zoom >= _RESOLVED_PX


def _stained(density: Gray) -> Mask:
    """Whatever is denser than half a red cell."""
    green = density[..., 1]
    sample = density[::3, ::3].reshape(-1, 3)
    sample = sample[sample[:, 1] > MIN_DENSITY]
    level = MIN_DENSITY
    if len(sample):
        # Red cells are the less purple part, even where nuclei cover more of the field.
        paler = np.median(sample[purple(sample) <= np.median(purple(sample))], axis=0)
        unnucleated = np.sort(sample[nuclear_score(sample, paler) < 1, 1])
        for _ in range(4):
            denser = unnucleated[np.searchsorted(unnucleated, level) :]
            level = max(MIN_DENSITY, 0.55 * denser[len(denser) // 2]) if len(denser) else level
    return shapes.fill_holes(shapes.as_mask(green > level), min_roundness=_ROUND_HOLE)


def _most_like_a_monolayer(stained: Mask) -> NDArray[np.float64]:
    """The place, in shares of the window, where about 40% of the glass is covered."""
    size = max(1, round(stained.shape[1] / _CLOSER)), max(1, round(stained.shape[0] / _CLOSER))
    cover = cv2.blur(stained.astype(np.float32), size)
    places = np.array([(r, c) for r in (0.5, 0.2, 0.8) for c in (0.5, 0.2, 0.8)])
    covers = cover[tuple((places * stained.shape).astype(int).T)]
    # The middle is sharpest, so it wins near ties.
    return np.asarray(places[np.argmin(np.abs(covers - 0.4) + 0.1 * (places != 0.5).any(axis=1))])


def _closer(window: Window, place: NDArray[np.float64], frame_shape: tuple[int, ...]) -> Window:
    extent = np.array([window.bottom - window.top, window.right - window.left])
    center = (window.top, window.left) + place * extent
    box = *(center - extent / _CLOSER / 2), *(center + extent / _CLOSER / 2)
    return Window.around(frame_shape, box, min(1.0, window.zoom * _CLOSER))


def _count_discs(density: Gray, stained: Mask, zoom: float) -> Census:
    centers, radii, support = _inscribe_discs(stained)
    no_red = np.zeros(3, np.float32)
    if not len(centers):
        return Census(None, no_red, 0.0, None, 0.0)
    weights = (support * radii) ** 2
    round_share = float(np.pi * weights.sum() / np.count_nonzero(stained))
    diameters = 2 * radii * _MEAN_OVER_NARROW / zoom
    samples = _at(density, centers[:, None] + radii[:, None] * _INSIDE)
    colors = np.sort(samples, axis=1)[:, len(_INSIDE) // 2]
    white = _white_discs(samples, colors, radii, weights)

    red = ~white & (support >= _MIN_SUPPORT)
    wbc_diameter_px = None
    if white.any():
        wbc_diameter_px = weighted_quantile(diameters[white], weights[white] * radii[white], 0.5)
    if (radii[red] ** 2).sum() < _FEW * radii[white].max(initial=0) ** 2:
        # A crop of one white cell, whose cytoplasm and platelets must not pass for red cells.
        main = np.argmax(radii * white)
        center, radius = _whole_white_cell(density[..., 1], centers[main], radii[main])
        wbc_diameter_px = 2 * radius * _MEAN_OVER_NARROW / zoom
        red &= (radii > radius / _LARGEST_WBC) & (np.abs(centers - center) > radius)
        # Cytoplasm is part of the cell's outline. A red cell stands clear, or the frame cuts it.
        to_edge = np.minimum(centers.real, centers.imag)
        to_edge = np.minimum(
            to_edge, np.minimum(len(stained) - centers.real, stained.shape[1] - centers.imag)
        )
        red &= (support > 0.55) | (to_edge < radii)
    if not red.any():
        stand_in = _STAND_IN * colors[np.argmax(radii * white)] * white.any()
        return Census(None, stand_in, 0.0, wbc_diameter_px, round_share)
    alike = _commonest(diameters, weights * red)
    return Census(
        float(np.average(diameters[alike], weights=weights[alike])),
        np.average(colors[alike], axis=0, weights=weights[alike]).astype(np.float32),
        float((support[alike] ** 2).sum()),
        wbc_diameter_px,
        round_share,
    )


def _inscribe_discs(stained: Mask) -> tuple[NDArray[np.complexfloating], Gray, Gray]:
    """Centres (row + col·i), radii, and the share of each rim that borders on glass."""
    depth = shapes.depth(stained)
    found = shapes.peaks(depth, 2, _MIN_RADIUS_PX)
    found = found[np.argsort(-depth[tuple(found.T)], kind="stable")[:_MAX_DISCS]]
    centers, radii = found[:, 0] + 1j * found[:, 1], depth[tuple(found.T)]
    in_larger = np.tril(np.abs(centers[:, None] - centers) < radii, -1).any(axis=1)
    centers, radii = centers[~in_larger], radii[~in_larger]
    rim = centers[:, None] + (1.25 * radii + 0.7)[:, None] * _RING
    framed = cv2.copyMakeBorder(stained, 1, 1, 1, 1, cv2.BORDER_CONSTANT, value=1)
    support = 1 - _at(framed, rim + 1 + 1j).mean(axis=1)
    return centers[support > 0], radii[support > 0], support[support > 0]


def _white_discs(samples: Gray, colors: Gray, radii: Gray, weights: Gray) -> NDArray[np.bool_]:
    """Which discs hold a nucleus, judged against the least purple cells of the field."""
    purples = purple(colors)
    red_cell = colors[np.argmax(purples == weighted_quantile(purples, weights, 0.2))]
    white = (nuclear_score(samples, red_cell) > 1).mean(axis=1) >= _NUCLEAR_SHARE
    if np.count_nonzero(radii > radii.max() / 2) <= _FEW:
        alone = not white[radii >= 0.6 * radii.max()].any()
        white |= purples > (_NUCLEAR_PURPLE if alone else 2 * _NUCLEAR_PURPLE)
    return np.asarray(white)


def _whole_white_cell(green: Gray, center: complex, radius: float) -> tuple[complex, float]:
    """Widen a disc that may hold only a nucleus to the cell, however pale its cytoplasm."""
    smooth = shapes.blur(green, min(radius / 10, 4))
    nucleus_density = _at(smooth, center + radius * _INSIDE).max()
    depth = shapes.depth(
        shapes.as_mask(smooth > max(MIN_DENSITY, _PALEST_CYTOPLASM * nucleus_density))
    )
    rows, cols = np.ogrid[: depth.shape[0], : depth.shape[1]]
    # Cells that press on it must not add to it, so the wider disc needs glass round it too.
    holding = depth * (np.hypot(rows - center.real, cols - center.imag) <= depth - radius / 2)
    row, col = np.unravel_index(holding.argmax(), depth.shape)
    rim = row + col * 1j + 1.25 * holding[row, col] * _RING
    if holding[row, col] > radius and (_at(depth, rim) == 0).mean() >= 0.5:
        return row + col * 1j, float(holding[row, col])
    return center, float(radius)


def _at(image: NDArray[np.generic], points: NDArray[np.complexfloating]) -> NDArray[np.float32]:
    """The image at points given as row + col·i, held to its edge."""
    rows = np.rint(points.real).astype(np.intp).clip(0, image.shape[0] - 1)
    cols = np.rint(points.imag).astype(np.intp).clip(0, image.shape[1] - 1)
    return np.asarray(image[rows, cols], np.float32)


def _commonest(diameters: Gray, weights: NDArray[np.floating]) -> NDArray[np.bool_]:
    """The discs round the mode of the diameters."""
    apart = np.abs(np.log(diameters[:, None] / diameters))
    mode = np.argmax((np.exp(-((apart / 0.15) ** 2)) @ weights) * (weights > 0))
    return np.asarray((apart[mode] < 0.25) & (weights > 0))
