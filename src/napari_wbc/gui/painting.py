"""What the widgets that paint themselves share."""

import numpy as np
from qtpy.QtGui import QColor, QImage, QPainter, QPalette, QPixmap
from qtpy.QtWidgets import QWidget

from napari_wbc.types import RGB

# Apart for colour-blind eyes, and clear on napari's dark and light backgrounds and on a smear.
BLUE, ORANGE, GREEN = QColor("#3d8fd9"), QColor("#e08a00"), QColor("#009e73")


def ink(widget: QWidget, opacity: float = 1.0) -> QColor:
    """The theme's colour for text; with less opacity, a shade that suits either theme."""
    color = QColor(widget.palette().color(QPalette.ColorRole.WindowText))
    color.setAlphaF(opacity)
    return color


def smooth_painter(widget: QWidget) -> QPainter:
    painter = QPainter(widget)
    painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
    return painter


def pixmap(rgb: RGB) -> QPixmap:
    rows, cols = rgb.shape[:2]
    pixels = np.ascontiguousarray(rgb).tobytes()
    return QPixmap.fromImage(QImage(pixels, cols, rows, 3 * cols, QImage.Format.Format_RGB888))
