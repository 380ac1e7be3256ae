"""Retake screenshot.png: the dock, live on the simulated smear.

xvfb-run -a -s "-screen 0 1366x768x24" python docs/screenshot.py
"""

import tempfile
from pathlib import Path

from qtpy.QtCore import QEventLoop, QTimer

from napari_wbc.gui import open_viewer
from napari_wbc.microscope import SIMULATED_SMEAR
from napari_wbc.simulator import Slide
from napari_wbc.workflows import sources

SETTLE_MS = 8000


def varied_field_um():
    """The middle of the first group of white cells that has three types in one field."""
    slide = Slide()
    for cell in slide.white_cells_near((0, 0), 1500):
        group = slide.white_cells_near(cell.position_um, 45)
        if len({member.cell_type for member in group}) >= 3:
            xs, ys = zip(*(member.position_um for member in group), strict=True)
            return (min(xs) + max(xs)) / 2, (min(ys) + max(ys)) / 2
    raise LookupError("No field has three types of white cell.")


with tempfile.TemporaryDirectory() as folder:
    sources.LAST_SOURCE_FILE = Path(folder, "source.json")  # spare the user's own
    viewer, dock = open_viewer(SIMULATED_SMEAR)
    viewer.window.set_geometry(0, 0, 1366, 768)
    dock.session.adjust(lambda microscope: microscope.core.setXYPosition(*varied_field_um()))
    loop = QEventLoop()
    QTimer.singleShot(SETTLE_MS, loop.quit)
    loop.exec()
    viewer.screenshot(Path(__file__).with_suffix(".png"), canvas_only=False, flash=False)
    viewer.close()
