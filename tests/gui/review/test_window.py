import threading
from dataclasses import replace
from pathlib import Path

import pytest
from qtpy.compat import isalive
from qtpy.QtCore import QPointF, Qt
from qtpy.QtWidgets import QMessageBox

from napari_wbc.io import profiles
from napari_wbc.simulator import Slide
from napari_wbc.types import Frame

CONTROL = Qt.KeyboardModifier.ControlModifier


@pytest.fixture
def counted(user, seen_cells):
    """A real count of five stills, taken where a stage gave its position."""
    user.show_window()
    user.dock.session.bench.start("Five", None).result()
    for index, (_, _, rgb) in enumerate(seen_cells[::6]):
        user.dock.session.take(Frame(rgb, 0.15, (5000.0 * index, 0.0))).result()
    user.until(lambda: user.dock.count.review.enabled)
    return user.count.differential


def test_a_thousand_cells_are_retyped_and_undone_and_a_group_off_screen_is_not_shown(user, counted):
    view = counted.cells[0].view
    for _ in range(1000):
        counted.add(replace(view, cell=replace(view.cell, unsure=True)))
    window = user.open_review()
    assert user.count.paused
    chosen = window.gallery.selected
    user.press("3")
    assert counted[chosen[0].id].person_type == "monocyte"
    assert window.gallery.selected[0].unsure
    heading = window.gallery.visualRect(window.gallery.tiles.index(0))
    user.click(window.gallery.viewport(), heading.center())
    assert len(window.gallery.selected) >= 999
    user.press("2")
    user.until_said(window.signing.state, "look at")
    assert "Basophils" in window.signing.state.value and not window.signing.sign.enabled
    item = window.groups.item(window.groups.rows.index("basophil"))
    user.click(window.groups.viewport(), window.groups.visualItemRect(item).center())
    user.until(lambda: "Basophils" not in window.signing.state.value)
    user.press("Z", CONTROL)
    assert sum(cell.unsure for cell in counted.cells) == len(window.gallery.selected) >= 999


def test_a_click_on_a_counted_cell_adds_nothing_and_no_stage_is_offered_without_one(user, counted):
    window, cells = user.open_review(), counted.cells
    user.click_cell(cells[-1].id)
    centre = user.field_of(cells[-1]).to_widget().map(QPointF(*cells[-1].view.cell.centroid[::-1]))
    window.gallery.clearFocus()
    user.click(window.field, centre.toPoint())
    assert window.gallery.hasFocus()
    assert (counted.cells, window.gallery.selected) == (cells, [cells[-1]])
    assert window.go_back.native.isHidden()


def test_learn_makes_a_profile_and_a_bad_white_count_holds_the_report_back(user, counted):
    window = user.open_review()
    user.click_cell(counted.cells[0].id)
    user.press("1")
    user.click(window.learn)
    user.until_said(window.message, "now holds 1 reviewed")
    assert len(profiles.load("Laboratory").examples) == 1
    user.type(window.signing.wbc, "7200")
    user.until_said(window.message, "10⁹/L")
    user.click(window.signing.report)  # It would wait for ever in a file dialog.
    assert counted.details.wbc_per_nl is None
    window.gallery.setFocus()
    user.press("Escape")
    user.until(user.dock.window().isActiveWindow)
    user.press("Space")
    assert not user.count.paused


def test_blasts_are_announced_in_the_dock_and_the_review_and_each_says_why_it_is_unsure(
    user, counted
):
    alert = user.dock.count.notices.blasts.text
    assert alert.native.isHidden()
    user.dock.session.take(Frame(Slide(1, blood="leukemia").render((0, 0), (600, 800), 0.15), 0.15))
    user.until_said(alert, "Blasts suspected")
    window = user.open_review()
    user.until_said(window.blasts.text, "Check every large mononuclear cell")
    window.gallery.select([next(c.id for c in counted.cells if c.cell_type == "blast")])
    user.until_said(window.about, "A person must confirm every blast")
    window.gallery.select([next(c.id for c in counted.cells if c.cell_type == "monocyte")])
    user.until_said(window.about, "unsure because it")


def test_teaching_with_swapped_keys_is_shown_and_withdrawn_on_the_lab_tab(
    user, counted, add_seen, monkeypatch
):
    counted.retype(add_seen(counted, range(1, 30, 5)), "monocyte")
    window, lab = user.open_review(), user.dock.laboratory
    user.click(window.learn)
    user.until_said(window.message, "contradicts the classifier")
    user.until_said(lab.conflicts, "lymphocytes were retyped as monocytes")
    monkeypatch.setattr(QMessageBox, "question", lambda *_: QMessageBox.StandardButton.Yes)
    lab.withdraw.native.click()
    user.until(lab.conflicts.native.isHidden)
    assert not profiles.load("Laboratory").examples


@pytest.mark.usefixtures("counted")
def test_work_that_ends_after_its_slide_was_put_away_raises_nothing(user):
    session, go_on, done = user.dock.session, threading.Event(), []
    session.compute(lambda: go_on.wait(60), done.append)
    window = user.open_review()
    window.gallery.select([user.count.differential.cells[0].id])
    session.bench.next_slide()
    user.until(lambda: not isalive(window))
    go_on.set()
    session.compute(lambda: True, done.append)
    user.until(lambda: len(done) == 2)
    window.signing._saved(Path("late.csv"))
