import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def data():
    """The folder of real, labelled smears, with one folder for each set."""
    if "NAPARI_WBC_DATA" not in os.environ:
        pytest.skip("NAPARI_WBC_DATA does not name the folder of labelled smears")
    return Path(os.environ["NAPARI_WBC_DATA"])


@pytest.fixture(scope="session", autouse=True)
def _shared_home(tmp_path_factory):
    """Keeps the fixtures that outlive a test out of the user's own folders, napari's too."""
    folder = tmp_path_factory.mktemp("shared-home")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("NAPARI_WBC_HOME", str(folder))
        patch.setenv("XDG_CONFIG_HOME", str(folder / "config"))
        yield


@pytest.fixture(autouse=True)
def home(tmp_path_factory, monkeypatch):
    """Each test, and any process that it starts, has its own settings, profiles and records."""
    folder = tmp_path_factory.mktemp("home")
    monkeypatch.setenv("NAPARI_WBC_HOME", str(folder))
    return folder
