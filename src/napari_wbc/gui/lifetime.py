"""Noticing that a dock has been closed, which napari does in several ways and never announces."""

from qtpy.compat import isalive
from qtpy.QtCore import QEvent, QObject, Signal
from qtpy.QtWidgets import QMainWindow, QWidget


def is_alive(widget: QObject) -> bool:
    """False once Qt has deleted it, which work in the background may outlast."""
    return bool(isalive(widget))  # type: ignore[no-untyped-call]


class Lifetime(QObject):
    """Watches a widget, the dock that holds it, and that dock's window."""

    opened = Signal(QWidget)
    """With the main window. It may come more than once."""
    closed = Signal()

    def __init__(self, widget: QWidget) -> None:
        super().__init__(widget)
        self._widget = widget
        widget.installEventFilter(self)

    def eventFilter(self, watched: QObject | None, event: QEvent | None) -> bool:
        if event is None:
            return False
        kind = event.type()
        if kind in (QEvent.Type.ParentChange, QEvent.Type.Show):
            holders = self._holders()
            for holder in holders:
                holder.installEventFilter(self)
            if windows := [holder for holder in holders if isinstance(holder, QMainWindow)]:
                self.opened.emit(windows[-1])
            elif not holders and kind == QEvent.Type.ParentChange:  # the dock's close button
                self.closed.emit()
        elif isinstance(watched, QMainWindow):
            # The user can still say no to a spontaneous close, and a spontaneous hide minimises.
            if kind in (QEvent.Type.Close, QEvent.Type.Hide) and not event.spontaneous():
                self.closed.emit()
        elif kind in (QEvent.Type.Close, QEvent.Type.DeferredDelete):
            self.closed.emit()
        return False

    def _holders(self) -> list[QWidget]:
        holders, parent = [], self._widget.parentWidget()
        while parent is not None:
            holders.append(parent)
            parent = parent.parentWidget()
        return holders
