"""Pictures of single cells, what they are drawn with, and how they are laid on the pixel grid."""

import math
from dataclasses import dataclass
from functools import cache
from typing import TypeAlias

import cv2
import numpy as np
from numpy.typing import NDArray

Plane: TypeAlias = NDArray[np.float32]

# A little finer than a 100× objective resolves.
SPRITE_PIXEL_UM = 0.08
# Enough halvings to reach the pixels of a 4× objective.
_HALVINGS = 5
# Wider than any sprite, so that each cell cuts its own piece.
_TEXTURE_PX = 640


@dataclass(frozen=True)
class SlideWindow:
    """A rectangle of the slide. Pixel (0, 0) of the endless grid is centred on x = y = 0."""

    top: int
    left: int
    rows: int
    cols: int
    pixel_size_um: float

    @classmethod
    def around(
        cls, center_um: tuple[float, float], shape: tuple[int, int], pixel_size_um: float
    ) -> "SlideWindow":
        """The window of that shape whose centre is nearest to `center_um`."""
        rows, cols = shape
        top = round(center_um[1] / pixel_size_um) - rows // 2
        left = round(center_um[0] / pixel_size_um) - cols // 2
        return cls(top, left, rows, cols, pixel_size_um)

    def padded(self, by_px: int) -> "SlideWindow":
        rows, cols = self.rows + 2 * by_px, self.cols + 2 * by_px
        return SlideWindow(self.top - by_px, self.left - by_px, rows, cols, self.pixel_size_um)

    @property
    def corners_um(self) -> NDArray[np.float64]:
        """The (x, y) of the first and of the last corner."""
        corners = [(self.left, self.top), (self.left + self.cols, self.top + self.rows)]
        return np.asarray(np.multiply(corners, self.pixel_size_um), np.float64)


@dataclass(frozen=True)
class Pose:
    """Where a sprite lies, and how it is turned, sized and drawn out along its first axis."""

    x_um: float
    y_um: float
    angle: float = 0.0
    scale: float = 1.0
    stretch: float = 1.0


class Sprite:
    """A square picture of odd size, centred on its cell, kept at several resolutions."""

    def __init__(self, image: Plane) -> None:
        self._radius_px = len(image) // 2
        self._levels = [image]
        for _ in range(_HALVINGS):
            self._levels.append(np.asarray(cv2.pyrDown(self._levels[-1]), np.float32))

    def place(self, pose: Pose, window: SlideWindow) -> tuple[tuple[slice, slice], Plane] | None:
        """The part of the window that the sprite reaches and its pixels there, if any."""
        zoom = pose.scale * SPRITE_PIXEL_UM / window.pixel_size_um
        row = pose.y_um / window.pixel_size_um - window.top
        col = pose.x_um / window.pixel_size_um - window.left
        reach = self._radius_px * zoom * pose.stretch + 1
        top, bottom = max(int(row - reach), 0), min(int(row + reach) + 1, window.rows)
        left, right = max(int(col - reach), 0), min(int(col + reach) + 1, window.cols)
        if top >= bottom or left >= right:
            return None
        level = min(max(int(0.3 - math.log2(zoom)), 0), _HALVINGS)
        step, middle = 1 / (zoom * 2**level), self._radius_px / 2**level
        cos, sin = math.cos(pose.angle) * step, math.sin(pose.angle) * step
        a, b, c, d = cos / pose.stretch, sin / pose.stretch, -sin * pose.stretch, cos * pose.stretch
        x, y = left - col, top - row
        to_sprite = np.array([[a, b, a * x + b * y + middle], [c, d, c * x + d * y + middle]])
        patch = cv2.warpAffine(
            self._levels[level],
            to_sprite,
            (right - left, bottom - top),
            flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP,
        )
        return (slice(top, bottom), slice(left, right)), np.asarray(patch, np.float32)


