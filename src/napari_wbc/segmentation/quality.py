"""Whether a field is fit to count from: how blurred it is, and how thick the film."""

import math
import statistics

import cv2
import numpy as np

from napari_wbc.segmentation import shapes
from napari_wbc.segmentation.sharpness import blur_px
from napari_wbc.segmentation.stains import MIN_DENSITY
from napari_wbc.segmentation.survey.glass import optical_density
from napari_wbc.segmentation.windows import Window
from napari_wbc.types import RGB, Segmentation

MAX_BLUR = 0.14
"""A tenth of a red cell on top of a microscope's own softness, and the measure's scatter."""
MAX_THICKNESS = 0.8
"""A monolayer is about 0.45, the densest 0.7; past this, most red cells lie on another."""

_RBC_PX = 16
# Blur is the median of a few patches, so that a scale bar or dust on the sensor cannot set it.
_PATCHES = (0.5, 0.5), (0.25, 0.25), (0.25, 0.75), (0.75, 0.25), (0.75, 0.75)
_PATCH_RBCS = 5
# A camera's noise has sharper edges than any cell.
_DENOISE_PX = 0.8
# In grey levels. A patch that varies less is bare glass.
_MIN_CONTRAST = 3.0
# A streak longer than a cell has edges as sharp as the cell's, but they all run one way. Fitted on
# real smears: the σ for each unit of grain above what rouleaux and oval cells give.
_STREAK, _NATURAL_GRAIN, _MOVING_GRAIN = 0.2, 0.7, 1.1
# Thickness is judged on this share of the field's sides, but on no fewer red cells than this, each
# this many pixels across.
_MIDDLE_SHARE, _MIDDLE_RBCS, _FILM_RBC_PX = 0.65, 16, 6
_NEAREST = cv2.INTER_NEAREST_EXACT
# In red-cell diameters: a square this wide shows some glass in any film that light passes.
_GLASS_WITHIN = 4
# White cells count as this thickness, however they are packed.
_MONOLAYER = 0.45
# A small view may happen on one clump, so this many red cells' squares of monolayer are added.
_DOUBT_RBCS = 8


def blur(rgb: RGB, rbc_diameter_px: float) -> float:
    """The σ of a field's blur in its worst direction, in red-cell diameters."""
    patches = _patches(rgb, rbc_diameter_px)
    edge_px = statistics.median(blur_px(patch, np.ones(patch.shape, np.uint8)) for patch in patches)
    edges = math.sqrt(max(edge_px**2 - _DENOISE_PX**2, 0)) / _RBC_PX
    return max(edges, _STREAK * (_grain(patches) - _NATURAL_GRAIN))


def is_streaked(rgb: RGB, rbc_diameter_px: float) -> bool:
    """Whether the slide was plainly moving."""
    return _grain(_patches(rgb, rbc_diameter_px)) > _MOVING_GRAIN


def thickness(rgb: RGB, segmentation: Segmentation) -> float:
    """How many red cells lie on a point in the middle of a field, on average."""
    if (rbc_px := segmentation.rbc_diameter_px) is None:
        return 0.0
    rows, cols = within_rim(segmentation)
    center = np.array([rows.start + rows.stop, cols.start + cols.stop]) / 2
    extent = np.array([rows.stop - rows.start, cols.stop - cols.start])
    reach = np.minimum(extent, np.maximum(_MIDDLE_RBCS * rbc_px, _MIDDLE_SHARE * extent)) / 2
    window = Window.around(rgb.shape, (*(center - reach), *(center + reach)), _FILM_RBC_PX / rbc_px)
    red, nucleus, cytoplasm = (
        cv2.resize(labels[window.slices], window.shape[::-1], interpolation=_NEAREST) > 0
        for labels in (segmentation.rbc, segmentation.nucleus, segmentation.cytoplasm)
    )
    if not red.any():
        return 0.0
    green, side = window.sample(rgb)[..., 1], (_GLASS_WITHIN * _FILM_RBC_PX,) * 2
    glass = cv2.blur(cv2.dilate(cv2.blur(green, (2, 2)), np.ones(side, np.uint8)), side)
    density = np.subtract(optical_density(green), optical_density(np.asarray(glass, "u1"))).clip(0)
    # However the cells are piled, a pile is one cell deep where it borders on glass.
    bare = shapes.as_mask(density < 0.4 * _ranked(density[red], 0.2))
    shore = red & (cv2.dilate(bare, np.ones((3, 3), np.uint8)) > bare)
    one_cell = max(_ranked(density[shore if shore.any() else red], 0.5), MIN_DENSITY)
    layers = np.where(nucleus | cytoplasm, _MONOLAYER, density / one_cell)
    doubt_px = _DOUBT_RBCS * _FILM_RBC_PX**2
    return float((layers.sum() + _MONOLAYER * doubt_px) / (layers.size + doubt_px))


