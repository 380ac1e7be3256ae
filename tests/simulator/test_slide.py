import math

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from skimage.measure import label, regionprops

from napari_wbc.simulator import NORMAL_SHARES, STAINS, Film, Slide
from napari_wbc.types import CellType

SLIDE = Slide(seed=1)
CELL = SLIDE.white_cells_near((0, 0), 300)[0]
FIELD = {"center_um": CELL.position_um, "shape": (480, 640), "pixel_size_um": 0.1}
places = st.tuples(st.floats(-1e5, 1e5), st.floats(-1e5, 1e5))
quick = settings(max_examples=15, deadline=None, derandomize=True, database=None)


def correlation(a, b):
    return np.corrcoef(a[..., 1].ravel(), b[..., 1].ravel())[0, 1]


def portraits(cell_type, count=12):
    """The picture, nucleus and cytoplasm of cells of one type."""
    slide = Slide(shares={cell_type: 1})
    for cell in slide.white_cells_near((0, 0), 400)[:count]:
        view = cell.position_um, (240, 240), 0.1
        truth = slide.truth(*view)
        own = truth.cells.index(cell) + 1
        yield slide.render(*view), truth.nucleus == own, truth.cytoplasm == own


@quick
@given(places, st.sampled_from([0.07, 0.115, 0.3, 1.1]))
def test_a_place_looks_the_same_whatever_was_seen_before(place, pixel_size_um):
    SLIDE.render((place[0] - 90, place[1] + 20), (64, 64), pixel_size_um)
    seen = SLIDE.render(place, (70, 90), pixel_size_um)
    assert seen.shape == (70, 90, 3)
    assert seen.dtype == np.uint8
    assert np.array_equal(seen, Slide(seed=1).render(place, (70, 90), pixel_size_um))


@quick
@given(st.integers(-200, 200), st.integers(-150, 150))
def test_moving_the_stage_moves_the_picture_the_other_way(right_px, down_px):
    whole = SLIDE.render((0, 0), (480, 640), 0.1)
    part = SLIDE.render((right_px * 0.1, down_px * 0.1), (160, 200), 0.1)
    match = cv2.matchTemplate(whole, part, cv2.TM_CCOEFF_NORMED)
    assert cv2.minMaxLoc(match)[3] == (220 + right_px, 160 + down_px)


@pytest.mark.parametrize("factor", [3, 9])
def test_every_objective_shows_the_same_cells(factor):
    close = SLIDE.render((0, 0), (81 * factor, 81 * factor), 0.1)
    far = SLIDE.render((0, 0), (81, 81), 0.1 * factor)
    assert correlation(cv2.resize(close, (81, 81), interpolation=cv2.INTER_AREA), far) > 0.97


def test_another_seed_is_another_slide():
    assert correlation(SLIDE.render(**FIELD), Slide(seed=2).render(**FIELD)) < 0.3


def test_changing_a_picture_does_not_change_the_slide():
    first = SLIDE.render(**FIELD)
    SLIDE.render(**FIELD)[:] = 0
    assert np.array_equal(SLIDE.render(**FIELD), first)


@pytest.mark.parametrize("stain", STAINS)
def test_the_truth_lies_on_what_is_drawn(stain):
    slide = Slide(seed=1, stain=stain)
    green, truth = slide.render(**FIELD)[..., 1], slide.truth(**FIELD)
    layers = [truth.nucleus > 0, truth.cytoplasm > 0, truth.rbc > 0]
    assert np.sum(layers, axis=0).max() == 1
    glass = ~np.any(layers, axis=0)
    assert np.percentile(green[layers[0]], 95) < np.percentile(green[layers[2]], 5)
    assert np.percentile(green[layers[2]], 80) < np.percentile(green[glass], 10)


def test_stains_differ_in_color():
    colors = [Slide(1, stain).render(**FIELD).mean(axis=(0, 1)) for stain in STAINS]
    assert min(math.dist(a, b) for i, a in enumerate(colors) for b in colors[:i]) > 8


@quick
@given(places)
def test_ids_have_no_gaps_and_name_the_cells(place):
    truth = SLIDE.truth(place, (300, 400), 0.4)
    white = truth.nucleus + truth.cytoplasm
    assert white.dtype == truth.rbc.dtype == np.uint16
    assert list(np.unique(white)) == list(range(len(truth.cells) + 1))
    assert list(np.unique(truth.rbc)) == list(range(truth.rbc.max() + 1))
    for region, cell in zip(regionprops(white), truth.cells, strict=True):
        seen_um = place + (np.array(region.centroid[::-1]) - (200, 150)) * 0.4
        assert math.dist(seen_um, cell.position_um) < 0.6 * cell.diameter_um


