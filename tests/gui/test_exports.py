"""Opening and saving from the dock."""

import numpy as np
import pandas as pd
import pytest
import tifffile
from qtpy.QtWidgets import QFileDialog

from napari_wbc.gui.exports import TITLES
from napari_wbc.io.exports import Format


@pytest.fixture
def panel(user):
    return user.dock.exports


@pytest.fixture
def answer(monkeypatch):
    def answer(path):
        for dialog in ("getOpenFileName", "getSaveFileName"):
            monkeypatch.setattr(QFileDialog, dialog, lambda *_: (str(path), ""))

    return answer


def test_a_stack_is_opened_segmented_painted_saved_and_opened_again(
    user, panel, answer, fields, tmp_path
):
    planar = np.moveaxis(fields.astype(np.uint16) << 4, -1, 1)
    options = {"photometric": "rgb", "planarconfig": 2, "metadata": {"PhysicalSizeX": 0.15}}
    tifffile.imwrite(tmp_path / "in.ome.tif", planar, **options)
    answer(tmp_path / "in.ome.tif")
    panel.open.native.click()
    user.until(lambda: user.names == ["in"])
    np.testing.assert_array_equal(user.layers["in"].data, fields)
    nucleus = user.segment(user.layers["in"])[2]
    cells = len(nucleus.features)
    user.viewer.dims.set_point(0, 2)
    nucleus.paint((2, 30, 30), 9)
    user.until(lambda: len(nucleus.features) == cells + 1)
    assert list(nucleus.features.query("label == 9")["axis_0"]) == [2]

    user.show_steps(user.layers["in"])
    user.layers.selection.active = nucleus
    for kind, name in zip(
        Format, ("a.ome.tif", "a.frame-0.geojson", "a.csv", "a.frame-0.overlay.png"), strict=True
    ):
        user.choose(panel.format, TITLES[kind])
        answer(tmp_path / "a")
        panel.save.native.click()
        user.until_said(panel.report, f"Saved {name}")
    table = pd.read_csv(tmp_path / "a.csv")
    assert list(table["area_um2"]) == pytest.approx(list(nucleus.features["area_um2"]), abs=1e-3)
    assert list(table["cell_type"]) == list(nucleus.features["cell_type"])

    user.layers.clear()
    answer(tmp_path / "a.ome.tif")
    panel.open.native.click()
    user.until(lambda: len(user.layers) == 5)
    np.testing.assert_array_equal(user.layers["a nucleus"].data, nucleus.data)


@pytest.mark.parametrize("state", ["live", "stopped", "painted"])
def test_a_save_holds_what_was_seen_though_live_goes_on(user, panel, monkeypatch, tmp_path, state):
    def answer_late(*_):
        if state != "live":
            user.live()
        user.until(lambda: not np.array_equal(user.layers["live"].data, seen[0]))
        return str(path), ""

    user.live()
    if state != "live":
        user.stop()
    if state == "painted":
        user.layers["RBC"].paint((20, 20), 999)
    user.layers.selection.active, path = user.layers["live"], tmp_path / "live.ome.tif"
    seen = [user.layers[name].data.copy() for name in ("live", "RBC")]
    monkeypatch.setattr(QFileDialog, "getSaveFileName", answer_late)
    panel.save.native.click()
    user.until_said(panel.report, "Saved live.ome.tif.")
    rgb, labels = (tifffile.imread(path, series=series) for series in (0, 1))
    np.testing.assert_array_equal(rgb, seen[0])
    np.testing.assert_array_equal(labels[2], seen[1])


def test_an_intermediate_image_stands_for_its_field(user, panel, answer, fields, tmp_path):
    user.segment(image := user.viewer.add_image(fields[0], name="mine"))
    user.layers.selection.active = user.show_steps(image)[0]
    answer(path := tmp_path / "mine.ome.tif")
    panel.save.native.click()
    user.until_said(panel.report, "Saved mine.ome.tif.")
    np.testing.assert_array_equal(tifffile.imread(path, series=0), fields[0])


def test_what_cannot_be_saved_or_opened_gets_a_sentence(user, panel, answer, fields, tmp_path):
    (bad := tmp_path / "bad.png").write_text("no image")
    answer(bad)
    panel.open.native.click()
    user.until_refused("bad.png: The file is damaged")
    panel.save.native.click()
    user.until_refused("Select one image layer")
    image = user.viewer.add_image(fields[0], name="field")
    panel.save.native.click()
    user.until_refused("field has no outlines yet")
    user.segment(image)
    answer(bad / "a.ome.tif")
    panel.save.native.click()
    user.until_refused("a.ome.tif: It cannot be written")
