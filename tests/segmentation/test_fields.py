"""Cells are found whatever the colours, the lighting and the margins of a field."""

import csv

import cv2
import numpy as np
import pytest
from skimage import data as pictures

import napari_wbc as wbc
from napari_wbc.evaluation import dice
from napari_wbc.segmentation.cells.nuclei import find_nuclei
from napari_wbc.segmentation.leukemia import checked_survey
from napari_wbc.segmentation.shapes import as_mask
from napari_wbc.segmentation.template import BUILT_IN
from napari_wbc.segmentation.transfer import Part, classify_pixels
from napari_wbc.simulator import Slide

GLASS, RED = (236, 232, 228), (215, 160, 170)


def white(result):
    return (result.nucleus | result.cytoplasm) > 0


def density_of(rgb):
    return np.log(np.percentile(rgb, 90, axis=(0, 1)) / rgb.clip(1))


def on_glass(density, glass):
    return (glass * np.exp(-density)).clip(0, 255).astype(np.uint8)


def padded(rgb, widths, color):
    channels = (np.pad(rgb[..., i], widths, constant_values=color[i]) for i in range(3))
    return np.dstack(list(channels))


def candidates(rgb):
    field = checked_survey(wbc.Frame(rgb))
    parts = classify_pixels(field.flat, field.census.rbc_density, BUILT_IN)
    return field, find_nuclei(field, as_mask(parts == Part.NUCLEUS))


def check_cells(result, truth):
    assert result.reason is None
    assert dice(white(result), white(truth)) > 0.85
    assert dice(result.rbc > 0, truth.rbc > 0) > 0.85


hues = pytest.mark.parametrize(
    ("glass", "hue"),
    [
        ((160, 212, 221), (1.65, 1, 0.57)),
        ((191, 224, 222), (1.16, 1, 0.79)),
        ((222, 224, 228), (1, 1, 1)),
        ((225, 215, 160), (0.7, 1, 1.6)),
    ],
    ids=["cyan", "grey-green", "grey", "yellow"],
)


@hues
@pytest.mark.parametrize("strength", [0.5, 2])
def test_red_cells_may_have_any_hue(field, glass, hue, strength):
    rgb, truth = field(seed=3)
    density = density_of(rgb)
    recolored = np.where(white(truth)[..., None], density, density[..., 1:2] * hue * strength)
    check_cells(wbc.segment(on_glass(recolored, glass)), truth)


@hues
def test_red_cells_of_any_hue_are_a_smear_without_a_white_cell(red_field, glass, hue):
    rgb = red_field()
    result = wbc.segment(on_glass(density_of(rgb)[..., 1:2] * hue, glass))
    assert result.rbc_count == pytest.approx(wbc.segment(rgb).rbc_count, rel=0.1)
    assert result.cells == ()


@pytest.mark.parametrize("name", ["brick", "camera", "grass", "gravel", "page", "text"])
def test_a_tinted_photograph_is_no_smear(name):
    tinted = getattr(pictures, name)()[..., None] * (0.8, 0.95, 1)
    assert "does not look like" in wbc.segment(tinted.astype(np.uint8)).reason


@pytest.mark.parametrize("color", [(255, 255, 255), (128, 128, 128), (0, 0, 0), (120, 40, 160)])
@pytest.mark.parametrize("widths", [((100, 130), (210, 3)), ((0, 0), (0, 400)), ((1, 0), (0, 0))])
def test_a_plain_margin_changes_nothing(field, color, widths):
    rgb = field(seed=3)[0]
    bare, framed = wbc.segment(rgb), wbc.segment(padded(rgb, widths, color))
    for layer in ("nucleus", "cytoplasm", "rbc"):
        assert np.array_equal(getattr(framed, layer), np.pad(getattr(bare, layer), widths))
    corner = widths[0][0], widths[1][0]
    for ours, theirs in zip(framed.cells, bare.cells, strict=True):
        assert ours.centroid == pytest.approx(np.add(theirs.centroid, corner))
        assert ours.bbox == tuple(np.add(theirs.bbox, corner * 2))
        assert (ours.cell_type, ours.cut_off) == (theirs.cell_type, theirs.cut_off)


def test_margins_may_be_nested_and_compressed(field):
    rgb, truth = field(seed=3)
    page = padded(padded(rgb, 21, (60, 60, 70)), 50, (255, 255, 255))
    result = wbc.segment(cv2.imdecode(cv2.imencode(".jpg", page)[1], cv2.IMREAD_COLOR))
    assert dice(white(result), np.pad(white(truth), 71)) > 0.9
    assert dice(result.rbc > 0, np.pad(truth.rbc > 0, 71)) > 0.9


