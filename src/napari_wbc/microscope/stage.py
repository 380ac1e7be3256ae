"""A motorised stage, with its focus drive if it has one."""

import threading
import time
from collections.abc import Callable
from contextlib import suppress

from pymmcore_plus import CMMCorePlus

from napari_wbc.microscope.errors import DeviceError, blaming

Position = tuple[float, float]
"""(x, y) in µm."""

# More than the play of a worn lead screw.
BACKLASH_UM = 20.0
# The stand stops shaking, and a video camera's next picture is taken after the move.
SETTLE_S = 0.15
# A serial stage answers in about a fifth of this.
POLL_S = 0.1


class Stage:
    """Each move returns when it is over. A device that fails or times out raises DeviceError."""

    def __init__(self, core: CMMCorePlus, settle_s: float = SETTLE_S) -> None:
        self._core = core
        self._settle_s = settle_s
        self.can_focus = bool(core.getFocusDevice())

    def position_um(self) -> Position:
        with blaming("stage"):
            x_um, y_um = self._core.getXYPosition()
        return x_um, y_um

    def move_to(self, x_um: float, y_um: float) -> None:
        """It always arrives from below in x and y, so that backlash shifts every place alike."""
        with blaming("stage"):
            for back_um in (BACKLASH_UM, 0):
                self._core.setXYPosition(x_um - back_um, y_um - back_um)
                self._wait(self._core.getXYStageDevice())
        time.sleep(self._settle_s)

    def focus_um(self) -> float:
        with blaming("focus drive"):
            return self._core.getPosition()

    def set_focus(self, focus_um: float) -> None:
        with blaming("focus drive"):
            # Prior's adapter moves by the difference from what it last read, and a knob may turn.
            self._core.getPosition()
            self._core.setPosition(focus_um)
            self._wait(self._core.getFocusDevice())
        time.sleep(self._settle_s)

    def _wait(self, device: str) -> None:
        try:
            self._core.waitForDevice(device)
        except Exception:
            # It must not go on moving with nobody watching.
            with suppress(Exception):
                self._core.stop(device)
            raise


class PositionWatch:
    """Asks the stage where it is on a thread of its own, so that no frame waits for the answer."""

    def __init__(self, stage: Stage, complain: Callable[[str], object]) -> None:
        self.position_um: Position | None = None
        self._stage = stage
        self._complain = complain
        self._silent = False
        self._watching = threading.Event()
        self._closed = threading.Event()
        self._thread = threading.Thread(target=self._run, name="napari-wbc stage", daemon=True)
        self._thread.start()

    def read(self) -> Position | None:
        """Ask now. A stage that does not answer is named once, and the frames go on without it."""
        try:
            self.position_um, self._silent = self._stage.position_um(), False
        except DeviceError as error:
            self.position_um, said, self._silent = None, self._silent, True
            if not said:
                self._complain(str(error))
        return self.position_um

    def start(self) -> None:
        self._watching.set()

    def stop(self) -> None:
        self._watching.clear()
        self.position_um = None

    def close(self) -> None:
        self._closed.set()
        self._watching.set()
        self._thread.join()

    def _run(self) -> None:
        while self._watching.wait() and not self._closed.is_set():
            self.read()
            self._closed.wait(POLL_S)
