"""The running tally: for each type its key, its count, and a bar with its interval."""

from collections.abc import Mapping

from qtpy.QtCore import QEvent, QLineF, QPointF, QRectF, Qt, Signal
from qtpy.QtGui import QHelpEvent, QMouseEvent, QPainter, QPaintEvent, QPen
from qtpy.QtWidgets import QToolTip, QWidget

from napari_wbc.counting.arithmetic import Row, Tally
from napari_wbc.counting.details import UNSURE
from napari_wbc.gui.painting import BLUE, ORANGE, ink, smooth_painter
from napari_wbc.types import NORMAL_TYPES
from napari_wbc.workflows.counting import wording

KEY_PX, SHARE_PX = 20, 52
BAR_PX = 4
LEFT = Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignVCenter
RIGHT = Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter


class TallyView(QWidget):
    pressed = Signal(str)
    """With the row whose key was clicked."""

    def __init__(self) -> None:
        super().__init__()
        self.rows: list[Row] = []
        self._beside: tuple[Row, ...] = ()
        self._keys: Mapping[str, str] = {}
        self.setMinimumWidth(220)

    def show_tally(self, tally: Tally, keys: Mapping[str, str], *, every_row: bool) -> None:
        """Unless `every_row`, a rare type gets its row with its first cell."""
        rows = [r for r in (*tally.rows, *tally.beside) if every_row or r.count or _usual(r)]
        rows += [tally.unsure] if tally.unsure.count or not every_row else []
        if (rows, keys) != (self.rows, self._keys):
            self.rows, self._beside, self._keys = rows, tally.beside, keys
            self.setFixedHeight(len(rows) * self._row_px)
            self.update()

    def key_rect(self, index: int) -> QRectF:
        return QRectF(0.5, index * self._row_px + 2.5, KEY_PX, self._row_px - 5)

    @property
    def _row_px(self) -> int:
        return self.fontMetrics().height() + BAR_PX + 7

    def paintEvent(self, event: QPaintEvent | None) -> None:
        with smooth_painter(self) as painter:
            for index, row in enumerate(self.rows):
                self._paint_row(painter, index, row)

    def mousePressEvent(self, event: QMouseEvent | None) -> None:
        for index, row in enumerate(self.rows):
            if event and row.name != UNSURE and self.key_rect(index).contains(event.position()):
                self.pressed.emit(row.name)
                return

    def event(self, event: QEvent | None) -> bool:
        if isinstance(event, QHelpEvent) and self.rows:
            row = self.rows[min(event.pos().y() // self._row_px, len(self.rows) - 1)]
            QToolTip.showText(event.globalPos(), wording.share(row, beside=row in self._beside))
            return True
        return super().event(event)

    def _paint_row(self, painter: QPainter, index: int, row: Row) -> None:
        key = self.key_rect(index)
        painter.setPen(Qt.PenStyle.NoPen)
        if row.name != UNSURE:
            painter.setBrush(ink(self, 0.14))
            painter.drawRoundedRect(key, 3, 3)
            painter.setPen(ink(self, 0.8))
            painter.drawText(key, Qt.AlignmentFlag.AlignCenter, self._keys.get(row.name, ""))

        left, metrics = key.right() + 7, self.fontMetrics()
        line = QRectF(left, index * self._row_px + 1, self.width() - left - 1, metrics.height())
        painter.setPen(ink(self, 1.0 if row.count else 0.55))
        room = round(line.width()) - SHARE_PX - metrics.horizontalAdvance(f" {row.count}")
        name = metrics.elidedText(row.label, Qt.TextElideMode.ElideRight, room)
        painter.drawText(line, LEFT, name)
        painter.drawText(line.adjusted(0, 0, -SHARE_PX, 0), RIGHT, str(row.count))
        if row.count:
            painter.setPen(ink(self, 0.7))
            share = f"{100 * row.share:.0f}"
            painter.drawText(line, RIGHT, f"{share}/100" if row in self._beside else f"{share}%")
        self._paint_bar(painter, QRectF(left, line.bottom() + 2, line.width(), BAR_PX), row)

    def _paint_bar(self, painter: QPainter, track: QRectF, row: Row) -> None:
        painter.fillRect(track, ink(self, 0.1))
        bar = QRectF(track.topLeft(), track.size())
        bar.setWidth(track.width() * min(row.share, 1))
        painter.fillRect(bar, ORANGE if row.name == UNSURE else BLUE)
        if row.interval:
            low, high = (track.left() + track.width() * limit for limit in row.interval)
            middle = track.center().y()
            painter.setPen(QPen(ink(self, 0.8 if row.count else 0.4), 1))
            painter.drawLine(QPointF(low, middle), QPointF(high, middle))
            for x in (low, high):
                painter.drawLine(QLineF(x, track.top() - 0.5, x, track.bottom() + 0.5))


def _usual(row: Row) -> bool:
    return row.name in NORMAL_TYPES
