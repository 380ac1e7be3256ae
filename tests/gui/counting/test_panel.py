import sys

import numpy as np
import pytest
from qtpy.QtCore import Qt
from qtpy.QtGui import QAction, QKeySequence
from qtpy.QtWidgets import QApplication, QFileDialog, QMessageBox

from napari_wbc.counting.differential import Differential
from napari_wbc.gui import keys
from napari_wbc.gui.controls import Section
from napari_wbc.gui.counting.sounds import Sounds
from napari_wbc.io import laboratory
from napari_wbc.io.record import Record, recent_slides
from napari_wbc.types import Frame
from napari_wbc.workflows.counting.cues import Cue
from napari_wbc.workflows.origin import Origin


def start_by_hand(user):
    user.dock.count.by_hand.setChecked(True)
    with user.hearing(user.dock.session.bench.opened):
        user.click(user.dock.count.start)
    assert user.dock.count.start.text == "Pause"


def types(user):
    return [cell.cell_type for cell in user.count.differential.cells]


def test_a_tally_by_hand_takes_its_keys_from_anywhere_but_a_text_field(user, cores):
    window, panel = user.show_window(), user.dock.count
    taken = {key for action in window.findChildren(QAction) for key in action.shortcuts()}
    assert not taken & {QKeySequence(name) for name in (*keys.KEYS, *"0123456789")}
    start_by_hand(user)
    user.press("1")
    user.press("2", Qt.KeyboardModifier.KeypadModifier)
    user.click(panel.progress.tally, panel.progress.tally.key_rect(2).center().toPoint())
    user.click(panel.name)
    user.press("4")
    user.press("Return")
    assert user.count.differential.details.name == "4"
    user.press("Space")
    user.press("5")
    user.press("Space")
    user.dock.parent().setFloating(True)
    user.dock.activateWindow()
    user.until(lambda: QApplication.activeWindow() is user.dock.parent())
    for key in ("7", "9", "Backspace"):
        user.press(key)
    assert types(user) == ["neutrophil", "lymphocyte", "monocyte", "blast"]
    user.until(lambda: user.heard.count(Cue.TICK) == 5 and panel.progress.bar.text() == "4 of 100")
    assert (user.heard.count(Cue.REFUSED), cores) == (1, [])


def test_stills_show_with_rings_and_the_counts_types_and_the_question_takes_one_key(
    user, seen_cells
):
    user.show_window()
    panel, session = user.dock.count, user.dock.session
    session.bench.start()
    user.until(lambda: panel.start.text == "Pause")
    session.take(Frame(seen_cells[0][2], 0.15))
    user.until(lambda: "counted" in user.names and panel.progress.map.fields)
    centres = [cell.view.cell.centroid for cell in user.count.differential.cells]
    assert user.layers["counted"].data == pytest.approx(np.array(centres), abs=1)
    assert 0 < panel.progress.focus.fault < 1 and 0 < panel.progress.monolayer.fault < 1
    user.until(lambda: user.layers["nucleus"].editable)
    user.press("8")
    user.until(lambda: "reactive lymphocyte" in user.layers["cell types"].text.values)
    user.press("T")
    assert user.count.allow_thick

    session.take(Frame(seen_cells[6][2], 0.15), Origin("Elsewhere"))
    user.until(panel.notices.question.isVisible)
    user.until_said(panel.notices.message, "same slide?")
    assert not any(name.startswith("edited") for name in user.names)
    user.press("Return")
    user.until(lambda: "lymphocyte" in types(user) and not panel.notices.question.isVisible())
    assert Cue.ASKING in user.heard


@pytest.mark.parametrize("how", ["dock", "viewer"])
def test_closing_in_mid_count_loses_nothing(user, how):
    user.show_window()
    start_by_hand(user)
    for key in "1123":
        user.press(key)
    user.open_review()
    (user.dock.parent() if how == "dock" else user.viewer).close()
    assert [slide.white_count for slide in recent_slides()] == [4]
    if how == "dock":
        user.dock.parent().show()
        user.click(user.dock.recent.section.heading)
        user.until(user.dock.recent.list.count)
        user.dock.recent.open.native.click()
        user.until(lambda: user.dock.count.start.text == "Resume")
        user.show_window()
        for key in ("Space", "5"):
            user.press(key)
        assert types(user) == ["neutrophil", "neutrophil", "lymphocyte", "monocyte", "basophil"]


