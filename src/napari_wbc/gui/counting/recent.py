"""The list of recent slides."""

from pathlib import Path

from qtpy.QtCore import Qt
from qtpy.QtWidgets import QFileDialog, QListWidget

from napari_wbc.gui import controls
from napari_wbc.io.record import SUFFIX, Summary, recent_slides
from napari_wbc.workflows.counting import wording
from napari_wbc.workflows.session import Session

HEIGHT_PX = 190


class RecentSlides:
    def __init__(self, session: Session) -> None:
        self._session = session
        self._slides: list[Summary] = []
        self.list = QListWidget()
        self.list.setFixedHeight(HEIGHT_PX)
        self.list.setStyleSheet(controls.LIST_STYLE)
        self.list.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.open = controls.button(
            "Open", "Open the slide, to review it or to go on counting", self._open_chosen
        )
        self.list.itemDoubleClicked.connect(self.open.native.click)
        self.browse = controls.button("Other file…", "Open any slide's record", self._browse)
        self.none = controls.text()
        self.widget = controls.above(self.none, self.list, controls.beside(self.open, self.browse))
        self.section = controls.Section("Recent slides", self.widget, expanded=False)
        self.section.heading.toggled.connect(self._read)
        session.bench.opened.connect(self._fold)

    def _read(self, expanded: bool) -> None:
        if expanded:
            self._session.store(recent_slides, self._show)

    def _fold(self) -> None:
        """It is read afresh whenever it is unfolded."""
        self.section.heading.setChecked(False)

    def _show(self, slides: list[Summary]) -> None:
        self._slides = slides
        self.list.clear()
        self.list.addItems([wording.summary(slide) for slide in slides])
        self.list.setCurrentRow(0)
        self.open.enabled = bool(slides)
        self.list.setVisible(bool(slides))
        controls.say(self.none, "" if slides else "No slide has been counted yet.")
        self.section.scroll_into_view()

    def _open_chosen(self) -> None:
        if (row := self.list.currentRow()) >= 0:
            self._session.bench.reopen(self._slides[row].path)

    def _browse(self) -> None:
        folder = str(self._session.bench.settings.laboratory.records_folder)
        kinds = f"Slide records (*{SUFFIX});;All (*)"
        path, _ = QFileDialog.getOpenFileName(self.widget, "Open a slide", folder, kinds)
        if path:
            self._session.bench.reopen(Path(path))
