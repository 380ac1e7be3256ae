"""A first look at a field, before its scale is known: how large are its cells, and what colour?"""

from dataclasses import dataclass, replace

import cv2
import numpy as np
from numpy.typing import NDArray

from napari_wbc.segmentation import shapes
from napari_wbc.segmentation.shapes import Gray, Mask
from napari_wbc.segmentation.stains import (
    HUE_STEP,
    MIN_DENSITY,
    hue_distance,
    is_black,
    median,
    nuclear_score,
    purple,
    purple_share,
    weighted_quantile,
)
from napari_wbc.segmentation.survey.discs import Discs, radius_in_a_crowd, widen_to_cell
from napari_wbc.segmentation.survey.glass import Glass, optical_density
from napari_wbc.segmentation.windows import Window
from napari_wbc.types import RGB

# Each look costs the same: it sees this many pixels across, of an ever smaller part of the frame.
_LOOK_PX, _CLOSER = 192, 2.5
# Cells this many pixels across are measured well; smaller ones need a closer look.
_RESOLVED_PX, _PLENTY = 11, 10
# With fewer red cells than this, as in leukaemia, it pays to look round for more.
_SCARCE = 4
# A red cell in a chain of others still borders on glass with this share of its rim, and one that
# stands clear with the second.
_MIN_SUPPORT, _CLEAR_SUPPORT = 0.25, 0.55
# In red-cell diameters.
_LARGE, _LARGEST_WBC, _LARGEST_CLUMP = 1.3, 3.0, 5.0
# Discs that explain less than this share of the stain may be pieces of cells.
_PIECES = 0.25
# With no red cell to compare nuclei with, this share of the white cell's density stands in.
_STAND_IN = 0.15
# Pale centres are round. The gaps between touching cells have corners.
_ROUND_HOLE = 0.75
# An inscribed disc spans a cell's narrow axis, which is this much shorter than its mean diameter.
_MEAN_OVER_NARROW = 1.06
# A disc with this share of nuclear colour is a white cell.
_NUCLEAR_SHARE = 0.15
# Some stains make red cells as purple as nuclei, but then they fill the field. Up to this many
# discs are a crop, in which this purple is a white cell's; twice this, if another is plainly one.
NUCLEAR_PURPLE, _FEW = 0.3, 8
# Discs further apart than this many of their radii are not the lobes of one nucleus.
_SCATTERED = 6
_SEVERAL, _EXAMPLES = 3, 5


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
    rbc_examples: tuple[NDArray[np.float32], ...] = ()
    """The (row, col) of a few typical red cells."""
    has_pallor: bool = False
    """Whether two or more of them, and at least a third, have a pale centre."""
    is_lobed: bool = False
    """Whether most of them look like a nucleus in cytoplasm."""
    if_white_are_red: "Census | None" = None
    """With several white cells and hardly a red one: the census that takes them for red cells."""

    @property
    def has_red_cells(self) -> bool:
        """Whether several whole ones were measured."""
        return self.rbc_evidence >= _SCARCE


def take_census(rgb: RGB, glass: Glass, white_above: float = np.inf) -> Census:
    """Look at the whole field, then closer until the cells are resolved.

    Cells more purple than `white_above` are white cells, however many there are.
    """
    rows, cols = rgb.shape[:2]
    window = Window.whole(rgb.shape, min(1.0, _LOOK_PX / np.sqrt(rows * cols)))
    near = None
    if window.zoom * _CLOSER < 1:
        # In a camera's frame the middle is usually enough, and saves a look.
        middle = _closer(window, np.array([0.5, 0.5]), rgb.shape)
        census, stained = _look(rgb, glass, middle, white_above)
        if census.rbc_evidence >= _PLENTY:
            if _is_resolved(census, middle):
                return census
            window = _closer(middle, _most_like_a_monolayer(stained), rgb.shape)
        elif census.has_red_cells and _is_resolved(census, middle):
            near = census
    looks = []
    while True:
        census, stained = _look(rgb, glass, window, white_above)
        if window.zoom >= 1 or _is_resolved(census, window):
            break
        if _is_resolved(census, window, _LARGE) and census.rbc_evidence >= 1:
            looks.append(census)
        window = _closer(window, _most_like_a_monolayer(stained), rgb.shape)
    if near and not _is_resolved(near, window) and near.round_share > census.round_share:
        # This look was too coarse for the red cells in the middle, and has measured white ones.
        return near
    wider = _wider(window, rgb.shape)
    if census.has_red_cells or wider.slices == window.slices:
        return census
    second, _ = _look(rgb, glass, wider, white_above)
    if not census.rbc_evidence + second.rbc_evidence and looks:
        # The few red cells lie elsewhere, and a rough size is better than none.
        return looks[-1]
    return max(census, second, key=lambda look: look.rbc_evidence)


