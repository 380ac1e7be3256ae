"""Every white cell is one cell, and nothing else is a sure one, on abnormal slides."""

import cv2
import numpy as np
import pytest

import napari_wbc as wbc
from napari_wbc.evaluation import dice
from napari_wbc.simulator import STAINS, Slide

PIXEL_UM = 0.16
# A blur of a tenth of a red cell.
SOFT_UM = 2.1


def found_and_true(slide, center, shape=(600, 800), defocus_um=0.0):
    view = center, shape, PIXEL_UM
    return wbc.segment(slide.render(*view, defocus_um)), slide.truth(*view)


def whole_cells(result, truth):
    """Each true cell that lies wholly in view, with the cells found on it."""
    labels = truth.nucleus | truth.cytoplasm
    cut = {*labels[[0, -1]].flat, *labels[:, [0, -1]].flat}
    for label, cell in enumerate(truth.cells, 1):
        if label not in cut:
            yield cell, [c for c in result.cells if labels[tuple(map(round, c.centroid))] == label]


@pytest.mark.parametrize("defocus_um", [0, SOFT_UM])
@pytest.mark.parametrize("blood", ["anemia", "rouleaux"])
def test_odd_red_cells_still_give_the_scale_and_the_white_cells(blood, defocus_um):
    for seed, stain in enumerate(STAINS):
        slide = Slide(seed, stain, blood)
        center = slide.white_cells_near((0, 0), 400)[0].position_um
        result, truth = found_and_true(slide, center, (320, 400), defocus_um)
        assert result.rbc_diameter_px * PIXEL_UM == pytest.approx(7, abs=2)
        assert {len(found) for _, found in whole_cells(result, truth)} == {1}
        assert dice(result.rbc > 0, truth.rbc > 0) > 0.8


@pytest.mark.parametrize(("defocus_um", "least"), [(0, 0.99), (SOFT_UM, 0.98)])
def test_crowded_white_cells_are_one_cell_each_and_blasts_are_unsure(defocus_um, least):
    cells = []
    for seed, stain in enumerate(STAINS):
        result, truth = found_and_true(
            Slide(seed, stain, "leukemia"), (0, 0), defocus_um=defocus_um
        )
        assert result.rbc_diameter_px * PIXEL_UM == pytest.approx(7.5, rel=0.1)
        cells += whole_cells(result, truth)
    assert len(cells) > 130
    assert np.mean([len(found) == 1 for _, found in cells]) >= least
    blasts = [found[0] for cell, found in cells if found and cell.cell_type == "blast"]
    assert np.mean([blast.unsure for blast in blasts]) >= 0.95


def test_debris_is_never_a_sure_cell_and_seldom_a_cell():
    found = []
    for seed, stain in enumerate(STAINS):
        slide = Slide(seed, stain, "leukopenia")
        for piece in slide.truth((0, 0), (100, 100), 3.5).debris:
            result, truth = found_and_true(slide, piece.position_um, (240, 240))
            if not truth.cells:
                found.append(result.cells)
    assert len(found) > 70
    assert all(cell.unsure for cells in found for cell in cells)
    assert np.mean([bool(cells) for cells in found]) < 0.06


def test_red_cells_that_lie_only_in_a_clump_are_labelled():
    clump = np.zeros((320, 260), np.uint8)
    for row, col in np.ndindex(2, 7):
        cv2.circle(clump, (-20 + 50 * col, 165 + 45 * row), 35, 1, cv2.FILLED)
    rgb = np.where(clump[..., None], (215, 160, 170), (236, 232, 228)).astype(np.uint8)
    cv2.circle(rgb, (130, 75), 56, (175, 170, 220), cv2.FILLED)
    cv2.circle(rgb, (130, 75), 40, (90, 40, 140), cv2.FILLED)
    result = wbc.segment(cv2.GaussianBlur(rgb, (0, 0), 1))
    assert len(result.cells) == 1
    assert dice(result.rbc > 0, clump > 0) > 0.85


@pytest.mark.parametrize("turns", range(4))
def test_a_red_cell_that_the_edge_cuts_has_no_hole(drawing, turns):
    rgb = drawing((6, 300, 30, (215, 160, 170)), (6, 300, 15, (234, 226, 223)))
    result = wbc.segment(np.rot90(rgb, turns))
    through_center = np.rot90(result.rbc, -turns)[3, 280:320]
    assert through_center.min() == through_center.max() > 0


@pytest.mark.parametrize("method", ["refined", "kmeans"])
@pytest.mark.parametrize(("one_in", "red_light"), [(4, 0.68), (10, 0.68), (10, 0.5)])
def test_bluish_red_cells_as_in_polychromasia_hide_no_white_cell(method, one_in, red_light):
    slide = Slide(2)
    view = slide.white_cells_near((0, 0), 400)[0].position_um, (1000, 1300), 0.2
    rgb, truth = slide.render(*view), slide.truth(*view)
    young = (truth.rbc > 0) & (truth.rbc % one_in == 0)
    rgb[young] = rgb[young] * (red_light, 1, 1)
    result = wbc.segment(rgb, method=method)
    assert {len(found) for _, found in whole_cells(result, truth)} == {1}
    assert not any(young[tuple(map(round, cell.centroid))] for cell in result.cells)
