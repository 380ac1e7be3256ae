"""The page that is printed."""

from collections import Counter
from dataclasses import dataclass
from datetime import datetime

import cv2
import numpy as np

from napari_wbc.counting.arithmetic import label, row_of, tally
from napari_wbc.counting.blasts import blast_alert
from napari_wbc.counting.cells import VIEW_PX, VIEW_RBC_PX, CountedCell
from napari_wbc.counting.details import Conventions
from napari_wbc.counting.differential import Differential
from napari_wbc.io.pages import jpeg_uri, render_page
from napari_wbc.io.report import wording
from napari_wbc.io.storage.names import slide_stem
from napari_wbc.types import RGB

MANY_CELLS = 250
"""Past this many, pictures are smaller, so that a thousand take a few pages and megabytes."""

_PICTURE_PX, _SMALL_PICTURE_PX = 160, 112


@dataclass(frozen=True)
class Picture:
    id: int
    uri: str
    by_person: bool
    note: str
    """What the machine made of the cell, where its row does not say."""


def render(differential: Differential) -> str:
    details, cells, result = differential.details, differential.cells, tally(differential)
    conventions = details.conventions
    many = len(cells) > MANY_CELLS
    gallery: dict[str, list[Picture]] = {
        row.name: [] for row in (result.unsure, *result.rows, *result.beside)
    }
    for cell in cells:
        if cell.view:
            row = row_of(cell, conventions)
            uri = _uri(cell.view.picture, _SMALL_PICTURE_PX if many else _PICTURE_PX)
            gallery[row].append(Picture(cell.id, uri, bool(cell.person_type), _note(cell, row)))
    return render_page(
        "napari_wbc.io.report",
        "page.html",
        details=details,
        stem=slide_stem(details),
        tally=result,
        say=wording,
        blasts=blast_alert(differential),
        unsure=wording.unsure(cells),
        machine=_machine_counts(differential.everything, conventions),
        review=_review(differential.everything),
        gallery=[(label(row), pictures) for row, pictures in gallery.items() if pictures],
        many=many,
        picture_rbcs=VIEW_PX / VIEW_RBC_PX,
        now=datetime.now().astimezone(),
    )


def _machine_counts(cells: tuple[CountedCell, ...], conventions: Conventions) -> Counter[str]:
    """The tally as it would be had no person touched it."""
    untouched = (CountedCell(cell.id, cell.view) for cell in cells if cell.nucleated)
    return Counter(row_of(cell, conventions) for cell in untouched)


def _review(cells: tuple[CountedCell, ...]) -> dict[str, int]:
    seen = [cell for cell in cells if cell.nucleated]
    typed = [cell for cell in seen if cell.counted and cell.person_type]
    retyped = sum(cell.person_type != cell.machine_type for cell in typed)
    return {
        "confirmed": len(typed) - retyped,
        "retyped": retyped,
        "added or restored": sum(cell.counted and not cell.nucleated for cell in cells),
        "deleted": sum(not cell.counted for cell in seen),
        "turned away by the machine": sum(not (cell.counted or cell.nucleated) for cell in cells),
    }


def _note(cell: CountedCell, row: str) -> str:
    if not cell.nucleated:
        return "added"
    return "" if cell.machine_type == row else label(str(cell.machine_type)).removesuffix("s")


def _uri(picture: RGB, side_px: int) -> str:
    resized = cv2.resize(picture, (side_px, side_px), interpolation=cv2.INTER_AREA)
    return jpeg_uri(np.asarray(resized, np.uint8))
