"""Zhang et al. 2014, "White blood cell segmentation by color-space-based k-means clustering".

docs/papers.md lists the choices that the paper leaves open.
"""

import cv2
import numpy as np
from numpy.typing import NDArray

from napari_wbc.segmentation import shapes
from napari_wbc.segmentation.cells.assembly import assemble
from napari_wbc.segmentation.clustering import kmeans, nearest
from napari_wbc.segmentation.papers.field_masks import ScaledField
from napari_wbc.segmentation.shapes import Gray, Mask, as_mask
from napari_wbc.segmentation.survey.field import Field
from napari_wbc.segmentation.template import BUILT_IN
from napari_wbc.segmentation.transfer import Palette, Part, from_lab, part_image, to_lab
from napari_wbc.types import RGB, Segmentation, Step

# The paper picks a template "that can be segmented accurately". Step 3 needs one whose red cells
# vary much in yellow and little in lightness, so that bluer cytoplasm falls clear of them.
_TEMPLATE = Palette(
    means=np.array([[93, 1, 4], [60, 23, -10], [24, 42, -28]], np.float32),
    deviations=np.array([[5, 2, 4], [2, 4, 9], [6, 5, 5]], np.float32),
)
# The darkest cluster is the nuclei only if this share of it has a nucleus's colour.
_NUCLEAR_SHARE = 0.7
# Y spans about a fifth of B's range on a smear; this gives both the same say.
_YELLOW_WEIGHT = 5
# Element sizes, in red-cell diameters. The hats' must be wider than a white cell.
_RBC_DILATION, _HAT, _OPENING, _CLOSING = 0.11, 2.0, 0.25, 0.5
_SPECK_AREA = 0.1  # in red-cell diameters, squared
# Centres are fitted to about this many pixels; more do not move them.
_SAMPLE_PX = 50_000


def segment_zhang2014(
    field: Field, template: Palette | None, steps: list[Step] | None = None
) -> Segmentation:
    """With no template the colour transfer is left out, as in the paper's own comparison."""
    scaled = ScaledField.of(field)
    rgb = scaled.rgb()
    first_parts = parts = _three_parts(rgb, part_image(scaled.flat(), field.census.rbc_density))
    if template is not None:
        rgb = _transfer(rgb, parts, _TEMPLATE if template is BUILT_IN else template)
        parts = _cluster(rgb, parts)
    nucleus = as_mask(parts == Part.NUCLEUS)

    yellow = _yellow(rgb)
    red = _cluster(np.dstack([rgb[..., 2], _YELLOW_WEIGHT * yellow]), as_mask(parts == Part.RBC))
    red = shapes.morph(red & ~nucleus, cv2.MORPH_DILATE, _RBC_DILATION * scaled.rbc_px)

    enhanced = _enhance(rgb, round(_HAT * scaled.rbc_px))
    stained = as_mask(_cluster(enhanced, parts) != Part.GLASS)
    rough = (stained & ~red) | nucleus
    white = _denoise(rough, nucleus, scaled.rbc_px)

    ids = scaled.split(nucleus, white)
    if steps is not None:
        steps += [
            Step("three parts", first_parts, is_labels=True),
            Step("colour transfer", rgb),
            Step("nuclei", nucleus, is_labels=True),
            Step("B of RGB", rgb[..., 2]),
            Step("Y of CMYK", yellow),
            Step("red cells", red, is_labels=True),
            Step("enhanced", enhanced),
            Step("all cells", stained, is_labels=True),
            Step("minus red cells", rough, is_labels=True),
            Step("white cells", ids, is_labels=True),
        ]
    return assemble(field, scaled.to_working(stained), scaled.outlines(nucleus, ids))[0]


def _cluster(image: NDArray[np.number], guess: Mask) -> Mask:
    """K-means on an image's channels. Each part of the guess seeds a cluster, and names it."""
    points = image.reshape(guess.size, -1).astype(np.float32)
    stride = 1 + guess.size // _SAMPLE_PX
    sample, guessed = points[::stride], guess.ravel()[::stride]
    names = np.unique(guessed)
    seeds = np.array([sample[guessed == name].mean(axis=0) for name in names])
    _, centers = kmeans(sample, np.ones(len(sample), np.float32), seeds)
    return names[nearest(points, centers)].reshape(guess.shape)


def _three_parts(rgb: RGB, by_color: Mask) -> Mask:
    """Background, red cells and nuclei, unless k-means strays and splits the red cells instead."""
    parts = _cluster(rgb, by_color)
    nuclear = by_color[parts == Part.NUCLEUS] == Part.NUCLEUS
    return parts if nuclear.sum() >= _NUCLEAR_SHARE * nuclear.size else by_color


def _transfer(rgb: RGB, parts: Mask, template: Palette) -> RGB:
    """Equations 1 and 2, part by part."""
    lab = to_lab(rgb)
    return from_lab(Palette.of(lab, parts.ravel()).move(lab, parts.ravel(), template), rgb.shape)


def _yellow(rgb: RGB) -> Gray:
    """Y of CMYK, from 0 to 255."""
    brightest = np.maximum(np.maximum(rgb[..., 0], rgb[..., 1]), rgb[..., 2]).astype(np.float32)
    return np.asarray(255 * (brightest - rgb[..., 2]) / np.maximum(brightest, 1), np.float32)


def _enhance(rgb: RGB, size_px: int) -> RGB:
    """Equation 6, with the signs that raise contrast: as printed it erases the cells."""
    element = np.ones((size_px | 1, size_px | 1), np.uint8)
    top_hat = cv2.morphologyEx(rgb, cv2.MORPH_TOPHAT, element)
    bottom_hat = cv2.morphologyEx(rgb, cv2.MORPH_BLACKHAT, element)
    return np.asarray(cv2.subtract(cv2.add(rgb, top_hat), bottom_hat), np.uint8)


def _denoise(white: Mask, nucleus: Mask, rbc_px: float) -> Mask:
    """Open, drop what is small or has no nucleus, fill, close."""
    white = shapes.morph(white, cv2.MORPH_OPEN, _OPENING * rbc_px)
    white = shapes.parts_touching(shapes.drop_specks(white, _SPECK_AREA * rbc_px**2), nucleus)
    return shapes.fill_holes(shapes.morph(white, cv2.MORPH_CLOSE, _CLOSING * rbc_px))
