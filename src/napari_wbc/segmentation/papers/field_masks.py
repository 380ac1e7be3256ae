"""What both papers share: they work on masks of the whole field, which must then become cells."""

from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np

from napari_wbc.segmentation import shapes
from napari_wbc.segmentation.cells.nuclei import find_nuclei
from napari_wbc.segmentation.cells.outlines import Outline
from napari_wbc.segmentation.shapes import Ids, Mask, as_mask
from napari_wbc.segmentation.survey.field import Field
from napari_wbc.segmentation.windows import Window
from napari_wbc.types import RGB

# A red cell's width in the masks: fine enough for a lymphocyte's rim of cytoplasm.
_RBC_PX = 28
# Sizes are in red-cell diameters. Smoothing makes granules and noise one colour with their cell.
_GRAIN = 0.035
# A cell's middle is at least this deep, and is the deepest point within this distance.
_MIN_DEPTH, _SPACING = 0.15, 0.35
# No cytoplasm lies further than this from a nucleus.
_REACH = 1.0
# A smaller nucleus is a platelet. In red-cell areas.
_MIN_NUCLEUS_AREA = 0.3
# Room round a cell for its smoothed outline.
_MARGIN_PX = 4


@dataclass(frozen=True, eq=False)
class ScaledField:
    """A whole field, at the resolution that the papers' steps run at."""

    field: Field
    window: Window
    rbc_px: float

    @classmethod
    def of(cls, field: Field) -> Self:
        rbc_px = min(_RBC_PX, field.scale.rbc_diameter_px)
        return cls(field, Window.whole(field.shape, rbc_px / field.scale.rbc_diameter_px), rbc_px)

    def rgb(self) -> RGB:
        """In the camera's colours."""
        return self._smooth(self.window.sample(self.field.rgb))

    def flat(self) -> RGB:
        """On even, neutral glass."""
        return self._smooth(self.field.glass.flatten(self.field.rgb, self.window))

    def to_working(self, mask: Mask) -> Mask:
        """A mask of this view at the field's working resolution."""
        size = self.field.window.shape[::-1]
        return np.asarray(cv2.resize(mask, size, interpolation=cv2.INTER_NEAREST_EXACT), np.uint8)

    def split(self, nucleus: Mask, white: Mask) -> Ids:
        """An id for each white cell, from 1: watershed cuts at the necks, nuclei claim the pieces.

        Pieces that hold lobes of one nucleus are one cell, and a piece with no nucleus is dropped.
        """
        in_reach = shapes.depth(as_mask(nucleus == 0)) < _REACH * self.rbc_px
        pieces = self._watershed(white & as_mask(in_reach))
        claims, owners = np.zeros((2, pieces.max() + 1), np.int32)
        candidates = find_nuclei(self.field, self.to_working(nucleus))
        for number, candidate in enumerate(candidates, start=1):
            if candidate.area >= _MIN_NUCLEUS_AREA:
                under = pieces[tuple(self.window.locate(candidate.points).T)]
                claim = np.bincount(under[under > 0], minlength=len(claims))
                owners[claim > claims] = number
                np.maximum(claims, claim, out=claims)
        return np.unique(owners, return_inverse=True)[1].astype(np.int32)[pieces]

    def outlines(self, nucleus: Mask, ids: Ids) -> list[Outline]:
        pixels = np.argwhere(ids)
        owners = ids[tuple(pixels.T)]
        outlines = []
        for label in range(1, ids.max() + 1):
            own = pixels[owners == label]
            first = np.maximum(own.min(axis=0) - _MARGIN_PX, 0)
            last = np.minimum(own.max(axis=0) + 1 + _MARGIN_PX, ids.shape)
            box = np.s_[first[0] : last[0], first[1] : last[1]]
            corners = np.rint(np.array([first, last]) * self.field.shape / ids.shape).astype(int)
            cell = as_mask(ids[box] == label)
            top, left, bottom, right = corners.ravel().tolist()
            window = Window(top, left, bottom, right, (cell.shape[0], cell.shape[1]))
            outlines.append(Outline.from_masks(window, nucleus[box] & cell, cell))
        return outlines

    def _smooth(self, rgb: RGB) -> RGB:
        return np.asarray(cv2.GaussianBlur(rgb, (0, 0), _GRAIN * self.rbc_px), np.uint8)

    def _watershed(self, mask: Mask) -> Ids:
        """Markers are discs about the deepest points; those of one round body run together."""
        depth = shapes.depth(mask)
        discs = np.zeros_like(mask)
        middles = shapes.peaks(depth, _SPACING * self.rbc_px, _MIN_DEPTH * self.rbc_px)
        for row, col in middles.tolist():
            cv2.circle(discs, (col, row), int(0.8 * depth[row, col]), 1, cv2.FILLED)
        return shapes.watershed(shapes.components(discs)[0], mask)
