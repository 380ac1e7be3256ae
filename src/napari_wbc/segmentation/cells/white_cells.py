"""Outline white cells from their candidates, by colour and shape alone."""

from collections.abc import Iterator

import cv2
import numpy as np

from napari_wbc.segmentation import shapes
from napari_wbc.segmentation.cells.cytoplasm import RBC_PX, REACH_PX, grow_cytoplasm
from napari_wbc.segmentation.cells.nuclei import Candidate, find_nuclei
from napari_wbc.segmentation.cells.outlines import Outline
from napari_wbc.segmentation.shapes import Gray, Mask, as_mask
from napari_wbc.segmentation.survey.field import Field
from napari_wbc.segmentation.survey.glass import optical_density
from napari_wbc.segmentation.windows import Window

# Smaller or paler nuclei are platelets, alone or in a clump. The area is in red-cell areas.
_MIN_NUCLEUS_AREA, _MIN_SCORE = 0.42, 1.25
# The mix of red, green and blue density in which chromatin stands out most from cytoplasm.
_CHROMATIN = np.array([[0.4, 1.0, -0.6]], np.float32)
# The nucleus's edge stays within these shares of its darker chromatin's density.
_EDGE_RANGE = (0.45, 0.7)
_SPECK_PX, _VACUOLE_PX = 0.04 * RBC_PX**2, 0.03 * RBC_PX**2
# In red-cell diameters: the nuclei of cells that may touch, and the lobes of one cell.
_NEAR, _LOBES_APART = 3.0, 1.8
# Lymphocytes and blasts, which pack tightly, have more nucleus than this. Lobed cells have less.
_LOBED_RATIO = 0.58
# Even tightly packed cells share less border than this, in diameters of the smaller one.
_BROAD = 0.8


def outline_white_cells(field: Field, nuclear: Mask) -> Iterator[Outline]:
    """The white cells whose nuclei are among these working pixels."""
    candidates = find_nuclei(field, nuclear)
    # In a crop the scale is a guess, and a single lobe has to count.
    least_area = _MIN_NUCLEUS_AREA if field.census.rbc_evidence >= 1 else _MIN_NUCLEUS_AREA / 2
    nuclei = [c for c in candidates if c.area >= least_area and c.score >= _MIN_SCORE]
    centers = np.array([complex(*nucleus.center) for nucleus in nuclei])
    centers /= field.scale.rbc_diameter_px
    near = [np.flatnonzero(np.abs(centers - center) < _NEAR).tolist() for center in centers]

    def outline(own: list[int]) -> Outline:
        others = sorted({i for index in own for i in near[index]} - set(own))
        return outline_cell(field, [nuclei[i] for i in own], [nuclei[i] for i in others])

    alone = [outline([index]) for index in range(len(nuclei))]
    cells = np.arange(len(nuclei))
    for a, b in ((a, b) for a, others in enumerate(near) for b in others if b > a):
        both = (cells == cells[a]) | (cells == cells[b])
        fits = np.abs(centers[both, None] - centers[both]).max() < _LOBES_APART
        if cells[a] != cells[b] and fits and _are_halves(alone[a], alone[b]):
            cells[both] = cells[a]
    for cell in np.unique(cells):
        own = np.flatnonzero(cells == cell).tolist()
        yield outline(own) if len(own) > 1 else alone[own[0]]


def outline_cell(field: Field, own: list[Candidate], others: list[Candidate]) -> Outline:
    """The cell round `own`, which stops halfway to the nuclei of `others`."""
    zoom = RBC_PX / field.scale.rbc_diameter_px
    center, reach = np.mean([nucleus.center for nucleus in own], axis=0), REACH_PX / zoom
    window = Window.around(field.shape, (*(center - reach), *(center + reach)), zoom)
    density = shapes.blur(optical_density(field.glass.flatten(field.rgb, window)), 0.6)
    seed, allowed = (
        _mark(window, *(nucleus.points for nucleus in own)),
        np.ones(window.shape, np.uint8),
    )
    if others:
        allowed = as_mask(
            shapes.depth(1 - seed)
            <= shapes.depth(1 - _mark(window, *(nucleus.points for nucleus in others)))
        )

    chromatin = shapes.blur(np.asarray(cv2.transform(density, _CHROMATIN), np.float32), 0.7)
    dark = float(np.sort(chromatin[seed > 0])[np.count_nonzero(seed) * 7 // 10])
    near = shapes.morph(seed, cv2.MORPH_DILATE, 7) & allowed
    rough = _darker_cluster(chromatin, near, dark) & near
    rbc_density = field.census.rbc_density * (field.census.rbc_diameter_px is not None)
    cell = grow_cytoplasm(density, rough if rough.any() else seed, allowed, rbc_density)

    nucleus = _darker_cluster(chromatin, shapes.morph(cell, cv2.MORPH_ERODE, 5) | rough, dark)
    nucleus &= cell & shapes.morph(near, cv2.MORPH_DILATE, 7)
    nucleus = shapes.drop_specks(shapes.morph(nucleus, cv2.MORPH_OPEN, 3), _SPECK_PX)
    return Outline.from_masks(window, shapes.fill_holes(nucleus, _VACUOLE_PX), cell)


def _mark(window: Window, *points: Gray) -> Mask:
    mask = np.zeros(window.shape, np.uint8)
    mask[tuple(window.locate(np.concatenate(points)).T)] = 1
    return shapes.morph(mask, cv2.MORPH_DILATE, 3)


def _darker_cluster(chromatin: Gray, region: Mask, dark: float) -> Mask:
    """Two-means, with medians, on a region. The limits stop it from splitting a bare nucleus."""
    values = np.sort(chromatin[region > 0])
    least, most = (share * dark for share in _EDGE_RANGE)
    level = (least + most) / 2
    for _ in range(5):
        split = min(int(values.searchsorted(np.float32(level))), len(values) - 1)
        middle = (values[split // 2] + values[(split + len(values)) // 2]) / 2
        level = min(max(middle, least), most)
    return as_mask(chromatin > level)


def _are_halves(a: Outline, b: Outline) -> bool:
    """Whether two outlines meet so broadly that they are one cell, cut between its lobes."""
    nuclei, cells = (
        sum(np.count_nonzero(x > 0) for x in pair)
        for pair in ((a.nucleus, b.nucleus), (a.cell, b.cell))
    )
    if nuclei > _LOBED_RATIO * cells:
        return False
    ours, theirs = a.cell > 0, _mark(a.window, b.points)
    border_px = np.count_nonzero(shapes.morph(theirs, cv2.MORPH_DILATE, 5)[ours]) / 2.5
    smaller_px = min(np.count_nonzero(ours), np.count_nonzero(b.cell > 0))
    return bool(border_px > _BROAD * np.sqrt(4 / np.pi * smaller_px))
