"""The landmarks of a slide, and the links between those that overlap.

Errors add up along a track, so no landmark's position is trusted from afar. What is near is found
by following links, and a track that comes back on itself just gains another.
"""

import itertools
import math
from collections import defaultdict, deque
from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache

from napari_wbc.counting.differential import Differential
from napari_wbc.counting.places import Landmark, Link, Transform, apart
from napari_wbc.counting.tracking.patterns import Pattern

# In fields. What lies further from a landmark is out of sight of every frame that is linked to it.
_NEAR = 1.8
_SQUARE_UM = 200.0
_CACHED_PATTERNS = 32


class Atlas:
    def __init__(self, differential: Differential) -> None:
        self._differential = differential
        self._links: defaultdict[int, list[Link]] = defaultdict(list)
        self._squares: defaultdict[tuple[int, int], set[int]] = defaultdict(set)
        self._near: tuple[int, dict[int, Transform]] | None = None
        self._island_of: dict[int, list[int]] = {}
        self.pattern = lru_cache(_CACHED_PATTERNS)(self._pattern)
        for landmark in differential.landmarks.values():
            self._island_of[landmark.id] = [landmark.id]
            self._file(landmark)
        for landmark in differential.landmarks.values():
            for link in landmark.links:
                self._connect(landmark.id, link)

    def __getitem__(self, landmark_id: int) -> Landmark:
        return self._differential.landmarks[landmark_id]

    def __len__(self) -> int:
        return len(self._differential.landmarks)

    def newest_first(self) -> Iterator[int]:
        """Ids run from 1 without a gap."""
        return iter(range(len(self), 0, -1))

    def add(self, landmark: Landmark) -> None:
        self._island_of[landmark.id] = [landmark.id]
        self._store(landmark)
        for link in landmark.links:
            self._connect(landmark.id, link)

    def join(self, landmark_id: int, link: Link) -> None:
        """Link two landmarks. If no way led between them, the smaller island moves to the other."""
        ours, theirs = self._island_of[landmark_id], self._island_of[link.landmark]
        if ours is not theirs:
            move = self[landmark_id].to_map.inverse().then(link.transform)
            move = move.then(self[link.landmark].to_map)
            if len(ours) > len(theirs):
                ours, move = theirs, move.inverse()
            for moved in (self[i] for i in ours):
                position_um, extent_um = move(moved.position_um), move.scale * moved.extent_um
                self._store(replace(moved, position_um=position_um, extent_um=extent_um))
        self._store(replace(self[landmark_id], links=(*self[landmark_id].links, link)))
        self._connect(landmark_id, link)

    def near(self, landmark_id: int) -> dict[int, Transform]:
        """The way to this landmark's pixels from those of each one near it, itself included."""
        if self._near is None or self._near[0] != landmark_id:
            self._near = landmark_id, self._walk(self[landmark_id])
        return self._near[1]

    def under(self, landmark_id: int) -> list[int]:
        """What it overlaps on the map, but has no short way to: the most overlapped first."""
        here, near = self[landmark_id], self.near(landmark_id)
        island = self._island_of[landmark_id]
        distances = {
            i: apart(self[i].position_um - here.position_um, self[i].extent_um, here.extent_um)
            for square in _squares(here)
            for i in self._squares[square]
            if i not in near and self._island_of[i] is island
        }
        return sorted((i for i in distances if distances[i] < 1), key=distances.__getitem__)

    def _walk(self, start: Landmark) -> dict[int, Transform]:
        found, waiting = {start.id: Transform()}, deque([start.id])
        middle, extent = start.extent_px / 2, start.extent_px
        while waiting:
            for link in self._links[here := waiting.popleft()]:
                if link.landmark not in found:
                    way = link.transform.inverse().then(found[here])
                    its = self[link.landmark].extent_px
                    if apart(way(its / 2) - middle, way.scale * its, extent) < _NEAR:
                        found[link.landmark] = way
                        waiting.append(link.landmark)
        return found

    def _connect(self, landmark_id: int, link: Link) -> None:
        self._links[landmark_id].append(link)
        self._links[link.landmark].append(Link(landmark_id, link.transform.inverse()))
        self._near = None
        small, large = sorted((self._island_of[i] for i in (landmark_id, link.landmark)), key=len)
        if small is not large:
            large += small
            self._island_of.update(dict.fromkeys(small, large))

    def _store(self, landmark: Landmark) -> None:
        self._differential.mark(landmark)
        self._file(landmark)

    def _file(self, landmark: Landmark) -> None:
        for square in _squares(landmark):
            self._squares[square].add(landmark.id)

    def _pattern(self, landmark_id: int) -> Pattern:
        return Pattern.of(self[landmark_id].sketch, self[landmark_id].step_px)


def _squares(landmark: Landmark) -> Iterator[tuple[int, int]]:
    """The squares of the map that it reaches into."""
    first = (landmark.position_um - landmark.extent_um / 2) / _SQUARE_UM
    last = first + landmark.extent_um / _SQUARE_UM
    return itertools.product(
        range(math.floor(first.real), math.floor(last.real) + 1),
        range(math.floor(first.imag), math.floor(last.imag) + 1),
    )
