"""The gallery's table of contents, which ticks off the groups that have been shown."""

from qtpy.QtCore import Qt, Signal
from qtpy.QtWidgets import QListWidget

from napari_wbc.counting.details import UNSURE
from napari_wbc.gui import controls
from napari_wbc.workflows.counting import wording
from napari_wbc.workflows.counting.review import Group


class GroupList(QListWidget):
    picked = Signal(str)
    """With the group's row."""

    def __init__(self) -> None:
        super().__init__()
        self.rows: list[str] = []
        self.setStyleSheet(controls.LIST_STYLE)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setSelectionMode(QListWidget.SelectionMode.NoSelection)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setToolTip("Click a group to go to it. A tick says that it has been shown.")
        self.clicked.connect(lambda index: self.picked.emit(self.rows[index.row()]))

    def show_groups(self, groups: list[Group]) -> None:
        if len(groups) != len(self.rows):
            self.clear()
            self.addItems([""] * len(groups))
        self.rows = [group.row for group in groups]
        for index, group in enumerate(groups):
            if item := self.item(index):
                done = group.shown and group.row != UNSURE
                item.setText(f"{'✓' if done else '○'}  {wording.heading(group)}")
                font = item.font()
                font.setBold(not done)
                item.setFont(font)
