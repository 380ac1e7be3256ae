"""The controls of the microscope: source, Live, Snap, exposure and objective."""

from enum import Enum
from pathlib import Path

from magicgui.widgets import CheckBox, PushButton
from qtpy.QtWidgets import QFileDialog, QInputDialog

from napari_wbc.gui import controls
from napari_wbc.microscope import CONFIG_FOLDER, MicroscopeState
from napari_wbc.microscope.configs import bx51_configurations
from napari_wbc.workflows.session import Session
from napari_wbc.workflows.sources import DEMO, SMEAR, Configuration, Source, Watched


class Browse(Enum):
    BX51 = "BX51 with a usual camera…"
    CONFIGURATION = "Micro-Manager configuration…"
    WATCHED = "Watched folder…"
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
        self.objective.native.setPlaceholderText("Not chosen")
        self.fill: CheckBox = CheckBox(value=True, text="Show the live masks (H)")
        for button in (self.live, self.snap):
            button.native.setMinimumHeight(controls.BUTTON_HEIGHT_PX)
        self._exposure_row = controls.row(self.exposure, label="Exposure")
        self.buttons = controls.column(
            controls.row(self.source, label="Source"), controls.row(self.live, self.snap)
        )
        self.settings = controls.column(
            controls.row(self.objective, label="Objective"),
            self._exposure_row,
            self.fill,
        )
        session.state_changed.connect(self._show)
        self._show(None)

    def _choose(self, choice: Source | Browse) -> None:
        source = self._browse(choice) if isinstance(choice, Browse) else choice
        if source is not None:
            self._session.open(source, live=self._session.live or isinstance(source, Watched))
        self._show_source()

    def _browse(self, what: Browse) -> Source | None:
        parent = self.buttons.native
        if what is Browse.BX51:
            names = [config.stem for config in bx51_configurations()]
            label = "Choose your camera. These are untested on hardware."
            name, chosen = QInputDialog.getItem(parent, "BX51", label, names, 0, False)
            return Configuration(CONFIG_FOLDER / f"{name}.cfg") if chosen else None
        if what is Browse.WATCHED:
            folder = QFileDialog.getExistingDirectory(parent, "Where does the camera save images?")
            return Watched(Path(folder)) if folder else None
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
        self.live.text = "Stop camera" if self._session.live else "Live"
        self.exposure.enabled = self.objective.enabled = state is not None
        self._exposure_row.native.setVisible(state is None or state.exposure_ms is not None)
        if state is not None:
            if state.exposure_ms is not None:
                controls.show_number(self.exposure, state.exposure_ms, state.exposure_range_ms)
            objectives = [(name, name) for name in state.objectives]
            self.objective.offer(objectives, state.objective)
