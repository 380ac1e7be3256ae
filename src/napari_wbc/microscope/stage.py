"""A motorised stage, with its focus drive if it has one."""

import math
import threading
import time
from collections.abc import Callable
from contextlib import suppress

from pymmcore_plus import CMMCorePlus

from napari_wbc.microscope.adapters import is_initialized
from napari_wbc.microscope.errors import DeviceError, MicroscopeError, blaming

Position = tuple[float, float]
"""(x, y) in µm."""

# More than the play of a worn lead screw.
BACKLASH_UM = 20.0
# The stand stops shaking, and a video camera's next picture is taken after the move.
SETTLE_S = 0.15
# A serial stage answers in about a fifth of this.
POLL_S = 0.1
# Along either axis: a little more than the longest smear.
MAX_MOVE_UM = 45_000.0
# A little more than a scan's whole range, and a third of the room under an oil objective.
MAX_FOCUS_MOVE_UM = 35.0


class Stage:
    """Each move returns when it is over. A device that fails or times out raises DeviceError.

    So does, from then on, a drive that gives no position or no valid step size when this is made.
    A move that is not finite and near raises MicroscopeError, and is never sent.
    """

    def __init__(self, core: CMMCorePlus, settle_s: float = SETTLE_S) -> None:
        self._core = core
        self._settle_s = settle_s
        self.can_focus = bool(core.getFocusDevice())
        self._ready = {
            "stage": self._responds(core.getXYStageDevice(), core.getXYPosition),
            "focus drive": self.can_focus
            and self._responds(core.getFocusDevice(), core.getPosition),
        }

    def position_um(self) -> Position:
        self._check_ready("stage")
        with blaming("stage"):
            x_um, y_um = self._core.getXYPosition()
            return _finite(x_um), _finite(y_um)

    def move_to(self, x_um: float, y_um: float) -> None:
        """It always arrives from below in x and y, so that backlash shifts every place alike."""
        for from_um, to_um in zip(self.position_um(), (x_um, y_um), strict=True):
            _check_near("stage", to_um - from_um, MAX_MOVE_UM)
        with blaming("stage"):
            for back_um in (BACKLASH_UM, 0):
                self._core.setXYPosition(x_um - back_um, y_um - back_um)
                self._wait(self._core.getXYStageDevice())
        time.sleep(self._settle_s)

    def focus_um(self) -> float:
        self._check_ready("focus drive")
        with blaming("focus drive"):
            return _finite(self._core.getPosition())

    def set_focus(self, focus_um: float) -> None:
        # Prior's adapter also needs this reading: it moves by the difference from its last one.
        _check_near("focus drive", focus_um - self.focus_um(), MAX_FOCUS_MOVE_UM)
        with blaming("focus drive"):
            self._core.setPosition(focus_um)
            self._wait(self._core.getFocusDevice())
        time.sleep(self._settle_s)

    def _responds(self, device: str, read_position: Callable[[], object]) -> bool:
        with suppress(DeviceError), blaming(device):
            read_position()
            return is_initialized(self._core, device)
        return False

    def _check_ready(self, drive: str) -> None:
        if not self._ready[drive]:
            raise DeviceError(
                f"The {drive} gave no position or step size when the configuration was loaded, so"
                " it is not used; switch its controller on, then start again."
            )

    def _wait(self, device: str) -> None:
        try:
            self._core.waitForDevice(device)
        except Exception:
            # It must not go on moving with nobody watching.
            with suppress(Exception):
                self._core.stop(device)
            raise


def _finite(position_um: float) -> float:
    if not math.isfinite(position_um):
        raise ValueError(f"its position is {position_um}")
    return position_um


def _check_near(drive: str, distance_um: float, limit_um: float) -> None:
    if not abs(distance_um) <= limit_um:  # NaN fails this too.
        raise MicroscopeError(
            f"The {drive} was not moved: the move is {abs(distance_um):,.0f} µm, and none may be"
            f" more than {limit_um:,.0f} µm."
        )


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
