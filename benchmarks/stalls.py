"""The longest that the window goes unanswered: live, counting, and with snaps and files.

The window is not shown, so painting is left out. The machine must be idle: a stall includes any
wait for a core or for the interpreter, and "its own work" does not. It fails over 100 ms.

xvfb-run -a uv run --extra pyqt6 python benchmarks/stalls.py
"""

import argparse
import gc
import os
import sys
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
from napari_wbc.io.folders import HOME_VARIABLE
from napari_wbc.microscope.specimens import SENSOR_SHAPE
from napari_wbc.simulator import Slide
from napari_wbc.types import Frame
from napari_wbc.workflows.sources import DEMO

FIELDS = {3: ((1542, 2080), 70), 20: ((3648, 5472), 180)}
HEADING = "| {} | Longest stall, ms | Its own work, ms | Done in, s |\n|---|---|---|---|"
MOST_STALL_MS = 100
TIMEOUT_S = 120
too_long: list[str] = []


def report(name: str, start: Callable[[], object], is_done: Callable[[], object]) -> None:
    """A timer that should fire every millisecond: the longest wait for it is the stall."""
    ticks, started = [(time.perf_counter(), time.thread_time())], []
    loop, timer = QEventLoop(), QTimer()

    def tick() -> None:
        ticks.append((time.perf_counter(), time.thread_time()))
        if (started and is_done()) or ticks[-1][0] - ticks[0][0] > TIMEOUT_S:
            loop.quit()

    timer.setTimerType(Qt.TimerType.PreciseTimer)
    timer.timeout.connect(tick)
    timer.start(1)
    QTimer.singleShot(0, lambda: started.append(start()))
    loop.exec()
    timer.stop()
    tick()
    stall_ms, own_ms = 1000 * np.diff(ticks, axis=0).max(axis=0)
    if not is_done():
        raise TimeoutError(f"{name} did not finish.")
    print(f"| {name} | {stall_ms:.0f} | {own_ms:.0f} | {ticks[-1][0] - ticks[0][0]:.2f} |")
    too_long.extend([name] * bool(stall_ms > MOST_STALL_MS))


def finish() -> None:
    sys.exit(f"Over {MOST_STALL_MS} ms: {'; '.join(too_long)}." if too_long else None)


def after(seconds: float) -> Callable[[], bool]:
    end_s = time.perf_counter() + seconds
    return lambda: time.perf_counter() > end_s


def measure_live(viewer: napari.Viewer, dock: Dock) -> None:
    """It must come first, so as to meet whatever is loaded on first use."""
    session, layers = dock.session, viewer.layers
    report("Load the smear, and go live", dock.camera.live.native.click, lambda: len(layers) > 4)
    report("Start a count", dock.count.start.native.click, lambda: "counted" in layers)
    report("Count for 5 s", lambda: None, after(5))
    report("A full garbage collection", gc.collect, lambda: True)
    report("Next slide", dock.count.next_slide, lambda: not dock.count.next.enabled)
    report(
        "Load the demo camera",
        lambda: session.open(DEMO, live=True),
        lambda: layers["live"].data.shape[:2] != SENSOR_SHAPE,
    )
    report("Stop", dock.camera.live.native.click, lambda: not session.live)
    layers.clear()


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
    report("Show a frame", lambda: dock.live_layers.show(result), lambda: len(layers) == 5)
    path = folder / "live.ome.tif"
    layers.selection.active, panel.format.value = dock.live_layers.image, Format.OME_TIFF
    with mock.patch.object(QFileDialog, "getSaveFileName", return_value=(str(path), "")):
        report("Save Live's layers", panel.save.native.click, path.exists)
    report("Hand Live's layers back", dock.live_layers.stop, lambda: True)
    layers.clear()


def main(home: Path) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--megapixels", type=int, choices=FIELDS, nargs="*", default=[*FIELDS])
    sizes = parser.parse_args().megapixels
    os.environ[HOME_VARIABLE] = str(home)
    napari.settings._SETTINGS = napari.settings.NapariSettings(config_path=None)
    viewer = napari.Viewer(show=False)
    dock = viewer.window.add_plugin_dock_widget("napari-wbc")[1]
    print(HEADING.format("Live"))
    measure_live(viewer, dock)
    slide = Slide(seed=11)
    place = slide.white_cells_near((0, 0), 400)[0].position_um
    for megapixels in sizes:
        shape, rbc_px = FIELDS[megapixels]
        frame = Frame(slide.render(place, shape, 7.5 / rbc_px), 7.5 / rbc_px)
        print(HEADING.format(f"{megapixels} megapixels"))
        measure(viewer, dock, frame, Path(tempfile.mkdtemp(dir=home)))
    viewer.close()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as home:
        main(Path(home))
    finish()
