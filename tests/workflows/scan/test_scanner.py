import time
from dataclasses import replace

import pytest

from napari_wbc.workflows import sources
from napari_wbc.workflows.session import Session


def until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


@pytest.fixture
def session():
    """With a corner marked on the simulated slide."""
    session = Session(sources.SMEAR)
    session.open(sources.SMEAR)
    session.scanner.mark_corner()
    until(lambda: session.scanner.corner_um)
    yield session
    session.close()


def test_a_corner_marked_on_one_microscope_never_steers_another(session):
    session.open(sources.DEMO)
    until(lambda: session.state and session.state.simulation is None)
    until(lambda: session.scanner.corner_um is None)


def test_a_corner_lasts_for_one_slide(session):
    session.bench.start("first").result()
    assert session.scanner.corner_um is not None
    session.bench.next_slide().result()
    assert session.scanner.corner_um is None


def test_the_stage_never_goes_far_for_a_cell_that_this_scan_did_not_find(session, seen_cells):
    """A stage that has been switched off since has another origin."""
    failures, (x_um, y_um), view = [], session.scanner.corner_um, seen_cells[0][1]
    session.failed.connect(failures.append)
    session.bench.start().result()
    session.bench.edit(simulated=True)
    far = replace(view.field, stage_position_um=(x_um + 11_000, y_um))
    session.scanner.go_back(replace(view, field=far))
    until(lambda: session.live)
    assert len(failures) == 1 and "11 mm away" in failures[0]
