"""What shows at a glance how the count is going: the meters, the last cell and the track."""

from collections.abc import Sequence

from qtpy.QtCore import QRectF, Qt
from qtpy.QtGui import QPaintEvent, QPen, QPixmap
from qtpy.QtWidgets import QWidget

from napari_wbc.counting.cells import CountedCell
from napari_wbc.counting.places import Landmark
from napari_wbc.gui.painting import BLUE, GREEN, ORANGE, ink, pixmap, smooth_painter

SIDE_PX = 72
# Where a meter's limit lies along it.
LIMIT = 1 / 3
# The map is never closer than this many fields, so that the first one does not fill it.
LEAST_FIELDS = 4


class Meter(QWidget):
    """Longer is better. It turns orange, and falls short of the mark, where fields are refused."""

    def __init__(self, name: str, tooltip: str) -> None:
        super().__init__()
        self.fault: float | None = None
        """As a share of the most that counts."""
        self._name = name
        self.setToolTip(tooltip)
        self.setMinimumSize(90, SIDE_PX // 2 - 4)

    def show_fault(self, fault: float | None) -> None:
        if fault != self.fault:
            self.fault = fault
            self.update()

    def paintEvent(self, event: QPaintEvent | None) -> None:
        with smooth_painter(self) as painter:
            metrics = self.fontMetrics()
            painter.setPen(ink(self, 0.8))
            painter.drawText(0, metrics.ascent(), self._name)
            track = QRectF(0, metrics.height() + 3, self.width(), 8)
            painter.fillRect(track, ink(self, 0.1))
            if self.fault is not None:
                share = max(1 - (1 - LIMIT) * self.fault, 0.04)
                bar = QRectF(0, track.top(), track.width() * share, track.height())
                painter.fillRect(bar, GREEN if self.fault <= 1 else ORANGE)
            painter.fillRect(QRectF(LIMIT * track.width(), track.top() - 2, 1, 12), ink(self))


class LastCell(QWidget):
    """The cell that a type key would retype."""

    def __init__(self) -> None:
        super().__init__()
        self.cell: CountedCell | None = None
        self._picture: QPixmap | None = None
        self.setFixedSize(SIDE_PX, SIDE_PX)
        self.setToolTip("The last cell counted, which a type key retypes")

    def show_cell(self, cell: CountedCell | None) -> None:
        if cell is not self.cell:
            self.cell = cell
            self._picture = pixmap(cell.view.picture) if cell and cell.view else None
            self.update()

    def paintEvent(self, event: QPaintEvent | None) -> None:
        with smooth_painter(self) as painter:
            painter.fillRect(self.rect(), ink(self, 0.06))
            if self.cell and self._picture:
                painter.drawPixmap(self.rect(), self._picture)
                if self.cell.unsure:
                    painter.setPen(QPen(ORANGE, 5))
                    painter.drawRect(self.rect())


class TrackMap(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.fields: list[QRectF] = []
        """In µm."""
        self._landmarks: Sequence[Landmark] = ()
        self._bounds = QRectF()
        self._here: QRectF | None = None
        self.setFixedSize(SIDE_PX * 4 // 3, SIDE_PX)
        self.setToolTip("Where you have been; the frame is where you are")

    def show_track(self, landmarks: Sequence[Landmark], here: Landmark | None) -> None:
        if landmarks != self._landmarks:
            self._landmarks, self.fields = landmarks, [_outline(each) for each in landmarks]
            self._bounds = QRectF()
            for field in self.fields:
                self._bounds |= field
            self.update()
        if (outline := _outline(here) if here else None) != self._here:
            self._here = outline
            self.update()

    def paintEvent(self, event: QPaintEvent | None) -> None:
        with smooth_painter(self) as painter:
            painter.fillRect(self.rect(), ink(self, 0.06))
            if not self.fields:
                return
            width_um = max(self._bounds.width(), LEAST_FIELDS * self.fields[0].width())
            scale = 0.9 * min(self.width() / width_um, self.height() / self._bounds.height())
            painter.translate(QRectF(self.rect()).center())
            painter.scale(scale, scale)
            painter.translate(-self._bounds.center())
            # A pen of no width is one pixel wide, so a long track still shows.
            painter.setPen(QPen(BLUE, 0))
            painter.setBrush(BLUE)
            painter.drawRects(self.fields)
            if self._here is not None:
                painter.setPen(QPen(ink(self), 2 / scale))
                painter.setBrush(Qt.BrushStyle.NoBrush)
                painter.drawRect(self._here)


def _outline(landmark: Landmark) -> QRectF:
    corner, extent = landmark.position_um - landmark.extent_um / 2, landmark.extent_um
    return QRectF(corner.imag, corner.real, extent.imag, extent.real)