def within_rim(segmentation: Segmentation) -> tuple[slice, slice]:
    """A large rectangle of the frame that no rim or margin hides."""
    shape = np.array(segmentation.rbc.shape)
    first, last = np.zeros(2), shape
    if (hidden := segmentation.hidden) is not None:
        clear = np.pad(shapes.as_mask(hidden == 0), 1)
        _, reach, _, (col, row) = cv2.minMaxLoc(cv2.distanceTransform(clear, cv2.DIST_C, 3))
        # The largest square, made as wide and then as high as it can be.
        rows = slice(row - int(reach) + 1, row + int(reach))
        cols = _run_through(clear[rows].min(axis=0), col)
        rows = _run_through(clear[:, cols].min(axis=1), row)
        first, last = (np.array([[rows.start, cols.start], [rows.stop, cols.stop]]) - 1) * (
            shape / hidden.shape
        )
    (top, left), (bottom, right) = np.ceil(first).astype(int).tolist(), last.astype(int).tolist()
    return slice(top, max(bottom, top + 1)), slice(left, max(right, left + 1))


def _run_through(clear: shapes.Mask, index: int) -> slice:
    """The run of ones round an index. Both ends of `clear` are 0."""
    return slice(index + 1 - int(clear[index::-1].argmin()), index + int(clear[index:].argmin()))


def _ranked(values: shapes.Gray, share: float) -> float:
    return float(np.sort(values)[int(share * len(values))])


def _patches(rgb: RGB, rbc_diameter_px: float) -> list[shapes.Gray]:
    """A few stained parts of the field, or else all of it."""
    zoom, reach = _RBC_PX / rbc_diameter_px, _PATCH_RBCS * rbc_diameter_px / 2
    centers = np.multiply(_PATCHES, rgb.shape[:2]) if min(rgb.shape[:2]) > 3 * reach else []
    windows = (Window.around(rgb.shape, (*(c - reach), *(c + reach)), zoom) for c in centers)
    patches = [_green(rgb, window) for window in windows]
    contrasts = [cv2.meanStdDev(patch)[1].item() for patch in patches]
    least = max(_MIN_CONTRAST, 0.3 * statistics.median(contrasts or [0]))
    stained = [patch for patch, seen in zip(patches, contrasts, strict=True) if seen > least]
    return stained or [_green(rgb, Window.whole(rgb.shape, zoom))]


def _grain(patches: list[shapes.Gray]) -> float:
    """0 where edges run every way alike, and more as they line up."""
    grains = []
    for patch in patches:
        across, down = (cv2.Scharr(patch, -1, *axis).ravel() for axis in ((1, 0), (0, 1)))
        xx, yy, xy = float(across @ across), float(down @ down), float(across @ down)
        spread = math.hypot(xx - yy, 2 * xy)
        grains.append(math.sqrt(2 * spread / (abs(xx + yy - spread) + 1)))
    return statistics.median(grains)


def _green(rgb: RGB, window: Window) -> shapes.Gray:
    return shapes.blur(window.sample(rgb, average=True)[..., 1].astype(np.float32), _DENOISE_PX)
