import time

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
