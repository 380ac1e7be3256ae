import numpy as np
import pytest
from PIL import Image
from skimage.measure import regionprops

from napari_wbc.types import Cell, CellType, Segmentation

SIDE = 60


def painted(boxes):
    labels = np.zeros((SIDE, SIDE), np.uint16)
    for label, (x0, y0, x1, y1) in enumerate(boxes, 1):
        labels[y0:y1, x0:x1] = label
    return labels


@pytest.fixture
def paint():
    """Boxes (x0, y0, x1, y1) as a label image."""
    return painted


@pytest.fixture
def answer():
    """A segmenter that always gives these rectangular cells, so that scores are known on paper."""

    def make(cells=(), nuclei=(), red=(), types=("neutrophil",) * 9, unsure=False):
        white, nucleus = painted(cells), painted(nuclei)
        found = tuple(
            Cell(
                r.label, r.centroid, r.bbox, int(r.area), 1, 1, False, None, CellType(t), 1, unsure
            )
            for r, t in zip(regionprops(white), types, strict=False)
        )
        return lambda rgb: Segmentation(nucleus, white * (nucleus == 0), painted(red), found)

    return make


@pytest.fixture
def folder(tmp_path):
    """Images a, b and é, with no labels yet."""
    for name in ("images", "masks", "wbc_masks", "cell_masks"):
        (tmp_path / name).mkdir()
    for name in ("a.png", "b.jpg", "é.png"):
        Image.new("RGB", (SIDE, SIDE), "pink").save(tmp_path / "images" / name)
    return tmp_path