def _look(rgb: RGB, glass: Glass, window: Window, white_above: float) -> tuple[Census, Mask]:
    density = optical_density(glass.flatten(rgb, window))
    stained = _stained(density, white_above)
    census = _count(density, stained, window, white_above)
    if census.has_red_cells and (census.round_share < _PIECES or not _is_resolved(census, window)):
        # The pale part of a target cell or a stomatocyte is not round, and is left as a hole.
        filled = shapes.fill_holes(stained)
        second = _count(density, filled, window, white_above)
        if second.has_red_cells and second.round_share > _LARGE * census.round_share:
            return second, filled
    if census.if_white_are_red:
        # Among many white cells, their cytoplasm sets a level that pale red cells do not reach.
        faint = _stained(density, NUCLEAR_PURPLE / 3)
        second = _count(density, faint, window, white_above)
        if second.rbc_evidence >= 1 and second.round_share > _PIECES:
            return second, faint
    return census, stained


def _is_resolved(census: Census, window: Window, slack: float = 1.0) -> bool:
    diameter_px = census.rbc_diameter_px or census.wbc_diameter_px or 0
    return slack * diameter_px * window.zoom >= _RESOLVED_PX


def _stained(density: Gray, white_above: float) -> Mask:
    """Whatever is denser than half a red cell."""
    green = density[..., 1]
    sample = density[::3, ::3].reshape(-1, 3)
    sample = sample[
        (sample[:, 1] > MIN_DENSITY) & (purple(sample) < white_above) & ~is_black(sample)
    ]
    level = MIN_DENSITY
    if len(sample):
        # Red cells are the less purple part, even where nuclei cover more of the field.
        paler = median(sample[purple(sample) <= median(purple(sample))])
        unnucleated = np.sort(sample[nuclear_score(sample, paler) < 1, 1])
        for _ in range(4):
            denser = unnucleated[np.searchsorted(unnucleated, level) :]
            level = max(MIN_DENSITY, 0.55 * denser[len(denser) // 2]) if len(denser) else level
    stained = shapes.as_mask((green > level) & ~is_black(density))
    return shapes.fill_holes(stained, min_roundness=_ROUND_HOLE)


def _most_like_a_monolayer(stained: Mask) -> NDArray[np.float64]:
    """The place, in shares of the window, where about 40% of the glass is covered."""
    size = max(1, round(stained.shape[1] / _CLOSER)), max(1, round(stained.shape[0] / _CLOSER))
    cover = cv2.blur(stained.astype(np.float32), size)
    places = np.array([(r, c) for r in (0.5, 0.2, 0.8) for c in (0.5, 0.2, 0.8)])
    covers = cover[tuple((places * stained.shape).astype(int).T)]
    # The middle is sharpest, so it wins near ties.
    misfit = np.abs(np.log((covers + 1e-3) / 0.4)) + 0.3 * (places != 0.5).any(axis=1)
    return np.asarray(places[misfit.argmin()])


def _closer(window: Window, place: NDArray[np.float64], frame_shape: tuple[int, ...]) -> Window:
    extent = np.array([window.bottom - window.top, window.right - window.left])
    center = (window.top, window.left) + place * extent
    box = *(center - extent / _CLOSER / 2), *(center + extent / _CLOSER / 2)
    return Window.around(frame_shape, box, min(1.0, window.zoom * _CLOSER))


def _wider(window: Window, frame_shape: tuple[int, ...]) -> Window:
    """Twice as high and as wide, at the same zoom."""
    down, across = (window.bottom - window.top) / 2, (window.right - window.left) / 2
    box = window.top - down, window.left - across, window.bottom + down, window.right + across
    return Window.around(frame_shape, box, window.zoom)


def _count(density: Gray, stained: Mask, window: Window, white_above: float) -> Census:
    discs = Discs.inscribed_in(stained, density)
    centers, radii, weights = discs.centers, discs.radii, discs.weights
    if not len(centers):
        return Census(None, np.zeros(3, np.float32), 0.0, None, 0.0)
    round_share = float(np.pi * weights.sum() / np.count_nonzero(stained))
    colors = np.sort(discs.samples, axis=1)[:, discs.samples.shape[1] // 2]
    white = _are_white(discs, colors) | (purple(colors) > white_above)
    red = ~white & (discs.support >= _MIN_SUPPORT)
    main, wbc_diameter_px = np.argmax(radii * white), None

    if white.any():
        radius = weighted_quantile(radii[white], weights[white] * radii[white], 0.5)
        clear = red & (discs.support > _CLEAR_SUPPORT) & (radii > radii[main] / _LARGEST_CLUMP)
        if (radii[red] ** 2).sum() < _FEW * radii[main] ** 2 and clear.sum() < _FEW:
            # Few red cells, so cytoplasm and platelets must not pass for them.
            center, radius = widen_to_cell(density[..., 1], centers[main], radii[main])
            red &= np.abs(centers - center) > radius
            if crowded_radius := radius_in_a_crowd(density, center, radius):
                # Several white cells that stand clear show how large they are at the least.
                alone = white & (discs.support > _CLEAR_SUPPORT)
                if alone.sum() >= _SEVERAL:
                    least = weighted_quantile(radii[alone], weights[alone], 0.5)
                    crowded_radius = max(crowded_radius, least)
                radius, red = crowded_radius, red & (radii < crowded_radius)
            red &= radii > radius / _LARGEST_WBC
            red &= (discs.support > _CLEAR_SUPPORT) | discs.cut_by_edge(stained.shape)
        wbc_diameter_px = _diameter_px(radius, window)
    no_red = Census(None, _STAND_IN * colors[main] * white.any(), 0.0, None, round_share)
    census = _red_cell_census(discs, colors, red, window, round_share) if red.any() else no_red
    dark = white & (discs.support >= _MIN_SUPPORT) & (radii > radii[main] / 2)
    if census.rbc_evidence < 1 and _are_scattered(discs, dark):
        other = _red_cell_census(discs, colors, dark, window, round_share)
        # What is left is then a pale white cell or cytoplasm, if it is purple.
        is_white = purple(census.rbc_density) > NUCLEAR_PURPLE
        census = replace(no_red if is_white else census, if_white_are_red=other)
    return replace(census, wbc_diameter_px=wbc_diameter_px)


def _red_cell_census(
    discs: Discs, colors: Gray, red: NDArray[np.bool_], window: Window, round_share: float
) -> Census:
    """The size and colour of the commonest of the `red` discs."""
    alike = _commonest(discs.radii, discs.weights * red)
    shares = discs.weights[alike] / discs.weights[alike].sum()
    best = discs.centers[alike][np.argsort(-shares, kind="stable")[:_EXAMPLES]]
    return Census(
        _diameter_px(float(shares @ discs.radii[alike]), window),
        shares @ colors[alike],
        float((discs.support[alike] ** 2).sum()),
        None,
        round_share,
        tuple(window.in_frame(np.array([best.real, best.imag], np.intp).T)),
        bool(discs.has_pallor[alike].sum() >= max(2, alike.sum() / 3)),
        bool(discs.is_lobed[alike].mean() > 0.5),
    )


def _diameter_px(radius: float, window: Window) -> float:
    return radius * 2 * _MEAN_OVER_NARROW / window.zoom


def _are_white(discs: Discs, colors: Gray) -> NDArray[np.bool_]:
    """Which discs hold a nucleus, judged against the least purple cells of the field."""
    purples, radii = purple(colors), discs.radii
    votes = discs.support * radii * (radii > radii.max() / _LARGEST_CLUMP)
    red_cell = colors[np.argmax(purples == weighted_quantile(purples, votes, 0.2))]
    nuclear = nuclear_score(discs.samples, red_cell) > 1
    large = radii > radii.max() / 2
    is_crop = large.sum() <= _FEW and not _are_scattered(discs, large & (purples > NUCLEAR_PURPLE))
    if not is_crop:
        # Where red cells are purple, the darker ones are more so, but in the same hue.
        nuclear &= purple_share(discs.samples) > purple_share(red_cell) + HUE_STEP
    white = nuclear.mean(axis=1) >= _NUCLEAR_SHARE
    if is_crop:
        alone = not white[radii >= 0.6 * radii.max()].any()
        white |= purples > (NUCLEAR_PURPLE if alone else 2 * NUCLEAR_PURPLE)
    others = ~white & (radii > radii.max() / _LARGEST_WBC)
    return np.asarray(white | _are_large_and_odd(discs, colors, others))


def _are_scattered(discs: Discs, chosen: NDArray[np.bool_]) -> bool:
    """Whether the chosen discs are several, and too far apart to be the lobes of one nucleus."""
    if chosen.sum() < _SEVERAL:
        return False
    centers = discs.centers[chosen]
    return bool(np.abs(centers[:, None] - centers).max() > _SCATTERED * discs.radii[chosen].max())


def _are_large_and_odd(discs: Discs, colors: Gray, among: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """Which are much larger than most of these, and of another hue, as a smudge cell is."""
    if among.sum() < _SEVERAL:
        return np.zeros_like(among)
    unlike = np.abs(hue_distance(colors, median(colors[among]))) > 2 * HUE_STEP
    return np.asarray(unlike & (discs.radii > _LARGE * median(discs.radii[among])))


def _commonest(radii: Gray, weights: NDArray[np.floating]) -> NDArray[np.bool_]:
    """The discs round the mode of the radii."""
    apart = np.abs(np.log(radii[:, None] / radii))
    mode = np.argmax((np.exp(-((apart / 0.15) ** 2)) @ weights) * (weights > 0))
    return np.asarray((apart[mode] < 0.25) & (weights > 0))
