"""`examine`, and every interface that gives its types."""

import doctest

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import napari_wbc as wbc
from napari_wbc.classification import api
from napari_wbc.classification.blasts import BlastEvidence
from napari_wbc.classification.classifier import LIMITS, combine
from napari_wbc.segmentation.network.head import BLAST, CLASSES, SMUDGE, predict
from napari_wbc.simulator import Slide
from napari_wbc.types import NORMAL_TYPES, Model, UnsureReason

PROBABILITIES = st.lists(st.floats(1e-6, 1), min_size=len(CLASSES), max_size=len(CLASSES)).map(
    lambda odds: np.float32(odds) ** 4 / (np.float32(odds) ** 4).sum()
)


@pytest.fixture(scope="module")
def leukemia():
    return Slide(1, blood="leukemia").render((0, 0), (600, 800), 0.16)


def test_the_example_in_its_docstring_runs():
    assert doctest.testmod(api) == (0, 4)


def test_it_keeps_the_outlines_and_the_first_guess_of_segment(seen_cells):
    for kind, _, rgb in seen_cells[:5]:
        first, examined = wbc.segment(rgb), wbc.examine(rgb)
        assert np.array_equal(first.nucleus, examined.nucleus)
        for guess, cell in zip(first.cells, examined.cells, strict=True):
            assert cell.predictions == (*guess.predictions, cell.prediction(Model.CLASSIFIER))
        assert kind in [cell.cell_type for cell in examined.cells]


def test_count_and_measure_give_its_predictions(seen_cells):
    rgb = seen_cells[2][2]
    field = wbc.examine(rgb)
    whole = [cell for cell in field.cells if not cell.cut_off]
    assert [cell.view.cell for cell in wbc.count([rgb]).cells] == whole
    measured = wbc.measure(rgb, field.nucleus, field.cytoplasm)
    assert [(cell.cell_type, cell.predictions[-1].model) for cell in measured] == [
        (cell.cell_type, Model.CLASSIFIER) for cell in field.cells
    ]


def test_other_methods_and_blank_fields_are_as_segment_gives_them(seen_cells):
    rgb = seen_cells[0][2]
    assert wbc.examine(rgb, method="kmeans").cells == wbc.segment(rgb, method="kmeans").cells
    assert "black" in wbc.examine(np.zeros_like(rgb)).reason


def test_every_unsure_cell_says_why(leukemia):
    for cell in (*wbc.examine(leukemia).cells, *wbc.segment(leukemia).cells):
        assert cell.unsure == bool(cell.unsure_reasons)
        assert cell.cut_off == (UnsureReason.CUT_OFF in cell.unsure_reasons)
        assert all(reason.description for reason in cell.unsure_reasons)


def test_among_blasts_no_monocyte_is_sure_and_neutrophils_still_are(leukemia):
    cells = wbc.examine(leukemia).cells
    assert BlastEvidence.of(cells).suggests_blasts
    monocytes = [cell for cell in cells if cell.cell_type == "monocyte"]
    assert monocytes
    assert all(UnsureReason.BLASTS_ON_SLIDE in cell.unsure_reasons for cell in monocytes)
    assert any(cell.cell_type == "neutrophil" and not cell.unsure for cell in cells)


@pytest.mark.parametrize(
    ("blast_like", "classified", "suggested"),
    [
        (0, 0, False),
        (1, 1, False),
        (2, 2, True),
        (3, 100, False),
        (8, 100, True),
        (20, 1000, False),
    ],
)
def test_it_takes_more_blasts_than_normal_blood_gives_by_chance(blast_like, classified, suggested):
    assert BlastEvidence(blast_like, classified).suggests_blasts == suggested


@settings(derandomize=True, max_examples=100)
@given(PROBABILITIES, PROBABILITIES)
def test_what_both_networks_suspect_of_being_a_blast_or_a_smudge_is_no_sure_normal_cell(
    classifier, live
):
    both, least = combine(classifier, live), np.minimum(classifier, live)
    assert both.sum() == pytest.approx(1, abs=1e-4)
    prediction = predict(Model.CLASSIFIER, both, LIMITS, familiar=True)
    if least[BLAST] > LIMITS.max_blast or least[SMUDGE] > LIMITS.max_smudge:
        assert prediction.unsure_reasons or prediction.cell_type not in NORMAL_TYPES
