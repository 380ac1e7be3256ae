"""Retake screenshot.png and review.png: a count of the simulated smear, and its review.

xvfb-run -a -s "-screen 0 1366x768x24" python docs/screenshot.py
"""

import os
import tempfile
from pathlib import Path

from qtpy.QtTest import QTest

from napari_wbc.gui import open_viewer
from napari_wbc.io.folders import HOME_VARIABLE
from napari_wbc.microscope import SIMULATED_SMEAR
from napari_wbc.workflows.counting import captions

LEAST_CELLS, SETTLE_MS = 55, 1500


def is_varied(result):
    """Whether the frame shows three counted cells well inside it, and nothing else."""
    cells = captions.captioned_cells(result)
    whole = len(cells) == len(captions.counted_marks(result)) >= 3
    inside = all(100 < cell.centroid[0] < 760 and 100 < cell.centroid[1] < 1050 for cell in cells)
    return whole and inside and len({cell.cell_type for cell in cells}) >= 2


with tempfile.TemporaryDirectory() as folder:
    os.environ[HOME_VARIABLE] = folder  # spare the user's own
    viewer, dock = open_viewer(SIMULATED_SMEAR)
    viewer.window.set_geometry(0, 0, 1366, 768)
    dock.count.sounds.problem = ""  # Xvfb has no sound device
    dock.session.bench.start("Demo 1", 200).result()
    differential = dock.session.bench.count.differential
    while differential.white_count < LEAST_CELLS or not is_varied(dock.live_layers.shown):
        QTest.qWait(20)
    viewer.screenshot(Path(__file__).with_suffix(".png"), canvas_only=False, flash=False)
    dock.session.set_live(False)
    dock.review.open()
    window = dock.review.window
    window.gallery.select([next(cell.id for _, cell in window.gallery.tiles.items if cell)])
    QTest.qWait(SETTLE_MS)
    window.grab().save(str(Path(__file__).with_name("review.png")))
    viewer.close()
