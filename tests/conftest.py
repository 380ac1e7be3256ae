import os
import tempfile
from pathlib import Path

import pytest

from napari_wbc.classification import examine
from napari_wbc.counting.cells import FieldOfView
from napari_wbc.counting.places import Link, Transform
from napari_wbc.counting.views import view_of
from napari_wbc.simulator import Slide
from napari_wbc.types import NORMAL_TYPES


@pytest.fixture(scope="session")
def data():
    """The folder of real, labelled smears, with one folder for each set."""
    if "NAPARI_WBC_DATA" not in os.environ:
        pytest.skip("NAPARI_WBC_DATA does not name the folder of labelled smears")
    return Path(os.environ["NAPARI_WBC_DATA"])


def pytest_configure(config):
    """Keeps imports, and fixtures that outlive a test, out of the user's own folders."""
    folder, patch = tempfile.TemporaryDirectory(), pytest.MonkeyPatch()
    patch.setenv("NAPARI_WBC_HOME", folder.name)
    patch.setenv("XDG_CONFIG_HOME", folder.name)  # napari's
    config.add_cleanup(folder.cleanup)
    config.add_cleanup(patch.undo)


@pytest.fixture(autouse=True)
def home(tmp_path_factory, monkeypatch):
    """Each test, and any process that it starts, has its own settings, profiles and records."""
    folder = tmp_path_factory.mktemp("home")
    monkeypatch.setenv("NAPARI_WBC_HOME", str(folder))
    return folder


@pytest.fixture(scope="session")
def seen_cells():
    """Six rendered cells of each normal type, in turn: each one's true type, view and field."""
    slides = {kind: Slide(seed=3, shares={kind: 1}) for kind in NORMAL_TYPES}
    seen = []
    for index in range(6):
        for kind, slide in slides.items():
            place = slide.white_cells_near((0, 0), 600)[index].position_um
            rgb = slide.render(place, (300, 360), 0.15)
            result = examine(rgb, pixel_size_um=0.15)
            cell = min(result.cells, key=lambda c: abs(complex(*c.centroid) - (150 + 180j)))
            field = FieldOfView(len(seen) + 1, Link(1, Transform()), result.rbc_diameter_px, 0.15)
            seen.append((kind, view_of(cell, rgb, result, field), rgb))
    return seen


@pytest.fixture
def add_seen(seen_cells):
    """Adds some of those cells to a differential, as the counter would, and gives their ids."""

    def add(differential, indices):
        ids = []
        for _, view, rgb in (seen_cells[index] for index in indices):
            differential.field_seen.emit(view.field, rgb)
            ids.append(differential.add(view).id)
        return ids

    return add
