"""The keys, a table for each window. They are Qt's, so they work whichever layer is selected."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Generic, TypeVar, cast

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

from napari_wbc.workflows.counting.bench import Bench

if TYPE_CHECKING:
    from napari_wbc.gui.dock import Dock
    from napari_wbc.gui.review.window import ReviewWindow

Owner = TypeVar("Owner", "Dock", "ReviewWindow")

TEXT_FIELDS = (QLineEdit, QAbstractSpinBox, QTextEdit, QPlainTextEdit)


@dataclass(frozen=True)
class Key(Generic[Owner]):
    action: Callable[[Owner], object]
    needed: Callable[[Owner], bool] = lambda _: True
    """While this is false, the key is left to napari."""
    repeats: bool = False


def _simulating(dock: "Dock") -> bool:
    state = dock.session.state
    return state is not None and state.live and state.simulation is not None


def _counting(dock: "Dock") -> bool:
    return dock.session.bench.count is not None


def _step(right: int, down: int) -> Key["Dock"]:
    return Key(lambda dock: dock.session.simulate(lambda s: s.step(right, down)), _simulating, True)


def _focus(steps: int) -> Key["Dock"]:
    return Key(lambda dock: dock.session.simulate(lambda s: s.step_focus(steps)), _simulating, True)


KEYS: dict[str, Key["Dock"]] = {
    "F5": Key(lambda dock: dock.camera.live.native.click()),
    "F6": Key(lambda dock: dock.camera.snap.native.click()),
    "F7": Key(lambda dock: dock.count.start_or_pause()),
    "F8": Key(lambda dock: dock.count.review.native.click(), _counting),
    "F9": Key(lambda dock: dock.count.next_slide(), _counting),
    "Space": Key(lambda dock: dock.count.start_or_pause(), _counting),
    "Return": Key(lambda dock: dock.count.notices.answer_same_slide(), _counting),
    "Enter": Key(lambda dock: dock.count.notices.answer_same_slide(), _counting),
    "Backspace": Key(lambda dock: dock.count.undo(), _counting),
    "Ctrl+Z": Key(lambda dock: dock.count.undo(), _counting),
    "T": Key(lambda dock: dock.count.thick.click(), _counting),
    "H": Key(lambda dock: dock.camera.fill.native.click()),
    "Left": _step(-1, 0),
    "Right": _step(1, 0),
    "Up": _step(0, -1),
    "Down": _step(0, 1),
    "PgUp": _focus(1),
    "PgDown": _focus(-1),
}

REVIEW_KEYS: dict[str, Key["ReviewWindow"]] = {
    "Del": Key(lambda window: window.delete.native.click()),
    "Backspace": Key(lambda window: window.delete.native.click()),
    "Return": Key(lambda window: window.restore.native.click()),
    "Enter": Key(lambda window: window.restore.native.click()),
    "Ctrl+Z": Key(lambda window: window.undo.native.click()),
    "Space": Key(lambda window: window.gallery.page_on()),
    "Ctrl+P": Key(lambda window: window.signing.report.native.click()),
    "F9": Key(lambda window: window.next_slide.native.click()),
    "F8": Key(lambda window: window.close()),
    "Esc": Key(lambda window: window.close()),
}


def check_free(key: str) -> None:
    """Raise ValueError for a key that a type cannot have."""
    if key.upper() in KEYS | REVIEW_KEYS:
        raise ValueError(f"The key {key.upper()} has another use; choose a different one.")


class Keys(QObject, Generic[Owner]):
    """A table's shortcuts and the type keys: each on only while needed, never in a text field."""

    def __init__(
        self,
        owner: Owner,
        table: Mapping[str, Key[Owner]],
        bench: Bench,
        press: Callable[[str], object],
    ) -> None:
        """`press` is given the row of a type key."""
        super().__init__(owner)
        self._owner: Owner = owner
        self._table: Mapping[str, Key[Owner]] = table
        self._bench = bench
        self._press = press
        self._window: QWidget | None = None
        self._shortcuts: dict[str, QShortcut] = {}
        cast(QApplication, QApplication.instance()).focusChanged.connect(self.refresh)
        bench.opened.connect(self.refresh)
        bench.settings.changed.connect(self.refresh)

    def attach(self, window: QWidget) -> None:
        """The keys belong to a whole window, so that they work with a dock floating too."""
        self._window = self._window or window
        self.refresh()

    def detach(self) -> None:
        self._window = None
        while self._shortcuts:
            _, shortcut = self._shortcuts.popitem()
            shortcut.setEnabled(False)
            shortcut.deleteLater()

    def refresh(self, *_: object) -> None:
        if self._window is None:
            return
        keys = self._keys()
        for name in keys.keys() - self._shortcuts.keys():
            shortcut = self._shortcuts[name] = QShortcut(QKeySequence(name), self._window)
            shortcut.setAutoRepeat(keys[name].repeats)
            shortcut.activated.connect(partial(self._act, name))
        typing = isinstance(QApplication.focusWidget(), TEXT_FIELDS)
        for name, shortcut in self._shortcuts.items():
            shortcut.setEnabled(not typing and name in keys and keys[name].needed(self._owner))

    def _act(self, name: str) -> None:
        if key := self._keys().get(name):
            key.action(self._owner)

    def _keys(self) -> dict[str, Key[Owner]]:
        count = self._bench.count
        rows = self._bench.settings.keys_for(count.differential) if count else {}
        return {key.upper(): self._type_key(row) for row, key in rows.items()} | dict(self._table)

    def _type_key(self, row: str) -> Key[Owner]:
        return Key(lambda _: self._press(row))
