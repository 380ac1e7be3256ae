import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from napari_wbc.io.exports import export
from napari_wbc.io.exports.captions import caption, caption_centers
from napari_wbc.types import Cell, CellType, Segmentation

SHAPE, SIZE = (400, 600), np.array([20, 90])


def cell_at(row, col, **more):
    box = row - 30, col - 30, row + 30, col + 30
    return Cell(
        1, (row, col), box, area_px=2800, nucleus_area_px=900, lobes=1, cut_off=False, **more
    )


def test_a_name_goes_above_its_cell_unless_a_neighbor_or_the_edge_is_there():
    cells = [cell_at(150, 300), cell_at(215, 310), cell_at(35, 100)]
    assert caption_centers(cells, SIZE, SHAPE).tolist() == [[110, 300], [255, 310], [75, 100]]


def test_the_names_of_cells_side_by_side_do_not_cover_each_other():
    rows = caption_centers([cell_at(150, 300), cell_at(152, 362)], SIZE, SHAPE)[:, 0]
    assert rows.tolist() == [110, 192]


@settings(max_examples=50, deadline=None, derandomize=True, database=None)
@given(st.lists(st.tuples(st.integers(30, 370), st.integers(30, 570)), max_size=12))
def test_every_name_is_on_the_picture(places):
    centers = caption_centers([cell_at(*place) for place in places], SIZE, SHAPE)
    assert centers.shape == (len(places), 2)
    assert ((centers >= SIZE / 2) & (centers <= SHAPE - SIZE / 2)).all()


def test_a_nucleated_red_cell_has_the_name_that_laboratories_use():
    assert caption(cell_at(50, 50, cell_type=CellType.NRBC, unsure=True))[0] == "NRBC?"


@pytest.mark.parametrize(
    ("shape", "places", "has_names"),
    [
        ((400, 600), [(150, 300), (215, 310), (85, 300)], True),
        ((90, 120), [(45, 60)], True),
        ((64, 260), [(32, 40)], True),
        ((64, 64), [(32, 32)], False),
        ((130, 130), [(32, 32), (32, 96), (96, 32), (96, 96)], False),
    ],
)
def test_no_name_hides_a_cell_or_much_of_the_picture(shape, places, has_names, tmp_path):
    labels, (rows, cols) = np.zeros(shape, np.uint16), np.indices(shape)
    for label, (row, col) in enumerate(places, 1):
        labels[np.hypot(rows - row, cols - col) < 30] = label
    cells = tuple(cell_at(*place, cell_type=CellType.LYMPHOCYTE) for place in places)
    rgb, empty = np.full((*shape, 3), (200, 150, 170), np.uint8), np.zeros_like(labels)
    export(tmp_path / "named.png", rgb, Segmentation(labels, empty, empty, cells))
    export(tmp_path / "bare.png", rgb, Segmentation(labels, empty, empty))
    named, bare = (np.array(Image.open(tmp_path / name)) for name in ("named.png", "bare.png"))
    plates = (named != bare).any(axis=-1)
    assert not plates[labels > 0].any()
    assert plates.any() == has_names and plates.mean() <= 0.1
