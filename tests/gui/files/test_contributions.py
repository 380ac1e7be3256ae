"""File > Save, File > Open and File > Open Sample, through napari's own calls."""

import json

import numpy as np
import pandas as pd
import pytest
import tifffile
from npe2 import plugin_manager
from shapely.geometry import shape

from napari_wbc.gui import still_layers
from napari_wbc.gui.files.contributions import get_reader, write_ome_tiff
from napari_wbc.io import bccd, read_image
from napari_wbc.io.exports import export
from napari_wbc.segmentation import segment
from napari_wbc.types import Frame
from napari_wbc.workflows.analysis import Analysis

UM = 0.15


@pytest.fixture
def snap(viewer, fields):
    """The image, and its layers of red cells, cytoplasm, nuclei and types."""
    result = Analysis().segment(Frame(fields[0], UM))
    image = still_layers.image_layer(fields[0], UM, "")
    list(still_layers.add_snap(viewer, image, result, []))
    return list(viewer.layers)


def paint_a_cell(cytoplasm, nucleus, label):
    for layer, brush_size in [(cytoplasm, 70), (nucleus, 40)]:
        layer.brush_size = brush_size
        layer.paint((45, 50), label)


def test_painted_layers_are_saved_as_painted_and_open_as_the_same_four(viewer, snap, tmp_path):
    _, _, cytoplasm, nucleus, _ = snap
    before = nucleus.features.copy()
    paint_a_cell(cytoplasm, nucleus, 9)
    nucleus.name = "renamed"
    for name in ("snap 1.ome.tif", "a.csv", "a.geojson", "a.png"):
        assert viewer.layers.save(str(tmp_path / name)) == [str(tmp_path / name)]
    nucleus.name = "snap 1 nucleus"
    viewer.layers.clear()

    again = viewer.open(tmp_path / "snap 1.ome.tif", plugin="napari-wbc")
    for new, old in zip(again, snap[:4], strict=True):
        np.testing.assert_array_equal(new.data, old.data, strict=True)
        assert (type(new), new.name, new.units) == (type(old), old.name, old.units)
        assert tuple(new.scale) == (UM, UM)
    pd.testing.assert_frame_equal(again[3].features[:-1], before)

    body = (nucleus.data == 9) | (cytoplasm.data == 9)
    row = pd.read_csv(tmp_path / "a.csv").set_index("label").loc[9]
    assert (row.area_um2, row.nucleus_area_px) == pytest.approx(
        (body.sum() * UM**2, (nucleus.data == 9).sum())
    )
    assert (row.y_um, row.x_um) == pytest.approx(nucleus.data_to_world((45, 50)))
    outline = shape(json.loads((tmp_path / "a.geojson").read_text())["features"][-1]["geometry"])
    assert (outline.area, *outline.centroid.coords[0]) == pytest.approx((body.sum(), 50.5, 45.5))
    assert read_image(tmp_path / "a.png").shape == (300, 400, 3)


def test_a_painted_cell_is_measured_when_the_brush_rests_and_again_after_undo(snap, qtbot):
    _, _, cytoplasm, nucleus, types = snap
    labels = list(nucleus.features["label"])
    paint_a_cell(cytoplasm, nucleus, 9)
    qtbot.waitUntil(lambda: list(nucleus.features["label"]) == [*labels, 9], timeout=60_000)
    assert cytoplasm.features["area_px"].iloc[-1] == (cytoplasm.data == 9).sum()
    assert len(types.data) == len(types.text.values) == len(labels) + 1
    cytoplasm.undo()
    nucleus.undo()
    qtbot.waitUntil(lambda: list(nucleus.features["label"]) == labels, timeout=60_000)


def test_a_masks_outline_and_tools_are_naparis_own(viewer, snap):
    rbc = snap[1]
    plain = viewer.add_labels(rbc.data, scale=rbc.scale, units=rbc.units)
    rbc.contour = plain.contour = 2
    for part in (np.s_[0:300, 0:400], np.s_[40:90, 300:400]):
        np.testing.assert_array_equal(
            *(layer._calculate_contour(rbc.data, part) for layer in (rbc, plain))
        )
    for mode in ("paint", "polygon"):
        rbc.mode = plain.mode = mode
    assert len(rbc.mouse_drag_callbacks) == len(plain.mouse_drag_callbacks)


def test_a_name_without_its_ending_replaces_no_other_file(snap, tmp_path):
    (tmp_path / "a.ome.tif").write_text("mine")
    layers = [layer.as_layer_data_tuple() for layer in snap]
    assert write_ome_tiff(str(tmp_path / "a.tif"), layers) == [str(tmp_path / "a-2.ome.tif")]
    assert (tmp_path / "a.ome.tif").read_text() == "mine"


def test_layers_of_ones_own_are_known_by_name_and_none_is_dropped(viewer, fields, tmp_path):
    found = segment(fields[0])
    viewer.add_image(fields[0])
    layer = viewer.add_labels(found.nucleus.astype(np.int64), name="mine")
    layers = [layer.as_layer_data_tuple() for layer in viewer.layers]
    with pytest.raises(ValueError, match="What does mine hold"):
        write_ome_tiff(str(tmp_path / "a.ome.tif"), layers)
    layer.name = "My Nuclei"
    viewer.layers.save(str(tmp_path / "a.csv"))
    areas = [cell.nucleus_area_px for cell in found.cells]
    assert list(pd.read_csv(tmp_path / "a.csv")["nucleus_area_px"]) == areas


def test_other_peoples_tiffs_are_left_to_other_readers(fields, tmp_path):
    export(ours := tmp_path / "ours.ome.tif", fields[0], segment(fields[0]))
    tifffile.imwrite(theirs := tmp_path / "theirs.ome.tif", fields[0])
    (broken := tmp_path / "broken.ome.tif").write_text("no image")
    assert [bool(get_reader(str(path))) for path in (ours, theirs, broken)] == [True, False, False]
    readers = plugin_manager.iter_compatible_readers(["plain.tif"])
    assert "napari-wbc" not in [reader.plugin_name for reader in readers]


def test_the_real_fields_open_as_a_stack(viewer, fields, monkeypatch):
    monkeypatch.setattr(bccd, "fields", lambda: list(fields))
    (layer,) = viewer.open_sample("napari-wbc", "bccd")
    np.testing.assert_array_equal(layer.data, fields)
    assert layer.rgb
