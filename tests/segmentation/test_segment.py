import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from skimage import data as pictures

import napari_wbc as wbc
from napari_wbc.evaluation import NORMAL_TYPES, dice
from napari_wbc.microscope import DEMO_CAMERA, Microscope
from napari_wbc.simulator import STAINS

ours = pytest.mark.parametrize("method", ["kmeans", "refined"])
NUCLEUS, CYTOPLASM, RED = (90, 40, 140), (175, 170, 220), (215, 160, 170)


def white(result):
    return (result.nucleus | result.cytoplasm) > 0


def check_consistent(result, shape):
    layers = result.nucleus, result.cytoplasm, result.rbc
    assert [(layer.shape, layer.dtype) for layer in layers] == [(shape[:2], np.uint16)] * 3
    assert sum((layer > 0).astype(int) for layer in layers).max() <= 1
    labels = [cell.label for cell in result.cells]
    assert labels == np.setdiff1d(result.nucleus, [0]).tolist()
    assert set(np.unique(result.cytoplasm)) <= {0, *labels}
    assert np.setdiff1d(result.rbc, [0]).tolist() == list(range(1, result.rbc_count + 1))


@ours
@pytest.mark.parametrize("stain", STAINS)
def test_the_three_layers_match_the_truth_in_every_stain(field, method, stain):
    rgb, truth = field(seed=3, stain=stain)
    result = wbc.segment(rgb, method=method)
    check_consistent(result, rgb.shape)
    assert dice(result.nucleus > 0, truth.nucleus > 0) > 0.85
    assert dice(white(result), white(truth)) > 0.9
    assert dice(result.rbc > 0, truth.rbc > 0) > 0.92


@ours
@pytest.mark.parametrize(
    ("rbc_px", "shape"),
    [
        (15, (300, 400)),
        (15, (1542, 2080)),
        (40, (120, 120)),
        (70, (1542, 2080)),
        (250, (3648, 5472)),
    ],
)
def test_the_scale_needs_no_tuning(field, method, rbc_px, shape):
    rgb, truth = field(seed=1, rbc_px=rbc_px, shape=shape)
    result = wbc.segment(rgb, method=method)
    assert result.rbc_diameter_px == pytest.approx(rbc_px, rel=0.15)
    assert dice(white(result), white(truth)) > 0.85
    assert result.rbc_count == pytest.approx(int(truth.rbc.max()), rel=0.15, abs=5)


@ours
@pytest.mark.parametrize("stain", STAINS)
def test_a_field_with_no_white_cell_gives_no_cells(red_field, method, stain):
    result = wbc.segment(red_field(stain=stain), method=method)
    assert (result.cells, result.reason) == ((), None)
    assert not white(result).any()
    assert result.rbc_count > 30


def noisy(level):
    return np.random.default_rng(0).normal(level, 3, (480, 640, 3)).clip(0, 255).astype(np.uint8)


