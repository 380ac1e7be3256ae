"""From Live to a signed report, by keys and clicks. NAPARI_WBC_SCREENSHOTS names a folder."""

import csv
import os
from pathlib import Path

import numpy as np
import pytest
from qtpy.QtCore import QPointF, Qt
from qtpy.QtTest import QTest
from qtpy.QtWidgets import QApplication

from napari_wbc.io.record import read_differential
from napari_wbc.workflows.counting.cues import Cue
from napari_wbc.workflows.counting.review import NOT_COUNTED

SCREENSHOTS = os.environ.get("NAPARI_WBC_SCREENSHOTS")
NAME = "<b>=1+1/..\\é"
TARGET = 12


def at_rest(user):
    before = user.shown.segmentation
    user.next_result()
    return user.shown.segmentation is before


@pytest.mark.parametrize("theme", ["dark", "light"] if SCREENSHOTS else ["dark"])
def test_from_live_to_a_signed_report(user, stand, tmp_path, theme):
    def step(name):
        if SCREENSHOTS:
            QTest.qWait(700)
            picture = QApplication.primaryScreen().grabWindow(0)
            picture.save(str(Path(SCREENSHOTS, f"{theme} {name}.png")))

    panel = user.dock.count
    user.viewer.theme = theme
    user.show_window(canvas=bool(SCREENSHOTS))
    user.click(user.dock.camera.live)
    user.next_result()
    step("1 live")

    user.type(panel.target, str(TARGET))
    user.type(panel.name, NAME)
    user.until(lambda: user.count and "counted" in user.names)
    differential = user.count.differential
    step("2 counting")
    while not differential.complete or stand.roaming:
        stand.roaming = not differential.complete
        # At rest the count cannot change. The frames on their way may yet take a cell back.
        while not stand.roaming and not at_rest(user):
            pass
        # A busy computer drops so many frames that the place can be lost.
        if user.count.asking:
            user.press("Return")
        QTest.qWait(50)
    user.until(lambda: Cue.CHIME in user.heard)
    user.until_said(panel.notices.message, "target is reached")
    user.until(lambda: panel.progress.bar.text().startswith(f"{TARGET} of {TARGET}"))

    user.press("F5")
    user.until(lambda: not user.state.live)
    user.layers.selection.active = nucleus = user.layers["nucleus"]
    mask, mode, label = nucleus.data.copy(), nucleus.mode, nucleus.selected_label
    user.viewer.window._qt_viewer.setFocus()
    for key in ("2", "Backspace", "7"):
        user.press(key)
    blast = user.count.last_cell
    assert blast.person_type == "blast"
    assert (nucleus.mode, nucleus.selected_label) == (mode, label)
    assert np.array_equal(nucleus.data, mask) and nucleus in user.layers
    step("3 target")

    window = user.open_review()
    step("4 review")
    while any(cell.unsure for cell in differential.cells):
        user.press("1")
    first, second = differential.cells[:2]
    user.click_cell(first.id)
    user.press("8")
    user.click_cell(second.id)
    user.press("Delete")
    assert differential[first.id].cell_type == "reactive_lymphocyte"
    assert window.groups.rows[-1] == NOT_COUNTED
    user.click_cell(second.id)
    step("5 not counted")
    user.press("Return")
    assert differential[second.id].counted

    user.click_cell(blast.id)
    field = user.field_of(differential[blast.id])
    free = max(
        ((row, col) for row in (200, 650) for col in (200, 950)),
        key=lambda point: min(np.hypot(*np.subtract(m.centroid, point)) for m in field.shown.marks),
    )
    before = len(differential.cells)
    user.click(field, field.to_widget().map(QPointF(*free[::-1])).toPoint())
    user.until(lambda: len(differential.cells) > before)
    (added,) = window.gallery.selected
    assert added.unsure and not window.signing.sign.enabled
    step("6 missed cell")
    user.press("9")

    window.gallery.verticalScrollBar().setValue(0)
    for _ in range(8):
        QTest.qWait(30)
        user.press("Space")
    user.until(lambda: window.signing.sign.enabled)
    user.type(window.signing.wbc, "8,4")
    user.type(window.signing.comments, "Platelets 1+", enter=False)
    user.type(window.signing.signer, "A. Tester", enter=False)
    step("7 ready")
    user.click(window.signing.sign)
    user.until_said(window.signing.state, "Signed by A. Tester")
    user.until_said(window.message, "signed, and cannot be changed")
    assert "Click a missed cell" not in window.about.value
    user.click_cell(first.id)
    user.press("1")
    user.press("Z", Qt.KeyboardModifier.ControlModifier)
    assert differential[first.id].cell_type == "reactive_lymphocyte"

    user.save(window.signing.report, tmp_path / "report.html")
    user.save(window.signing.csv, tmp_path / "report.csv")
    user.until_said(window.message, "report.csv")
    step("8 signed")
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert all(words in page for words in ("&lt;b&gt;=1+1", "A. Tester", "SIMULATED", "lets 1+"))
    assert [Path(url.toLocalFile()) for url in user.opened_urls] == [tmp_path / "report.html"]
    with (tmp_path / "report.csv").open(encoding="utf-8-sig") as file:
        counts = {row["row"]: row["count"] for row in csv.DictReader(file)}
    assert (counts["blast"], counts["reactive_lymphocyte"], counts["nrbc"]) == ("1", "1", "1")

    path = user.count.record.path
    user.press("F9")
    user.until(lambda: user.count is None and panel.name.hasFocus())
    step("9 next slide")
    saved = read_differential(path)
    assert (saved.details.name, saved.details.wbc_per_nl) == (NAME, 8.4)
    assert (saved.white_count, saved.details.signature.name) == (TARGET, "A. Tester")
    user.type(panel.name, "Second")
    user.until(lambda: user.count and user.state.live)
    assert user.count.record.path != path
