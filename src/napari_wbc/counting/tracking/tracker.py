"""Place each frame on the landmarks, make new ones as the slide moves on, and search when lost."""

import itertools
import math
from collections.abc import Iterator

import numpy as np

from napari_wbc.counting.places import Landmark, Link, Transform, apart
from napari_wbc.counting.tracking.atlas import Atlas
from napari_wbc.counting.tracking.matching import Match, refine, search
from napari_wbc.counting.tracking.patterns import SKETCH_RBC_PX, Pattern
from napari_wbc.counting.tracking.sights import Sight
from napari_wbc.segmentation.survey.scale import RBC_DIAMETER_UM

# In fields: a frame this far from every landmark becomes one.
_SPACING = 0.3
# Objectives differ by a fifth or more, so a scale this near 1 is the same objective.
_SAME_OBJECTIVE = 0.05
# The red cells give a new objective's scale only roughly, and a search forgives 1.5%.
_SCALES = [1.03**step for step in sorted(range(-7, 8), key=abs)]
# Searches for each frame while lost: a few milliseconds.
_SEARCHES = 8
# In red-cell diameters: how far the map may be out where a track comes back on itself.
_DRIFT = 3


class Tracker:
    def __init__(self, atlas: Atlas) -> None:
        self.atlas = atlas
        self.place: Link | None = None
        """Of the last frame; None while lost."""
        self._last: tuple[Sight, Link] | None = None
        """The last frame that was placed."""
        self._attempts: Iterator[tuple[int, float]] = iter(())
        self._stage_positions: dict[int, tuple[float, float]] = {}

    def follow(self, sight: Sight) -> Link | None:
        """Place a frame by the last one, if they overlap."""
        self.place = None
        if self._last is not None and not sight.pattern.faint:
            before, link = self._last
            if match := search(sight.pattern, self.atlas.pattern(link.landmark)):
                self._arrive(sight, Link(link.landmark, match.transform))
            elif before.distinct and (match := search(sight.pattern, before.pattern)):
                self._arrive(sight, Link(self._add(before, link), match.transform))
        return self.place

    def look_around(self, sight: Sight) -> Link | None:
        """Try a few more landmarks on a lost frame, the likeliest first."""
        first = list(itertools.islice(self._attempts, _SEARCHES))
        if not first:
            self._attempts = self._all_attempts(sight)
            first = list(itertools.islice(self._attempts, _SEARCHES))
        for landmark_id, scale in first:
            if match := search(sight.pattern, self.atlas.pattern(landmark_id), scale):
                self._arrive(sight, self._exact(sight, landmark_id, match))
                break
        return self.place

    def start_island(self, sight: Sight) -> Link:
        """Go on from a frame that lies on no landmark."""
        return self._arrive(sight, Link(self._add(sight, None), Transform()))

    def confirm(self, sight: Sight, guess: Link) -> None:
        """A known cell says that the frame lies here. Link it, if a landmark there agrees."""
        if self.place and guess.landmark in self.atlas.near(self.place.landmark):
            return
        guess = self._nearest(sight.pattern, guess, any_objective=True)
        if match := self._search_near(sight.pattern, guess):
            link = self._exact(sight, guess.landmark, match)
            if self.place is None:
                self._arrive(sight, link)
            else:
                way = self.place.transform.inverse().then(link.transform)
                self.atlas.join(self.place.landmark, Link(link.landmark, way))

    def _arrive(self, sight: Sight, link: Link) -> Link:
        nearest = self._nearest(sight.pattern, link, any_objective=False)
        is_far = nearest.transform.scale != 1 or self._distance(sight.pattern, nearest) > _SPACING
        if is_far and sight.distinct:
            nearest = Link(self._add(sight, link), Transform())
        self.place, self._attempts = nearest, iter(())
        if sight.distinct:
            self._last = sight, nearest
        return nearest

    def _nearest(self, pattern: Pattern, link: Link, *, any_objective: bool) -> Link:
        if link.transform.scale == 1 and self._distance(pattern, link) <= _SPACING:
            return link
        links = (
            Link(other, _snapped(link.transform.then(way.inverse()), pattern.center))
            for other, way in self.atlas.near(link.landmark).items()
        )
        fitting = (other for other in links if any_objective or other.transform.scale == 1)
        return min(fitting, key=lambda other: self._distance(pattern, other), default=link)

    def _distance(self, pattern: Pattern, link: Link) -> float:
        extent, way = self.atlas[link.landmark].extent_px, link.transform
        return apart(way(pattern.center) - extent / 2, way.scale * pattern.extent, extent)

    def _add(self, sight: Sight, link: Link | None) -> int:
        extent_px, new_id = sight.pattern.extent, len(self.atlas) + 1
        if link is None:
            to_map = Transform(RBC_DIAMETER_UM / sight.rbc_diameter_px, self._free_corner(sight))
        else:
            to_map = link.transform.then(self.atlas[link.landmark].to_map)
        self.atlas.add(
            Landmark(
                new_id,
                sight.sketch,
                sight.pattern.step_px,
                sight.rbc_diameter_px,
                () if link is None else (link,),
                to_map(extent_px / 2),
                to_map.scale * extent_px,
            )
        )
        if sight.frame.stage_position_um is not None:
            self._stage_positions[new_id] = sight.frame.stage_position_um
        for other in self.atlas.under(new_id)[:2]:
            guess = Link(other, _snapped(to_map.then(self.atlas[other].to_map.inverse()), 0j))
            if other not in self.atlas.near(new_id) and (
                match := self._search_near(sight.pattern, guess)
            ):
                self.atlas.join(new_id, self._exact(sight, other, match))
        return new_id

    def _free_corner(self, sight: Sight) -> complex:
        """Where on the map to put a frame that nothing links to it."""
        if sight.frame.stage_position_um is not None:
            return complex(*sight.frame.stage_position_um[::-1])
        if not len(self.atlas):
            return 0j
        last = self.atlas[self._last[1].landmark if self._last else len(self.atlas)]
        return last.to_map(0j) + 1.2j * last.extent_um.imag

    def _search_near(self, pattern: Pattern, guess: Link) -> Match | None:
        """A search of the parts that should overlap finds even a narrow overlap."""
        other, way = self.atlas.pattern(guess.landmark), guess.transform
        play = 2 * _DRIFT * SKETCH_RBC_PX * (1 + 1j)
        ours = pattern.cut(
            way.inverse()(other.center), other.extent / way.scale + play * pattern.step_px
        )
        theirs = other.cut(way(pattern.center), pattern.extent * way.scale + play * other.step_px)
        return search(ours, theirs, _snapped(way, 0j).scale) if theirs.values.size else None

    def _exact(self, sight: Sight, landmark_id: int, match: Match) -> Link:
        transform = match.transform
        if transform.scale != 1:
            better = refine(sight.pattern, self.atlas.pattern(landmark_id), transform)
            transform = better.transform if better.convincing else transform
        return Link(landmark_id, _snapped(transform, sight.pattern.center))

    def _all_attempts(self, sight: Sight) -> Iterator[tuple[int, float]]:
        """Landmarks, and the scale at which to try each."""
        if sight.frame.stage_position_um is not None and self._stage_positions:
            offsets = np.subtract([*self._stage_positions.values()], sight.frame.stage_position_um)
            ids = np.array([*self._stage_positions])[np.argsort(np.hypot(*offsets.T))]
            yield from ((landmark_id, 1.0) for landmark_id in ids[: _SEARCHES // 2].tolist())
        if self._last is not None:
            last = self._last[1].landmark
            ratio = self.atlas[last].rbc_diameter_px / sight.rbc_diameter_px
            if abs(math.log(ratio)) > 2 * _SAME_OBJECTIVE:
                yield from ((last, ratio * scale) for scale in _SCALES)
        for landmark_id in self.atlas.newest_first():
            yield landmark_id, 1.0
            if (ratio := self.atlas[landmark_id].step_px / sight.pattern.step_px) != 1:
                yield landmark_id, ratio


def _snapped(transform: Transform, center: complex) -> Transform:
    """Without the slight magnification that is only an error of measurement."""
    if abs(transform.scale - 1) > _SAME_OBJECTIVE:
        return transform
    return Transform(1.0, transform(center) - center)
