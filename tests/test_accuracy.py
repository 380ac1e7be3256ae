"""The accuracy reached on real smears (docs/accuracy.md), held with a small margin."""

from functools import cache, partial
from itertools import cycle

import cv2
import numpy as np
import pytest

import napari_wbc as wbc
from napari_wbc.evaluation import NORMAL_TYPES, Evaluation, evaluate, read_labeled

PARTS = ("nucleus", "cytoplasm", "cell")


@pytest.fixture(scope="module")
def scored(data):
    @cache
    def score(name, method="refined"):
        return evaluate(read_labeled(data / name), partial(wbc.segment, method=method))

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


def test_red_cells(scored):
    assert scored("aslan").red_cells.f1.value >= 0.935
    assert scored("depto").all_cells_dice.value >= 0.95


def test_types(scored):
    assert scored("pbc").accuracy.value >= 0.97
    assert scored("pbc").of_types(*NORMAL_TYPES).accuracy.value >= 0.98
    assert scored("jtsc").accuracy.value >= 0.77
    assert scored("cellavision").accuracy.value >= 0.68


def test_most_wrong_calls_are_unsure_and_few_familiar_cells_are(scored):
    assert (scored("jtsc") + scored("cellavision")).unsure_of_wrong.value >= 0.65
    assert scored("pbc").unsure.value <= 0.06


def test_no_blast_passes_as_a_normal_cell_and_no_normal_cell_as_a_blast(scored):
    assert scored("lmu").of_types("blast").unsure.value >= 0.98
    normal = scored("pbc").of_types(*NORMAL_TYPES).scores
    assert np.mean([score.called == "blast" for score in normal]) <= 0.01


def test_blasts_are_not_known_by_their_laboratory_s_colours(data):
    fields = read_labeled(data / "pbc")[::110]
    templates = cycle([wbc.Template.from_field(wbc.read_image(f.path)) for f in fields[:6]])
    blasts = [image for image in read_labeled(data / "lmu") if image.cell_type == "blast"]
    moved = evaluate(
        blasts, lambda rgb: wbc.segment(wbc.color_transfer(rgb, template=next(templates)))
    )
    assert moved.unsure.value >= 0.93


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
