"""The accuracy reached on real smears (docs/accuracy.md), held with a small margin."""

from functools import cache, partial
from itertools import product

import cv2
import numpy as np
import pytest
from accuracy import alerts, blasts_in_pbc_colors, smudge_cells, sure_and_normal, sure_and_wrong

import napari_wbc as wbc
from napari_wbc.classification.blasts import BlastEvidence
from napari_wbc.evaluation import NORMAL_TYPES, Evaluation, evaluate, read_labeled

PARTS = ("nucleus", "cytoplasm", "cell")


@pytest.fixture(scope="module")
def scored(data):
    @cache
    def score(name, method="refined"):
        return evaluate(read_labeled(data / name), partial(wbc.examine, method=method))

    return score


@pytest.mark.parametrize(
    ("method", "name", "least"),
    [
        ("kmeans", "jtsc", (0.92, 0.875, 0.95)),
        ("kmeans", "cellavision", (0.96, 0.885, 0.945)),
        ("refined", "jtsc", (0.945, 0.912, 0.975)),
        ("refined", "cellavision", (0.968, 0.915, 0.963)),
    ],
)
def test_outlines_in_laboratories_never_seen(scored, method, name, least):
    for part, floor in zip(PARTS, least, strict=True):
        assert scored(name, method).dice(part).value >= floor, part


@pytest.mark.parametrize(("method", "least"), [("kmeans", 0.96), ("refined", 0.975)])
def test_white_cells_are_found_and_nothing_else(scored, method, least):
    pooled = sum((scored(name, method) for name in ("bccd", "krd", "raabin")), Evaluation())
    assert pooled.white_cells.recall.value >= least
    assert pooled.white_cells.precision.value >= least
    assert scored("chula", method).empty_fields.value >= 0.96


def test_platelets_and_dark_red_cells_are_turned_away(scored):
    assert scored("pbc").platelets.value >= 0.98
    assert all(cell.unsure for score in scored("depto").scores for cell in score.cells)


def test_no_quarter_view_of_dark_red_cells_has_a_sure_white_cell_or_suggests_blasts(data):
    for image in read_labeled(data / "depto"):
        rgb = wbc.read_image(image.path)
        for top, left in product((0, 300, 600), (0, 400, 800)):
            cells = wbc.examine(rgb[top : top + 600, left : left + 800]).cells
            assert all(cell.unsure for cell in cells)
            assert not BlastEvidence.of(cells).suggests_blasts


def test_red_cells(scored):
    assert scored("aslan").red_cells.f1.value >= 0.935
    assert scored("depto").all_cells_dice.value >= 0.95


@pytest.mark.parametrize(
    ("name", "least_right", "most_unsure", "most_sure_and_wrong"),
    [("pbc", 0.975, 0.09, 0.01), ("bcisc", 0.85, 0.47, 0.02), ("jtsc", 0.8, 0.55, 0.04)],
)
def test_types(scored, name, least_right, most_unsure, most_sure_and_wrong):
    assert scored(name).accuracy.value >= least_right
    assert scored(name).unsure.value <= most_unsure
    assert sure_and_wrong(scored(name)).value <= most_sure_and_wrong


def test_the_five_normal_types(scored):
    assert scored("pbc").of_types(*NORMAL_TYPES).accuracy.value >= 0.98


def test_no_blast_passes_as_a_normal_cell_and_no_normal_cell_as_a_blast(scored):
    blasts = scored("lmu").of_types("blast")
    assert blasts.accuracy.value >= 0.9 and sure_and_normal(blasts).value <= 0.02
    normal = scored("pbc").of_types(*NORMAL_TYPES).scores
    assert np.mean([score.called == "blast" for score in normal]) <= 0.01


@pytest.mark.usefixtures("data")
@pytest.mark.parametrize("method", [wbc.examine, wbc.segment])
def test_blasts_are_not_known_by_their_laboratory_s_colours(method):
    moved = blasts_in_pbc_colors(method)
    assert moved.accuracy.value >= 0.7 and sure_and_normal(moved).value <= 0.03


@pytest.mark.usefixtures("data")
def test_smudge_cells_of_a_kind_never_trained_on_are_named():
    assert smudge_cells(wbc.examine, "pbc", step=4).accuracy.value >= 0.65


@pytest.mark.parametrize("name", ["pbc", "krd", "bcisc"])
def test_normal_slides_raise_no_blast_alert_and_leukemic_ones_do(scored, name):
    normal, blasts = scored(name).of_types(*NORMAL_TYPES), scored("lmu").of_types("blast")
    assert alerts(normal, blasts, 0, draws=100).value == 0
    assert alerts(normal, blasts, 0.2, draws=100).value == 1


@pytest.mark.parametrize(
    "change",
    [
        lambda rgb: rgb // 2,
        lambda rgb: (rgb * (0.7, 0.88, 1)).astype(np.uint8),
        lambda rgb: cv2.resize(rgb, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA),
    ],
    ids=["dim", "cold", "halved"],
)
def test_outlines_survive_another_lamp_or_camera(data, scored, change):
    changed = evaluate(read_labeled(data / "cellavision"), lambda rgb: wbc.segment(change(rgb)))
    for part in PARTS:
        assert changed.dice(part).value >= scored("cellavision").dice(part).value - 0.02, part
