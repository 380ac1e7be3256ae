"""What was not counted: slide that passed unseen, and fields that were refused."""

from dataclasses import replace

from napari_wbc.counting.details import Refusal
from napari_wbc.counting.differential import Differential
from napari_wbc.counting.places import Link, Transform, apart
from napari_wbc.counting.tracking.atlas import Atlas
from napari_wbc.counting.tracking.matching import compare
from napari_wbc.counting.tracking.sights import Sight

TOO_FAST = "Slide passed uncounted; move more slowly."

# In red-cell diameters. Two fields that overlap by less can cut one white cell in both.
_WHITE_CELL = 2.0
# Two frames that correlate less, as they lie, show a slide on the move.
_AT_REST = 0.5


class Coverage:
    def __init__(self, differential: Differential, atlas: Atlas) -> None:
        self._differential = differential
        self._atlas = atlas
        self._covered: tuple[Sight, Link] | None = None
        """The last field that was counted or tallied as refused."""
        self._before: Sight | None = None
        self._refusal: Refusal | None = None
        self._gap_since_s: float | None = None
        self._last_gap_s: tuple[float, float] | None = None

    def follow(self, sight: Sight, place: Link | None, refusal: Refusal | None) -> bool:
        """Take in a frame of a film. True if slide has passed that should have been counted."""
        passed = self._has_left(sight, place) if place else self._is_moving(sight)
        self._before = sight
        # Blur at rest hides nothing for good; any other refusal counts as soon as it comes.
        is_new = refusal not in (self._refusal, Refusal.BLURRED)
        if refusal is not None and (is_new or (passed and (place or refusal != self._refusal))):
            self.refuse(refusal)
        if passed or refusal != Refusal.BLURRED:
            self._refusal = refusal
        if place is not None and (passed or refusal != Refusal.BLURRED):
            if refusal is None or passed or is_new:
                self._covered = sight, place
        elif refusal == Refusal.BLANK:
            self._covered = None
        return passed and refusal in (None, Refusal.BLURRED)

    def forget(self) -> None:
        """What passes from here to the next frame is not owed."""
        self._covered = self._before = None

    def refuse(self, refusal: Refusal) -> None:
        refused = dict(self._differential.details.refused)
        refused[refusal] = refused.get(refusal, 0) + 1
        self._differential.edit(refused=tuple(refused.items()))

    @property
    def in_gap(self) -> bool:
        return self._gap_since_s is not None

    def open_gap(self, cause: str, since_s: float, now_s: float) -> None:
        """The record has the gap at once, in case the count ends in it."""
        if self._last_gap_s is not None and since_s <= self._last_gap_s[1]:
            # With a slow camera every frame ends one gap and starts the next.
            self._gap_since_s = self._last_gap_s[0]
        elif self._gap_since_s is None:
            self._gap_since_s, self._last_gap_s = since_s, None
            self._differential.add_gap(now_s - since_s, cause)

    def close_gap(self, now_s: float) -> None:
        if self._gap_since_s is not None:
            *earlier, last = self._differential.details.gaps
            last = replace(last, duration_s=now_s - self._gap_since_s)
            self._differential.edit(gaps=(*earlier, last))
            self._last_gap_s, self._gap_since_s = (self._gap_since_s, now_s), None

    def _is_moving(self, sight: Sight) -> bool:
        before = self._before
        if before is None or sight.pattern.faint or before.pattern.faint:
            return False
        return compare(sight.pattern, before.pattern, Transform()).correlation < _AT_REST

    def _has_left(self, sight: Sight, place: Link) -> bool:
        if self._covered is None:
            return False
        covered, its_place = self._covered
        if (way := self._atlas.near(place.landmark).get(its_place.landmark)) is None:
            return True
        way = its_place.transform.then(way).then(place.transform.inverse())
        margin = _WHITE_CELL * sight.rbc_diameter_px * (1 + 1j)
        extents = (way.scale * covered.pattern.extent, sight.pattern.extent)
        # A field of a few cells can never overlap by a whole white cell.
        first, second = (
            e - margin if min(e.real, e.imag) > 2 * margin.real else e for e in extents
        )
        return apart(way(covered.pattern.center) - sight.pattern.center, first, second) > 1
