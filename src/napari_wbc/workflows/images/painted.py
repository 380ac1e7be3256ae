"""An image's masks as they now are, whoever has painted on them, with their cells measured anew."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from napari_wbc.classification import measure
from napari_wbc.io.exports.field import SegmentedField
from napari_wbc.types import Cell, CellType, Labels, Segmentation, UnsureReason
from napari_wbc.workflows.images.stacks import MASKS, Plane, Stack

# `measure` takes masks of only 1 or only 255 for binary ones, and numbers their patches afresh.
_PAST_BINARY = 256
# No cell fills less of its box than this; an id that does has been painted on two cells.
_MIN_FILL = 0.15

Row = Mapping[str, Any]
"""A cell as its layer's features have it."""


@dataclass(frozen=True, eq=False)
class Painted:
    """One id is one cell. A cell that is as it was in `rows` keeps the type that it has there."""

    stack: Stack
    masks: Mapping[str, Any]
    """Any of `MASKS`, each of the stack's shape."""
    rows: Sequence[Row] = ()

    def fields(self) -> Iterator[SegmentedField]:
        return map(self.field, np.ndindex(self.stack.shape[:-2]))

    def field(self, plane: Plane) -> SegmentedField:
        frame = self.stack.frame(plane)
        nucleus, cytoplasm, rbc = (self._labels(name, plane) for name in MASKS)
        measured = measure(frame, _not_binary(nucleus), _not_binary(cytoplasm))
        rows = {row["label"]: row for row in self.rows if plane_of(row, len(plane)) == plane}
        cells = (replace(cell, label=cell.label - _PAST_BINARY) for cell in measured)
        typed = tuple(self._typed(cell, rows.get(cell.label)) for cell in cells)
        found = Segmentation(nucleus, cytoplasm, rbc, typed, len(np.unique(rbc[rbc > 0])))
        return SegmentedField(frame.rgb, found, frame.pixel_size_um, plane)

    def _labels(self, name: str, plane: Plane) -> Labels:
        if name not in self.masks:
            return np.zeros(self.stack.shape[-2:], np.uint16)
        labels = np.asarray(self.masks[name][(*plane, ...)])
        if labels.min() < 0 or (top := int(labels.max())) >= 2**32 - _PAST_BINARY:
            raise ValueError(f"The {name} layer's ids must run from 0 to four thousand million.")
        return labels.astype(np.uint16) if top < 2**16 else labels.astype(np.uint32)

    def _typed(self, cell: Cell, row: Row | None) -> Cell:
        if row is None or not _is_same(cell, row) or row["cell_type"] not in list(CellType):
            return cell
        return replace(
            cell,
            cell_type=CellType(row["cell_type"]),
            confidence=float(row["confidence"]),
            unsure=bool(row["unsure"]),
            unsure_reasons=tuple(
                reason
                for reason in UnsureReason
                if reason in str(row.get("unsure_reasons")).split()
            ),
        )


def plane_of(row: Row, axes: int) -> Plane:
    return tuple(row.get(f"axis_{axis}", -1) for axis in range(axes))


def scattered(cells: Sequence[Cell]) -> str | None:
    """A sentence on an id that lies in places far apart, which is seldom meant."""
    for cell in cells:
        top, left, bottom, right = cell.bbox
        if cell.area_px < _MIN_FILL * max(bottom - top, right - left) ** 2 and not cell.cut_off:
            return (
                f"Label {cell.label} lies in places far apart, and is measured as one cell; paint"
                " another cell with a label of its own (M gives one)."
            )
    return None


def _not_binary(labels: Labels) -> NDArray[np.uint32]:
    shifted = np.zeros(labels.shape, np.uint32)
    return np.add(labels, _PAST_BINARY, out=shifted, where=labels > 0, dtype=np.uint32)


def _is_same(cell: Cell, row: Row) -> bool:
    earlier = [row["area_px"], row["nucleus_area_px"], row["y_px"], row["x_px"]]
    now = [cell.area_px, cell.nucleus_area_px, *cell.centroid]
    return np.allclose(earlier, now, rtol=0)
