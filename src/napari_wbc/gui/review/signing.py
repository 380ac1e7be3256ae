"""What a person adds to a count, their signature, and the report."""

from collections.abc import Callable
from pathlib import Path

from magicgui.widgets import PushButton
from napari.utils import history
from qtpy.QtCore import QUrl
from qtpy.QtGui import QDesktopServices
from qtpy.QtWidgets import QCheckBox, QFileDialog, QLabel, QLineEdit, QPlainTextEdit

from napari_wbc.counting.differential import Differential
from napari_wbc.gui import controls
from napari_wbc.io import report
from napari_wbc.workflows.counting import typed_in
from napari_wbc.workflows.counting.slide_count import SlideCount
from napari_wbc.workflows.session import Session

COMMENTS_PX = 58


class Signing:
    def __init__(self, session: Session, count: SlideCount, say: Callable[[str], object]) -> None:
        self._session = session
        self._count = count
        self._say = say
        bench, details = session.bench, count.differential.details
        self.wbc = controls.entry("optional", "Gives absolute counts", lambda _: self._take_wbc())
        self.wbc.setText("" if details.wbc_per_nl is None else f"{details.wbc_per_nl:g}")
        self.includes_nrbc = QCheckBox("It includes the nucleated red cells")
        self.includes_nrbc.setChecked(details.wbc_includes_nrbc)
        self.includes_nrbc.clicked.connect(lambda on: bench.edit(wbc_includes_nrbc=on))
        self.comments = QPlainTextEdit(details.comments)
        self.comments.setPlaceholderText("Comments for the report")
        self.comments.setFixedHeight(COMMENTS_PX)
        self.comments.setTabChangesFocus(True)
        self.comments.setStyleSheet("background: rgba(128, 128, 128, 50); border: none;")
        self.comments.textChanged.connect(lambda: bench.edit(comments=self.comments.toPlainText()))
        self.state = controls.text()
        self.signer = QLineEdit(bench.settings.laboratory.signer)
        self.signer.setPlaceholderText("Your name")
        self.sign = controls.button("Sign", "A signed count can never be changed", self._sign)
        self.signer.returnPressed.connect(self.sign.native.click)
        self.report: PushButton = controls.button(
            "Report…",
            "Save the page, and open it for printing (Ctrl+P)",
            lambda: self._export("Web page", ".html", report.write_html),
        )
        self.csv = controls.button(
            "CSV…",
            "Save the differential as a table",
            lambda: self._export("Table", ".csv", report.write_csv),
        )
        self.cells_csv = controls.button(
            "Cells' CSV…",
            "Save a table with a line for each cell",
            lambda: self._export("Table", "_cells.csv", report.write_cells_csv),
        )
        self._form = controls.above(
            controls.beside(QLabel("Analyser's white cells, 10⁹/L"), self.wbc),
            self.includes_nrbc,
            self.comments,
        )
        self._signature = controls.beside(self.signer, self.sign)
        self.sign.native.setMinimumWidth(controls.LABEL_WIDTH_PX)
        exports = controls.beside(self.report, self.csv, self.cells_csv)
        self.widget = controls.above(self._form, self.state, self._signature, exports)

    def refresh(self) -> None:
        signature = self._count.differential.details.signature
        if signature is None:
            obstacle = self._count.review.obstacle()
            controls.say(self.state, obstacle or "Reviewed. It is a draft until it is signed.")
            self.sign.enabled = not obstacle
        else:
            when = f"{signature.at.astimezone():%Y-%m-%d at %H:%M}"
            controls.say(self.state, f"Signed by {signature.name} on {when}.")
        self._form.setEnabled(signature is None)
        self._signature.setVisible(signature is None)
        controls.emphasize(self.sign, True)
        controls.emphasize(self.report, signature is not None)

    def _take_wbc(self) -> bool:
        """False for a figure that is refused: no report may go out with the one before it."""
        bench, text = self._session.bench, self.wbc.text()
        return self._session.attempt(lambda: bench.edit(wbc_per_nl=typed_in.white_count(text)))

    def _sign(self) -> None:
        if self._take_wbc():
            self._session.attempt(lambda: self._session.bench.sign(self.signer.text()))
            self.refresh()

    def _export(
        self, kind: str, ending: str, write: Callable[[Differential, Path], object]
    ) -> None:
        if not self._take_wbc():
            return
        differential = self._count.differential
        offered = Path(history.get_save_history()[0], report.report_name(differential) + ending)
        chosen, _ = QFileDialog.getSaveFileName(
            self.widget, "Save as", str(offered), f"{kind} (*{offered.suffix})"
        )
        if chosen:
            history.update_save_history(chosen)
            path = Path(chosen)
            self._session.store(lambda: write(differential, path), lambda _: self._saved(path))

    def _saved(self, path: Path) -> None:
        self._say(f"Saved as {path.name}, in {path.parent}")
        if path.suffix == ".html":
            QDesktopServices.openUrl(QUrl.fromLocalFile(str(path)))
