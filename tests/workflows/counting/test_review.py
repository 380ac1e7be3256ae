from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from napari_wbc.counting.details import UNSURE
from napari_wbc.counting.differential import Differential
from napari_wbc.counting.places import Landmark, Link, Transform
from napari_wbc.workflows.counting.review import NOT_COUNTED, Review


def review_of(seen_cells):
    """Two cells of each normal type, of which the first is unsure, and one turned away."""
    differential = Differential()
    for index, (kind, view, _) in enumerate(seen_cells[:11]):
        cell = replace(view.cell, cell_type=kind, unsure=index == 0, confidence=1 - index / 100)
        differential.add(replace(view, cell=cell), nucleated=index < 10)
    return Review(differential)


def layout(review):
    return [(group.row, [cell.id for cell in group.cells]) for group in review.groups()]


def test_unsure_cells_come_first_and_in_each_group_the_most_doubtful(seen_cells):
    groups = layout(review_of(seen_cells))
    assert groups[:3] == [(UNSURE, [1]), ("neutrophil", [6]), ("lymphocyte", [7, 2])]
    assert groups[-1] == (NOT_COUNTED, [11])


def test_signing_needs_every_unsure_cell_typed_and_every_group_shown(seen_cells):
    review = review_of(seen_cells)
    for group in review.groups()[:-1]:
        review.mark_shown(group)
    with pytest.raises(ValueError, match="type the unsure cell, and look at Not counted"):
        review.sign("Ada")
    review.retype([1], "blast")
    review.mark_shown(review.groups()[-1])
    assert review.obstacle() == ""
    late = review.differential.add(review.differential[2].view)
    assert review.obstacle() == "Before signing, look at Lymphocytes."
    review.delete([late.id])
    review.sign("Ada")
    assert review.signed
    assert "no white cell" in Review(Differential()).obstacle()


@pytest.mark.filterwarnings("ignore:Generating overly large repr")  # of the cells' pictures
@settings(derandomize=True, max_examples=40, deadline=None, database=None)
@given(st.lists(st.tuples(st.sampled_from("tdr"), st.sets(st.integers(1, 11))), max_size=6))
def test_undo_restores_the_gallery_and_goes_no_further(seen_cells, steps):
    review = review_of(seen_cells)
    before = layout(review)
    for kind, ids in steps:
        retype = lambda ids: review.retype(ids, "smudge")  # noqa: E731
        {"t": retype, "d": review.delete, "r": review.restore}[kind](ids)
        assert sorted(i for _, ids in layout(review) for i in ids) == list(range(1, 12))
    for _ in range(len(steps) + 2):
        review.undo()
    assert layout(review) == before


def test_a_field_shows_the_cells_that_were_counted_from_its_neighbours(seen_cells):
    view, sketch = seen_cells[0][1], np.zeros((30, 36), np.uint8)
    links = ((), (Link(1, Transform(1, 100j)),))
    landmarks = [Landmark(i, sketch, 10, 50, links[i - 1], 15j * i, 45 + 54j) for i in (1, 2)]
    differential = Differential(landmarks=landmarks)
    cell = differential.add(view)
    marks = Review(differential).marks_in(
        replace(view.field, id=2, place=Link(2, Transform(1, 20)))
    )
    (mark,) = (mark for mark in marks if mark.cell_id == cell.id)
    assert mark.centroid == pytest.approx(np.subtract(view.cell.centroid, (20, 100)))
