"""Hundreds of names would hide the picture."""

import numpy as np
import pytest

import napari_wbc as wbc
from napari_wbc.io.exports.overlay import write_overlay
from napari_wbc.simulator import Slide


@pytest.fixture(scope="module")
def crowd():
    return Slide(blood="leukemia").render((0, 0), (700, 900), 0.275)


def test_live_leaves_out_the_names_of_a_crowd(user, fields, crowd):
    live, segment = user.dock.live_layers, user.dock.session.analysis.segment
    for rgb in (fields[0], crowd, fields[0]):
        live.show(result := segment(wbc.Frame(rgb)))
        user.until(lambda: "cell types" in user.names)
        named = 0 if rgb is crowd else len(result.segmentation.cells)
        assert len(user.layers["cell types"].data) == named


def test_a_still_has_them_hidden_for_whoever_zooms_in(user, crowd):
    user.segment(user.viewer.add_image(crowd, name="crowd"))
    user.until(lambda: "crowd cell types" in user.names)
    types = user.layers["crowd cell types"]
    assert not types.visible
    types.visible = True
    assert len(types._view_text) == len(wbc.examine(crowd).cells) > 150


def test_an_overlay_file_has_only_their_outlines(tmp_path, crowd):
    write_overlay(tmp_path / "crowd.png", crowd, wbc.segment(crowd))
    assert np.all(wbc.read_image(tmp_path / "crowd.png") == 255, axis=-1).mean() < 0.001
