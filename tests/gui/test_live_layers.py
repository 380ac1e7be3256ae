import numpy as np
import pytest
from napari.layers import Points
from napari.utils.notifications import notification_manager

from napari_wbc.types import CellType, Frame, Method


def points_of(user):
    return [layer for layer in user.layers if isinstance(layer, Points)]


@pytest.mark.parametrize("source", ["Simulated smear", "Micro-Manager demo camera"])
def test_deleted_layers_come_back_and_renamed_ones_stay_in_use(user, source):
    user.choose(user.dock.camera.source, source)
    user.live()
    names = user.names[:4]
    for name in names:
        user.layers.remove(name)
        user.next_result()
        assert user.names[:4] == names
        user.assert_live_is_one_frame()
    user.layers.clear()
    user.next_result()
    user.layers["nucleus"].name = "kernel"
    user.layers["live"].name = "camera"
    user.choose(user.dock.camera.objective, "60x")
    user.until(lambda: user.layers["kernel"].scale[0] == 0.1833)
    assert user.names[:4] == ["camera", "RBC", "cytoplasm", "kernel"]
    user.assert_live_is_one_frame()


def test_a_users_layers_and_arrays_are_left_alone(user):
    own = user.viewer.add_labels(np.full((864, 1152), 7, np.uint16), name="nucleus")
    user.live()
    user.layers["RBC"].data = own.data
    user.until(lambda before=user.shown: user.shown is not before)
    user.assert_live_is_one_frame()
    assert user.layers["nucleus"] is own
    assert (own.data == 7).all()


@pytest.mark.parametrize("edit", ["paint", "features"])
def test_edits_to_a_stopped_frame_are_kept_with_their_image(user, edit):
    user.live()
    image, nucleus = user.layers["live"], user.layers["nucleus"]
    assert not nucleus.editable
    user.stop()
    assert nucleus.editable
    if edit == "paint":
        nucleus.paint((20, 20), 99)
    else:
        nucleus.features["comment"] = "look again"
    pixels, labels, features = image.data.copy(), nucleus.data.copy(), nucleus.features.copy()
    user.live()
    user.until(lambda before=user.shown: user.shown is not before)
    assert np.array_equal(user.layers["edited live"].data, pixels)
    assert np.array_equal(user.layers["edited nucleus"].data, labels)
    assert user.layers["edited nucleus"].features.equals(features)
    user.assert_live_is_one_frame()


def test_other_plugins_hear_of_the_last_frame_when_live_stops(user):
    user.live()
    heard = []
    user.layers["nucleus"].events.data.connect(lambda event: heard.append(event.value))
    user.stop()
    assert np.array_equal(heard[-1], user.shown.segmentation.nucleus)


def test_a_still_slide_keeps_its_result_until_something_changes(user, stand):
    stand.roaming = False
    user.live()
    still = user.shown
    user.layers.remove("RBC")
    for _ in range(5):
        user.next_result()
    assert user.shown is still
    user.assert_live_is_one_frame()
    user.dock.simulator.focus.value = 0.25
    user.until(lambda: user.shown is not still)


def test_masks_hide_with_their_image_so_they_never_lie_on_another(user):
    user.live()
    image, rbc, *white = list(user.layers)[:4]
    rbc.visible = False
    image.visible = False
    assert not any(layer.visible for layer in user.layers)
    image.visible = True
    assert [layer.visible for layer in (rbc, *white)] == [False, True, True]


def test_the_view_fits_an_image_opened_beside_live_and_live_when_it_starts_again(user, fields):
    camera = user.viewer.scene.camera
    user.live()
    user.stop()
    user.viewer.add_image(fields, units=("pixel", "nm", "nm"))
    assert camera.center[1:] == pytest.approx((150, 200), abs=1)
    assert 0.9 < max(np.multiply((300, 400), camera.zoom) / user.viewer.canvas.size) < 1
    user.live()
    assert camera.center[1:] == pytest.approx((432 * 110, 576 * 110), abs=110)
    user.stop()
    user.snap()
    assert camera.center[1:] == pytest.approx((432 * 110, 576 * 110), abs=110)


def test_a_picture_in_pixels_and_live_are_shown_in_turn_without_a_warning(user, fields):
    heard = []
    notification_manager.notification_ready.connect(hear := lambda note: heard.append(note.message))
    draw_units = user.viewer.window._qt_viewer.canvas._update_world_units
    user.live()
    user.stop()
    picture = user.viewer.add_image(fields[0])
    draw_units()
    user.live()
    assert (picture.visible, heard) == (False, [])
    user.viewer.add_image(fields[0], units=("um", "um"))
    draw_units()
    notification_manager.notification_ready.disconnect(hear)
    assert "Inconsistent units" in heard[0]


def test_a_frame_whose_scale_is_in_doubt_hides_no_image_of_the_user(user, fields):
    live, segment = user.dock.live_layers, user.dock.session.analysis.segment
    own = user.viewer.add_image(fields[0], units=("um", "um"))
    for pixel_size_um in (0.15, 1.5, 0.15):
        live.show(segment(Frame(fields[0], pixel_size_um)))
        user.until(lambda: live.image)
    assert own.visible


def test_a_method_that_does_not_type_shows_no_types(user):
    user.choose(user.dock.methods.method, Method.KMEANS.value)
    user.live()
    user.snap()
    user.until(lambda: user.shown.segmentation.cells)
    assert points_of(user) == []


def test_types_follow_the_frame_in_one_points_layer(user, type_cells):
    type_cells(CellType.IMMATURE_GRANULOCYTE, unsure=False)
    user.live()
    user.until(lambda: user.shown.segmentation.cells)
    (points,) = points_of(user)
    assert set(points.text.values) == {"immature granulocyte"}
    type_cells(CellType.BLAST, unsure=True)
    user.until(lambda: "blast?" in points.text.values)
    cells = user.shown.segmentation.cells
    assert list(points.text.values) == ["blast?"] * len(cells)
    assert np.abs(points.data - [cell.centroid for cell in cells]).max() < 200
    assert tuple(points.scale) == (0.11, 0.11)
    user.dock.camera.exposure.value = 200
    user.until(lambda: user.shown.segmentation.reason)
    assert (points_of(user), len(points.data)) == ([points], 0)
    user.dock.camera.exposure.value = 4
    user.until(lambda: len(points.data))
    assert set(points.text.values) == {"blast?"}


def test_the_layers_come_one_at_a_time_and_need_no_second_frame(user, fields):
    live = user.dock.live_layers
    live.show(user.dock.session.analysis.segment(Frame(fields[0], 0.15)))
    assert user.names == ["live"]
    user.until(lambda: not live.stack.waiting)
    assert user.names == ["live", "RBC", "cytoplasm", "nucleus", "cell types"]
    assert user.layers.selection == {live.image}
    user.assert_live_is_one_frame()


def test_hidden_types_that_lose_a_cell_break_nothing(user, fields):
    live, segment = user.dock.live_layers, user.dock.session.analysis.segment
    live.show(segment(Frame(np.hstack(fields), 0.15)))
    user.until(lambda: not live.stack.waiting)
    live.stack.set_overlays_visible(False)
    types = user.layers["cell types"]
    assert len(types.data) >= 3
    live.show(segment(Frame(np.hstack([fields[0][:, :100]] * 8 + [fields[0]]), 0.15)))
    assert 0 < len(types.data) < 3
    live.stop()
    user.viewer.add_image(fields[0])
    assert len(types._view_text) == len(types.data)
