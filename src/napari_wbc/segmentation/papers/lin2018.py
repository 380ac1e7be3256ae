"""Lin, Wang and Chen 2018: feature-weighted k-means on hue and saturation, watershed, a small CNN.

docs/papers.md lists the choices that the paper leaves open.
"""

from dataclasses import replace

import cv2
import numpy as np
from numpy.typing import NDArray

from napari_wbc.segmentation import shapes
from napari_wbc.segmentation.cells.assembly import assemble
from napari_wbc.segmentation.cells.outlines import Outline
from napari_wbc.segmentation.papers import fwsa
from napari_wbc.segmentation.papers.field_masks import ScaledField
from napari_wbc.segmentation.papers.lin2018_network import gray_crop, type_cell
from napari_wbc.segmentation.shapes import Gray, Mask, as_mask
from napari_wbc.segmentation.survey.field import Field
from napari_wbc.segmentation.survey.glass import from_optical_density
from napari_wbc.segmentation.transfer import Palette, Part, part_image
from napari_wbc.types import RGB, Segmentation, Step

# Grey has no hue, so glass is made the faint yellow of a halogen lamp. Hue then falls steadily
# from glass, through red cells and cytoplasm, to nuclei.
_LAMP = np.array([1, 0.965, 0.88], np.float32)
_HUE_BINS, _SATURATION_BINS = 72, 50
# Glass, red cells, cytoplasm and nuclei, and the blends between them.
_CLUSTERS = 7
# A cluster is nucleus within this angle of the nuclei's hue, and above this share of their
# saturation.
_NUCLEAR_HUE_RAD, _NUCLEAR_SATURATION = 0.5, 0.55
# The nuclei's own colour is that of this darkest share of the nuclear pixels.
_CHROMATIN_SHARE = 0.2
# Cytoplasm's hue lies up to this share of the way from the nuclei's to the red cells', or bluer.
_CYTOPLASM_HUE, _BLUEST_RAD = 0.85, 1.5
# Element sizes, in red-cell diameters.
_OPENING, _EXPANSION = 0.2, 0.11
_SPECK_AREA = 0.1  # in red-cell diameters, squared


def segment_lin2018(
    field: Field, template: Palette, steps: list[Step] | None = None
) -> Segmentation:
    """The method has no colour transfer, so the template plays no part."""
    result, outlines = outline_cells(field, steps)
    crops = (gray_crop(field, outline) for outline in outlines)
    return replace(result, cells=tuple(map(type_cell, result.cells, crops)))


def outline_cells(
    field: Field, steps: list[Step] | None = None
) -> tuple[Segmentation, list[Outline]]:
    """Everything but the typing, and the outline behind each cell."""
    scaled = ScaledField.of(field)
    flat = scaled.flat()
    hue, saturation = hue_and_saturation(flat * _LAMP)
    clusters, centers = _cluster(hue, saturation)
    parts = part_image(flat, field.census.rbc_density)
    is_nucleus, is_white = _name_clusters(centers, flat[parts == Part.NUCLEUS], field)
    nucleus, rough = as_mask(is_nucleus[clusters]), as_mask(is_white[clusters])

    denoised = shapes.morph(rough, cv2.MORPH_OPEN, _OPENING * scaled.rbc_px)
    denoised = shapes.drop_specks(denoised, _SPECK_AREA * scaled.rbc_px**2)
    filled = shapes.fill_holes(shapes.parts_touching(denoised, nucleus))
    expanded = shapes.morph(filled, cv2.MORPH_DILATE, _EXPANSION * scaled.rbc_px)
    ids = scaled.split(nucleus, expanded)

    if steps is not None:
        steps += [
            Step("hue", np.degrees(hue) % 360),
            Step("saturation", saturation),
            Step("clusters", clusters + 1, is_labels=True),
            Step("nuclei", nucleus, is_labels=True),
            Step("white-cell clusters", rough, is_labels=True),
            Step("denoised", denoised, is_labels=True),
            Step("holes filled", filled, is_labels=True),
            Step("expanded", expanded, is_labels=True),
            Step("watershed", ids, is_labels=True),
        ]
    return assemble(field, scaled.to_working(parts), scaled.outlines(nucleus, ids))


def hue_and_saturation(rgb: NDArray[np.floating]) -> tuple[Gray, Gray]:
    """H of HSI, in radians from red towards green, and S from 0 to 1."""
    red, green, blue = np.moveaxis(rgb, -1, 0)
    hue = np.arctan2(3**0.5 * (green - blue), 2 * red - green - blue)
    least, total = np.minimum(np.minimum(red, green), blue), red + green + blue
    saturation = (total - 3 * least) / np.maximum(total, 1)
    return np.asarray(hue, np.float32), np.asarray(saturation, np.float32)


def _cluster(hue: Gray, saturation: Gray) -> tuple[Mask, fwsa.Points]:
    """Each pixel's cluster, and the centres. The iteration runs over the histogram's bins."""
    bin_size = np.array([2 * np.pi / _HUE_BINS, 1 / _SATURATION_BINS])
    hue_bin = np.rint(hue / bin_size[0]).astype(np.intp) % _HUE_BINS
    bins = np.rint(saturation / bin_size[1]).astype(np.intp) * _HUE_BINS + hue_bin
    counts = np.bincount(bins.ravel())
    occupied = np.flatnonzero(counts)
    points = np.column_stack([occupied % _HUE_BINS, occupied // _HUE_BINS]) * bin_size
    table = np.zeros(len(counts), np.uint8)
    table[occupied], centers, _ = fwsa.cluster(points, counts[occupied].astype(float), _CLUSTERS)
    return table[bins], centers


def _name_clusters(
    centers: fwsa.Points, nuclear_colors: RGB, field: Field
) -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
    """Which clusters are nucleus, and which white cell, by the colours of this field's cells."""
    if not len(nuclear_colors):
        return np.zeros(len(centers), bool), np.zeros(len(centers), bool)
    # Dense cytoplasm can have a nuclear colour too, but chromatin is the darker.
    green = nuclear_colors[:, 1]
    chromatin = nuclear_colors[green <= np.quantile(green, _CHROMATIN_SHARE)]
    colors = [chromatin.mean(axis=0), from_optical_density(field.census.rbc_density)]
    (nuclear_hue, red_hue), (nuclear_saturation, _) = hue_and_saturation(np.array(colors) * _LAMP)
    from_nuclei = fwsa.turn(centers[:, 0] - nuclear_hue)
    nucleus = (abs(from_nuclei) < _NUCLEAR_HUE_RAD) & (
        centers[:, 1] > _NUCLEAR_SATURATION * nuclear_saturation
    )
    reddest = _CYTOPLASM_HUE * fwsa.turn(red_hue - nuclear_hue)
    return nucleus, nucleus | ((from_nuclei > -_BLUEST_RAD) & (from_nuclei < reddest))
