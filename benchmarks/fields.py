"""Print how reliably cells are found in fields of other colours, and on unseen laboratories.

NAPARI_WBC_DATA=... uv run python benchmarks/fields.py [TABLE...]

The tables are `colors`, `dark_red_cells` and `bcisc`. Each field is recoloured once, and the
eighteen colourings take turns.
"""

import itertools
import os
import sys
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path

import cv2
import numpy as np

import napari_wbc as wbc
from napari_wbc.evaluation import Share, evaluate, read_labeled
from napari_wbc.io import image_files
from napari_wbc.segmentation.survey.field import survey
from napari_wbc.segmentation.windows import Window
from napari_wbc.types import RGB

SETS = ("bcisc", "bccd", "krd", "raabin", "aslan", "red/chula", "red/diseases")
HUES = {
    "pink": ((232, 226, 222), (0.3, 1, 0.7)),
    "grey": ((222, 224, 228), (1, 1, 1)),
    "grey-green": ((191, 224, 222), (1.16, 1, 0.79)),
    "cyan": ((160, 212, 221), (1.65, 1, 0.57)),
    "green": ((170, 215, 175), (1.4, 1, 1.35)),
    "yellow": ((225, 215, 160), (0.7, 1, 1.6)),
}
"""The glass's colour, and the red cells' density in each channel for one unit of green."""
STRENGTHS = (0.5, 1, 2)
Rows = Iterator[Iterable[object]]


def data() -> Path:
    return Path(os.environ["NAPARI_WBC_DATA"])


def recolored(rgb: RGB, result: wbc.Segmentation, hue: str, strength: float) -> RGB:
    """The field on other glass, with all but its white cells in one hue."""
    glass = Window.whole(rgb.shape, 1).sample_overview(survey(rgb).glass.colors, rgb.shape)
    density = np.log(np.divide(glass, np.maximum(rgb, 1), dtype=np.float32))
    white = cv2.blur(((result.nucleus | result.cytoplasm) > 0).astype(np.float32), (3, 3))
    light, red_cell = np.array(HUES[hue], np.float32)
    density = cv2.blendLinear(density, density[..., 1:2] * strength * red_cell, white, 1 - white)
    return cv2.convertScaleAbs(light * np.exp(-density))


def colors() -> Rows:
    yield "Set", "Refused", "Refused, recoloured", "White cells kept", "Red cells within 20%"
    turns = itertools.cycle(itertools.product(HUES, STRENGTHS))
    for name in SETS:
        refused, refused_after, kept, alike = [], [], [], []
        for path in image_files(data() / name / "images"):
            rgb = wbc.read_image(path)
            before = wbc.segment(rgb)
            refused.append(bool(before.reason))
            if before.reason:
                print(path.name, before.reason, file=sys.stderr)
                continue
            turn = next(turns)
            after = wbc.segment(recolored(rgb, before, *turn))
            if after.reason:
                print(path.name, *turn, after.reason, file=sys.stderr)
            refused_after.append(bool(after.reason))
            whole = (cell.label for cell in before.cells if not cell.cut_off)
            kept += [bool(after.nucleus[before.nucleus == label].any()) for label in whole]
            alike.append(abs(after.rbc_count - before.rbc_count) <= 0.2 * before.rbc_count)
        yield f"`{name}`", *map(Share.of, (refused, refused_after, kept, alike))


def dark_red_cells() -> Rows:
    """`depto` has no white cell."""
    yield "Quarter views of `depto`", "Views", "Views with a white cell", "White cells", "Sure"
    totals = {"The four corners": Counter[str](), "Five more between them": Counter[str]()}
    for path in image_files(data() / "depto" / "images"):
        rgb = wbc.read_image(path)
        rows, cols = len(rgb) // 2, rgb.shape[1] // 2
        for down, across in itertools.product(range(3), repeat=2):
            cells = wbc.examine(rgb[down * rows // 2 :, across * cols // 2 :][:rows, :cols]).cells
            total = [*totals.values()][1 in (down, across)]
            sure = sum(not cell.unsure for cell in cells)
            total.update(views=1, wrong=int(bool(cells)), cells=len(cells), sure=sure)
    for name, total in totals.items():
        yield name, *total.values()


def bcisc() -> Rows:
    scores = evaluate(read_labeled(data() / "bcisc"), wbc.examine)
    yield "`bcisc`", "Recall", "Precision", "Dice of the whole cell"
    yield (
        "White cells",
        scores.white_cells.recall,
        scores.white_cells.precision,
        scores.dice("cell"),
    )


TABLES = {table.__name__: table for table in (colors, dark_red_cells, bcisc)}

if __name__ == "__main__":
    for title in sys.argv[1:] or TABLES:
        header, *body = ([str(cell) for cell in row] for row in TABLES[title]())
        lines = (f"| {' | '.join(row)} |" for row in (header, ["---"] * len(header), *body))
        print(f"\n{title}\n", *lines, sep="\n", flush=True)