@pytest.mark.parametrize(
    ("image", "why"),
    [
        (noisy(2), "black"),
        (noisy((200, 215, 190)), "blank"),
        (np.full((480, 640, 3), 255, np.uint8), "saturated"),
        (np.full((1, 1, 3), 200, np.uint8), "too small"),
        (pictures.astronaut(), "does not look like"),
        (pictures.coffee(), "does not look like"),
        (pictures.immunohistochemistry(), "does not look like"),
        (np.dstack([255 - pictures.coins()] * 3), "does not look like"),
        (np.random.default_rng(0).integers(0, 256, (400, 400, 3), np.uint8), "does not look like"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_is_no_smear_gives_empty_layers_and_the_reason(image, why):
    result = wbc.segment(image)
    assert why in result.reason
    check_consistent(result, image.shape)
    assert (result.cells, result.rbc_count) == ((), 0)


@pytest.mark.parametrize("rbc_px", [4, 7, 10])
def test_red_cells_that_are_too_small_are_said_to_be(field, rbc_px):
    assert "red cells are too small" in wbc.segment(field(rbc_px=rbc_px)[0]).reason


@ours
@pytest.mark.parametrize(("nucleus_px", "cell_px", "apart_px"), [(30, 37, 70), (28, 48, 90)])
def test_touching_white_cells_get_separate_ids(drawing, method, nucleus_px, cell_px, apart_px):
    cols = 300, 300 + apart_px
    bodies = [(200, col, cell_px, CYTOPLASM) for col in cols]
    rgb = drawing(*bodies, *((200, col, nucleus_px, NUCLEUS) for col in cols))
    cells = wbc.segment(rgb, method=method).cells
    assert sorted(cell.centroid[1] for cell in cells) == pytest.approx(cols, abs=5)


@ours
def test_a_nucleus_s_lobes_get_one_id(drawing, method):
    lobes = [(row, col, 16, NUCLEUS) for row, col in ((178, 280), (180, 322), (222, 300))]
    (cell,) = wbc.segment(drawing((195, 300, 54, (215, 185, 215)), *lobes), method=method).cells
    assert cell.lobes == 3
    assert cell.area_px == pytest.approx(np.pi * 54**2, rel=0.1)
    assert cell.nucleus_to_cell_ratio == pytest.approx(3 * 16**2 / 54**2, rel=0.2)


def test_touching_red_cells_get_separate_ids(drawing):
    places = (200, 200), (200, 255), (245, 228), (200, 500), (200, 540)
    result = wbc.segment(drawing(*((row, col, 30, RED) for row, col in places)))
    assert len({result.rbc[place] for place in places} - {0}) == 5
    assert result.rbc_count == 18 + 5


def test_a_platelet_against_a_red_cell_is_no_part_of_it(drawing):
    result = wbc.segment(drawing((200, 200, 30, RED), (200, 240, 11, NUCLEUS)))
    assert result.rbc[200, 200]
    assert not (result.rbc | result.nucleus | result.cytoplasm)[200, 243]


def test_large_and_oval_red_cells_with_pale_centres_are_one_cell_each(drawing):
    rgb, pale = drawing(), (232, 215, 215)
    for center, axes in (((200, 200), (44, 44)), ((500, 200), (48, 28))):
        for share, color in ((1, RED), (0.55, pale)):
            cv2.ellipse(rgb, center, np.int32(np.multiply(axes, share)), 30, 0, 360, color, -1)
    result = wbc.segment(cv2.GaussianBlur(rgb, (0, 0), 2))
    assert result.rbc_count == 18 + 2
    assert result.rbc[200, [200, 500]].all()


def test_the_demo_camera_s_test_pattern_is_no_smear():
    with Microscope.load(DEMO_CAMERA) as microscope:
        for objective in microscope.state().objectives:
            microscope.set_objective(objective)
            assert "does not look like" in wbc.segment(microscope.snap()).reason


@pytest.mark.parametrize("side", [np.s_[:, :30], np.s_[-60:]])
def test_a_black_margin_is_no_cell(red_field, side):
    rgb = red_field()
    rgb[side] = 3
    result = wbc.segment(rgb)
    assert result.rbc_count > 30
    assert not white(result).any()
    assert (result.rbc[side] > 0).mean() < 0.05


def test_the_edge_of_a_smear_is_segmented(field):
    rgb, truth = field(rbc_px=25, shape=(1542, 2080))
    rgb[:, 170:] = np.percentile(rgb[:, :170], 80, axis=(0, 1))
    assert dice(wbc.segment(rgb).rbc[:, :170] > 0, truth.rbc[:, :170] > 0) > 0.8


@ours
def test_white_cells_that_outnumber_the_red_are_white_cells(field, method):
    rgb, truth = field(seed=5, shape=(240, 240), shares={wbc.CellType.LYMPHOCYTE: 1})
    cell = truth.nucleus[120, 120]
    rows, cols = np.nonzero((truth.nucleus == cell) | (truth.cytoplasm == cell))
    crowd = np.full((7 * 80, 9 * 80, 3), np.percentile(rgb, 90, axis=(0, 1)), np.uint8)
    for row, col in np.ndindex(6, 8):
        crowd[rows - 40 + 80 * row, cols - 40 + 80 * col] = rgb[rows, cols]
    result = wbc.segment(crowd, method=method)
    assert (len(result.cells), result.rbc_count) == (48, 0)


def test_a_thread_may_segment_after_the_script_has_ended():
    script = """if True:
        import threading, napari_wbc, napari_wbc.simulator
        rgb = napari_wbc.simulator.Slide().render((0, 0), (300, 300), 0.2)
        napari_wbc.segment(rgb)
        def late():
            threading.main_thread().join()
            print(napari_wbc.segment(rgb).rbc_count)
        threading.Thread(target=late).start()
    """
    assert int(subprocess.check_output([sys.executable, "-c", script])) > 10


def test_edges_are_not_drawn_in_blocks(drawing):
    rgb = cv2.resize(drawing(), None, fx=4, fy=4)
    result = wbc.segment(rgb)
    cell = (result.rbc == result.rbc[1800, 580]).view(np.uint8)
    (edge,), _ = cv2.findContours(cell, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)
    radii = np.hypot(*(edge[:, 0] - edge[:, 0].mean(axis=0)).T)
    assert radii.mean() == pytest.approx(121, abs=4)
    assert radii.std() < 2.5  # A working pixel is 15 px here.


def test_the_same_input_gives_the_same_output_in_any_thread(field):
    rgb = field(seed=2)[0]
    untouched = rgb.copy()
    with ThreadPoolExecutor(3) as threads:
        first, *others = threads.map(wbc.segment, [rgb] * 3)
    assert np.array_equal(rgb, untouched)
    for other in others:
        assert other.cells == first.cells
        for layer in ("nucleus", "cytoplasm", "rbc"):
            assert np.array_equal(getattr(other, layer), getattr(first, layer))


@ours
@settings(derandomize=True, max_examples=25, deadline=None, database=None)
@given(
    seed=st.integers(0, 20),
    rbc_px=st.integers(12, 120),
    shape=st.tuples(st.integers(1, 400), st.integers(1, 400)),
    defocus_um=st.floats(0, 4),
    exposure=st.floats(0.05, 2),
)
def test_any_field_gives_consistent_layers(
    field, method, seed, rbc_px, shape, defocus_um, exposure
):
    rgb, _ = field(seed, rbc_px, shape, defocus_um=defocus_um, exposure=exposure)
    check_consistent(wbc.segment(rgb, method=method), shape)


@ours
@pytest.mark.parametrize("change", [np.fliplr, np.flipud, np.rot90])
def test_flips_and_turns_find_the_same_cells(field, method, change):
    rgb = field(seed=4, shape=(900, 1200))[0]
    upright, changed = wbc.segment(rgb, method=method), wbc.segment(change(rgb), method=method)
    assert len(changed.cells) == len(upright.cells) > 0
    assert dice(white(changed), change(white(upright))) >= 0.95
    assert changed.rbc_count == pytest.approx(upright.rbc_count, rel=0.03)


def test_sizes_are_in_micrometres_only_from_a_pixel_size_that_the_red_cells_agree_with(field):
    rgb = field(rbc_px=60)[0]
    assert wbc.segment(rgb).cells[0].area_um2 is None
    right = wbc.segment(wbc.Frame(rgb, 0.125))
    assert right.warning is None
    assert right.cells[0].area_um2 == pytest.approx(right.cells[0].area_px * 0.125**2)
    for wrong_um in (1.0, 0.0625, 0.3125):
        wrong = wbc.segment(rgb, pixel_size_um=wrong_um)
        assert "check the objective" in wrong.warning
        assert (wrong.pixel_size_um, wrong.cells) == (None, wbc.segment(rgb).cells)


@pytest.mark.parametrize(
    ("keywords", "why"),
    [
        ({"method": "magic"}, "choose one of refined, kmeans"),
        ({"pixel_size_um": 0}, "above 0"),
        ({"pixel_size_um": float("nan")}, "above 0"),
        ({"pixel_size_um": "0.1"}, "above 0"),
    ],
)
def test_bad_keywords_are_refused(keywords, why):
    with pytest.raises(ValueError, match=why):
        wbc.segment(noisy(200), **keywords)


def test_kmeans_does_not_type(field):
    (cell, *_) = wbc.segment(field()[0], method="kmeans").cells
    assert (cell.cell_type, cell.unsure) == ("unknown", True)


@pytest.mark.parametrize("name", NORMAL_TYPES)
def test_the_default_method_types_the_demo_s_cells(field, name):
    rgb, _ = field(seed=5, shape=(360, 360), shares={wbc.CellType(name): 1})
    cell = min(wbc.segment(rgb).cells, key=lambda cell: np.hypot(*np.subtract(cell.centroid, 180)))
    assert (cell.cell_type, cell.unsure) == (name, False)
    assert 0.85 <= cell.confidence <= 1


def test_a_cell_that_is_cut_off_or_blurred_is_unsure(field):
    rgb, _ = field(seed=5, shape=(360, 360), shares={wbc.CellType.NEUTROPHIL: 1})
    cut = min(wbc.segment(rgb[:, 150:]).cells, key=lambda cell: cell.centroid[1])
    assert cut.cut_off
    assert cut.unsure
    for blurred in (cv2.GaussianBlur(rgb, (0, 0), 5), cv2.blur(rgb, (19, 1))):
        assert {cell.unsure for cell in wbc.segment(blurred).cells} == {True}


@pytest.mark.parametrize("seed", range(3))
def test_a_smudge_cell_is_an_unsure_cell(field, red_field, seed):
    """A bare nucleus, flattened to twice its area or more, and streaked by the spreader."""
    rgb, truth = field(seed, shape=(480, 640), shares={wbc.CellType.LYMPHOCYTE: 1})
    nucleus = truth.nucleus == truth.nucleus[240, 320]
    density = np.log(np.percentile(rgb, 90, axis=(0, 1)) / rgb.clip(1)) * nucleus[..., None]
    stretch = np.array([[2.0, 0.3, -392], [0, 1.4, -96]])
    density = cv2.blur(cv2.warpAffine(density, stretch, (640, 480)), (13, 1))
    background = red_field(seed)
    bare = cv2.dilate((density[..., 1] > 0).view(np.uint8), np.ones((15, 15), np.uint8)) > 0
    background[bare] = np.percentile(background, 90, axis=(0, 1))
    (cell,) = wbc.segment((background * np.exp(-0.55 * density)).astype(np.uint8)).cells
    assert cell.unsure


def test_a_stain_deposit_of_a_white_cell_s_size_is_turned_away_but_kept(red_field):
    rgb, rng = red_field(), np.random.default_rng(0)
    for row, col in rng.normal((240, 320), 17, (90, 2)).astype(int).tolist():
        cv2.circle(rgb, (col, row), int(rng.integers(2, 7)), (70, 25, 120), cv2.FILLED)
    result = wbc.segment(cv2.GaussianBlur(rgb, (0, 0), 1))
    assert result.cells == ()
    assert not white(result).any()
    assert result.rejected[0].centroid == pytest.approx((240, 320), abs=20)


@ours
def test_intermediate_images_show_the_clusters(field, method):
    steps = {step.name: step for step in wbc.intermediate_images(field()[0], method=method)}
    assert steps["colour transfer"].image.shape[2] == 3
    assert np.unique(steps["clusters"].image).tolist() == [0, 1, 2]


def test_the_package_imports_neither_qt_nor_napari():
    heavy = "{'napari', 'qtpy', 'PyQt6', 'pymmcore', 'torch'}"
    script = f"import sys; from napari_wbc import *; print(sorted({heavy} & set(sys.modules)))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "[]"
