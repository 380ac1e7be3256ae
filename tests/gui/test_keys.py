import pytest
from qtpy.QtCore import Qt
from qtpy.QtTest import QTest
from qtpy.QtWidgets import QApplication


@pytest.fixture
def window(user):
    return user.show_window()


def press(key):
    QTest.keyClick(QApplication.focusWidget(), key)


def test_keys_run_live_snap_masks_stage_and_focus_whichever_layer_is_selected(user, window, cores):
    press(Qt.Key.Key_F5)
    user.next_result()
    masks = list(user.layers)[1:]
    user.layers.selection.active = user.layers["nucleus"]
    press(Qt.Key.Key_H)
    assert user.layers["live"].visible
    assert not any(layer.visible for layer in masks)
    press(Qt.Key.Key_H)
    assert all(layer.visible for layer in masks)

    press(Qt.Key.Key_Left)
    user.until(lambda: not user.dock.simulator.roam.value)
    x_um, y_um = cores[0].getXYPosition()
    for key in (Qt.Key.Key_Right, Qt.Key.Key_Right, Qt.Key.Key_Up, Qt.Key.Key_PageUp):
        press(key)
    user.until(lambda: user.dock.simulator.focus.value == 0.25)
    assert cores[0].getXYPosition() == pytest.approx((x_um + 2 * 6.336, y_um - 6.336))

    press(Qt.Key.Key_F6)
    user.until(lambda: "snap 1" in user.names)
    press(Qt.Key.Key_F5)
    user.until(lambda: not user.state.live)


def test_keys_are_left_to_a_text_field_until_enter(user, window, cores):
    user.live()
    exposure = user.dock.camera.exposure.native
    exposure.setFocus()
    press(Qt.Key.Key_Up)
    user.until(lambda: user.state.exposure_ms > 4)
    exposure.selectAll()
    QTest.keyClicks(exposure, "7")
    user.snap()  # news from the microscope must not spoil what is being typed
    press(Qt.Key.Key_Return)
    user.until(lambda: user.state.exposure_ms == 7)
    assert user.state.simulation.roaming
    QTest.keyClick(window, Qt.Key.Key_Up)
    user.until(lambda: not user.state.simulation.roaming)
    cores[0].setExposure(9)
    QTest.keyClick(window, Qt.Key.Key_Up)
    user.until(lambda: exposure.value() == 9)


def test_arrows_step_through_a_stack_when_the_simulator_is_not_live(user, window, fields):
    user.live()
    user.stop()
    user.layers.clear()
    user.viewer.add_image(fields)
    user.viewer.dims.set_point(0, 0)
    QTest.keyClick(user.viewer.window._qt_viewer, Qt.Key.Key_Right)
    assert user.viewer.dims.point[0] == 1


def test_floating_the_dock_keeps_live_and_closing_the_shown_window_ends_it(user, window, cores):
    user.live()
    user.dock.parent().setFloating(True)
    user.next_result()
    user.dock.parent().setFloating(False)
    user.next_result()
    assert len(cores) == 1
    user.viewer.close()
    assert cores[0].getLoadedDevices() == ("Core",)
