"""The exports, as readers that are not ours see them."""

import json
from dataclasses import replace

import numpy as np
import ome_types
import pandas as pd
import pytest
import shapely
from hypothesis import given, settings
from hypothesis.extra.numpy import array_shapes, arrays
from PIL import Image
from shapely.geometry import shape

from napari_wbc.io.exports import export
from napari_wbc.io.exports.field import SegmentedField
from napari_wbc.io.exports.geojson import geometry
from napari_wbc.io.exports.writing import export_fields
from napari_wbc.segmentation import segment
from napari_wbc.simulator import Slide
from napari_wbc.types import CellType

UM = 0.2


@pytest.fixture(scope="module")
def field():
    slide = Slide(seed=0)
    x, y = slide.white_cells_near((0, 0), 300)[0].position_um
    rgb = slide.render((x + 15, y - 8), (400, 560), UM)
    found = segment(rgb, pixel_size_um=UM)
    assert found.cells
    return rgb, found


def covered(outline, size, top=0, left=0):
    rows, cols = np.indices(size)
    return shapely.contains_xy(outline, left + cols + 0.5, top + rows + 0.5)


@given(arrays(bool, array_shapes(min_dims=2, max_dims=2, max_side=9)).filter(np.any))
@settings(derandomize=True, deadline=None, max_examples=200, database=None)
def test_any_mask_gives_a_valid_outline_of_exactly_its_pixels(mask):
    outline = shape(geometry(mask, 5, 70))
    assert outline.is_valid
    assert outline.area == mask.sum()
    np.testing.assert_array_equal(covered(outline, mask.shape, 5, 70), mask)


def test_the_exports_agree_with_the_labels_in_position_and_in_um(field, tmp_path):
    rgb, found = field
    for name in ("é.OME.TIFF", "é.geojson", "é.csv"):
        export(tmp_path / name, rgb, found)
    pixels = ome_types.from_tiff(tmp_path / "é.OME.TIFF").images[1].pixels
    assert (pixels.physical_size_x, pixels.physical_size_x_unit.value) == (UM, "µm")
    assert (pixels.size_y, pixels.size_x) == found.rbc.shape
    features = json.loads((tmp_path / "é.geojson").read_text())["features"]
    rows = pd.read_csv(tmp_path / "é.csv").itertuples()

    for cell, feature, row in zip(found.cells, features, rows, strict=True):
        nucleus = found.nucleus == row.label
        body = nucleus | (found.cytoplasm == row.label)
        outline, core = shape(feature["geometry"]), shape(feature["nucleusGeometry"])
        np.testing.assert_array_equal(covered(outline, body.shape), body)
        np.testing.assert_array_equal(covered(core, body.shape), nucleus)
        center_px = np.argwhere(body).mean(axis=0)
        assert (row.y_px, row.x_px) == pytest.approx(center_px, abs=1e-3)
        assert (row.y_um, row.x_um) == pytest.approx(center_px * UM, abs=1e-3)
        assert row.area_um2 == pytest.approx(outline.area * pixels.physical_size_x**2)
        assert row.nucleus_area_um2 == pytest.approx(core.area * UM**2)
        properties = feature["properties"]
        assert properties["objectType"] == "cell"
        assert properties["classification"]["name"] == row.cell_type == cell.cell_type
        assert properties["measurements"]["area_um2"] == row.area_um2


def test_every_field_of_the_geojson_is_as_qupaths_reader_needs_it(field, tmp_path):
    """By QuPath's GsonTools, QuPathTypeAdapters and ROITypeAdapters."""
    rgb, found = field
    cells = tuple(replace(found.cells[0], cell_type=kind) for kind in CellType)
    export(tmp_path / "a.geojson", rgb, replace(found, cells=cells))
    collection = json.loads((tmp_path / "a.geojson").read_text())
    assert collection["type"] == "FeatureCollection"
    colors = set()
    for kind, feature in zip(CellType, collection["features"], strict=True):
        assert set(feature) == {"type", "geometry", "nucleusGeometry", "properties"}
        properties = feature["properties"]
        assert set(properties) == {"objectType", "classification", "measurements"}
        color = properties["classification"]["color"]
        assert properties["classification"] == {"name": kind.value, "color": color}
        assert [type(level) for level in color] == [int] * 3 and set(color) <= set(range(256))
        colors.add(tuple(color))
        # Read into a Map<String, Double>, which takes no boolean, text or null.
        assert {type(value) for value in properties["measurements"].values()} == {float}
        for outline in feature["geometry"], feature["nucleusGeometry"]:
            parts = outline["coordinates"]
            polygons = {"Polygon": [parts], "MultiPolygon": parts}[outline["type"]]
            for ring in (ring for polygon in polygons for ring in polygon):
                assert len(ring) >= 4 and ring[0] == ring[-1]
    assert len(colors) == len(CellType)


def test_the_overlay_is_the_field_with_lines_on_the_masks(field, tmp_path):
    rgb, found = field
    export(tmp_path / "血.png", rgb, found)
    picture = np.array(Image.open(tmp_path / "血.png"))
    assert 0.8 < (picture == rgb).all(axis=-1).mean() < 1
    for mask, color in [(found.rbc, (0, 128, 255)), (found.nucleus, (255, 232, 0))]:
        line = (picture == color).all(axis=-1)
        assert line.any()
        assert mask[line].all()


def test_a_stack_gives_one_table_and_outlines_for_each_frame(field, tmp_path):
    fields = [SegmentedField(*field)] * 2
    names = [path.name for path in export_fields(tmp_path / "a.geojson", fields)]
    assert names == ["a.frame-0.geojson", "a.frame-1.geojson"]
    export_fields(tmp_path / "a.csv", fields)
    assert set(pd.read_csv(tmp_path / "a.csv")["frame"]) == {0, 1}


def test_an_export_that_fails_says_why_and_leaves_the_old_file(field, tmp_path):
    def failing():
        yield from [SegmentedField(*field)] * 2
        raise OSError(28, "No space left on device")

    (path := tmp_path / "a.ome.tif").write_text("old")
    with pytest.raises(OSError, match=r"a\.ome\.tif: .*No space"):
        export_fields(path, failing())
    with pytest.raises(ValueError, match="must end in"):
        export(tmp_path / "a.jpg", *field)
    with pytest.raises(ValueError, match="labels have shape"):
        export(path, field[0][1:], field[1])
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]
