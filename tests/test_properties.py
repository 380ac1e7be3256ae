"""What must hold for any slide and any count.

Beside their modules are the same for the default methods on any field, for a record after any
changes, for the shares of a tally, and for undo in the review.
"""

import csv
import tempfile
from pathlib import Path

import numpy as np
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

import napari_wbc as wbc
from napari_wbc.counting.arithmetic import rows, tally
from napari_wbc.counting.details import Conventions
from napari_wbc.counting.differential import Differential
from napari_wbc.evaluation import dice
from napari_wbc.io import report
from napari_wbc.io.exports import export
from napari_wbc.io.exports.ome import read_ome_tiff
from napari_wbc.simulator import BLOODS, STAINS, Slide
from napari_wbc.types import Method

ROWS = st.sampled_from(rows(Conventions()))


def seeded(examples):
    """A failure is not shrunk: that would render fields for minutes."""
    quick = {"deadline": None, "database": None, "phases": [Phase.generate]}
    return settings(derandomize=True, max_examples=examples, **quick)


@st.composite
def fields(draw):
    """A frame of any blood and stain, with a white cell near its middle."""
    stain, blood = (draw(st.sampled_from(list(names))) for names in (STAINS, BLOODS))
    slide = Slide(draw(st.integers(0, 99)), stain, blood)
    place = slide.white_cells_near((0, 0), 1000)[0].position_um
    shape, size_um = draw(st.tuples(*[st.integers(330, 450)] * 2)), 7.5 / draw(st.integers(30, 60))
    offset_um = draw(st.tuples(*[st.integers(-5, 5)] * 2))
    return wbc.Frame(slide.render(tuple(np.add(place, offset_um)), shape, size_um), size_um)


def layers(found):
    return np.array([found.nucleus, found.cytoplasm, found.rbc])


@pytest.mark.parametrize("method", Method)
@seeded(6)
@given(fields())
def test_layers_never_overlap_and_every_nucleus_has_its_cell(method, frame):
    found = wbc.segment(frame, method=method)
    assert (layers(found) > 0).sum(axis=0).max() == 1
    labels = [cell.label for cell in found.cells]
    assert np.setdiff1d(found.nucleus, [0]).tolist() == labels
    assert set(np.setdiff1d(found.cytoplasm, [0])) <= set(labels)
    for cell in found.cells:
        pixels = np.argwhere((found.nucleus | found.cytoplasm) == cell.label)
        assert cell.area_px == len(pixels)
        assert cell.bbox == (*pixels.min(axis=0), *pixels.max(axis=0) + 1)


@seeded(20)
@given(fields(), st.sampled_from([(t, f) for t in range(4) for f in (False, True)][1:]))
def test_every_flip_and_quarter_turn_finds_each_whole_cell_again(frame, turns_and_flip):
    def changed(array):
        turns, flip = turns_and_flip
        return np.rot90(np.fliplr(array) if flip else array, turns)

    upright = wbc.segment(frame)
    other = wbc.segment(changed(frame.rgb), pixel_size_um=frame.pixel_size_um)
    ours, theirs = changed(upright.nucleus | upright.cytoplasm), other.nucleus | other.cytoplasm
    assert upright.cells
    for found, own, others in ((upright, ours, theirs), (other, theirs, ours)):
        for body in (own == cell.label for cell in found.cells if not cell.cut_off):
            twin = np.bincount(others[body]).argmax()
            # In a crowd, the line between two cells may move a little.
            assert twin and dice(body, others == twin) > 0.8


@seeded(8)
@given(fields())
def test_an_export_reads_back_as_it_was_segmented(frame):
    found = wbc.segment(frame)
    with tempfile.TemporaryDirectory() as folder:
        export(path := Path(folder, "field.ome.tif"), frame.rgb, found)
        (again,) = read_ome_tiff(path)
    assert np.array_equal(again.rgb, frame.rgb)
    assert np.array_equal(layers(again.segmentation), layers(found))
    assert again.pixel_size_um == pytest.approx(frame.pixel_size_um)
    for cell, read in zip(found.cells, again.segmentation.cells, strict=True):
        for name in ("label", "bbox", "area_px", "cell_type", "unsure"):
            assert getattr(read, name) == getattr(cell, name)
        assert read.centroid == pytest.approx(cell.centroid, abs=1e-3)


@seeded(40)
@given(st.lists(st.tuples(st.sampled_from("mhtdr"), st.integers(0, 29), ROWS), max_size=15))
def test_undo_takes_a_count_back_through_every_state_that_it_had(seen_cells, steps):
    def state():
        return [(cell.id, cell.cell_type, cell.unsure) for cell in count.cells], tally(count)

    count, states = Differential(), []
    for kind, index, row in steps:
        ids, before = [cell.id for cell in count.everything][index % 3 :: 3], state()
        if kind == "m":
            count.add(seen_cells[index][1])
        elif kind == "h":
            count.add_by_hand(row)
        elif kind == "t":
            count.retype(ids, row)
        else:
            (count.delete if kind == "d" else count.restore)(ids)
        states += [before] * (state() != before)
    while states:
        now = state()
        assert count.undo()
        if state() != now:  # A key may have changed nothing that shows.
            assert state() == states.pop()


@seeded(20)
@given(st.lists(ROWS, min_size=1, max_size=60))
def test_the_table_of_a_count_gives_back_its_cells(presses):
    count = Differential()
    for row in presses:
        count.add_by_hand(row)
    with tempfile.TemporaryDirectory() as folder:
        report.write_csv(count, path := Path(folder, "count.csv"))
        table = csv.DictReader(path.read_text(encoding="utf-8-sig").splitlines())
    read = {line["row"]: int(line["count"]) for line in table if line["row"] in presses}
    assert read == {row: presses.count(row) for row in presses}
