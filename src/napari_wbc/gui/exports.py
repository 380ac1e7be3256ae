"""The dock's way to open a file, and to save the selected image with its cells."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path

from napari import Viewer
from napari.utils import history
from qtpy.QtWidgets import QFileDialog

from napari_wbc.gui import controls, still_layers
from napari_wbc.gui.files import selection
from napari_wbc.gui.files.contributions import with_ending
from napari_wbc.gui.lifetime import Lifetime
from napari_wbc.gui.responsive import Turns
from napari_wbc.io.exports.writing import SUFFIXES, Format, export_fields
from napari_wbc.io.storage.names import allowed_stem
from napari_wbc.workflows import status
from napari_wbc.workflows.images.opening import Opened, open_file
from napari_wbc.workflows.session import Session

TITLES = {
    Format.OME_TIFF: "Image and labels (OME-TIFF)",
    Format.GEOJSON: "Cells for QuPath (GeoJSON)",
    Format.CSV: "Table of cells (CSV)",
    Format.OVERLAY: "Picture with outlines (PNG)",
}


class ExportPanel:
    def __init__(self, viewer: Viewer, session: Session, opening: Callable[[], object]) -> None:
        """`opening` is called just before a file's layers are added."""
        self._viewer = viewer
        self._opening = opening
        self._session = session
        self._turns = Turns()
        self.format = controls.Menu("What Save writes", lambda _: None)
        self.format.offer([(title, kind) for kind, title in TITLES.items()], Format.OME_TIFF)
        self.open = controls.button(
            "Open an image…", "Or a stack or video: upright, and with its pixel size", self._open
        )
        self.save = controls.button(
            "Save…", "Save the selected image's cells, as they are painted now", self._save
        )
        self.report = controls.text()
        self.widget = controls.column(self.format, self.save, self.report)
        controls.say(self.report, "")
        Lifetime(self.widget.native).closed.connect(self._turns.cancel)

    def _open(self) -> None:
        folder = history.get_open_history()[0]
        name, _ = QFileDialog.getOpenFileName(self.widget.native, "Open an image", folder)
        if name:
            history.update_open_history(name)
            self._session.requested.emit()
            warn = partial(self._session.tell, self._session.failed.emit)
            self._session.store(
                lambda: open_file(Path(name), warn), lambda files: self._turns.add(self._add(files))
            )

    def _add(self, files: Sequence[Opened]) -> Iterator[None]:
        self._opening()
        for opened in files:
            yield from still_layers.add_opened(self._viewer, opened)

    def _save(self) -> None:
        self._session.requested.emit()
        controls.say(self.report, "")
        kind, image = Format(self.format.value), selection.selected_field(self._viewer)
        try:
            if image is None:
                raise ValueError("Select one image layer in the layer list first.")
            # Before the dialog, behind which Live goes on: what is saved is what was seen.
            layers = [image, *selection.masks_on(self._viewer, image)]
            contents = selection.snapshot([layer.as_layer_data_tuple() for layer in layers])
            masks, source = selection.painted(contents), image.name
        except ValueError as error:
            self._session.failed.emit(status.sentence(error))
            return
        if path := self._ask_where(source, kind):
            self._session.store(lambda: export_fields(path, masks.fields(), source), self._saved)

    def _ask_where(self, source: str, kind: Format) -> Path | None:
        offered = allowed_stem(source) + SUFFIXES[kind][0]
        name, _ = QFileDialog.getSaveFileName(
            self.widget.native,
            f"Save {source}",
            str(Path(history.get_save_history()[0], offered)),
            f"{TITLES[kind].partition(' (')[0]} (*{' *'.join(SUFFIXES[kind])})",
        )
        if not name:
            return None
        history.update_save_history(name)
        return with_ending(Path(name), kind)

    def _saved(self, files: Sequence[Path]) -> None:
        more = f" and {len(files) - 1} more" if len(files) > 1 else ""
        controls.say(self.report, f"Saved {files[0].name}{more}.")
