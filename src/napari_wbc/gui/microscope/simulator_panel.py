"""The controls of the simulated camera, which show only while it is the source."""

from magicgui.widgets import CheckBox

from napari_wbc.gui import controls
from napari_wbc.microscope import MicroscopeState
from napari_wbc.microscope.devices import FOCUS_RANGE_UM
from napari_wbc.microscope.simulation import FOCUS_STEP_UM
from napari_wbc.simulator import BLOODS, STAINS
from napari_wbc.workflows.session import Session


class SimulatorPanel:
    def __init__(self, session: Session) -> None:
        self.roam = CheckBox(text="Move by itself (arrow keys take over)")
        self.roam.native.clicked.connect(lambda on: session.simulate(lambda s: s.set_roaming(on)))
        self.stain = controls.Menu(
            "How the slide is stained", lambda name: session.simulate(lambda s: s.set_stain(name))
        )
        self.blood = controls.Menu(
            "Another patient's slide: start a new count for it",
            lambda name: session.simulate(lambda s: s.set_blood(name)),
        )
        self.focus = controls.number(
            "µm",
            "Distance from the sharp plane (Page Up, Page Down)",
            lambda um: session.simulate(lambda s: s.set_focus(um)),
        )
        self.focus.step = FOCUS_STEP_UM
        self.focus.native.setDecimals(2)
        self._slide = controls.column(
            controls.row(self.blood, label="Blood"),
            controls.row(self.stain, label="Stain"),
            controls.row(self.focus, label="Focus"),
        )
        self.widget = controls.column(self.roam, self._slide)
        session.state_changed.connect(self._show)

    def _show(self, state: MicroscopeState | None) -> None:
        if state is None or (simulation := state.simulation) is None:
            return
        self.roam.value = simulation.roaming
        self._slide.native.setVisible(simulation.focus_um is not None)
        if simulation.focus_um is not None:
            bloods = [(name.title().replace("emia", "aemia"), name) for name in BLOODS]
            self.blood.offer(bloods, simulation.blood)
            self.stain.offer([(name.title(), name) for name in STAINS], simulation.stain)
            controls.show_number(self.focus, simulation.focus_um, FOCUS_RANGE_UM)