def test_a_failing_disk_offers_another_folder_with_no_dialog(user, tmp_path, monkeypatch):
    user.show_window()
    (tmp_path / "blocked").touch()
    user.dock.session.bench.settings.change(records_folder=tmp_path / "blocked")
    start_by_hand(user)
    user.until_refused("not saved")
    user.press("1")
    assert Cue.UNSAVED in user.heard
    monkeypatch.setattr(QFileDialog, "getExistingDirectory", lambda *_: str(tmp_path))
    user.click(save := user.dock.count.notices.unsaved.save)
    user.until(save.native.isHidden)
    assert [(slide.path.parent, slide.white_count) for slide in recent_slides()] == [(tmp_path, 1)]


def test_the_laboratory_sets_rows_keys_intervals_and_profile(user, monkeypatch):
    user.show_window()
    start_by_hand(user)
    lab, settings = user.dock.laboratory, user.dock.session.bench.settings
    user.dock.tabs.setCurrentIndex(2)
    for section in lab.widget.findChildren(Section):
        section.heading.setChecked(True)
    user.type(lab.new_row, "Plasma <i>cells")
    user.until(lab.rows.keys["Plasma <i>cells"].isVisible)
    user.type(lab.rows.keys["Plasma <i>cells"], "t")
    user.until_refused("T has another use")
    user.type(lab.rows.keys["Plasma <i>cells"], "p")
    user.type(lab.rows.intervals["neutrophil"], "70-40")
    user.until_refused("must rise")
    assert lab.rows.intervals["neutrophil"].text() == "43–72"
    user.type(lab.rows.intervals["neutrophil"], "40 - 70,5")
    user.type(lab.reference_name, "Ward 3")
    lab.smudge.click()
    lab.sound.click()
    user.heard.clear()
    for key in "p0":
        user.press(key)
    tally = user.dock.count.progress.tally
    counts = {"lymphocyte": 1, "Plasma <i>cells": 1}
    user.until(lambda: {row.name: row.count for row in tally.rows if row.count} == counts)
    assert (tally.rows[0].reference.high, user.heard) == (70.5, [])

    user.type(lab.new_profile, "Bench 2")
    user.until(lambda: settings.profile.name == lab.profile.value == "Bench 2")
    monkeypatch.setattr(QMessageBox, "question", lambda *_: QMessageBox.StandardButton.Yes)
    user.click(lab.reset)
    user.choose(lab.profile, "Off")
    user.until_said(lab.learnt, "None is in use")
    assert lab.profile.choices == ("", "Bench 2")
    assert laboratory.load().conventions.reference_name == "Ward 3"


def test_a_reopened_count_with_no_target_leaves_the_next_slide_its_own(user):
    bench, target = user.dock.session.bench, user.dock.count.target
    (record := Record.create(Differential())).close()
    target.setValue(200)
    bench.reopen(record.path)
    user.until(lambda: target.value() == 0)
    bench.next_slide()
    user.until(lambda: target.value() == 200)


def test_without_qts_sound_the_warnings_beep_and_the_ticks_are_silent(qtbot, qapp, monkeypatch):
    beeps = []
    monkeypatch.setitem(sys.modules, "qtpy.QtMultimedia", None)
    monkeypatch.setattr(QApplication, "beep", lambda: beeps.append(1))
    sounds = Sounds(qapp)
    for cue in (Cue.TICK, Cue.UNSURE, Cue.MISSING):
        sounds.play(cue)
    assert ("only beep" in sounds.problem, beeps) == (True, [])
    qtbot.waitUntil(lambda: beeps == [1], timeout=60_000)
    sounds.deleteLater()


def test_the_rings_leave_a_slide_at_rest_with_their_count(user, stand):
    stand.roaming = False
    user.show_window()
    user.live()
    user.press("F7")
    user.until(lambda: "counted" in user.names)
    user.press("F9")
    user.until(lambda: not len(user.layers["counted"].data))
    assert user.count is None
