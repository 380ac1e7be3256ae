"""Time reopening, the dock, the gallery and the report with 1,000 cells, and the longest stalls.

xvfb-run -a -s "-screen 0 1366x768x24" uv run --extra pyqt6 python benchmarks/review.py

The dock and the review are painted, and napari's canvas is not. The machine must be idle.
"""

import os
import tempfile
from dataclasses import replace
from pathlib import Path
from unittest import mock

import napari
import napari.settings
from qtpy.QtGui import QDesktopServices
from qtpy.QtTest import QTest
from qtpy.QtWidgets import QFileDialog
from stalls import HEADING, after, finish, report

from napari_wbc.counting.api import count
from napari_wbc.counting.differential import Differential
from napari_wbc.counting.places import Link, Transform
from napari_wbc.gui import Dock
from napari_wbc.io.folders import HOME_VARIABLE
from napari_wbc.io.record import Record
from napari_wbc.simulator import Slide

CELLS, LANDMARKS = 1000, 2000
SHAPE, PIXEL_SIZE_UM, FIELD_UM, FRAMES = (1542, 2080), 0.107, 300, 8
UNSURE_EVERY = 10


def large_record(folder: Path) -> Path:
    """A few fields' cells over and over, two to a field, along one long track."""
    frames = [Slide(seed=1).render((FIELD_UM * i, 0), SHAPE, PIXEL_SIZE_UM) for i in range(FRAMES)]
    seen, differential = count(frames), Differential()
    first, step = seen.landmarks[1], Transform(1, 0.5j * SHAPE[1])
    with Record.create(differential, folder) as record:
        for i in range(1, LANDMARKS + 1):
            links = (Link(i - 1, step),) if i > 1 else ()
            position_um = (0.5j * (i % 50) + i // 50) * first.extent_um.imag
            differential.mark(replace(first, id=i, links=links, position_um=position_um))
        for i in range(CELLS):
            view = seen.cells[i % len(seen.cells)].view
            field = replace(view.field, id=i // 2, place=Link(i // 2 * 4 + 1, Transform()))
            cell = replace(view.cell, unsure=i % UNSURE_EVERY == 0)
            differential.field_seen.emit(field, frames[i // 2 % FRAMES])
            differential.add(replace(view, field=field, cell=cell))
    return record.path


def measure(dock: Dock, path: Path) -> None:
    bench, bar = dock.session.bench, dock.count.progress.bar
    print(HEADING.format("Step"))
    report("Reopen", lambda: bench.reopen(path), lambda: bar.text().startswith(str(CELLS)))
    report("A type key in the dock, and 1 s", lambda: bench.press("monocyte"), after(1))
    report(
        "Open the gallery, with the first cell's field",
        dock.review.open,
        lambda: dock.review.window and dock.review.window.field.shown,
    )
    window = dock.review.window

    def painted(action):
        return lambda: (action(), window.repaint())

    def retype_all():
        window.gallery.selectAll()
        window.retype("blast")

    for name, action in {
        "Next screen": window.gallery.page_on,
        "Retype one cell": lambda: window.retype("lymphocyte"),
        "Retype every cell": retype_all,
        "Undo that": window.undo.native.click,
    }.items():
        QTest.qWait(1000)
        report(name, painted(action), lambda: True)
    page = path.with_suffix(".html")
    with (
        mock.patch.object(QFileDialog, "getSaveFileName", return_value=(str(page), "")),
        mock.patch.object(QDesktopServices, "openUrl") as opened,
    ):
        report("Write the report", window.signing.report.native.click, lambda: opened.called)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as home:
        os.environ[HOME_VARIABLE] = home
        napari.settings._SETTINGS = napari.settings.NapariSettings(config_path=None)
        path = large_record(Path(home))
        viewer = napari.Viewer()
        viewer.window._qt_viewer.canvas.native.hide()
        dock = viewer.window.add_plugin_dock_widget("napari-wbc")[1]
        viewer.window.set_geometry(0, 0, 1366, 768)
        QTest.qWait(1000)
        measure(dock, path)
        viewer.close()
    finish()
