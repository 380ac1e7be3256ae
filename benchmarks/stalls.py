"""The longest that the window goes unanswered while snaps are added, painted, saved and opened.

The window is not shown, so painting is left out. The machine must be idle. Python's own full
collections stop any napari now and then, so the stalls are given with and without them.

xvfb-run -a uv run --extra pyqt6 python benchmarks/stalls.py
"""

import argparse
import gc
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from unittest import mock

import napari
import napari.settings
import numpy as np
from qtpy.QtCore import QEventLoop, Qt, QTimer
from qtpy.QtWidgets import QFileDialog

from napari_wbc.gui import Dock
from napari_wbc.io.exports import Format
from napari_wbc.io.exports.writing import SUFFIXES
from napari_wbc.simulator import Slide
from napari_wbc.types import Frame

FIELDS = {3: ((1542, 2080), 70), 20: ((3648, 5472), 180)}


def report(name: str, start: Callable[[], object], is_done: Callable[[], object]) -> None:
    """A timer that should fire every millisecond: the longest wait for it is the stall."""
    ticks, collecting_s = [(time.perf_counter(),) * 2], 0.0
    loop, timer = QEventLoop(), QTimer()

    def collection(phase: str, _: object) -> None:
        nonlocal collecting_s
        collecting_s += time.perf_counter() * (1 if phase == "stop" else -1)

    def tick() -> None:
        ticks.append((now := time.perf_counter(), now - collecting_s))
        if is_done():
            loop.quit()

    timer.setTimerType(Qt.TimerType.PreciseTimer)
    timer.timeout.connect(tick)
    timer.start(1)
    QTimer.singleShot(0, start)
    gc.callbacks.append(collection)
    loop.exec()
    gc.callbacks.remove(collection)
    timer.stop()
    tick()
    stall_ms, own_ms = 1000 * np.diff(ticks, axis=0).max(axis=0)
    print(f"| {name} | {stall_ms:.0f} | {own_ms:.0f} | {ticks[-1][0] - ticks[0][0]:.2f} |")


def measure(viewer: napari.Viewer, dock: Dock, frame: Frame, folder: Path) -> None:
    layers, panel = viewer.layers, dock.exports
    result = dock.session.analysis.segment(frame)
    for count in (5, 10):
        report(
            f"Add snap {count // 5}",
            lambda: dock.session.snapped.emit(result),
            lambda count=count: len(layers) == count,
        )
    nucleus = layers["snap 2 nucleus"]
    report("Choose the brush", lambda: setattr(nucleus, "mode", "paint"), lambda: True)
    report(
        "Paint a cell, and measure it",
        lambda: nucleus.paint((200, 200), 999),
        lambda: 999 in set(nucleus.features["label"]),
    )
    for kind in Format:
        path = folder / f"dock{SUFFIXES[kind][0]}"
        panel.format.value = kind
        with mock.patch.object(QFileDialog, "getSaveFileName", return_value=(str(path), "")):
            report(f"Save {kind} from the dock", panel.save.native.click, path.exists)
    layers.selection = set(layers[5:])
    path = folder / "menu.ome.tif"
    report("File > Save", lambda: layers.save(str(path), selected=True), path.exists)
    layers.clear()
    with mock.patch.object(QFileDialog, "getOpenFileName", return_value=(str(path), "")):
        report("Open from the dock", panel.open.native.click, lambda: len(layers) == 5)
    layers.clear()
    report("File > Open", lambda: viewer.open(path, plugin="napari-wbc"), lambda: len(layers) == 4)
    layers.clear()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--megapixels", type=int, choices=FIELDS, nargs="+", default=[*FIELDS])
    napari.settings._SETTINGS = napari.settings.NapariSettings(config_path=None)
    viewer = napari.Viewer(show=False)
    dock = viewer.window.add_plugin_dock_widget("napari-wbc")[1]
    slide = Slide(seed=11)
    place = slide.white_cells_near((0, 0), 400)[0].position_um
    for megapixels in parser.parse_args().megapixels:
        shape, rbc_px = FIELDS[megapixels]
        frame = Frame(slide.render(place, shape, 7.5 / rbc_px), 7.5 / rbc_px)
        print(f"| {megapixels} megapixels | Longest stall, ms | Less collections | In all, s |")
        with tempfile.TemporaryDirectory() as folder:
            measure(viewer, dock, frame, Path(folder))
    viewer.close()


if __name__ == "__main__":
    main()
