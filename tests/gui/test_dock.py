"""Live, Snap and sources, against both cameras."""

import shutil
import threading

import numpy as np
import pytest
from pymmcore_plus import CMMCorePlus
from qtpy.QtCore import QEvent
from qtpy.QtWidgets import QApplication

from napari_wbc.gui import Dock
from napari_wbc.gui.controls import Section
from napari_wbc.io import image_files, read_image
from napari_wbc.microscope import DEMO_CAMERA, configs
from napari_wbc.types import DEFAULT_METHOD, Method
from napari_wbc.workflows import analysis
from tests.threads import assert_no_more_than

SMEAR, DEMO = "Simulated smear", "Micro-Manager demo camera"
LIVE_NAMES = ["live", "RBC", "cytoplasm", "nucleus"]

both_cameras = pytest.mark.parametrize("source", [SMEAR, DEMO])


def test_opening_the_dock_opens_no_camera_and_offers_every_method(user, cores):
    assert (cores, user.names) == ([], [])
    assert user.dock.camera.source.native.currentText() == SMEAR
    assert user.dock.methods.method.choices == tuple(Method)
    assert user.dock.methods.method.value == DEFAULT_METHOD


def test_live_reuses_its_layers_and_reports_counts_and_rates(user):
    user.live()
    layers = list(user.layers)[:4]
    assert user.names[:4] == LIVE_NAMES
    user.until(lambda: max(user.layers["nucleus"].features.get("area_um2", []), default=0) > 30)
    for _ in range(4):
        user.until(lambda before=user.shown: user.shown is not before)
        user.assert_live_is_one_frame()
    assert list(user.layers)[:4] == layers
    user.until_said(user.dock.status.figures, "red cells\nCamera ")


def test_the_dock_says_why_the_layers_are_empty_and_what_the_demo_camera_shows(user):
    user.live()
    user.dock.camera.exposure.value = 200
    user.until(lambda: user.shown.frame.rgb.mean() > 245)
    user.until_said(user.dock.status.remark, user.shown.segmentation.reason)
    assert not any(user.layers[name].data.any() for name in LIVE_NAMES[1:])
    user.choose(user.dock.camera.source, DEMO)
    user.until_said(user.dock.status.caption, "test pattern")


@both_cameras
def test_snap_and_live_in_any_order_never_touch_a_snap(user, source):
    user.choose(user.dock.camera.source, source)
    kept = []
    for action in ["snap", "live", "snap", "stop", "snap", "snap", "live", "stop", "live"]:
        if image := getattr(user, action)():
            group = [layer for layer in user.layers if layer.name.startswith(image.name)]
            kept += [(layer, layer.data.copy()) for layer in group]
            assert (user.layers[-1] in group) != user.state.live
        if user.state.live:
            user.next_result()
            user.assert_live_is_one_frame()
            live = user.dock.live_layers.layers
            assert list(user.layers)[-len(live) :] == live
    assert {"snap 1", "snap 2 RBC", "snap 3 cytoplasm", "snap 4 nucleus"} <= set(user.names)
    assert all(layer.visible and np.array_equal(layer.data, data) for layer, data in kept)


@both_cameras
def test_settings_change_while_live(user, cores, source):
    user.choose(user.dock.camera.source, source)
    user.live()
    user.dock.camera.exposure.value = 8
    user.choose(user.dock.camera.objective, "60x")
    user.until(lambda: user.shown.frame.pixel_size_um == 0.1833)
    assert cores[0].getExposure() == 8
    user.assert_live_is_one_frame()


def test_every_method_can_be_chosen_while_live(user):
    user.live()
    for method in Method:
        user.choose(user.dock.methods.method, method.value)
        user.until(lambda method=method: user.shown.method == method)
        user.assert_live_is_one_frame()
        typed = [cell for cell in user.shown.segmentation.cells if cell.cell_type != "unknown"]
        assert sum(len(layer.data) for layer in list(user.layers)[4:]) == len(typed)


def test_the_simulators_controls_act_on_the_camera(user, cores):
    user.live()
    panel = user.dock.simulator
    panel.roam.native.click()
    panel.focus.value = 1.5
    user.choose(panel.stain, panel.stain.native.itemText(1))
    user.until(lambda: user.state.simulation.stain == panel.stain.choices[1])
    assert (cores[0].getProperty("Camera", "Roam"), cores[0].getPosition()) == (0, 1.5)


def test_another_configuration_takes_over_while_live(user, cores):
    user.live()
    layers = list(user.layers)[:4]
    for source, shape in [(DEMO, (600, 800, 3)), (SMEAR, (864, 1152, 3))]:
        user.choose(user.dock.camera.source, source)
        user.until(lambda shape=shape: layers[0].data.shape == shape)
        user.assert_live_is_one_frame()
        assert cores[-2].getLoadedDevices() == ("Core",)
    assert list(user.layers)[:4] == layers


def test_each_bad_source_gets_a_sentence_and_the_dock_stays_usable(user, tmp_path):
    (tmp_path / "broken.cfg").write_text("Device,Camera")
    (tmp_path / "grey.cfg").write_text(DEMO_CAMERA.read_text().replace("32bitRGB", "8bit"))
    user.live()
    user.load(None)  # the dialog is cancelled
    assert user.dock.camera.source.native.currentText() == SMEAR
    for name, words in [("missing", "No such file"), ("broken", "Line 1")]:
        user.load(tmp_path / f"{name}.cfg")
        user.until_refused(words)
        user.until(lambda: user.state is None)
        user.dock.camera.snap.native.click()
        user.until_refused(words)
    user.load(tmp_path / "grey.cfg")
    user.dock.camera.snap.native.click()
    user.until_refused("grey or")
    user.choose(user.dock.camera.source, "Folder of images…", tmp_path)
    user.until_refused("no images")
    user.choose(user.dock.camera.source, SMEAR)
    user.live()
    assert user.dock.status.problem.native.isHidden()


