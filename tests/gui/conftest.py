"""A real viewer with the real dock. The window is not shown, so nothing is painted."""

import threading
import time
from contextlib import contextmanager
from dataclasses import replace
from functools import partial

import napari
import numpy as np
import pytest
from napari.settings import NapariSettings
from qtpy.QtCore import Qt
from qtpy.QtGui import QDesktopServices
from qtpy.QtTest import QTest
from qtpy.QtWidgets import QApplication, QFileDialog

from napari_wbc.microscope import configs, devices
from napari_wbc.simulator import Slide
from napari_wbc.types import CellType
from napari_wbc.workflows import analysis
from tests.threads import assert_no_more_than


class User:
    """Works the dock by its controls, and waits for what they do."""

    def __init__(self, viewer, dock, qtbot, monkeypatch):
        self.viewer, self.dock, self.layers = viewer, dock, viewer.layers
        self._qtbot, self._monkeypatch = qtbot, monkeypatch
        self.heard, self.opened_urls = [], []
        monkeypatch.setattr(dock.count.sounds, "play", self.heard.append)
        monkeypatch.setattr(QDesktopServices, "openUrl", self.opened_urls.append)

    @property
    def names(self):
        return [layer.name for layer in self.layers]

    @property
    def shown(self):
        return self.dock.live_layers.shown

    @property
    def state(self):
        return self.dock.session.state

    @property
    def count(self):
        return self.dock.session.bench.count

    def show_window(self, *, canvas=False):
        """Shortcuts need an active window. Its canvas is slow to paint, so by default is not."""
        window = self.dock.window()
        self.viewer.window._qt_viewer.canvas.native.setVisible(canvas)
        self.viewer.show()
        self.viewer.window.set_geometry(0, 0, 1366, 768)
        window.activateWindow()
        self.until(window.isActiveWindow)
        self.dock.camera.live.native.setFocus()
        return window

    def press(self, key, modifier=Qt.KeyboardModifier.NoModifier):
        """A character, or the name of one of Qt's keys."""
        code = key if len(key) == 1 else getattr(Qt.Key, f"Key_{key}")
        QTest.keyClick(QApplication.focusWidget() or QApplication.activeWindow(), code, modifier)

    def click(self, widget, point=None):
        widget = getattr(widget, "native", widget)
        assert widget.isVisible() and widget.isEnabled()
        QTest.mouseClick(widget, Qt.MouseButton.LeftButton, pos=point or widget.rect().center())

    def type(self, field, text, *, enter=True):
        self.click(field)
        field.selectAll()
        field.insert(text) if hasattr(field, "insert") else QTest.keyClicks(field, text)
        if enter:
            self.press("Return")

    def save(self, button, path):
        self._monkeypatch.setattr(QFileDialog, "getSaveFileName", lambda *_: (str(path), ""))
        self.click(button)
        self.until(path.exists)

    def open_review(self):
        self.press("F8")
        window = self.dock.review.window
        self.until(lambda: window.isActiveWindow() and window.gallery.hasFocus())
        return window

    def click_cell(self, cell_id):
        gallery = self.dock.review.window.gallery
        ids = [cell and cell.id for _, cell in gallery.tiles.items]
        gallery.scrollTo(index := gallery.tiles.index(ids.index(cell_id)))
        self.click(gallery.viewport(), gallery.visualRect(index).center())

    def field_of(self, cell):
        """The review's picture of the chosen cell's field, once it takes clicks."""
        field, wanted = self.dock.review.window.field, cell.view.field
        self.until(lambda: not field.busy and field.shown and field.shown.field.id == wanted.id)
        return field

    def until(self, condition):
        """Returns with the condition true: no frame arrives between the check and the return."""
        deadline = time.monotonic() + 60
        stack = self.dock.live_layers.stack
        while stack.waiting or stack.revealing or not condition():
            assert time.monotonic() < deadline, f"Timed out; {self.dock.status.problem.value!r}"
            self._qtbot.wait(10)

    def until_said(self, line, words):
        self.until(lambda: words in line.value and not line.native.isHidden())

    def until_refused(self, words):
        self.until_said(self.dock.status.problem, words)
        assert "\n" not in self.dock.status.problem.value

    def choose(self, menu, text, path=None):
        """Pick from a menu, and answer its file dialog with `path`."""
        answer = str(path or "")
        self._monkeypatch.setattr(QFileDialog, "getOpenFileName", lambda *_: (answer, ""))
        self._monkeypatch.setattr(QFileDialog, "getExistingDirectory", lambda *_: answer)
        index = menu.native.findText(text)
        assert index >= 0, text
        menu.native.setCurrentIndex(index)
        menu.native.activated.emit(index)

    def load(self, config):
        self.choose(self.dock.camera.source, "Micro-Manager configuration…", config)

    @contextmanager
    def hearing(self, signal):
        """Ends once the signal has come, and so after the dock has followed it."""
        heard = []
        signal.connect(take := lambda: heard.append(True))
        yield
        self.until(lambda: heard)
        signal.disconnect(take)

    def next_result(self):
        with self.hearing(self.dock.session.live_result):
            pass

    def live(self):
        assert self.dock.camera.live.text == "Live"
        self.dock.camera.live.native.click()
        self.next_result()

    def stop(self):
        assert self.dock.camera.live.text == "Stop camera"
        self.dock.camera.live.native.click()
        self.until(lambda: self.dock.camera.live.text == "Live")

    def snap(self):
        return self._new_layers(self.dock.camera.snap, "snap")[0]

    def segment(self, layer):
        self.layers.selection.active = layer
        return self._new_layers(self.dock.segment, "")

    def show_steps(self, layer):
        self.layers.selection.active = layer
        return self._new_layers(self.dock.methods.steps, "1. ")

    def assert_live_is_one_frame(self):
        image, *masks = self.dock.live_layers.layers[:4]
        size_um = self.shown.frame.pixel_size_um
        expected = analysis.segment(image.data, pixel_size_um=size_um, method=self.shown.method)
        for layer, name in zip(masks, ("rbc", "cytoplasm", "nucleus"), strict=True):
            assert np.array_equal(layer.data, getattr(expected, name))
            assert layer.contour == 0
        for layer in (image, *masks):
            trusted_um = None if expected.warning else size_um
            assert tuple(layer.scale) == (trusted_um or 1,) * 2
            assert str(layer.units[0]) == ("micrometer" if trusted_um else "pixel")
        for layer in masks[1:]:
            assert list(layer.features.get("area_px", [])) == [c.area_px for c in expected.cells]

    def _new_layers(self, button, prefix):
        before = list(self.layers)

        def new():
            return [layer for layer in self.layers if layer not in before]

        button.native.click()
        self.until(lambda: any(layer.name.startswith(prefix) for layer in new()))
        return [layer for layer in new() if layer not in self.dock.live_layers.layers]


