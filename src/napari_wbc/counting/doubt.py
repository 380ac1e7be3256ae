"""Whether a break in the track could have been a change of slide."""

from napari_wbc.counting.details import Refusal
from napari_wbc.counting.places import Transform
from napari_wbc.counting.tracking.matching import compare
from napari_wbc.counting.tracking.sights import Sight

# Nobody changes a slide faster than this, and a flick of the stage is over sooner.
_CHANGE_S = 1.5
# Between still images a jump is normal; only a long silence suggests another slide.
_STILLS_CHANGE_S = 30.0
# Frames that correlate this well, as they lie, show a slide at rest.
_UNMOVED = 0.85


class Doubt:
    def __init__(self, *, resumed: bool) -> None:
        self.raised = resumed
        """True from such a break until the place is found again, or the user answers."""
        self._placed: tuple[Sight, float] | None = None
        self._before: Sight | None = None
        self._unbroken = True

    def placed(self, sight: Sight, now_s: float) -> None:
        self._before = self._placed[0] if self._placed and self._unbroken else None
        self._placed, self._unbroken, self.raised = (sight, now_s), True, False

    def lost(self, sight: Sight, now_s: float, *, still: bool) -> None:
        if self._placed is None:
            return
        last, placed_s = self._placed
        if still:
            has_stage = sight.frame.stage_position_um is not None
            self.raised |= now_s - placed_s > _STILLS_CHANGE_S and not has_stage
        else:
            # A hand cannot go from rest to another place between two sharp frames.
            is_cut = self._unbroken and sight.distinct and self._was_at_rest(last)
            is_bare = sight.refusal(allow_thick=True) == Refusal.BLANK
            self.raised |= now_s - placed_s > _CHANGE_S or is_bare or is_cut
        self._unbroken = False

    def _was_at_rest(self, last: Sight) -> bool:
        before = self._before or last
        return compare(last.pattern, before.pattern, Transform()).correlation > _UNMOVED
