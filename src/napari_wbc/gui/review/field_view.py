"""The field that the chosen cell was counted from. A click on it adds a cell that was missed."""

import math
from dataclasses import dataclass

from qtpy.QtCore import QPointF, QRectF, Qt, Signal
from qtpy.QtGui import QMouseEvent, QPaintEvent, QPen, QPixmap, QTransform
from qtpy.QtWidgets import QSizePolicy, QWidget

from napari_wbc.counting.cells import CountedCell, FieldOfView, View
from napari_wbc.counting.observation import Mark
from napari_wbc.counting.views import view_at
from napari_wbc.gui.lifetime import is_alive
from napari_wbc.gui.painting import BLUE, GREEN, ink, pixmap, smooth_painter
from napari_wbc.types import RGB
from napari_wbc.workflows.counting.captions import RING
from napari_wbc.workflows.counting.slide_count import SlideCount
from napari_wbc.workflows.session import Session


@dataclass(frozen=True)
class Shown:
    field: FieldOfView
    rgb: RGB
    marks: list[Mark]


class FieldView(QWidget):
    picked = Signal(int)
    """With the id of a cell that was clicked, or added."""

    def __init__(self, session: Session, count: SlideCount) -> None:
        super().__init__()
        self.shown: Shown | None = None
        self._session = session
        self._count = count
        self._picture = QPixmap()
        self._cell: CountedCell | None = None
        self.busy = False
        """The marks may be behind, so a click could add a cell twice."""
        self._empty = ""
        self.setMinimumSize(280, 160)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Expanding)
        self.setCursor(Qt.CursorShape.CrossCursor)
        self.show_cell(None)

    def show_cell(self, cell: CountedCell | None) -> None:
        self._cell = cell
        if cell is None or cell.view is None:
            self.shown, self._empty = None, "Choose a cell to see its field."
        else:
            self._load()
        self.update()

    def to_widget(self) -> QTransform:
        """From the field's pixels."""
        size = self._picture.size()
        scale = min(self.width() / size.width(), self.height() / size.height())
        left = (self.width() - scale * size.width()) / 2
        top = (self.height() - scale * size.height()) / 2
        return QTransform(scale, 0, 0, scale, left, top).translate(0.5, 0.5)

    def paintEvent(self, event: QPaintEvent | None) -> None:
        with smooth_painter(self) as painter:
            painter.fillRect(self.rect(), ink(self, 0.05))
            if self.shown is None:
                painter.setPen(ink(self, 0.6))
                flags = Qt.AlignmentFlag.AlignCenter | Qt.TextFlag.TextWordWrap
                painter.drawText(self.rect(), flags, self._empty)
                return
            painter.setTransform(self.to_widget())
            frame = QRectF(self._picture.rect())
            painter.setClipRect(frame.translated(-0.5, -0.5))
            painter.drawPixmap(frame.translated(-0.5, -0.5), self._picture, frame)
            differential = self._count.differential
            for mark in self._marks(self.shown):
                chosen = self._cell is not None and mark.cell_id == self._cell.id
                pen = QPen(BLUE if chosen else GREEN, 3.5 if chosen else 2)
                pen.setCosmetic(True)
                if not differential[mark.cell_id].counted:
                    pen.setStyle(Qt.PenStyle.DotLine)
                painter.setPen(pen)
                radius = RING * mark.radius_px
                painter.drawEllipse(QPointF(*mark.centroid[::-1]), radius, radius)

    def mousePressEvent(self, event: QMouseEvent | None) -> None:
        shown = self.shown
        if event is None or shown is None or self.busy:
            return
        at = self.to_widget().inverted()[0].map(event.position())
        if event.button() != Qt.MouseButton.LeftButton or not QRectF(self._picture.rect()).contains(
            at
        ):
            return
        point = at.y(), at.x()
        reach = {
            mark: math.dist(mark.centroid, point) / mark.radius_px for mark in self._marks(shown)
        }
        if (nearest := min(reach, key=reach.__getitem__, default=None)) and reach[nearest] <= RING:
            self.picked.emit(nearest.cell_id)
        elif not self._count.review.signed:
            self._add(shown, point)

    def _marks(self, shown: Shown) -> list[Mark]:
        return [mark for mark in shown.marks if mark.cell_id in self._count.differential]

    def _add(self, shown: Shown, point: tuple[float, float]) -> None:
        def cut_out() -> View | str:
            try:
                return view_at(shown.rgb, shown.field, point)
            except ValueError as error:
                return str(error)

        def add(view: View | str) -> None:
            self.busy = False
            if not is_alive(self):  # The slide has been put away meanwhile.
                return
            if isinstance(view, str):
                self._session.failed.emit(view)
            else:
                self._session.attempt(
                    lambda: self.picked.emit(self._count.review.add_missed(view).id)
                )

        self.busy = True
        self._session.compute(cut_out, add)

    def _load(self) -> None:
        """One at a time, so that a held arrow key leaves no queue behind."""
        cell, before, count = self._cell, self.shown, self._count
        if self.busy or cell is None or cell.view is None:
            return
        field = cell.view.field

        def read() -> Shown | str:
            try:
                same = before is not None and before.field.id == field.id
                rgb = before.rgb if before and same else count.record.field_image(field.id)
            except OSError as error:
                return str(error)
            return Shown(field, rgb, count.review.marks_in(field))

        def show(shown: Shown | str) -> None:
            self.busy = False
            if not is_alive(self):
                return
            if self._cell is not cell:
                self._load()
            elif isinstance(shown, str):
                self.shown, self._empty = None, shown
            else:
                self.shown, self._picture = shown, pixmap(shown.rgb)
            self.update()

        self.busy = True
        self._session.compute(read, show)
