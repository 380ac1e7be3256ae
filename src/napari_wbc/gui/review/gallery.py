"""Every cell of a count, by type and at one scale."""

from collections.abc import Iterable

from qtpy.QtCore import QItemSelection, QItemSelectionModel, Qt, Signal
from qtpy.QtGui import QMouseEvent, QPaintEvent
from qtpy.QtWidgets import QListView

from napari_wbc.counting.cells import CountedCell
from napari_wbc.gui.review.tiles import TilePainter, Tiles
from napari_wbc.workflows.counting.review import Group

SCROLL_STEP_PX = 40


class Gallery(QListView):
    chosen = Signal()
    """The selection has changed."""
    shown = Signal(object)
    """With a `Group` of which a cell has just been drawn in plain view."""

    def __init__(self) -> None:
        super().__init__()
        self.tiles = Tiles(self)
        self._painter = TilePainter(self, self.tiles)
        self.setModel(self.tiles)
        self.setItemDelegate(self._painter)
        self.setFlow(QListView.Flow.LeftToRight)
        self.setWrapping(True)
        self.setResizeMode(QListView.ResizeMode.Adjust)
        self.setSelectionMode(QListView.SelectionMode.ExtendedSelection)
        self.setSelectionRectVisible(True)
        self.setVerticalScrollMode(QListView.ScrollMode.ScrollPerPixel)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setStyleSheet("QListView { background: rgba(128, 128, 128, 20); border: none; }")
        self._selection = QItemSelectionModel(self.tiles, self)
        self.setSelectionModel(self._selection)
        self._selection.selectionChanged.connect(self.chosen)

    @property
    def selected(self) -> list[CountedCell]:
        selection = self._selection.selection()
        spans = (selection[index] for index in range(len(selection)))
        rows = sorted({row for span in spans for row in range(span.top(), span.bottom() + 1)})
        return [cell for row in rows if (cell := self.tiles.items[row][1])]

    def show_groups(self, groups: list[Group]) -> None:
        """The selection and the place stay, as far as they can."""
        selected, bar = [cell.id for cell in self.selected], self.verticalScrollBar()
        assert bar is not None
        place = bar.value()
        self.tiles.show_groups(groups)
        self.select(selected, scroll=False)
        self.executeDelayedItemsLayout()
        bar.setValue(place)

    def select(self, cell_ids: Iterable[int], *, scroll: bool = True) -> None:
        ids, selection = set(cell_ids), QItemSelection()
        rows = [row for row, (_, cell) in enumerate(self.tiles.items) if cell and cell.id in ids]
        members = set(rows)
        # In runs: Qt is slow with a range for each of a thousand cells.
        firsts = (row for row in rows if row - 1 not in members)
        lasts = (row for row in rows if row + 1 not in members)
        for first, last in zip(firsts, lasts, strict=True):
            selection.select(self.tiles.index(first), self.tiles.index(last))
        self.setAutoScroll(scroll)
        if rows:
            flag = QItemSelectionModel.SelectionFlag.NoUpdate
            self._selection.setCurrentIndex(self.tiles.index(rows[0]), flag)
        self.setAutoScroll(True)
        self._selection.select(selection, QItemSelectionModel.SelectionFlag.ClearAndSelect)
        self.chosen.emit()

    def neighbor(self) -> list[int]:
        """The cell to choose once the selection has left its group: the next, or else another."""
        if not (selected := self.selected):
            return []
        group = next(group for group, cell in self.tiles.items if cell is selected[-1])
        after, gone = group.cells.index(selected[-1]), set(selected)
        others = (*group.cells[after:], *group.cells[:after])
        return [cell.id for cell in others if cell not in gone][:1]

    def go_to(self, row: str) -> None:
        for index, (group, cell) in enumerate(self.tiles.items):
            if cell is None and group.row == row:
                self.scrollTo(self.tiles.index(index), QListView.ScrollHint.PositionAtTop)

    def page_on(self) -> None:
        """A screen further, less a row, so that no cell is only ever seen in halves."""
        if bar := self.verticalScrollBar():
            step_px = max(bar.pageStep() - self._painter.tile_px, SCROLL_STEP_PX)
            bar.setValue(bar.value() + step_px)

    def set_tile_px(self, side_px: int) -> None:
        self._painter.tile_px = side_px
        self.scheduleDelayedItemsLayout()

    def updateGeometries(self) -> None:
        super().updateGeometries()
        if bar := self.verticalScrollBar():
            bar.setSingleStep(SCROLL_STEP_PX)

    def mousePressEvent(self, event: QMouseEvent | None) -> None:
        index = self.indexAt(event.position().toPoint()) if event else None
        if index is not None and index.isValid() and self.tiles.items[index.row()][1] is None:
            self.select((cell.id for cell in self.tiles.items[index.row()][0].cells), scroll=False)
        else:
            super().mousePressEvent(event)

    def paintEvent(self, event: QPaintEvent | None) -> None:
        self._painter.painted.clear()
        super().paintEvent(event)
        viewport, groups = self.viewport(), {}
        for row in self._painter.painted:
            if viewport and viewport.rect().contains(
                self.visualRect(self.tiles.index(row)).center()
            ):
                group = self.tiles.items[row][0]
                groups[group.row] = group
        for group in groups.values():
            self.shown.emit(group)
