"""The differential's rows, each with its key and its reference interval."""

from collections.abc import Callable

from qtpy.QtCore import Qt
from qtpy.QtWidgets import QGridLayout, QLabel, QLineEdit, QWidget

from napari_wbc.counting import arithmetic
from napari_wbc.gui import controls, keys
from napari_wbc.workflows.counting import typed_in
from napari_wbc.workflows.counting.settings import LabSettings

KEY_PX, INTERVAL_PX, REMOVE_PX = 30, 74, 22


class RowsEditor(QWidget):
    def __init__(
        self, settings: LabSettings, attempt: Callable[[Callable[[], object]], None]
    ) -> None:
        """`attempt` makes a change, and tells the user of one that is refused."""
        super().__init__()
        self.keys: dict[str, QLineEdit] = {}
        self.intervals: dict[str, QLineEdit] = {}
        self._settings = settings
        self._attempt = attempt
        self._names: dict[str, QWidget] = {}
        self._grid = QGridLayout(self)
        self._grid.setContentsMargins(0, 0, 0, 0)
        self._grid.setVerticalSpacing(2)
        self._grid.setColumnStretch(1, 1)
        for column, title in ((0, "Key"), (1, "Row"), (2, "Normal, %")):
            self._grid.addWidget(QLabel(title), 0, column)

    def refresh(self) -> None:
        laboratory = self._settings.laboratory
        rows = arithmetic.rows(laboratory.conventions)
        for row in self.keys.keys() - set(rows):
            for parts in (self.keys, self._names, self.intervals):
                part = parts.pop(row)
                part.hide()
                part.deleteLater()
        reference = {each.row: each for each in laboratory.conventions.reference}
        for row in rows:
            if row not in self.keys:
                self._add(row, own=row in laboratory.conventions.own_rows)
            normal = reference.get(row)
            controls.show_text(self.keys[row], laboratory.type_keys.get(row, ""))
            controls.show_text(
                self.intervals[row], f"{normal.low:g}–{normal.high:g}" if normal else ""
            )

    def _add(self, row: str, *, own: bool) -> None:
        settings, attempt = self._settings, self._attempt

        def set_key(key: str) -> None:
            keys.check_free(key)
            settings.set_key(row, key)

        key = controls.entry("", "One character", lambda text: attempt(lambda: set_key(text)))
        key.setMaxLength(1)
        normal = controls.entry(
            "",
            "The reference interval, such as 43-72; empty for none",
            lambda text: attempt(lambda: settings.set_reference(row, typed_in.limits(text))),
        )
        for entry, width_px in ((key, KEY_PX), (normal, INTERVAL_PX)):
            entry.setFixedWidth(width_px)
            entry.setAlignment(Qt.AlignmentFlag.AlignCenter)
        name = controls.text()
        name.value = arithmetic.label(row)
        self.keys[row], self._names[row], self.intervals[row] = key, name.native, normal
        if own:
            remove = controls.button("×", "Remove this row", lambda: settings.remove_row(row))
            remove.native.setFixedWidth(REMOVE_PX)
            self._names[row] = controls.beside(name, remove)
        line = self._grid.rowCount()
        for column, part in enumerate((key, self._names[row], normal)):
            self._grid.addWidget(part, line, column)
