"""The keys, in one table. They are Qt's, so they work whichever layer is selected."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, cast

from qtpy.QtCore import QObject
from qtpy.QtGui import QKeySequence, QShortcut
from qtpy.QtWidgets import (
    QAbstractSpinBox,
    QApplication,
    QLineEdit,
    QPlainTextEdit,
    QTextEdit,
    QWidget,
)

if TYPE_CHECKING:
    from napari_wbc.gui.dock import Dock

TEXT_FIELDS = (QLineEdit, QAbstractSpinBox, QTextEdit, QPlainTextEdit)


@dataclass(frozen=True)
class Key:
    action: Callable[["Dock"], object]
    needed: Callable[["Dock"], bool] = lambda _: True
    """While this is false, the key is left to napari."""
    repeats: bool = False


def _simulating(dock: "Dock") -> bool:
    state = dock.session.state
    return state is not None and state.live and state.simulation is not None


def _step(right: int, down: int) -> Key:
    return Key(lambda dock: dock.session.simulate(lambda s: s.step(right, down)), _simulating, True)


def _focus(steps: int) -> Key:
    return Key(lambda dock: dock.session.simulate(lambda s: s.step_focus(steps)), _simulating, True)


KEYS = {
    "F5": Key(lambda dock: dock.camera.live.native.click()),
    "F6": Key(lambda dock: dock.camera.snap.native.click()),
    "H": Key(lambda dock: dock.camera.fill.native.click()),
    "Left": _step(-1, 0),
    "Right": _step(1, 0),
    "Up": _step(0, -1),
    "Down": _step(0, 1),
    "PgUp": _focus(1),
    "PgDown": _focus(-1),
}


class Keys(QObject):
    """The table's shortcuts: each on only while it is needed, and never in a text field."""

    def __init__(self, dock: "Dock") -> None:
        super().__init__(dock)
        self._dock = dock
        self._shortcuts: dict[str, QShortcut] = {}
        cast(QApplication, QApplication.instance()).focusChanged.connect(self.refresh)

    def attach(self, window: QWidget) -> None:
        """The keys belong to napari's window, so that they work with the dock floating too."""
        if not self._shortcuts:
            for name, key in KEYS.items():
                shortcut = self._shortcuts[name] = QShortcut(QKeySequence(name), window)
                shortcut.setAutoRepeat(key.repeats)
                shortcut.activated.connect(lambda key=key: key.action(self._dock))
            self.refresh()

    def detach(self) -> None:
        while self._shortcuts:
            _, shortcut = self._shortcuts.popitem()
            shortcut.setEnabled(False)
            shortcut.deleteLater()

    def refresh(self, *_: object) -> None:
        typing = isinstance(QApplication.focusWidget(), TEXT_FIELDS)
        for name, shortcut in self._shortcuts.items():
            shortcut.setEnabled(not typing and KEYS[name].needed(self._dock))
