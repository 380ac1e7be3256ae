"""The gallery's items, headings and cells, and how each is drawn."""

from typing import Any
from weakref import WeakKeyDictionary

from qtpy.QtCore import QAbstractListModel, QModelIndex, QRect, QSize, Qt
from qtpy.QtGui import QPainter, QPen, QPixmap
from qtpy.QtWidgets import QListView, QStyle, QStyledItemDelegate, QStyleOptionViewItem

from napari_wbc.counting.cells import CountedCell, View
from napari_wbc.gui.painting import BLUE, ORANGE, ink, pixmap
from napari_wbc.workflows.counting import wording
from napari_wbc.workflows.counting.review import Group

TILE_PX = 116
MARGIN_PX = 4
HEADING_PX = 32

Item = tuple[Group, CountedCell | None]
"""A cell of a group, or None for the group's heading."""

_NO_PARENT = QModelIndex()
_CELL_FLAGS = Qt.ItemFlag.ItemIsEnabled | Qt.ItemFlag.ItemIsSelectable


class Tiles(QAbstractListModel):
    def __init__(self, parent: QListView) -> None:
        super().__init__(parent)
        self.items: list[Item] = []

    def show_groups(self, groups: list[Group]) -> None:
        self.beginResetModel()
        self.items = [(group, cell) for group in groups for cell in (None, *group.cells)]
        self.endResetModel()

    def rowCount(self, parent: QModelIndex = _NO_PARENT) -> int:
        return 0 if parent.isValid() else len(self.items)

    def flags(self, index: QModelIndex) -> Qt.ItemFlag:
        is_cell = index.isValid() and self.items[index.row()][1] is not None
        return _CELL_FLAGS if is_cell else Qt.ItemFlag.NoItemFlags

    def data(self, index: QModelIndex, role: int = Qt.ItemDataRole.DisplayRole) -> Any:
        if role != Qt.ItemDataRole.AccessibleTextRole:
            return None
        group, cell = self.items[index.row()]
        return wording.history(cell) if cell else group.label


class TilePainter(QStyledItemDelegate):
    def __init__(self, view: QListView, tiles: Tiles) -> None:
        super().__init__(view)
        self.tile_px = TILE_PX
        self.painted: list[int] = []
        """The rows drawn since this was last emptied."""
        self._view = view
        self._tiles = tiles
        self._pictures: WeakKeyDictionary[View, QPixmap] = WeakKeyDictionary()

    def sizeHint(self, option: QStyleOptionViewItem, index: QModelIndex) -> QSize:
        if self._tiles.items[index.row()][1] is None:
            return QSize(self._view.width(), HEADING_PX)  # too wide for a cell to follow it
        side_px = self.tile_px + 2 * MARGIN_PX
        return QSize(side_px, side_px + option.fontMetrics.height())

    def paint(
        self, painter: QPainter | None, option: QStyleOptionViewItem, index: QModelIndex
    ) -> None:
        assert painter is not None
        group, cell = self._tiles.items[index.row()]
        painter.save()
        if cell is None:
            self._paint_heading(painter, option.rect, group)
        else:
            selected = bool(option.state & QStyle.StateFlag.State_Selected)
            self._paint_cell(painter, option.rect, cell, selected=selected)
            self.painted.append(index.row())
        painter.restore()

    def _paint_heading(self, painter: QPainter, rect: QRect, group: Group) -> None:
        font = painter.font()
        font.setBold(True)
        painter.setFont(font)
        painter.setPen(ink(self._view))
        line = rect.adjusted(MARGIN_PX, 0, 0, -MARGIN_PX)
        painter.drawText(line, Qt.AlignmentFlag.AlignBottom, wording.heading(group))

    def _paint_cell(
        self, painter: QPainter, rect: QRect, cell: CountedCell, *, selected: bool
    ) -> None:
        frame = QRect(rect.left() + MARGIN_PX, rect.top() + MARGIN_PX, self.tile_px, self.tile_px)
        if selected:
            painter.fillRect(rect, BLUE)
        if cell.view is None:
            painter.fillRect(frame, ink(self._view, 0.1))
        else:
            if cell.view not in self._pictures:
                self._pictures[cell.view] = pixmap(cell.view.picture)
            painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
            painter.drawPixmap(frame, self._pictures[cell.view])
        if cell.unsure and cell.counted:
            painter.setPen(QPen(ORANGE, 2))
            painter.drawRect(frame.adjusted(1, 1, -1, -1))
        painter.setPen(Qt.GlobalColor.white if selected else ink(self._view, 0.75))
        line = QRect(frame.left(), frame.bottom(), frame.width(), rect.bottom() - frame.bottom())
        words = painter.fontMetrics().elidedText(
            wording.caption(cell), Qt.TextElideMode.ElideMiddle, line.width()
        )
        painter.drawText(line, Qt.AlignmentFlag.AlignCenter, words)
