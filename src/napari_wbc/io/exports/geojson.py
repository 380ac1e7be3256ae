"""Nucleated cells as the GeoJSON that QuPath imports."""

import json
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from napari_wbc.io.tables import DECIMALS, cell_table
from napari_wbc.types import Cell, CellType, Segmentation

Ring = list[list[int]]

CLASS_COLORS = {
    CellType.NEUTROPHIL: (0, 114, 178),
    CellType.LYMPHOCYTE: (0, 158, 115),
    CellType.MONOCYTE: (240, 228, 66),
    CellType.EOSINOPHIL: (230, 159, 0),
    CellType.BASOPHIL: (0, 0, 0),
    CellType.IMMATURE_GRANULOCYTE: (86, 180, 233),
    CellType.BLAST: (213, 94, 0),
    CellType.NRBC: (102, 51, 0),
    CellType.REACTIVE_LYMPHOCYTE: (153, 221, 85),
    CellType.SMUDGE: (0, 85, 85),
    CellType.UNKNOWN: (128, 128, 128),
}
"""QuPath rejects a whole file for one classification that has a name and no color."""


def write_geojson(path: Path, segmentation: Segmentation) -> None:
    features = [_feature(cell, segmentation) for cell in segmentation.cells]
    collection = {"type": "FeatureCollection", "features": features}
    path.write_text(json.dumps(collection, separators=(",", ":"), allow_nan=False), "utf-8")


def geometry(mask: NDArray[np.bool_], top: int, left: int) -> dict[str, Any]:
    """A mask's outline along the pixels' edges, so that both have exactly the same area.

    Pixels that meet only at a corner are different polygons, since a ring may not touch itself.
    """
    count, parts = cv2.connectedComponents(mask.astype(np.uint8), connectivity=4)
    polygons = [_rings(parts == part, top, left) for part in range(1, count)]
    if len(polygons) == 1:
        return {"type": "Polygon", "coordinates": polygons[0]}
    return {"type": "MultiPolygon", "coordinates": polygons}


def _feature(cell: Cell, segmentation: Segmentation) -> dict[str, Any]:
    top, left, bottom, right = cell.bbox
    nuclei = segmentation.nucleus[top:bottom, left:right]
    cytoplasms = segmentation.cytoplasm[top:bottom, left:right]
    body = np.where(nuclei, nuclei, cytoplasms) == cell.label
    nucleus = {"nucleusGeometry": geometry(nuclei == cell.label, top, left)}
    return {
        "type": "Feature",
        "geometry": geometry(body, top, left),
        **(nucleus if cell.nucleus_area_px else {}),
        "properties": {
            "objectType": "cell",
            "classification": {"name": cell.cell_type.value, "color": CLASS_COLORS[cell.cell_type]},
            "measurements": {
                name: round(float(value), DECIMALS)
                for name, (value,) in cell_table([cell]).items()
                if not isinstance(value, str | None)
            },
        },
    }


def _rings(part: NDArray[np.bool_], top: int, left: int) -> list[Ring]:
    """The shell, then the holes."""
    # OpenCV traces pixels' centres. At twice the size, each of those is nearest to one corner.
    doubled = part.astype(np.uint8).repeat(2, axis=0).repeat(2, axis=1)
    contours, links = cv2.findContours(doubled, cv2.RETR_CCOMP, cv2.CHAIN_APPROX_SIMPLE)
    rings = []
    for index in np.argsort(links[0, :, 3]):  # The shell has no parent, which is written -1.
        corners = (contours[index][::-1, 0] + 1) // 2 + (left, top)
        ring = corners[(corners != np.roll(corners, 1, axis=0)).any(axis=1)].tolist()
        rings.append([*ring, ring[0]])
    return rings
