"""Retake count.webp, screenshot.png and review.png, from one count of the simulated smear.

xvfb-run -a -s "-screen 0 1366x768x24" python docs/screenshot.py

The stage waits for each picture, so that the animation is even on a slow machine too.
"""

import math
import os
import tempfile
import time
from pathlib import Path

from PIL import Image, ImageQt
from qtpy.QtTest import QTest

from napari_wbc.gui import open_viewer
from napari_wbc.io.folders import HOME_VARIABLE
from napari_wbc.microscope import SIMULATED_SMEAR
from napari_wbc.workflows.counting import captions, wording

DOCS = Path(__file__).parent
TARGET = 20
# A field with several types of cell, since some viewers show only the first picture.
START_UM = 744
# About a field a second, as a hand moves.
STEP_UM, FRAME_MS = 14, 110
HOLD_MS = 1800
# The dock's text follows the picture within this.
SETTLE_MS = 300
PATIENCE_S = 30
WINDOW, ANIMATION, QUALITY = (1366, 768), (960, 540), 45


def wait_until(condition):
    deadline_s = time.monotonic() + PATIENCE_S
    while not condition():
        if time.monotonic() > deadline_s:
            raise TimeoutError("The dock did not get there.")
        QTest.qWait(20)


def grab(window):
    QTest.qWait(SETTLE_MS)
    return ImageQt.fromqpixmap(window.grab()).convert("RGB")


def move_to(dock, step):
    y_um = START_UM + STEP_UM * step
    x_um = 60 * math.sin(y_um / 130)
    before = dock.live_layers.shown.segmentation
    dock.session.adjust(lambda microscope: microscope.core.setXYPosition(x_um, y_um))
    wait_until(lambda: dock.live_layers.shown.segmentation is not before)


def variety(result):
    """How many types the frame shows, if all its cells are counted and well inside it."""
    cells = captions.captioned_cells(result)
    counted = len(cells) == len(captions.counted_marks(result))
    inside = all(100 < cell.centroid[0] < 760 and 100 < cell.centroid[1] < 1050 for cell in cells)
    return len({cell.cell_type for cell in cells}) if counted and inside else 0


def film(dock):
    """The window at each step of a count, and the best of those pictures."""
    move_to(dock, -1)
    QTest.qWait(HOLD_MS)
    move_to(dock, 0)
    frames, scores = [grab(dock.window())], [(0, 0)]
    dock.session.bench.start("Demo 1", TARGET).result()
    differential = dock.session.bench.count.differential
    while not differential.complete:
        if warning := wording.warning(dock.session.bench.count):
            raise RuntimeError(warning)
        move_to(dock, len(frames))
        frames.append(grab(dock.window()))
        scores.append((variety(dock.live_layers.shown), len(frames)))
    return frames, frames[scores.index(max(scores[len(scores) // 2 : -1]))]


def review(dock):
    dock.session.set_live(False)
    dock.review.open()
    window = dock.review.window
    window.resize(*WINDOW)
    window.gallery.select([next(cell.id for _, cell in window.gallery.tiles.items if cell)])
    wait_until(lambda: window.field.shown)
    return grab(window)


with tempfile.TemporaryDirectory() as folder:
    os.environ[HOME_VARIABLE] = folder  # spare the user's own
    viewer, dock = open_viewer(SIMULATED_SMEAR)
    viewer.window.set_geometry(0, 0, *WINDOW)
    dock.count.sounds.problem = ""  # Xvfb has no sound device
    dock.count.name.setText("Demo 1")
    dock.count.target.setValue(TARGET)
    wait_until(lambda: "cell types" in viewer.layers)
    frames, best = film(dock)
    frames.append(review(dock))
    viewer.close()

best.save(DOCS / "screenshot.png")
frames[-1].save(DOCS / "review.png")
first, *rest = (frame.resize(ANIMATION, Image.Resampling.LANCZOS) for frame in frames)
durations_ms = [HOLD_MS // 2, *[FRAME_MS] * (len(frames) - 3), HOLD_MS, HOLD_MS]
first.save(
    DOCS / "count.webp", save_all=True, append_images=rest, duration=durations_ms, quality=QUALITY
)
