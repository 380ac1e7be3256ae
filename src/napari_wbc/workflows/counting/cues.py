"""What the user hears, and when. Their eyes are in the eyepieces."""

import math
import threading
from collections.abc import Iterable
from enum import StrEnum

from napari_wbc.counting.details import Refusal
from napari_wbc.counting.differential import Differential
from napari_wbc.counting.observation import Observation

# Any move of the stage blurs a few frames, and so does a turn of the focus.
PATIENCE_S = 1.5
# A field on the very limit flickers between good and bad, and is still one bad field.
RECOVERY_S = 1.0
# While cells are being lost, the warning comes again, but leaves room for the ticks.
WARNING_S = 2.0
QUESTION_S = 4.0
# A cell that glides in is blurred, and so unsure, until the stage slows down.
SETTLING_S = 0.6


class Cue(StrEnum):
    TICK = "tick"
    UNSURE = "unsure"
    CHIME = "chime"
    """The target is reached."""
    CHANGED = "changed"
    """A key has done its work: a new type, undo, pause."""
    REFUSED = "refused"
    MISSING = "missing"
    """Slide is passing uncounted."""
    ASKING = "asking"
    """Is this still the same slide?"""
    UNSAVED = "unsaved"


class Ticker:
    """One sound for each new cell, and the chime after the last. Any thread may call it."""

    def __init__(self, differential: Differential) -> None:
        self._differential = differential
        self._due_s: dict[int, float] = {}
        self._lock = threading.Lock()

    def hear(self, new_ids: Iterable[int], now_s: float, *, still: bool = False) -> list[Cue]:
        """An unsure cell in a film waits a moment for a better view."""
        differential, cues = self._differential, []
        with self._lock:
            self._due_s |= dict.fromkeys(new_ids, now_s if still else now_s + SETTLING_S)
            if not self._due_s:
                return []
            with differential.lock:
                for cell_id, due_s in list(self._due_s.items()):
                    if cell_id in differential and (cell := differential[cell_id]).counted:
                        if cell.unsure and now_s < due_s:
                            continue
                        cues.append(Cue.UNSURE if cell.unsure else Cue.TICK)
                    del self._due_s[cell_id]
            return [*cues, Cue.CHIME] if differential.complete and not self._due_s else cues


class Announcer:
    """Turns a stream of observations into the few warnings that are worth a sound."""

    def __init__(self) -> None:
        self._sounded_s = {Cue.MISSING: -math.inf, Cue.ASKING: -math.inf}
        self._bad_since_s = 0.0
        self._last_bad_s = -math.inf
        self._recovered = True
        self._told: set[Refusal] = set()

    def hear(self, observation: Observation, now_s: float, *, still: bool = False) -> Cue | None:
        refused = self._refused(observation.refusal, now_s)
        if observation.asking:
            return self._repeat(Cue.ASKING, now_s, QUESTION_S)
        if observation.missing_slide:
            return self._repeat(Cue.MISSING, now_s, WARNING_S)
        if observation.refusal and (refused or still):
            self._told.add(observation.refusal)
            return Cue.REFUSED
        return None

    def _refused(self, refusal: Refusal | None, now_s: float) -> bool:
        """Whether fields have been refused for a while, for a reason that has not been told."""
        if refusal is None:
            if not self._told:
                self._recovered = True
            elif now_s - self._last_bad_s >= RECOVERY_S:
                self._recovered, self._told = True, set()
            return False
        if self._recovered:
            self._recovered, self._bad_since_s = False, now_s
        self._last_bad_s = now_s
        return refusal not in self._told and now_s - self._bad_since_s >= PATIENCE_S

    def _repeat(self, cue: Cue, now_s: float, every_s: float) -> Cue | None:
        if now_s - self._sounded_s[cue] < every_s:
            return None
        self._sounded_s[cue] = now_s
        return cue
