"""The review, in a window of its own: a laptop has no room for a gallery beside the picture."""

from collections.abc import Callable

from magicgui.widgets import PushButton
from qtpy.QtCore import Qt, QTimer
from qtpy.QtGui import QCloseEvent, QShowEvent
from qtpy.QtWidgets import QHBoxLayout, QLabel, QSlider, QSplitter, QWidget

from napari_wbc.counting import arithmetic
from napari_wbc.counting.cells import VIEW_PX, View
from napari_wbc.gui import controls
from napari_wbc.gui.counting.notices import BlastAlert, Unsaved
from napari_wbc.gui.counting.tally_view import TallyView
from napari_wbc.gui.keys import REVIEW_KEYS, Keys
from napari_wbc.gui.lifetime import is_alive
from napari_wbc.gui.review.field_view import FieldView
from napari_wbc.gui.review.gallery import Gallery
from napari_wbc.gui.review.groups import GroupList
from napari_wbc.gui.review.signing import Signing
from napari_wbc.gui.review.tiles import TILE_PX
from napari_wbc.workflows.counting import wording
from napari_wbc.workflows.counting.review import Group
from napari_wbc.workflows.counting.slide_count import SlideCount
from napari_wbc.workflows.session import Session

# For what no key changes: a group that has been shown, a profile's new calls, a failing disk.
REFRESH_MS = 150
COLUMNS_PX = (250, 690, 390)
HINT = "A type's key retypes the chosen cells, Delete drops and Enter restores them. Space scrolls."
SIGNED = "This count is signed, and cannot be changed. Report… opens it for printing."
LEARN = "Teach the profile the cells you typed, and type the others again"
NO_LEARNING = "Simulated cells, and counts by hand, teach a profile nothing"


