import math
import re
from types import SimpleNamespace

import numpy as np
import pytest

from napari_wbc.microscope import DEMO_CAMERA
from napari_wbc.simulator import Film


def type_in(field, text):
    field.setText(text)
    field.setModified(True)
    field.editingFinished.emit()


def test_set_up_by_its_buttons_and_found_again_at_the_next_start(user, stand, told):
    panel, bar = user.dock.setup, user.viewer.canvas.overlays.scale_bar
    user.live()
    user.until(lambda: bar.visible)
    user.dock.camera.exposure.value = 40
    user.until(lambda: user.state.exposure_ms == 40)
    panel.auto.native.click()
    user.until_said(panel.doing, "The exposure is 3.")
    panel.empty.native.click()
    user.until_refused("cells in view")
    user.until(lambda: user.shown.segmentation.rbc_count)  # An overexposed frame is blank too.
    stand.change(film=Film(-math.inf, -9000))
    user.until(lambda: "blank" in (user.shown.segmentation.reason or ""))
    panel.empty.native.click()
    user.until_said(panel.flat, "flat field: set for 100x")
    user.until(lambda: np.ptp(user.layers["live"].data.mean(axis=0)) < 2)
    type_in(panel.pixel_size, "0,12")
    user.until(lambda: user.layers["live"].scale[0] == 0.12)
    type_in(panel.pixel_size, "12 pixels")
    user.until_refused("is not a length")
    panel.scale_bar.native.click()
    user.until(lambda: not bar.visible)
    before = user.state
    user.dock.session.close()
    user.live()
    assert (user.state.setup, user.state.exposure_ms) == (before.setup, before.exposure_ms)
    assert (panel.pixel_size.text(), user.state.has_flat_field, len(told)) == ("0.12 µm", True, 2)
    panel.remove.native.click()
    user.until_said(panel.flat, "not set")


def test_the_flat_field_of_a_moving_slide_can_be_cancelled(user):
    panel = user.dock.setup
    user.live()
    panel.moving.native.click()
    user.until(lambda: re.search(r" ([3-9]|\d\d) of 48", panel.doing.value))
    user.next_result()
    panel.cancel.native.click()
    user.until(lambda: panel.doing.value == "")
    assert user.state.live and not user.state.has_flat_field


def test_a_line_on_the_picture_gives_the_pixel_size(user):
    panel = user.dock.setup
    user.live()
    panel.measure.native.click()
    panel.apply.native.click()
    user.until_refused("Drag a line")
    assert not user.viewer.scene.camera.mouse_pan
    line = user.layers.selection.active
    mouse = SimpleNamespace(type="mouse_move", position=(11, 11))
    next(drag := line.mouse_drag_callbacks[-1](line, mouse))
    mouse.position = (11 + 480 * 0.11, 11 + 640 * 0.11)
    next(drag)
    panel.length.setText("0.1 mm")
    panel.apply.native.click()
    user.until(lambda: user.state.pixel_size_um == pytest.approx(0.125))
    assert "micrometer" not in user.names


def test_a_bayer_camera_works_once_its_pattern_is_chosen(user, tmp_path):
    (config := tmp_path / "raw.cfg").write_text(DEMO_CAMERA.read_text().replace("32bitRGB", "8bit"))
    user.load(config)
    user.dock.camera.live.native.click()
    user.until_refused("choose its Bayer pattern under Set-up")
    user.choose(user.dock.setup.colors, "Bayer pattern GRBG")
    user.live()
    assert user.layers["live"].data.shape == (600, 800, 3)
    assert user.dock.scan.section.isHidden()


def test_a_turret_turned_in_silence_is_told_and_low_power_pauses_the_count(user, stand):
    stand.roaming = False
    user.live()
    bar, with_wrong_frames = user.viewer.canvas.overlays.scale_bar, []
    user.until(lambda: bar.visible)
    user.dock.session.live_result.connect(
        lambda result: result.pixel_size_um or with_wrong_frames.append(bar.visible)
    )
    stand.pixel_size_um = 0.275
    user.until_said(user.dock.status.remark, "fit the 40x objective, not the 100x")
    assert set(with_wrong_frames) == {False}
    user.choose(user.dock.camera.objective, "20x")
    user.until(lambda: user.shown.frame.pixel_size_um == 0.55)
    user.dock.count.start.native.click()
    user.until(lambda: user.count and "too small to type" in user.count.observation.message)
    assert user.count.differential.white_count == 0


def test_another_blood_can_be_put_on(user, stand):
    user.live()
    user.choose(user.dock.simulator.blood, "Leukaemia")
    user.until(lambda: len(user.shown.segmentation.cells) > 12)


def test_a_scan_is_paused_ended_and_its_cells_are_found_again(user, stand, told, true_cell):
    panel, scanner = user.dock.scan, user.dock.session.scanner
    user.show_window()
    stand.move_to((400, 300))
    user.live()
    panel.corner.native.click()
    user.until(lambda: scanner.corner_um == (400, 300))
    stand.move_to((0, 0))
    user.next_result()
    assert (stand.position_um, stand.focus_um) == ((0, 0), 0)
    user.click(panel.section.heading)
    panel.scan.native.click()
    user.until(lambda: scanner.resumable)
    user.until(lambda: panel.bar.visibleRegion().boundingRect() == panel.bar.rect())
    user.dock.count.start.native.click()
    user.until(lambda: panel.scan.text == "Go on")
    assert user.count.paused and not user.state.live
    panel.scan.native.click()
    user.until_said(panel.text, "reached the edge of its area")
    user.until(lambda: panel.scan.text == "Scan")
    cells = user.count.differential.cells
    truths = [true_cell(cell.view) for cell in cells]
    assert len(set(truths)) == len(cells) > 20
    places_um = np.array([truth.position_um for truth in truths])
    assert (places_um > -70).all() and (places_um < (470, 350)).all()
    window = user.open_review()
    user.click_cell(cells[5].id)
    user.click(window.go_back)
    user.until(lambda: user.state.live)
    assert math.dist(stand.position_um, truths[5].position_um) < 2
    assert told == []