@pytest.mark.parametrize("color", [(255, 255, 255), (0, 0, 0), (150, 90, 170)])
@pytest.mark.parametrize("part", [np.s_[:, 60:86], np.s_[330:, 400:]], ids=["stripe", "tile"])
def test_a_plain_stripe_or_tile_is_left_out(field, color, part):
    rgb, truth = field(seed=3)
    counted = len(wbc.count([rgb]).cells)
    rgb[part] = color
    result, shown = wbc.segment(rgb), np.ones(rgb.shape[:2], bool)
    shown[part] = False
    assert not (white(result) | (result.rbc > 0))[part].any()
    assert dice(white(result), white(truth) & shown) > 0.85
    assert dice(result.rbc > 0, (truth.rbc > 0) & shown) > 0.88
    assert len(wbc.count([rgb]).cells) == counted > 0


def test_masks_are_typed_alike_inside_a_margin(field):
    rgb, truth = field(seed=3)
    bare = wbc.measure(rgb, truth.nucleus, truth.cytoplasm)
    masks = (np.pad(mask, 200) for mask in (truth.nucleus, truth.cytoplasm))
    framed = wbc.measure(padded(rgb, 200, (255, 255, 255)), *masks)
    assert [cell.cell_type for cell in framed] == [cell.cell_type for cell in bare]


def test_a_film_in_a_window_gives_the_same_count():
    slide = Slide(2, blood="leukemia")
    views = [slide.render((12 * step, 0), (300, 400), 0.2) for step in range(10)]
    films = views, [padded(view, ((40, 260), (420, 60)), (128, 128, 128)) for view in views]
    bare, framed = (
        wbc.count(wbc.Frame(rgb, time_s=step / 7) for step, rgb in enumerate(film))
        for film in films
    )
    assert len(framed.cells) == len(bare.cells) > 10
    assert (framed.details.refused, framed.details.gaps) == ((), ())


def test_exchanged_red_and_blue_are_named(field):
    assert "red and blue" in wbc.segment(field(seed=3)[0][..., ::-1]).reason


@pytest.mark.parametrize("first_col", [0, 300, 330])
def test_an_eosinophil_is_not_taken_for_exchanged_colours(field, first_col):
    rgb = field(seed=5, shares={wbc.CellType.EOSINOPHIL: 1})[0]
    assert wbc.segment(rgb[:, first_col:]).reason is None


def test_a_very_pale_stain_gives_its_cells(field):
    rgb, truth = field(seed=3)
    check_cells(wbc.segment((0.25 * rgb + 0.75 * np.array(GLASS)).astype(np.uint8)), truth)


def test_glare_in_the_middle_of_a_field_hides_no_cell(field):
    rgb, truth = field(seed=3, rbc_px=36, shape=(600, 800))
    rows, cols = np.ogrid[:600, :800]
    glare = np.exp(-((rows - 380) ** 2 + (cols - 300) ** 2) / (2 * 130**2))[..., None]
    check_cells(wbc.segment((rgb * (0.45 + glare * (0.1, 0.55, 0.55))).astype(np.uint8)), truth)


