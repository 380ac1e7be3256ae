"""Whether two patterns show one place, and how one lies on the other."""

import itertools
import math
from dataclasses import dataclass

import cv2
import numpy as np

from napari_wbc.counting.places import Transform
from napari_wbc.counting.tracking.patterns import SKETCH_RBC_PX, Pattern
from napari_wbc.segmentation.shapes import Gray

# On real smears, the best shift between unrelated places reaches an evidence of 3.5 where they are
# small, and streaked cells in rows a correlation of 0.7. One place correlates above 0.8.
_CONVINCING, _MIN_CORRELATION = 4.1, 0.75
# Any two round cells correlate this well, so a better figure is no further evidence.
_TOP_CORRELATION = 0.93
# No other shift can do better.
_CERTAIN = 0.85
_MIN_SIDE_PX = SKETCH_RBC_PX
_PEAKS, _REFINEMENTS = 4, 4


@dataclass(frozen=True)
class Match:
    transform: Transform
    """From the first pattern's frame to the second's."""
    correlation: float
    area: float
    """Of the cells that both show, in squares of a red cell's diameter."""

    @property
    def evidence(self) -> float:
        """Fisher's z: a modest correlation over many cells says more than a high one over few."""
        return math.atanh(min(max(self.correlation, 0), _TOP_CORRELATION)) * math.sqrt(self.area)

    @property
    def convincing(self) -> bool:
        return self.correlation >= _MIN_CORRELATION and self.evidence >= _CONVINCING


def compare(first: Pattern, second: Pattern, transform: Transform) -> Match:
    return Match(transform, *_agreement(first.values, second.under(first, transform)))


def search(first: Pattern, second: Pattern, scale: float = 1.0) -> Match | None:
    """The shift at which they convincingly agree, if there is one."""
    second = second.resampled(first.step_px * scale)
    a, b = first.values, second.values
    if min(*a.shape, *b.shape) < _MIN_SIDE_PX:
        return None
    rows, cols = (cv2.getOptimalDFTSize(max(sides)) for sides in zip(a.shape, b.shape, strict=True))
    product = cv2.mulSpectrums(_spectrum(b, rows, cols), _spectrum(a, rows, cols), 0, conjB=True)
    surface = np.asarray(cv2.idft(product, flags=cv2.DFT_REAL_OUTPUT), np.float32)
    best = None
    for _ in range(_PEAKS):
        row, col = divmod(int(surface.argmax()), cols)
        around = np.ix_(np.arange(row - 2, row + 3) % rows, np.arange(col - 2, col + 3) % cols)
        peak = surface[around]
        fraction = complex(_vertex(*peak[1:4, 2]), _vertex(*peak[2, 1:4]))
        surface[around] = -np.inf
        # The transform is circular, so each peak stands for four shifts.
        shifts = itertools.product((row, row - rows), (col, col - cols))
        for down, across in sorted(shifts, key=lambda shift: math.hypot(*shift)):
            ours = a[max(-down, 0) : len(b) - down, max(-across, 0) : b.shape[1] - across]
            if down < len(b) and across < b.shape[1] and min(ours.shape) >= _MIN_SIDE_PX:
                theirs = b[max(down, 0) :, max(across, 0) :][: len(ours), : ours.shape[1]]
                landing = second.origin + (complex(down, across) + fraction) * second.step_px
                transform = Transform(scale, landing - scale * first.origin)
                match = Match(transform, *_agreement(ours, theirs))
                if match.convincing and (best is None or match.correlation > best.correlation):
                    best = match
                    if match.correlation > _CERTAIN:
                        return best
    return best


def refine(first: Pattern, second: Pattern, transform: Transform) -> Match:
    """Improve a scale and shift that are right within a fifth of a red cell (Lucas and Kanade)."""
    a = first.values
    if min(*a.shape, *second.values.shape) < _MIN_SIDE_PX:
        return Match(transform, 0.0, 0.0)
    down, across = np.gradient(a)
    rows, cols = np.indices(a.shape, np.float32) - np.subtract(a.shape, 1)[:, None, None] / 2
    slopes = np.stack([down, across, down * rows + across * cols], axis=-1)
    for _ in range(_REFINEMENTS):
        b = second.under(first, transform)
        both = cv2.erode(((a != 0) & (b != 0)).view(np.uint8), np.ones((3, 3), np.uint8)) > 0
        terms = slopes[both]
        row, col, zoom = np.linalg.solve(terms.T @ terms + np.eye(3), terms.T @ (a - b)[both])
        shift = complex(row, col) * first.step_px - zoom * first.center
        transform = Transform(1 + float(zoom), complex(shift)).then(transform)
    return compare(first, second, transform)


def _agreement(a: Gray, b: Gray) -> tuple[float, float]:
    """The correlation where both are known, and the area that it rests on."""
    products = (a * b).ravel()
    both = products != 0
    ours, theirs = a.ravel() * both, b.ravel() * both
    energy = float(ours @ ours) * float(theirs @ theirs)
    if energy < 1:
        return 0.0, 0.0
    # Bare glass agrees with bare glass, so the area is weighted by what lies on it.
    area = energy / float(products @ products) / SKETCH_RBC_PX**2
    return float(ours @ theirs) / math.sqrt(energy), min(area, both.sum() / SKETCH_RBC_PX**2)


def _spectrum(values: Gray, rows: int, cols: int) -> cv2.typing.MatLike:
    padded = np.zeros((rows, cols), np.float32)
    padded[: len(values), : values.shape[1]] = values
    return cv2.dft(padded)


def _vertex(before: float, top: float, after: float) -> float:
    """Where a parabola through three samples peaks, relative to the middle one."""
    bend = 2 * top - before - after
    return float((after - before) / (2 * bend)) if 0 < bend < math.inf else 0.0
