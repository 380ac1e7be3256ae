"""Give candidates to the live network until every one is explained, each object once."""

from dataclasses import replace
from functools import partial
from itertools import compress
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from napari_wbc.segmentation.cells.nuclei import Candidate, find_nuclei
from napari_wbc.segmentation.network.crops import Crop
from napari_wbc.segmentation.network.pairs import Pair, two_cells
from napari_wbc.segmentation.network.reading import Reading, read_crop
from napari_wbc.segmentation.shapes import Mask
from napari_wbc.segmentation.survey.field import WORKING_RBC_AREA_PX, Field
from napari_wbc.segmentation.survey.scale import choose_scale
from napari_wbc.segmentation.threads import in_parallel

_Index: TypeAlias = tuple[NDArray[np.intp], ...]

# A nucleated red cell's nucleus can be as small as a large platelet, but is far denser.
# What the frame's edge leaves of any nucleus can be as small too.
_MIN_DENSE_AREA, _DENSE_SCORE = 0.2, 4.5
# In red-cell areas: any other nucleus, and one too large to be a scrap of a neighbour's.
_MIN_NUCLEUS_AREA, _WHOLE_NUCLEUS_AREA = 0.3, 0.5
# The middles of two lobes of one cell are no further apart, in red-cell diameters.
_LOBES_APART = 1.3
# A cell further than this from the crop's middle, in red-cell diameters, is read again.
_OFF_CENTER = 0.45
# One that does not fit in its crop is read again, in a crop this much wider.
_STEP_BACK = 1.3
# An outline that is this much inside another is the same cell, found from another lobe.
_SAME_CELL = 0.4
# With less evidence than this the scale rests on the white cell, which the network measures better.
_ONE_RED_CELL = 0.6
# A crop has room for no more neighbours than this.
_MOST_MERGED = 3


def read_candidates(field: Field, candidates: list[Candidate]) -> list[Reading]:
    """One reading for each object, from top to bottom.

    A candidate may be one lobe of a cell that is read already, or several cells that touch. So
    after each round of readings, what no outline explains yet is a candidate again.
    """
    readings: list[Reading] = []
    explained = np.zeros(field.window.shape, np.uint8)
    waiting = [candidate for candidate in candidates if _may_be_a_nucleus(field, candidate)]
    while waiting:
        now, later = _apart(field, waiting)
        found = in_parallel(partial(_read_one_cell, field), now)
        places = {candidate: _pixels(field, candidate.points) for candidate in waiting}
        for candidate, reading in zip(now, found, strict=True):
            body = _pixels(field, reading.outline.points)
            if not len(body[0]) or _is_known(places[candidate], explained):
                continue
            if _is_known(body, explained) and candidate.area >= _WHOLE_NUCLEUS_AREA:
                # A darker neighbour has drawn the network's eye.
                reading = read_crop(Crop.around(field, candidate.center, hide=explained))
                body = _pixels(field, reading.outline.points)
            if len(body[0]) and not _is_known(body, explained):
                explained[body] = 1
                readings.append(reading)
        cut = [pixels for pixels in places.values() if explained[pixels].any()]
        waiting = [candidate for candidate in later if not explained[places[candidate]].any()]
        waiting += _unexplained(field, cut, explained)
    return sorted(readings, key=lambda r: (r.outline.window.top, r.outline.window.left))


def _is_known(pixels: _Index, explained: Mask) -> bool:
    return bool(np.count_nonzero(explained[pixels]) > _SAME_CELL * len(pixels[0]))


def _apart(field: Field, candidates: list[Candidate]) -> tuple[list[Candidate], list[Candidate]]:
    """Those to read now, largest first, and those that may be lobes of the same cells."""
    ranked = sorted(candidates, key=lambda candidate: -candidate.area)
    places = np.array([complex(*candidate.center) for candidate in ranked])
    reach_px = _LOBES_APART * field.scale.rbc_diameter_px
    first = [not (np.abs(places[:i] - place) < reach_px).any() for i, place in enumerate(places)]
    return list(compress(ranked, first)), list(compress(ranked, np.logical_not(first)))


def area_of(field: Field, reading: Reading) -> float:
    """In red-cell areas."""
    rbc_px = field.scale.rbc_diameter_px * reading.outline.window.zoom
    return float(len(reading.outline.points) / (np.pi / 4 * rbc_px**2))


def _may_be_a_nucleus(field: Field, candidate: Candidate) -> bool:
    if candidate.pyknotic:
        return True
    if not _MIN_DENSE_AREA <= candidate.area < _MIN_NUCLEUS_AREA:
        return candidate.area >= _MIN_NUCLEUS_AREA
    pixels = field.window.locate(candidate.points)
    is_cut = pixels.min() == 0 or (pixels.max(axis=0) + 1 == field.window.shape).any()
    return bool(is_cut or candidate.score >= _DENSE_SCORE)


def _pixels(field: Field, points: NDArray[np.float32]) -> _Index:
    """Points of the frame, as an index into the working image."""
    return tuple(field.window.locate(points).T)


def _unexplained(field: Field, candidates: list[_Index], explained: Mask) -> list[Candidate]:
    """What is left of those that an outline has cut into. Several may share one cell's lobes."""
    rests = [np.transpose(c)[explained[c] == 0] for c in candidates]
    if sum(map(len, rests)) < _MIN_NUCLEUS_AREA * WORKING_RBC_AREA_PX:
        return []
    rest = np.concatenate(rests)
    corner = rest.min(axis=0) - 2
    mask = np.zeros(rest.max(axis=0) - corner + 3, np.uint8)
    mask[tuple((rest - corner).T)] = 1
    return [c for c in find_nuclei(field, mask, corner.tolist()) if c.area >= _MIN_NUCLEUS_AREA]


def _read_one_cell(field: Field, candidate: Candidate) -> Reading:
    """Read again where the first outline shows that the crop's place or scale was wrong."""
    reading = read_crop(Crop.around(field, candidate.center))
    if not len(reading.outline.points):
        return reading
    center, rbc_px = reading.outline.points.mean(axis=0), field.scale.rbc_diameter_px
    if field.census.rbc_evidence < _ONE_RED_CELL:
        census = replace(field.census, wbc_diameter_px=np.sqrt(area_of(field, reading)) * rbc_px)
        scale = choose_scale(census, None) or field.scale
        again = read_crop(Crop.around(field.rescaled(scale.rbc_diameter_px), center))
        # A true size helps to type the cell, but its outline is best at the size the network knows.
        reading = replace(reading, outline=again.outline) if field.scale.pixel_size_um else again
    elif pair := two_cells(reading.outline):
        return _parted(field, pair)
    elif reading.overflows:
        reading = read_crop(Crop.around(field.rescaled(_STEP_BACK * rbc_px), center))
    elif np.linalg.norm(center - candidate.center) > _OFF_CENTER * rbc_px:
        reading = read_crop(Crop.around(field, center))
    else:
        return reading
    return _parted(field, pair) if (pair := two_cells(reading.outline)) else reading


def _parted(field: Field, pair: Pair) -> Reading:
    """The larger of two cells in one outline, read alone."""
    others = np.zeros(field.window.shape, np.uint8)
    for _ in range(_MOST_MERGED):
        others[_pixels(field, pair.smaller)] = 1
        reading = read_crop(Crop.around(field, pair.larger.mean(axis=0), hide=others))
        if not (still_two := two_cells(reading.outline)):
            break
        pair = still_two
    return reading
