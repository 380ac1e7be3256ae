import os
import subprocess
import sys

from npe2 import PluginManifest

from napari_wbc.gui import open_viewer
from napari_wbc.microscope import DEMO_CAMERA
from napari_wbc.segmentation import segment


def test_it_opens_live_on_the_smear_first_and_on_the_last_microscope_after(make_user):
    for config, name in [(None, "Simulated"), (DEMO_CAMERA, "demo"), (None, "demo")]:
        user = make_user(*open_viewer(config, show=False))
        user.next_result()
        assert name in user.dock.camera.source.native.currentText()
        assert (user.state.simulation is not None) == (name == "Simulated")
        user.viewer.close()


def test_the_layer_controls_wait_until_a_layer_is_chosen(make_user):
    user = make_user(*open_viewer(show=False))
    controls = user.viewer.window._qt_viewer.dockLayerControls
    user.next_result()
    assert controls.isHidden()
    user.viewer.layers.selection.active = user.viewer.layers["nucleus"]
    assert not controls.isHidden()
    user.viewer.close()


def test_a_microscope_that_fails_never_falls_back_to_the_simulator(make_user, tmp_path, cores):
    user = make_user(*open_viewer(tmp_path / "gone.cfg", show=False))
    user.until_refused("gone.cfg")
    assert (user.names, cores) == ([], [])
    user.viewer.close()


def test_launch_paints_live_frames_and_exits_cleanly_when_the_window_is_closed(tmp_path):
    script = """
import napari
from qtpy.QtCore import QTimer
from napari.qt import get_qapp
from napari_wbc.gui import launch

def close_when_live():
    viewer = napari.current_viewer()
    if viewer and "nucleus" in viewer.layers:
        timer.stop()
        picture = viewer.screenshot(flash=False)
        print(picture.shape[1] > 400 and picture[..., :3].mean() > 50)
        napari.settings.get_settings().application.confirm_close_window = False
        viewer.window._qt_window.windowHandle().close()

timer = QTimer(get_qapp(), timeout=close_when_live)
timer.start(100)
launch()
"""
    environment = os.environ | {"NAPARI_CONFIG": str(tmp_path / "napari.yaml")}
    command = [sys.executable, "-c", script]
    run = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=300)
    assert (run.returncode, run.stdout.strip()) == (0, "True"), run.stderr
    assert "Traceback" not in run.stderr


def test_the_manifest_is_valid_and_each_simulated_sample_shows_white_cells(viewer):
    manifest = PluginManifest.from_distribution("napari-wbc")
    manifest.validate_imports()
    for key in ("simulated_field", "simulated_stack"):  # The others need a download.
        (layer,) = viewer.open_sample("napari-wbc", key)
        assert (layer.rgb, layer.scale[-1]) == (True, 0.11)
        assert all(segment(rgb).cells for rgb in layer.data.reshape(-1, *layer.data.shape[-3:]))
