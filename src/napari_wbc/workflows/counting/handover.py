"""What one count leaves to the next, so that neither gets the other's cells."""

from collections.abc import Iterable

from napari_wbc.counting.counter import Counter
from napari_wbc.counting.differential import Differential
from napari_wbc.counting.observation import Observation
from napari_wbc.counting.places import Landmark
from napari_wbc.types import Frame
from napari_wbc.workflows.analysis import Result
from napari_wbc.workflows.origin import Origin

Still = tuple[Frame, Result, Origin]

_NOT_CHANGED = "This is still the last slide. Change it, or answer Same slide to count it again."


class Handover:
    def __init__(self, landmarks: Iterable[Landmark] = (), stills: Iterable[Still] = ()) -> None:
        self.stills = list(stills)
        """Those that waited to hear which slide they show."""
        self._last_slide: Differential | None = Differential(landmarks=landmarks)
        self._follower: Counter | None = None

    def objection(self, frame: Frame, result: Result, origin: Origin) -> Observation | None:
        """Why not to count this frame: people name the next slide before they put it on."""
        # The simulator has one endless slide, and a still is taken on purpose.
        if (
            not (self._last_slide and self._last_slide.landmarks)
            or origin.simulated
            or origin.still
        ):
            return None
        follower = self._follower = self._follower or Counter(self._last_slide, live=True)
        follower.paused = True
        seen = follower.see(frame, result.segmentation)
        if seen.asking:
            self.end()
        return None if seen.landmark is None else Observation(message=_NOT_CHANGED, asking=True)

    def end(self) -> None:
        self._last_slide = self._follower = None
