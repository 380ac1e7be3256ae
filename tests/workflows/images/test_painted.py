from dataclasses import replace

import numpy as np
import pytest

from napari_wbc.io import cell_table
from napari_wbc.io.exports.writing import export_fields
from napari_wbc.types import CellType
from napari_wbc.workflows.images.opening import open_file
from napari_wbc.workflows.images.painted import Painted, scattered
from napari_wbc.workflows.images.stacks import Stack

BLANK = np.full((80, 200, 3), 220, np.uint8)


def squares(*places):
    labels = np.zeros(BLANK.shape[:2], np.int64)
    for label, left in places:
        labels[20:30, left : left + 10] = label
    return labels


@pytest.mark.parametrize("label", [1, 255, 70_000])
def test_one_id_is_one_cell_and_two_far_apart_are_remarked_on(label):
    nucleus = squares((label, 10), (label, 150))
    found = Painted(Stack(BLANK, 0.5), {"nucleus": nucleus}).field(()).segmentation
    np.testing.assert_array_equal(found.nucleus, nucleus)
    assert [(cell.label, cell.area_um2) for cell in found.cells] == [(label, 50)]
    assert f"Label {label} lies in places far apart" in scattered(found.cells)


def test_only_a_cell_that_was_painted_on_is_typed_anew():
    masks = {"nucleus": squares((1, 10), (2, 50)), "cytoplasm": squares((1, 15), (2, 60))}
    cells = Painted(Stack(BLANK), masks).field(()).segmentation.cells
    assert ([cell.area_px for cell in cells], scattered(cells)) == ([150, 200], None)
    table = cell_table([replace(cell, cell_type=CellType.SMUDGE) for cell in cells])
    rows = [dict(zip(table, row, strict=True)) for row in zip(*table.values(), strict=True)]
    masks["cytoplasm"][19, 60] = 2
    painted = Painted(Stack(BLANK), masks, rows)
    assert [cell.cell_type for cell in painted.field(()).segmentation.cells] == [
        "smudge",
        "unknown",
    ]


@pytest.mark.parametrize("planes", [(), (1,), (3,), (2, 3)])
def test_a_saved_stack_opens_in_its_own_shape(planes, tmp_path):
    ids = 1 + np.arange(np.prod(planes, dtype=int)).reshape(*planes, 1, 1)
    rgb, nucleus = np.broadcast_to(BLANK, (*planes, *BLANK.shape)), ids * squares((1, 10))
    painted = Painted(Stack(rgb, 0.5), {"nucleus": nucleus})
    export_fields(tmp_path / "a.b.ome.tif", painted.fields())
    (opened,) = open_file(tmp_path / "a.b.ome.tif")
    assert (opened.name, opened.pixel_size_um) == ("a.b", 0.5)
    np.testing.assert_array_equal(opened.rgb, rgb, strict=True)
    np.testing.assert_array_equal(opened.masks["nucleus"], nucleus)
    assert [ids[plane].item() for plane, _ in opened.cells] == [c.label for _, c in opened.cells]
    assert len(opened.cells) == ids.size
