"""What to do next, in the place of the tally while no count is open."""

from qtpy.QtWidgets import QCheckBox

from napari_wbc.counting.differential import Differential
from napari_wbc.gui import controls
from napari_wbc.workflows.session import Session

SIMULATED = "This smear is simulated, and {}. Press Start count to try it."
OWN_CAMERA = "Your own camera is under Source."
CAMERA = "Focus where the red cells barely touch, press Start count, and move the slide."
STILLS = "Press Start count, then save an image of each field from the camera's own program."
FOLDER = "Press Start count, to count the folder's images as they are shown."
BY_HAND = "Press Start count, then a type's key for each cell."


class Welcome:
    def __init__(self, session: Session, by_hand: QCheckBox) -> None:
        self._session, self._by_hand = session, by_hand
        self._last: Differential | None = None
        self.text = controls.text()
        self.text.native.setContentsMargins(0, 6, 0, 6)
        session.state_changed.connect(self._show)
        session.bench.opened.connect(self._show)
        by_hand.toggled.connect(lambda: self._show())
        self._show()

    def _show(self) -> None:
        if count := self._session.bench.count:
            self._last = count.differential
        lines = () if count else (self._kept(), self._next_step())
        controls.say(self.text, "\n\n".join(line for line in lines if line))

    def _kept(self) -> str:
        if self._last is None:
            return ""
        state = "signed" if self._last.details.signature else "as a draft"
        return f"The last count is kept under Recent slides, {state}."

    def _next_step(self) -> str:
        state = self._session.state
        if self._by_hand.isChecked():
            return BY_HAND
        if state and (simulation := state.simulation):
            if simulation.focus_um is None:
                return FOLDER
            motion = "moves by itself" if simulation.roaming else "the arrow keys move it"
            return f"{SIMULATED.format(motion)} {OWN_CAMERA}"
        return STILLS if state and state.stills else CAMERA
