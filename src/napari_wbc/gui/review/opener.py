"""Keeps one review window, for as long as its count is in hand."""

from qtpy.QtCore import QMargins
from qtpy.QtWidgets import QWidget

from napari_wbc.gui.review.window import ReviewWindow
from napari_wbc.workflows.session import Session

# Shows that napari's window is still there, behind.
INSET_PX = 12


class ReviewOpener:
    def __init__(self, session: Session, dock: QWidget) -> None:
        self.window: ReviewWindow | None = None
        self._session = session
        self._dock = dock
        session.bench.opened.connect(self._follow)

    def open(self) -> None:
        """Nothing is counted during a review."""
        if (count := self._session.bench.count) is None:
            return
        self._session.bench.set_paused(True)
        # No cell may change its type under the reviewer's hand.
        self._session.attempt(count.queue.finish)
        if self.window is None:
            self.window = ReviewWindow(self._session, count, self._dock)
            main = self._dock
            while parent := main.parentWidget():
                main = parent
            area, screen = main.geometry(), main.screen()
            area = area & screen.availableGeometry() if screen else area
            self.window.setGeometry(area - QMargins(*[INSET_PX] * 4))
        self.window.show()
        self.window.raise_()
        self.window.activateWindow()

    def _follow(self) -> None:
        window, self.window = self.window, None
        if window is not None:
            window.discard()
