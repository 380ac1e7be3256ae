"""What one count leaves to the next, so that neither gets the other's cells."""

from collections.abc import Iterable

from napari_wbc.counting.counter import Counter
from napari_wbc.counting.observation import Observation
from napari_wbc.types import Frame
from napari_wbc.workflows.analysis import Result
from napari_wbc.workflows.origin import Origin

Still = tuple[Frame, Result, Origin]

_NOT_CHANGED = "This is still the last slide. Change it, or answer Same slide to count it again."


class Handover:
    def __init__(self, counter: Counter | None = None, stills: Iterable[Still] = ()) -> None:
        self.stills = list(stills)
        """Those that waited to hear which slide they show."""
        self._counter = counter

    def objection(self, frame: Frame, result: Result, origin: Origin) -> Observation | None:
        """Why not to count this frame: people name the next slide before they put it on.

        It needs every frame, those between the two counts as well.
        """
        # The simulator has one endless slide, and a still is taken on purpose.
        if (counter := self._counter) is None or origin.simulated or origin.still:
            return None
        is_last_slide = counter.is_on_its_slide(frame, result.segmentation)
        if is_last_slide is False:
            self.end()
        return Observation(message=_NOT_CHANGED, asking=True) if is_last_slide else None

    def end(self) -> None:
        self._counter = None