class Canvas:
    """The square on which one cell is drawn, in µm from its centre."""

    def __init__(self, radius_um: float, rng: np.random.Generator) -> None:
        self.rng = rng
        self._radius_px = math.ceil(radius_um / SPRITE_PIXEL_UM)
        axis = np.arange(-self._radius_px, self._radius_px + 1, dtype=np.float32) * SPRITE_PIXEL_UM
        self.x, self.y = np.meshgrid(axis, axis)
        self.radius = np.sqrt(self.x**2 + self.y**2)
        self._degrees = (np.degrees(np.arctan2(self.y, self.x)) + 180).astype(np.intp)

    def texture(self, grain_um: float) -> Plane:
        """Smooth noise of unit deviation."""
        size = len(self.x)
        top, left = self.rng.integers(_TEXTURE_PX - size, size=2)
        return _texture(grain_um)[top : top + size, left : left + size]

    def outline(self, radius_um: float, wobble: float, frill: float = 0.0) -> Plane:
        """The depth in µm inside an uneven circle; `wobble` and `frill` are relative to it."""
        waves = np.arange(2, 20)[:, None]
        heights = self.rng.normal(size=waves.shape) * (
            wobble * (2 / waves) ** 1.5 + frill * 0.9**waves
        )
        phases = self.rng.uniform(0, 2 * np.pi, waves.shape)
        bumps = (heights * np.cos(waves * np.radians(np.arange(361)) + phases)).sum(axis=0)
        # Bounded, so that no cell outgrows its canvas.
        edge = (radius_um * (1 + 0.18 * np.tanh(bumps / 0.18))).astype(np.float32)
        return np.asarray(edge[self._degrees] - self.radius, np.float32)

    def disc(self, center_um: complex, radius_um: float) -> Plane:
        """The depth in µm inside a circle about x + iy."""
        x, y = self.x - float(center_um.real), self.y - float(center_um.imag)
        return np.asarray(float(radius_um) - np.sqrt(x * x + y * y), np.float32)

    def discs(self, centers_um: NDArray[np.complex128], radii_um: NDArray[np.float64]) -> Plane:
        """The depth in µm inside the union of many circles."""
        mask = np.zeros(self.x.shape, np.uint8)
        centers = centers_um / SPRITE_PIXEL_UM + self._radius_px * (1 + 1j)
        for center, radius in zip(centers, radii_um / SPRITE_PIXEL_UM, strict=True):
            cv2.circle(mask, (round(center.real), round(center.imag)), round(radius), 1, cv2.FILLED)
        inside = cv2.distanceTransform(mask, cv2.DIST_L2, 5)
        outside = cv2.distanceTransform(1 - mask, cv2.DIST_L2, 5)
        return np.asarray((inside - outside) * SPRITE_PIXEL_UM, np.float32)

    def granules(self, per_um2: float, radius_um: float) -> Plane:
        """Scattered round grains of unequal strength, from 0 to 1."""
        size = len(self.x)
        count = round(per_um2 * (size * SPRITE_PIXEL_UM) ** 2)
        seeds = np.zeros(size * size, np.float32)
        seeds[self.rng.integers(size * size, size=count)] = self.rng.uniform(0.45, 1, count)
        width = 2 * round(radius_um / SPRITE_PIXEL_UM) + 1
        grain = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (width, width))
        return blur(np.asarray(cv2.dilate(seeds.reshape(size, size), grain), np.float32), 0.06)


def blur(plane: Plane, sigma_um: float) -> Plane:
    return np.asarray(cv2.GaussianBlur(plane, (0, 0), sigma_um / SPRITE_PIXEL_UM), np.float32)


def cover(depth_um: NDArray[np.floating], softness_um: float = 0.1) -> Plane:
    """1 inside a shape and 0 outside, with a soft edge that passes ½ on the outline."""
    return np.asarray(0.5 + 0.5 * np.tanh(depth_um / softness_um), np.float32)


@cache
def _texture(grain_um: float) -> Plane:
    white = np.random.default_rng(0).standard_normal((_TEXTURE_PX, _TEXTURE_PX), np.float32)
    smooth = blur(white, grain_um)
    return np.asarray(smooth / smooth.std(), np.float32)
