"""The controls of the microscope: source, Live, Snap, exposure and objective."""

from enum import Enum
from pathlib import Path

from magicgui.widgets import CheckBox, PushButton
from qtpy.QtWidgets import QFileDialog

from napari_wbc.gui import controls
from napari_wbc.microscope import MicroscopeState
from napari_wbc.workflows.session import Session
from napari_wbc.workflows.sources import DEMO, SMEAR, Configuration, Source

# Live and Snap are what the hand looks for while the eyes are at the eyepieces.
BUTTON_HEIGHT_PX = 34


class Browse(Enum):
    CONFIGURATION = "Micro-Manager configuration…"
    FOLDER = "Folder of images…"


class CameraPanel:
    def __init__(self, session: Session) -> None:
        self._session = session
        self._sources: dict[Source, None] = dict.fromkeys([SMEAR, DEMO])
        self.source = controls.Menu("Where the frames come from", self._choose)
        self.live: PushButton = controls.button(
            "Live", "Start or stop the camera (F5)", lambda: session.set_live(not session.live)
        )
        self.snap: PushButton = controls.button(
            "Snap", "Keep a frame, with its outlines (F6)", session.snap
        )
        self.exposure = controls.number(
            "ms", "Exposure time", lambda ms: session.adjust(lambda m: m.set_exposure(ms))
        )
        self.objective = controls.Menu(
            "On a manual stand, say which objective is in place",
            lambda name: session.adjust(lambda m: m.set_objective(name)),
        )
        self.fill: CheckBox = CheckBox(value=True, text="Show the live masks (H)")
        for button in (self.live, self.snap):
            button.native.setMinimumHeight(BUTTON_HEIGHT_PX)
        self._objective_row = controls.row(self.objective, label="Objective")
        self.buttons = controls.column(
            controls.row(self.source, label="Source"), controls.row(self.live, self.snap)
        )
        self.settings = controls.column(
            controls.row(self.exposure, label="Exposure"),
            self._objective_row,
            self.fill,
        )
        session.state_changed.connect(self._show)
        self._show(None)

    def _choose(self, choice: Source | Browse) -> None:
        source = self._browse(choice) if isinstance(choice, Browse) else choice
        if source is not None:
            self._session.open(source, live=self._session.live)
        self._show_source()

    def _browse(self, what: Browse) -> Source | None:
        parent = self.buttons.native
        if what is Browse.FOLDER:
            folder = QFileDialog.getExistingDirectory(parent, "Choose a folder of images")
            return Configuration.of_folder(Path(folder)) if folder else None
        path, _ = QFileDialog.getOpenFileName(
            parent, "Choose a Micro-Manager configuration", "", "Configurations (*.cfg);;All (*)"
        )
        return Configuration(Path(path)) if path else None

    def _show_source(self) -> None:
        self._sources[self._session.source] = None
        choices = [(source.name, source) for source in self._sources]
        browse = [(what.value, what) for what in Browse]
        self.source.offer([*choices, *browse], self._session.source)

    def _show(self, state: MicroscopeState | None) -> None:
        self._show_source()
        self.live.text = "Stop" if self._session.live else "Live"
        self.exposure.enabled = state is not None
        self._objective_row.native.setVisible(bool(state and state.objectives))
        if state is not None:
            if state.exposure_ms is not None:
                controls.show_number(self.exposure, state.exposure_ms, state.exposure_range_ms)
            objectives = [(name, name) for name in state.objectives]
            self.objective.offer(objectives, state.objective)
