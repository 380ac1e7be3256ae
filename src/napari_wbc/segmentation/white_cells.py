"""Outline white cells from their candidates, by colour and shape alone."""

from collections.abc import Iterator

import cv2
import numpy as np

from napari_wbc.segmentation import shapes
from napari_wbc.segmentation.cytoplasm import RBC_PX, REACH_PX, grow_cytoplasm
from napari_wbc.segmentation.field import Field
from napari_wbc.segmentation.glass import optical_density
from napari_wbc.segmentation.nuclei import Candidate, find_nuclei
from napari_wbc.segmentation.outlines import Outline
from napari_wbc.segmentation.shapes import Gray, Mask, as_mask
from napari_wbc.segmentation.windows import Window

# Smaller or paler nuclei are platelets, alone or in a clump. The area is in red-cell areas.
_MIN_NUCLEUS_AREA, _MIN_SCORE = 0.42, 1.25
# The mix of red, green and blue density in which chromatin stands out most from cytoplasm.
_CHROMATIN = np.array([[0.4, 1.0, -0.6]], np.float32)
# The nucleus's edge stays within these shares of its darker chromatin's density.
_EDGE_RANGE = (0.45, 0.7)
_SPECK_PX, _VACUOLE_PX = 0.04 * RBC_PX**2, 0.03 * RBC_PX**2
# Two nuclei are lobes if they lie in one body that is this convex, and mostly cytoplasm.
_ONE_BODY_SOLIDITY, _LOBED_RATIO = 0.955, 0.55


def outline_white_cells(field: Field, nuclear: Mask) -> Iterator[Outline]:
    """The white cells whose nuclei are among these working pixels."""
    candidates = find_nuclei(field, nuclear)
    nuclei = [c for c in candidates if c.area >= _MIN_NUCLEUS_AREA and c.score >= _MIN_SCORE]
    centers = np.array([nucleus.center for nucleus in nuclei]).reshape(-1, 2)
    taken = set()
    for index, nucleus in enumerate(nuclei):
        if index in taken:
            continue
        apart = np.linalg.norm(centers - nucleus.center, axis=1) / field.scale.rbc_diameter_px
        near = [i for i in np.argsort(apart, kind="stable") if i != index and apart[i] < 3]
        if near and near[0] > index and near[0] not in taken and apart[near[0]] < 1.5:
            pair = [nucleus, nuclei[near[0]]]
            joint = outline_cell(field, pair, [nuclei[i] for i in near[1:]])
            if _is_one_cell(joint):
                taken.add(near[0])
                yield joint
                continue
        yield outline_cell(field, [nucleus], [nuclei[i] for i in near])


def outline_cell(field: Field, own: list[Candidate], others: list[Candidate]) -> Outline:
    """The cell round `own`, which stops halfway to the nuclei of `others`."""
    zoom = RBC_PX / field.scale.rbc_diameter_px
    center, reach = np.mean([nucleus.center for nucleus in own], axis=0), REACH_PX / zoom
    window = Window.around(field.shape, (*(center - reach), *(center + reach)), zoom)
    density = shapes.blur(optical_density(field.glass.flatten(field.rgb, window)), 0.6)
    seed, allowed = _mark(window, own), np.ones(window.shape, np.uint8)
    if others:
        allowed = as_mask(shapes.depth(1 - seed) <= shapes.depth(1 - _mark(window, others)))

    chromatin = shapes.blur(np.asarray(cv2.transform(density, _CHROMATIN), np.float32), 0.7)
    dark = float(np.sort(chromatin[seed > 0])[np.count_nonzero(seed) * 7 // 10])
    near = shapes.morph(seed, cv2.MORPH_DILATE, 7) & allowed
    rough = _darker_cluster(chromatin, near, dark) & near
    cell = grow_cytoplasm(
        density, rough if rough.any() else seed, allowed, field.census.rbc_density
    )

    nucleus = _darker_cluster(chromatin, shapes.morph(cell, cv2.MORPH_ERODE, 5) | rough, dark)
    nucleus &= cell & shapes.morph(near, cv2.MORPH_DILATE, 7)
    nucleus = shapes.drop_specks(shapes.morph(nucleus, cv2.MORPH_OPEN, 3), _SPECK_PX)
    return Outline.from_masks(window, shapes.fill_holes(nucleus, _VACUOLE_PX), cell)


def _mark(window: Window, candidates: list[Candidate]) -> Mask:
    points = window.locate(np.concatenate([candidate.points for candidate in candidates]))
    mask = np.zeros(window.shape, np.uint8)
    mask[tuple(points.T)] = 1
    return shapes.morph(mask, cv2.MORPH_DILATE, 3)


def _darker_cluster(chromatin: Gray, region: Mask, dark: float) -> Mask:
    """Two-means, with medians, on a region. The limits stop it from splitting a bare nucleus."""
    values = np.sort(chromatin[region > 0])
    least, most = (share * dark for share in _EDGE_RANGE)
    level = (least + most) / 2
    for _ in range(5):
        split = int(np.searchsorted(values, level).clip(0, len(values) - 1))
        middle = (values[split // 2] + values[(split + len(values)) // 2]) / 2
        level = min(max(middle, least), most)
    return as_mask(chromatin > level)


def _is_one_cell(outline: Outline) -> bool:
    cell = as_mask(outline.cell > 0)
    if np.count_nonzero(outline.nucleus > 0) >= _LOBED_RATIO * np.count_nonzero(cell):
        return False
    body = max(cv2.findContours(cell, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0], key=len)
    return cv2.contourArea(body) >= _ONE_BODY_SOLIDITY * cv2.contourArea(cv2.convexHull(body))
