"""Split what is stained into regions of a red cell's size: find their middles, then watershed."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from napari_wbc.segmentation import shapes
from napari_wbc.segmentation.cells.bands import count_bands, label_in_bands
from napari_wbc.segmentation.cells.ring_votes import ring_votes
from napari_wbc.segmentation.compiled import compiled
from napari_wbc.segmentation.runs import areas_of, runs_of
from napari_wbc.segmentation.shapes import Gray, Ids, Mask, as_mask
from napari_wbc.segmentation.stains import MIN_DENSITY, absorbed, median, purple
from napari_wbc.segmentation.survey.field import WORKING_RBC_AREA_PX as RBC_AREA_PX
from napari_wbc.segmentation.survey.field import WORKING_RBC_PX as RBC_PX
from napari_wbc.segmentation.survey.field import Field
from napari_wbc.segmentation.survey.glass import optical_density
from napari_wbc.segmentation.transfer import Part

# The rim of a pale cell can absorb this little, as a share of what a red cell absorbs.
_FAINT = 0.3
# Pale centres are round, and smaller than a cell. The gaps between touching cells have corners.
_CENTER_AREA_PX, _CENTER_ROUNDNESS = 0.9 * RBC_AREA_PX, 0.6
# For its density, a red cell has less than this share of a white cell's purple.
_MOST_PURPLE = 0.7
# Denser than this, and than this many red cells, is no red cell.
_OPAQUE, _PILE = 1.5, 3.0
# A pixel's score is its share of a full ring's votes, plus up to this much for lying deep inside.
_DEPTH_VOTES = 0.4
# A deep place with a lower score is a gap if a clear cell is this near, else a cell of an odd size.
_CLEAR_SCORE, _GAP_PX = 0.58, 0.85 * RBC_PX
_MIN_DEPTH_PX, _SPACING_PX, _MARKER_PX = 0.18 * RBC_PX, 0.33 * RBC_PX, 0.3 * RBC_PX
# A region this large and this long is two cells, one mostly on top of the other, unless it is
# pale in the middle like an elliptocyte.
_PAIR_AREA_PX, _PAIR_ELONGATION, _PALE = 1.35 * RBC_AREA_PX, 1.35, 0.8
_OVAL_PX = 0.75 * RBC_PX
# A cell's outline depends on its neighbours, but not on theirs.
_REACH_PX = 3 * RBC_PX


@dataclass(frozen=True, eq=False)
class Regions:
    """Images at the working resolution."""

    ids: Ids
    areas_px: NDArray[np.int64]
    green: Gray
    """The green light absorbed, as a share of what a red cell absorbs."""


def takes_every_core(field: Field) -> bool:
    return count_bands(field.window.shape, _REACH_PX) > 1


def split_stained(field: Field, parts: Mask) -> Regions:
    """`parts` holds the `Part` of each working pixel."""
    stained = as_mask(parts != Part.GLASS)
    red_cell = field.census.rbc_density
    if field.census.rbc_diameter_px is None:
        stained, red_cell = _clumped_red_cells(field, parts)
    densities = optical_density(np.arange(256, dtype=np.uint8)).ravel()
    light = cv2.extractChannel(field.flat, 1)
    green = np.asarray(cv2.LUT(light, absorbed(densities, red_cell)), np.float32)
    darkest = np.count_nonzero(densities > max(_OPAQUE, _PILE * red_cell[1]))
    images = parts, stained, as_mask(light < darkest)
    ids = label_in_bands(
        lambda rows: _split(green[rows], *(image[rows] for image in images)),
        field.window.shape,
        _REACH_PX,
    )
    return Regions(ids, shapes.areas(ids, int(ids.max()) + 1), green)


def _split(green: Gray, parts: Mask, stained: Mask, opaque: Mask) -> Ids:
    closed = shapes.morph(stained, cv2.MORPH_CLOSE, 0.3 * RBC_PX) & as_mask(green > _FAINT)
    # The edge of a scale bar or of dirt is a blend of black and glass, as dense as a red cell.
    solid = (stained | closed) & (1 - shapes.morph(opaque & (1 - stained), cv2.MORPH_DILATE, 5))
    mask = shapes.fill_holes(solid, _CENTER_AREA_PX, _CENTER_ROUNDNESS)
    depth = shapes.depth(mask)
    middles = _find_middles(green, depth)
    radii = np.minimum(depth[tuple(middles.T)] - 1, _MARKER_PX)
    markers = shapes.discs((len(mask), mask.shape[1]), middles, radii)
    # What was filled in far from any middle is a gap between cells after all, and what has a
    # nuclear colour there is a platelet.
    near = shapes.morph(as_mask(markers > 0), cv2.MORPH_DILATE, 0.3 * RBC_PX)
    ids = shapes.watershed(markers, mask & (as_mask(parts == Part.RBC) | near))
    _restore_centers(ids, mask)
    for turned in (ids, ids.T):
        for side in (np.s_[: RBC_PX // 2], np.s_[-RBC_PX // 2 :]):
            # A centre that the frame's edge cuts open has its cell on both sides, along the edge.
            strip = turned[side].copy()
            _restore_centers(strip, np.ones(strip.shape, np.uint8))
            turned[side] = strip
    _halve_pairs(ids, len(middles) + 1, green)
    return ids


def _clumped_red_cells(field: Field, parts: Mask) -> tuple[Mask, Gray]:
    """Where no red cell stands clear to be measured: whatever has their hue, and its density."""
    density = optical_density(field.flat)
    green, white = density[..., 1], field.census.rbc_density
    hued = as_mask(
        (parts != Part.GLASS) & (purple(density) * white[1] < _MOST_PURPLE * purple(white) * green)
    )
    thick = shapes.morph(hued & as_mask(green > 2 * MIN_DENSITY), cv2.MORPH_OPEN, 3) > 0
    if np.count_nonzero(thick) < RBC_AREA_PX:
        return np.zeros_like(hued), white
    red_cell = median(density[thick])
    return hued & as_mask(green > red_cell[1] / 2), red_cell


def _find_middles(green: Gray, depth: Gray) -> NDArray[np.intp]:
    score = ring_votes(green)
    _add_depth(score, depth)
    clear = shapes.peaks(score, _SPACING_PX, _CLEAR_SCORE)
    clear = clear[_join_ends_of_ovals(clear, green)]
    odd = shapes.peaks(_unclaimed(depth, clear), _GAP_PX, _MIN_DEPTH_PX)
    return np.concatenate([clear, odd])


@compiled
def _unclaimed(depth: Gray, middles: NDArray[np.intp]) -> Gray:
    """The depth, with 0 round each of the middles."""
    rest, reach = depth.copy(), int(_GAP_PX)
    for row, col in middles:
        for r in range(max(row - reach, 0), min(row + reach + 1, len(rest))):
            half = int(np.sqrt(_GAP_PX**2 - (r - row) ** 2))
            rest[r, max(col - half, 0) : col + half + 1] = 0
    return rest


@compiled
def _join_ends_of_ovals(middles: NDArray[np.intp], green: Gray) -> NDArray[np.bool_]:
    """Which middles to keep, given from top to bottom. Each end of an oval cell wins votes.

    Between its ends it is pale, where two cells that overlap are dense.
    """
    keep = np.ones(len(middles), np.bool_)
    for a in range(len(middles)):
        for b in range(a + 1, len(middles)):
            down, across = middles[b, 0] - middles[a, 0], middles[b, 1] - middles[a, 1]
            if down > _OVAL_PX:
                break
            row, col = middles[a, 0] + down // 2, middles[a, 1] + across // 2
            if keep[a] and down**2 + across**2 < _OVAL_PX**2 and green[row, col] < _PALE:
                middles[a, 0], middles[a, 1], keep[b] = row, col, False
    return keep


@compiled
def _restore_centers(ids: Ids, filled: Mask) -> None:
    """Give back each run of filled pixels that has one and the same cell at both ends."""
    runs = runs_of(ids)
    for index in range(1, len(runs)):
        before, after = runs[index - 1], runs[index]
        row, gap = after[0], slice(before[2], after[1])
        if before[0] == row and before[3] == after[3] and filled[row, gap].all():
            ids[row, gap] = after[3]


@compiled
def _add_depth(score: Gray, depth: Gray) -> None:
    for row in range(score.shape[0]):
        for col in range(score.shape[1]):
            deep = np.float32(_DEPTH_VOTES) * min(depth[row, col] * np.float32(2 / RBC_PX), 1)
            score[row, col] = (score[row, col] + deep) * (depth[row, col] >= _MIN_DEPTH_PX)


@compiled
def _halve_pairs(ids: Ids, count: int, green: Gray) -> None:
    """Cut each region that is two cells across its long axis; the second half gets a new id."""
    runs = runs_of(ids)
    areas_px = areas_of(runs, count)
    middles = np.zeros(count, np.complex128)
    squares = np.zeros_like(middles)
    sizes = np.zeros(count)
    large = [
        (label, complex(col, row))
        for row, start, stop, label in runs
        if areas_px[label] > _PAIR_AREA_PX
        for col in range(start, stop)
    ]
    for label, point in large:
        middles[label] += point / areas_px[label]
    for label, point in large:
        offset = point - middles[label]
        squares[label] += offset * offset
        sizes[label] += offset.real**2 + offset.imag**2
    axes = np.zeros_like(middles)
    for label in range(count):
        stretch, middle = abs(squares[label]), middles[label]
        is_long = sizes[label] + stretch > _PAIR_ELONGATION**2 * (sizes[label] - stretch)
        if is_long and green[round(middle.imag), round(middle.real)] > _PALE:
            axes[label] = np.sqrt(squares[label]).conjugate()
    for label, point in large:
        if ((point - middles[label]) * axes[label]).real > 0:
            ids[int(point.imag), int(point.real)] += count