def test_faults_of_camera_and_worker_are_told_and_live_goes_on(user, cores, monkeypatch):
    user.live()
    cores[0].stopSequenceAcquisition()
    user.until_refused("stopped sending frames")
    user.until(lambda: not user.state.live)
    user.live()
    with monkeypatch.context() as patch:
        patch.setattr(analysis, "segment", lambda *_, **__: 1 / 0)
        user.until_refused("division by zero")
    user.until(lambda before=user.shown: user.shown is not before)
    user.assert_live_is_one_frame()


def test_the_gui_thread_neither_segments_nor_talks_to_the_core(user, monkeypatch):
    threads = {}

    def note(module, name):
        function = getattr(module, name)

        def noted(*args, **kwargs):
            threads.setdefault(name, set()).add(threading.current_thread())
            return function(*args, **kwargs)

        monkeypatch.setattr(module, name, noted)

    for module, name in [(analysis, "segment"), (configs, "load"), (configs, "unload")]:
        note(module, name)
    user.live()
    user.segment(user.snap())
    user.viewer.close()
    assert len(threads["load"] | threads["unload"]) == 1
    assert threading.main_thread() not in threads["segment"] | threads["load"]


@both_cameras
@pytest.mark.parametrize("how", ["dock's button", "dock", "window", "viewer"])
def test_closing_while_live_frees_the_camera_and_ends_the_threads(user, cores, source, how):
    user.dock.session.close()
    threads = set(threading.enumerate())
    user.choose(user.dock.camera.source, source)
    user.live()
    user.dock.camera.snap.native.click()
    holder = user.dock.parent()
    closers = {"dock": holder.close, "window": holder.parent().close, "viewer": user.viewer.close}
    closers.get(how, holder.title.close_button.click)()
    assert cores[0].getLoadedDevices() == ("Core",)
    assert_no_more_than(threads)
    if how == "window":
        user.viewer.window._teardown()
        del user.viewer.window._qt_window  # as Viewer.close does
    QApplication.processEvents()
    QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)


def test_a_closed_dock_can_be_opened_again(user, make_user):
    user.live()
    layers = list(user.layers)[:4]
    user.dock.parent().close()
    user.dock.parent().show()
    user.live()
    user.viewer.window.remove_dock_widget(user.dock)
    again = make_user(user.viewer, user.viewer.window.add_plugin_dock_widget("napari-wbc")[1])
    again.live()
    again.assert_live_is_one_frame()
    assert list(user.layers)[:4] == layers


def test_a_borrowed_core_is_used_and_left_loaded(viewer, make_user):
    core = CMMCorePlus()
    core.loadSystemConfiguration(DEMO_CAMERA)
    user = make_user(viewer, Dock(viewer, core))
    viewer.window.add_dock_widget(user.dock)
    user.live()
    assert core.isSequenceRunning()
    user.choose(user.dock.camera.source, SMEAR)
    user.until(lambda: user.shown.segmentation.cells)
    assert not core.isSequenceRunning()
    user.choose(user.dock.camera.source, "Core already in use")
    user.until(lambda: user.shown.frame.rgb.shape == (600, 800, 3))
    viewer.close()
    assert not core.isSequenceRunning()
    assert core.snap().shape == (600, 800, 3)
    configs.unload(core)


def test_real_images_through_the_camera_give_what_segment_gives(user, data, tmp_path):
    for name in ("bccd", "krd", "raabin", "cellavision"):
        path = image_files(data / name / "images")[0]
        shutil.copy(path, tmp_path / f"{name}{path.suffix}")
    user.choose(user.dock.camera.source, "Folder of images…", tmp_path)
    user.dock.session.simulate(lambda simulation: simulation.set_roaming(False))
    user.live()
    for path in image_files(tmp_path):
        rgb = read_image(path)
        while not np.array_equal(user.layers["live"].data, rgb):
            before = user.shown
            user.dock.session.simulate(lambda simulation: simulation.step(1, 0))
            user.until(lambda before=before: user.shown is not before)
        user.assert_live_is_one_frame()
        assert user.layers["nucleus"].data.any()
        user.until_said(user.dock.status.caption, path.name)
        assert np.array_equal(user.snap().data, rgb)


@pytest.mark.parametrize("theme", ["dark", "light"])
def test_the_dock_fits_a_narrow_column_of_a_laptop(user, tmp_path, theme):
    user.viewer.theme = theme
    user.load(tmp_path / f"<b>{'long' * 40}.cfg")
    user.until_refused("<b>long")
    user.choose(user.dock.camera.source, SMEAR)
    user.until(lambda: user.state)
    user.dock.session.failed.emit("A sentence of some length. " * 5)
    for section in user.dock.findChildren(Section):
        section.heading.setChecked(True)
    user.dock.session.bench.start("long" * 40, by_hand=True)
    user.until(lambda: user.dock.count.start.text == "Pause")
    user.show_window()
    assert user.dock.minimumSizeHint().width() <= 330
    assert user.dock.minimumSizeHint().height() <= 500
    for index in range(user.dock.tabs.count()):
        assert user.dock.tabs.widget(index).widget().minimumSizeHint().width() <= 305