@pytest.fixture(scope="session", autouse=True)
def _own_napari_settings():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("napari.settings._SETTINGS", NapariSettings(config_path=None))
        yield


@pytest.fixture(autouse=True)
def cores(qapp, home, monkeypatch):
    """Every core that a test loads. No test may leave a device open or a thread running."""
    loaded, load, threads = [], configs.load, set(threading.enumerate())
    monkeypatch.setattr(configs, "load", lambda config: loaded.append(load(config)) or loaded[-1])
    yield loaded
    assert all(core.getLoadedDevices() == ("Core",) for core in loaded)
    assert_no_more_than(threads)


@pytest.fixture
def viewer(cores):
    viewer = napari.Viewer(show=False)
    yield viewer
    viewer.close()


@pytest.fixture
def make_user(qtbot, monkeypatch):
    return lambda viewer, dock: User(viewer, dock, qtbot, monkeypatch)


@pytest.fixture
def user(viewer, make_user):
    return make_user(viewer, viewer.window.add_plugin_dock_widget("napari-wbc")[1])


@pytest.fixture
def stand(monkeypatch):
    """Gives the simulated slide on its stage. It stays in place when the camera is reopened."""
    slide = devices.SlideOnStage()
    monkeypatch.setattr(devices, "SlideOnStage", lambda: slide)
    return slide


@pytest.fixture(scope="session")
def fields():
    """Three fields at 0.15 µm a pixel, each with a white cell in the middle."""
    slide = Slide()
    cells = slide.white_cells_near((0, 0), 400)[:3]
    return np.array([slide.render(cell.position_um, (300, 400), 0.15) for cell in cells])


@pytest.fixture
def type_cells(monkeypatch):
    """Gives every cell one type, so that these tests do not hang on what the network thinks."""
    methods = {"segment": analysis.segment, "examine": analysis.examine}

    def type_as(cell_type: CellType, unsure):
        def typed(original, *args, **kwargs):
            found = original(*args, **kwargs)
            cells = (replace(cell, cell_type=cell_type, unsure=unsure) for cell in found.cells)
            return replace(found, cells=tuple(cells))

        for name, method in methods.items():
            monkeypatch.setattr(analysis, name, partial(typed, method))

    return type_as
