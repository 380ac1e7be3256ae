"""The way that the simulated slide takes by itself: as a practised hand would move it."""

import cmath

from napari_wbc.simulator import Slide

# About a field a second at 100x. A slow computer then still sees each cell several times.
SPEED_UM_PER_S = 100.0
# The hand takes about this long to start, or to turn.
_TURN_S = 0.2
# The first picture stays long enough to be looked at.
_FIRST_LOOK_S = 1.0
# A cell this near the middle is whole in a field at 100x, with room to spare.
_SEEN_UM = 30.0
_SEARCH_UM = 200.0
# A cell to the left counts as this much further, so that the track drifts to fresh slide.
_DRIFT = 0.3


class Track:
    """Steers for the nearest white cell that it has not yet passed, or else straight on."""

    def __init__(self, slide: Slide, start_um: tuple[float, float]) -> None:
        self._slide = slide
        self._here = complex(*start_um)
        self._velocity = 0j
        self._wait_s = _FIRST_LOOK_S
        self._passed: set[complex] = set()
        self._goal = self._here

    def advance(self, elapsed_s: float) -> tuple[float, float]:
        self._wait_s -= elapsed_s
        if self._wait_s < 0:
            if abs(self._goal - self._here) < _SEEN_UM:
                self._goal = self._next_goal()
            wanted = cmath.rect(SPEED_UM_PER_S, cmath.phase(self._goal - self._here))
            self._velocity += (wanted - self._velocity) * min(1, elapsed_s / _TURN_S)
            self._here += self._velocity * elapsed_s
        return self._here.real, self._here.imag

    def _next_goal(self) -> complex:
        here = self._here
        near = self._slide.white_cells_near((here.real, here.imag), _SEARCH_UM)
        cells = {complex(*cell.position_um) for cell in near}
        self._passed = {cell for cell in self._passed if abs(cell - here) < 10 * _SEARCH_UM}
        self._passed |= {cell for cell in cells if abs(cell - here) < _SEEN_UM}
        return min(
            cells - self._passed,
            key=lambda cell: abs(cell - here) - _DRIFT * (cell - here).real,
            default=here + _SEARCH_UM,
        )
