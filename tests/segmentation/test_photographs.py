"""A phone at the eyepiece and a burnt-in scale bar give the same cells as the clean field."""

import cv2
import numpy as np
import pytest

import napari_wbc as wbc
from napari_wbc.evaluation import dice
from napari_wbc.simulator import Slide

SHAPE, PIXEL_UM = (600, 800), 0.16


def through_eyepiece(rgb, margin, shift, radius, softness, black):
    """The photograph, and the share of the light that the rim lets by at each pixel of `rgb`.

    Lengths are shares of the field's height. The field lies `margin` inside the photograph.
    """
    size, pad = len(rgb), round(margin * len(rgb))
    wide = np.pad(rgb, ((pad, pad), (pad, pad), (0, 0))).astype(np.float32)
    rows, cols = np.ogrid[: wide.shape[0], : wide.shape[1]]
    away = np.hypot(rows - len(wide) / 2, cols - wide.shape[1] / 2 - shift * size) / size
    rim = 0.5 + 0.5 * np.tanh((radius - away) / softness)
    light = (rim * (1 - 0.35 * np.minimum(away / radius, 1) ** 3))[..., None]
    noise = np.random.default_rng(0).standard_normal(wide.shape, np.float32)
    photograph = (wide * light + black * (1 - light) + 2 * noise).clip(0, 255).astype(np.uint8)
    return jpeg(photograph), rim[pad : pad + size, pad : pad + rgb.shape[1]]


def with_scale_bar(rgb, ink, box=None):
    """The marked field, and a mask of the corner that the mark takes."""
    marked, (rows, cols) = rgb.copy(), rgb.shape[:2]
    corner = np.s_[rows - rows // 7 : rows - 8, cols - cols // 4 : cols - 8]
    if box is not None:
        marked[corner] = box
    left, bottom = cols - cols // 4 + 12, rows - 20
    marked[bottom - rows // 70 : bottom, left : cols - 20] = ink
    place = left + cols // 25, bottom - rows // 25
    cv2.putText(marked, "20 um", place, cv2.FONT_HERSHEY_SIMPLEX, rows / 600, (ink,) * 3, 2)
    taken = np.zeros((rows, cols), bool)
    taken[corner] = True
    return jpeg(marked), taken


def jpeg(rgb):
    saved = cv2.imencode(".jpg", rgb[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, 85])[1]
    return cv2.imdecode(saved, cv2.IMREAD_COLOR)[..., ::-1]


def white(result):
    return result.nucleus | result.cytoplasm


@pytest.fixture(scope="module")
def clean():
    """A field with white cells everywhere, so that some lie under any rim."""
    rgb = Slide(2, "giemsa", "leukemia").render((0, 0), SHAPE, PIXEL_UM)
    return rgb, wbc.segment(rgb)


def check_same_cells(ours, theirs, clear, offset=0):
    """Every cell of the clean result that lies in the `clear` is there too. Gives how many."""
    labels = white(ours)[offset : offset + SHAPE[0], offset : offset + SHAPE[1]]
    bodies = [white(theirs) == cell.label for cell in theirs.cells if not cell.cut_off]
    bodies = [body for body in bodies if clear[body].all()]
    matches = [np.bincount(labels[body]).argmax() for body in bodies]
    assert len(set(matches) - {0}) == len(bodies)
    dices = [dice(labels == label, body) for label, body in zip(matches, bodies, strict=True)]
    assert np.mean(dices) > 0.97
    assert min(dices) > 0.85
    assert ours.rbc_diameter_px == pytest.approx(theirs.rbc_diameter_px, rel=0.07)
    return len(bodies)


@pytest.mark.parametrize(
    ("margin", "shift", "radius", "softness", "black"),
    [(0.25, 0.03, 0.45, 0.015, 8), (0, 0.15, 0.62, 0.03, 35), (0.05, 0, 0.47, 0.002, 0)],
    ids=["small and soft", "off centre, cut and grey", "sharp"],
)
def test_a_photograph_through_the_eyepiece(clean, margin, shift, radius, softness, black):
    rgb, expected = clean
    photograph, light = through_eyepiece(rgb, margin, shift, radius, softness, black)
    result, offset = wbc.segment(photograph), round(margin * SHAPE[0])
    assert check_same_cells(result, expected, light > 0.95, offset) >= 8
    inside = np.s_[offset : offset + SHAPE[0], offset : offset + SHAPE[1]]
    assert not (white(result) | result.rbc)[inside][light < 0.1].any()
    hidden_in_part = set(white(expected)[light < 0.4]) - {0}
    under_rim = [
        cell
        for cell in result.cells
        if white(expected)[tuple(round(x) - offset for x in cell.centroid)] in hidden_in_part
    ]
    assert under_rim
    assert all(cell.cut_off for cell in under_rim)


@pytest.mark.parametrize("method", list(wbc.Method))
def test_every_method_sees_through_the_eyepiece(field, method):
    rgb, truth = field(seed=3, rbc_px=47, shape=SHAPE)
    photograph, light = through_eyepiece(rgb, 0, 0, 0.48, 0.015, 12)
    result, clear = wbc.segment(photograph, method=method), light > 0.95
    assert dice((result.nucleus > 0) & clear, (truth.nucleus > 0) & clear) > 0.75
    assert dice((result.rbc > 0) & clear, (truth.rbc > 0) & clear) > 0.88
    assert not (white(result) | result.rbc)[light < 0.1].any()


@pytest.mark.parametrize(("ink", "box"), [(0, None), (255, None), (0, 255), (255, 0)])
def test_a_scale_bar(clean, ink, box):
    rgb, expected = clean
    marked, taken = with_scale_bar(rgb, ink, box)
    result = wbc.segment(marked)
    assert check_same_cells(result, expected, ~taken) >= 20
    assert dice((result.rbc > 0) & ~taken, (expected.rbc > 0) & ~taken) > 0.95
    assert np.count_nonzero(result.rbc[taken & (expected.rbc == 0)]) < 0.4 * 47**2


def test_an_empty_field_through_the_eyepiece_is_blank():
    glass = np.full((*SHAPE, 3), (225, 220, 210), np.uint8)
    assert "blank" in wbc.segment(through_eyepiece(glass, 0.1, 0, 0.45, 0.02, 10)[0]).reason
