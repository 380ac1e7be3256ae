import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def data():
    """The folder of real, labelled smears, with one folder for each set."""
    if "NAPARI_WBC_DATA" not in os.environ:
        pytest.skip("NAPARI_WBC_DATA does not name the folder of labelled smears")
    return Path(os.environ["NAPARI_WBC_DATA"])
