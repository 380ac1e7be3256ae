"""napari's layer of labels, made quick to add and to outline."""

from typing import Any

from napari.layers import Labels
from napari.layers.labels._labels_utils import expand_slice
from numpy.typing import NDArray
from qtpy.QtCore import QCoreApplication

from napari_wbc.io.exports.overlay import outlines

# Each takes longer to set up than the layer itself, so they wait until their tool is chosen.
TOOL_OVERLAYS = ("polygon", "brush_stroke")


class MaskLayer(Labels):  # type: ignore[misc]
    _type_string = "labels"

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._show_tool_in_use()
        self.events.mode.connect(self._show_tool_in_use)

    def undo(self) -> None:
        """Heard as painting, which it is."""
        super().undo()
        self.events.paint(value=[])

    def redo(self) -> None:
        super().redo()
        self.events.paint(value=[])

    def _set_source(self, source: Any) -> None:
        """File > Open adds a file's layers in one go, and calls this before each."""
        super()._set_source(source)
        QCoreApplication.processEvents()

    def _show_tool_in_use(self) -> None:
        for name in TOOL_OVERLAYS:
            self._overlays[name].visible = self._overlays[name].enabled

    def _calculate_contour(
        self, labels: NDArray[Any], data_slice: tuple[slice, ...]
    ) -> NDArray[Any] | None:
        """The same lines as napari's, in a tenth of the time."""
        if self.contour < 1 or labels.ndim != 2 or not labels[data_slice].size:
            return super()._calculate_contour(labels, data_slice)  # type: ignore[no-any-return]
        wider = expand_slice(data_slice, labels.shape, self.contour)
        inner = tuple(
            slice(part.start - whole.start, part.stop - whole.start)
            for part, whole in zip(data_slice, wider, strict=True)
        )
        return outlines(labels[wider], self.contour)[inner]