@pytest.mark.parametrize("count", [4, 12])
def test_red_cells_as_purple_as_nuclei_are_red_cells(count):
    rgb = np.full((600, 800, 3), GLASS, np.uint8)
    for index in range(count):
        center = 90 + 200 * (index % 4), 110 + 170 * (index // 4) + 30 * (index % 2)
        cv2.circle(rgb, center, 45, (85, 60, 150), cv2.FILLED, cv2.LINE_AA)
        cv2.circle(rgb, center, 15, (130, 105, 180), cv2.FILLED, cv2.LINE_AA)
    result = wbc.segment(cv2.GaussianBlur(rgb, (0, 0), 2))
    assert (result.cells, result.rbc_count) == ((), count)


def test_a_few_pale_red_cells_give_the_scale_among_many_white_cells():
    rgb = np.full((540, 720, 3), GLASS, np.uint8)
    for index, (row, col) in enumerate(np.ndindex(5, 7)):
        discs = [(40, (175, 160, 220)), (26, (90, 40, 140))]
        for radius, color in discs if index % 6 else [(20, (222, 206, 210))]:
            cv2.circle(rgb, (55 + 100 * col, 60 + 104 * row), radius, color, -1, cv2.LINE_AA)
    field, found = candidates(cv2.GaussianBlur(rgb, (0, 0), 1))
    assert field.scale.rbc_diameter_px == pytest.approx(41, rel=0.12)
    assert len(found) == 29


def test_target_cells_give_the_scale():
    rgb = np.full((480, 640, 3), GLASS, np.uint8)
    for row, col in np.ndindex(8, 11):
        for radius, color in ((20, RED), (12, GLASS), (5, RED)):
            cv2.circle(rgb, (35 + 57 * col, 35 + 57 * row), radius, color, cv2.FILLED, cv2.LINE_AA)
    assert wbc.segment(cv2.GaussianBlur(rgb, (0, 0), 1)).rbc_diameter_px == pytest.approx(41, abs=5)


@pytest.mark.parametrize("radius_px", [13, 20])
@pytest.mark.parametrize("color", [(12, 8, 14), (45, 35, 50)])
def test_a_black_nucleus_in_a_red_cell_is_a_candidate(drawing, radius_px, color):
    rgb = drawing((200, 300, 34, (200, 165, 180)), (203, 304, radius_px, color))
    (candidate,) = candidates(rgb)[1]
    assert candidate.pyknotic or candidate.area > 0.3
    assert candidate.center == pytest.approx((203, 304), abs=5)


def test_black_dirt_on_the_glass_is_no_candidate(drawing):
    assert candidates(drawing((200, 300, 16, (12, 12, 12))))[1] == []


@pytest.mark.parametrize("radius_px", [40, 60, 82])
def test_a_pale_smudge_cell_is_one_candidate_and_not_the_scale(radius_px):
    rgb = np.full((360, 360, 3), GLASS, np.uint8)
    for center in ((35, 40), (110, 30), (320, 50), (40, 310), (300, 325), (345, 200)):
        cv2.circle(rgb, center, 30, RED, cv2.FILLED, cv2.LINE_AA)
    cv2.circle(rgb, (180, 180), radius_px, (195, 150, 198), cv2.FILLED, cv2.LINE_AA)
    field, (candidate,) = candidates(cv2.GaussianBlur(rgb, (0, 0), 1))
    assert field.scale.rbc_diameter_px == pytest.approx(61, rel=0.1)
    assert candidate.center == pytest.approx((180, 180), abs=6)
    assert candidate.area == pytest.approx((radius_px / 30) ** 2, rel=0.3)


def test_stained_plasma_between_clumps_is_named():
    rng = np.random.default_rng(0)
    clumps, haze = (cv2.GaussianBlur(rng.normal(size=(700, 700)), (0, 0), s) for s in (9, 14))
    cells = cv2.GaussianBlur((clumps > 0.7 * clumps.std()) * 1.0, (0, 0), 1)[..., None]
    plasma = (0.12 + 0.12 * haze / haze.std()).clip(0, 0.3)[..., None] * (0.7, 1, 0.1)
    rgb = on_glass(cells * (0.15, 0.35, 0.33) + (1 - cells) * plasma, GLASS)
    assert "between the cells is stained" in wbc.segment(rgb).reason


@pytest.fixture
def faults(data):
    if not (folder := data.parent / "faults").is_dir():
        pytest.skip("There is no folder of faulty files beside the labelled smears")
    return folder


@pytest.mark.parametrize(
    "name", ["white-margin.png", "grey-margin.png", "transparent-stripe.png", "grey-surround.mp4"]
)
def test_real_files_with_margins_give_their_count(faults, name):
    expected = dict(csv.reader((faults / "expected.csv").read_text().splitlines()))
    assert len(wbc.count(wbc.read_frames(faults / name)).cells) == int(expected[name])


@pytest.mark.parametrize("name", ["cyan-red-cells.jpg", "grey-red-cells.jpg", "pale.png"])
def test_real_fields_in_odd_colours_give_their_cells(faults, name):
    result = wbc.segment(wbc.read_image(faults / name))
    assert len(result.cells) == 1
    assert result.rbc_count >= 12


def test_a_real_field_saved_as_bgr_is_named(faults):
    assert "red and blue" in wbc.segment(wbc.read_image(faults / "red-blue-swapped.png")).reason


def test_real_dark_red_cells_are_no_white_cells(data):
    rgb = wbc.read_image(data / "depto" / "images" / "4a717a39.png")
    result = wbc.segment(rgb[600:1200, 800:1600])
    assert result.cells == ()
    assert result.rbc_count > 15