def test_red_cells_form_a_monolayer_with_pale_centers():
    view = (0, 0), (771, 1040), 7.5 / 35
    green, rbc = SLIDE.render(*view)[..., 1], SLIDE.truth(*view).rbc
    regions = regionprops(rbc, green)
    assert 280 < len(regions) < 360
    assert np.median([r.equivalent_diameter_area for r in regions]) == pytest.approx(35, abs=1.5)
    assert 0.6 < label(rbc > 0).max() / len(regions) < 0.95  # some touch, most do not
    paler = [green[tuple(map(round, r.centroid))] > r.intensity_mean + 8 for r in regions]
    assert np.mean(paler) > 0.8


def test_red_cells_lie_on_no_grid():
    covered = SLIDE.truth((0, 0), (512, 512), 1.0).rbc > 0
    power = np.abs(np.fft.rfft2(covered - covered.mean())) ** 2
    assert power.max() / power.sum() < 0.003


def test_white_cells_come_in_their_normal_shares_and_some_touch():
    cells = SLIDE.white_cells_near((0, 0), 2000)
    distances = [math.hypot(*cell.position_um) for cell in cells]
    assert distances == sorted(distances)
    assert distances[-1] <= 2000
    for cell_type, share in NORMAL_SHARES.items():
        found = np.mean([cell.cell_type == cell_type for cell in cells])
        assert found == pytest.approx(share, abs=4 * math.sqrt(share / len(cells)))
    xy = np.array([complex(*cell.position_um) for cell in cells])
    radii = np.array([cell.diameter_um / 2 for cell in cells])
    nearest = np.sort(np.abs(xy - xy[:, None]) / (radii + radii[:, None]), axis=1)[:, 1]
    assert nearest.min() > 0.9
    assert 0.05 < np.mean(nearest < 1) < 0.25


@pytest.mark.parametrize(
    ("cell_type", "diameter_um", "nucleus_share", "cytoplasm_is_blue"),
    [
        (CellType.NEUTROPHIL, (12, 15), (0.2, 0.4), False),
        (CellType.LYMPHOCYTE, (8, 11), (0.55, 0.85), True),
        (CellType.MONOCYTE, (15, 19), (0.35, 0.6), True),
        (CellType.EOSINOPHIL, (12, 15), (0.2, 0.4), False),
        (CellType.BASOPHIL, (10, 14), (0.35, 0.6), True),
    ],
)
def test_each_type_has_its_own_looks(cell_type, diameter_um, nucleus_share, cytoplasm_is_blue):
    measured = []
    for rgb, nucleus, cytoplasm in portraits(cell_type):
        area = nucleus.sum() + cytoplasm.sum()
        red, _, blue = rgb[cytoplasm].mean(axis=0)
        measured.append((0.2 * math.sqrt(area / math.pi), nucleus.sum() / area, blue - red))
    diameter, share, blueness = np.median(measured, axis=0)
    assert diameter_um[0] < diameter < diameter_um[1]
    assert nucleus_share[0] < share < nucleus_share[1]
    assert (blueness > 0) == cytoplasm_is_blue


def test_detail_falls_steadily_on_both_sides_of_focus():
    def detail(defocus_um):
        small = cv2.pyrDown(SLIDE.render(**FIELD, defocus_um=defocus_um))
        return cv2.Laplacian(small, cv2.CV_32F).std()

    details = [detail(z) for z in (0, 0.2, 0.4, 0.45, 1, 3, 1000)]
    assert details == sorted(set(details), reverse=True)
    assert detail(-1) == detail(1)


def test_light_follows_exposure_and_fades_to_the_corners():
    green = SLIDE.render(**FIELD)[..., 1]
    half = SLIDE.render(**FIELD, exposure=0.5)[..., 1]
    assert half.mean() == pytest.approx(green.mean() / 2, abs=0.5)
    assert SLIDE.render(**FIELD, exposure=50).min() > 240
    glass = np.percentile(green[140:340, 220:420], 95)
    assert 0.88 < np.percentile(green[:60, :80], 95) / glass < 0.96


def test_each_noise_seed_gives_fresh_noise():
    first, second = (SLIDE.render(**FIELD, noise_seed=seed).astype(int) for seed in (1, 2))
    assert (first - second).std() / math.sqrt(2) == pytest.approx(1.6, abs=0.1)


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: Slide(stain="gram"), "no stain 'gram'"),
        (lambda: Slide(shares={CellType.NRBC: 1}), "Shares must be of neutrophil"),
        (lambda: Slide(blood="blue"), "no blood 'blue'"),
        (lambda: Film(100, -100), "must end before"),
        (lambda: Slide(shares={}), "not all zero"),
        (lambda: Slide(shares={**NORMAL_SHARES, CellType.BASOPHIL: -0.1}), "none negative"),
        (lambda: SLIDE.render((0, 0), (10, 10), 0), "pixel size"),
        (lambda: SLIDE.truth((0, 0), (10, 10), 500), "pixel size"),
        (lambda: SLIDE.render((0, 0), (0, 10), 0.1), "at least one row"),
    ],
)
def test_a_mistake_is_named(mistake, message):
    with pytest.raises(ValueError, match=message):
        mistake()