class ReviewWindow(QWidget):
    """For one count."""

    def __init__(self, session: Session, count: SlideCount, parent: QWidget) -> None:
        super().__init__(parent, Qt.WindowType.Window)
        self.count = count
        self._session = session
        self._review = review = count.review
        self._shown: object = ()
        self._cells: object = ()
        self.gallery: Gallery = Gallery()
        self.groups = GroupList()
        self.tally = TallyView()
        self.field = FieldView(session, count)
        self.total, self.about, self.message = controls.text(), controls.text(), controls.text()
        self.signing: Signing = Signing(session, count, self._say)
        self.unsaved = Unsaved(session.bench)
        self.blasts = BlastAlert()
        self.delete: PushButton = controls.button(
            "Delete", "Take the chosen cells out (Delete)", lambda: self._decide(review.delete)
        )
        self.restore: PushButton = controls.button(
            "Restore", "Count the chosen cells after all (Enter)", self._restore
        )
        self.undo: PushButton = controls.button("Undo", "The last change (Ctrl+Z)", self._undo)
        self.learn = controls.button("Learn", LEARN, self._learn)
        self.go_back = controls.button("Go to this cell", "Move the stage to it", self._go_back)
        self.back = controls.button("Back to the count", "Close the review (Esc)", self.close)
        self.next_slide: PushButton = controls.button("Next slide", "F9", session.bench.next_slide)
        self._lay_out()
        self._timer = QTimer(self)
        self._timer.timeout.connect(self.refresh)
        self.gallery.chosen.connect(self._show_choice)
        self.gallery.shown.connect(self._mark_shown)
        self.groups.picked.connect(self.gallery.go_to)
        self.tally.pressed.connect(self.retype)
        self.field.picked.connect(self._pick)
        session.failed.connect(self._warn)
        session.bench.settings.learned.connect(self._say)
        session.bench.settings.contradicted.connect(self._warn)
        self._keys = Keys(self, REVIEW_KEYS, session.bench, self.retype)
        self._keys.attach(self)

    def retype(self, row: str) -> None:
        self._decide(lambda ids: self._review.retype(ids, row))

    def refresh(self) -> None:
        differential, settings = self.count.differential, self._session.bench.settings
        self.unsaved.show(self.count)
        self.blasts.show(self.count)
        if not self.count.paused and not self._review.signed:  # The count has been resumed.
            self.close()
        cells, details = differential.everything, differential.details
        if (now := (cells, details, settings.laboratory)) == self._shown:
            return
        self._shown, groups = now, self._review.groups()
        if (cells, details.conventions) != self._cells:
            self._cells = cells, details.conventions
            self.gallery.show_groups(groups)
        self.groups.show_groups(groups)
        keys = settings.keys_for(differential)
        self.tally.show_tally(arithmetic.tally(differential), keys, every_row=True)
        self.setWindowTitle(f"Review: {details.name}")
        controls.say(self.total, f"{details.name}\n{wording.progress(differential)}".strip())
        self.signing.refresh()
        self.undo.enabled = not self._review.signed
        self.learn.enabled = not (details.simulated or details.by_hand)
        self.learn.tooltip = LEARN if self.learn.enabled else NO_LEARNING
        if self._review.signed and self.message.value == HINT:
            self._say(SIGNED)
        self._describe_choice()

    def discard(self) -> None:
        self._keys.detach()
        self._session.failed.disconnect(self._warn)
        self._session.bench.settings.learned.disconnect(self._say)
        self._session.bench.settings.contradicted.disconnect(self._warn)
        self.close()
        self.deleteLater()

    def showEvent(self, event: QShowEvent | None) -> None:
        self._timer.start(REFRESH_MS)
        if event and not event.spontaneous():
            self._review.begin()
            self._say(SIGNED if self._review.signed else HINT)
            self.refresh()
            unsure = [cell.id for _, cell in self.gallery.tiles.items if cell and cell.unsure]
            self.gallery.select([i for i in unsure if self.count.differential[i].counted][:1])
            self.gallery.setFocus()

    def closeEvent(self, event: QCloseEvent | None) -> None:
        self._timer.stop()
        if self.isActiveWindow() and (parent := self.parentWidget()):
            parent.activateWindow()

    def _lay_out(self) -> None:
        size = QSlider(Qt.Orientation.Horizontal)
        size.setRange(VIEW_PX // 3, VIEW_PX)
        size.setValue(TILE_PX)
        size.setToolTip("The size of the pictures")
        size.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        size.setMaximumWidth(VIEW_PX)
        size.valueChanged.connect(self.gallery.set_tile_px)
        tools = (self.delete, self.restore, self.undo, self.learn)
        for button in tools:
            button.native.setFocusPolicy(Qt.FocusPolicy.NoFocus)
            button.native.setMinimumWidth(controls.LABEL_WIDTH_PX)
        self.total.native.setStyleSheet("font-size: 15px; font-weight: bold;")
        leave = controls.beside(self.back, self.next_slide)
        splitter = QSplitter()
        for column in (
            controls.above(self.total, self.groups, self.tally, leave),
            controls.above(
                controls.beside(*tools, QLabel("Size"), size),
                self.blasts.text,
                self.gallery,
                self.message,
            ),
            controls.above(
                self.unsaved.save,
                self.field,
                self.about,
                self.go_back,
                self.signing.widget,
                stretch=self.field,
            ),
        ):
            splitter.addWidget(column)
        splitter.setChildrenCollapsible(False)
        splitter.setStretchFactor(1, 1)
        splitter.setSizes(COLUMNS_PX)
        splitter.setHandleWidth(12)
        QHBoxLayout(self).addWidget(splitter)

    def _decide(self, decision: Callable[[list[int]], object]) -> None:
        """Then on to the next cell of the group, so that each needs one key."""
        ids, neighbor = [cell.id for cell in self.gallery.selected], self.gallery.neighbor()
        if ids and self._session.attempt(lambda: decision(ids)):
            self._say(HINT)
            self.refresh()
            self.gallery.select(neighbor)

    def _restore(self) -> None:
        """What was turned away has no type yet, so it stays chosen for the type's key."""
        ids = [cell.id for cell in self.gallery.selected]
        self._session.attempt(lambda: self._review.restore(ids))
        self.refresh()
        self.gallery.select(ids)

    def _undo(self) -> None:
        before = set(self.count.differential.everything)
        self._session.attempt(self._review.undo)
        self.refresh()
        if changed := [c.id for c in self.count.differential.everything if c not in before]:
            self.gallery.select(changed)

    def _learn(self) -> None:
        self._session.attempt(lambda: self._session.bench.settings.learn(self.count.differential))

    def _pick(self, cell_id: int) -> None:
        self.refresh()
        self.gallery.select([cell_id])
        self.gallery.setFocus()

    def _mark_shown(self, group: Group) -> None:
        if self._review.mark_shown(group):
            self._shown = ()

    def _show_choice(self) -> None:
        cells = self.gallery.selected
        self.field.show_cell(cells[0] if cells else None)
        self._describe_choice()

    def _describe_choice(self) -> None:
        cells = self.gallery.selected
        words = f"{len(cells)} cells are chosen." if cells else ""
        if len(cells) == 1:
            hint = "\nClick a missed cell to add it." if cells[0].view else ""
            words = wording.history(cells[0]) + ("" if self._review.signed else hint)
        controls.say(self.about, words)
        self._show_buttons()

    def _show_buttons(self) -> None:
        cells = [] if self._review.signed else self.gallery.selected
        self.delete.enabled = any(cell.counted for cell in cells)
        self.restore.enabled = not all(cell.counted for cell in cells)
        self.go_back.native.setVisible(self._placed_view() is not None)

    def _placed_view(self) -> View | None:
        """The one chosen cell's, where there is a stage and its position was known."""
        cells = self.gallery.selected
        view = cells[0].view if len(cells) == 1 else None
        state = self._session.state
        return view if view and view.field.stage_position_um and state and state.motorized else None

    def _go_back(self) -> None:
        if view := self._placed_view():
            self._session.scanner.go_back(view)
            self.close()

    def _say(self, words: str) -> None:
        if is_alive(self):  # A report may be saved after the next slide has begun.
            self.message.native.setStyleSheet("")
            controls.say(self.message, words)

    def _warn(self, sentence: str) -> None:
        self._say(sentence)
        self.message.native.setStyleSheet(controls.PROBLEM_STYLE)
