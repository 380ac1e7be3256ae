"""What a count has to say: advice or a warning, its one question, blasts, and a failing disk."""

from collections.abc import Callable
from pathlib import Path

from qtpy.QtCore import Qt
from qtpy.QtWidgets import QFileDialog

from napari_wbc.counting.blasts import blast_alert
from napari_wbc.gui import controls
from napari_wbc.workflows.counting import wording
from napari_wbc.workflows.counting.bench import Bench
from napari_wbc.workflows.counting.slide_count import SlideCount
from napari_wbc.workflows.session import Session

ALERT_STYLE = "background: #b3410f; color: white; font-weight: bold; padding: 4px;"


class Notices:
    def __init__(self, session: Session, next_slide: Callable[[], object]) -> None:
        self._session = session
        self.message = controls.text()
        self.message.native.setAlignment(Qt.AlignmentFlag.AlignVCenter)
        # Two lines always, so that what lies below stays put.
        self.message.native.setMinimumHeight(2 * self.message.native.fontMetrics().height() + 4)
        self.same_slide = controls.button(
            "Same slide (Enter)", "Go on with this count", session.bench.same_slide
        )
        self.other_slide = controls.button(
            "Next slide (F9)", "Put this count away, and name the new slide", next_slide
        )
        self.question = controls.beside(self.same_slide, self.other_slide)
        self.unsaved = Unsaved(session.bench)
        self.blasts = BlastAlert()
        self.widget = controls.above(self.message, self.question, self.blasts.text)

    def answer_same_slide(self) -> None:
        if (count := self._session.bench.count) and count.asking:
            self._session.bench.same_slide()

    def show(self, count: SlideCount | None) -> None:
        self.unsaved.show(count)
        self.blasts.show(count)
        self.question.setVisible(bool(count and count.asking))
        if count is not None:
            warning = wording.warning(count)
            controls.say(
                self.message,
                warning
                or wording.advice(count, live=self._session.live or self._session.scanner.running),
            )
            style = controls.PROBLEM_STYLE if warning else ""
            if style != self.message.native.styleSheet():
                self.message.native.setStyleSheet(style)


class BlastAlert:
    """It shows for as long as a count's cells together suggest blasts."""

    def __init__(self) -> None:
        self.text = controls.text()
        self.text.native.setStyleSheet(ALERT_STYLE)
        self.text.native.hide()
        self._cells: object = ()

    def show(self, count: SlideCount | None) -> None:
        if (cells := count and count.differential.everything) != self._cells:
            self._cells = cells
            controls.say(self.text, blast_alert(count.differential) if count else "")


class Unsaved:
    """It shows for as long as the record is behind the count."""

    def __init__(self, bench: Bench) -> None:
        self._bench = bench
        self.save = controls.button(
            "Not saved! Save elsewhere…", "Choose another folder for this count", self._choose
        )
        self.save.native.setStyleSheet(ALERT_STYLE)
        self.save.native.hide()

    def show(self, count: SlideCount | None) -> None:
        self.save.native.setVisible(bool(count and count.record.error))

    def _choose(self) -> None:
        if folder := QFileDialog.getExistingDirectory(self.save.native, "Save the count in"):
            self._bench.save_elsewhere(Path(folder))
