"""Where the user's settings, profiles, slide records and downloads are kept."""

import os
from pathlib import Path

import platformdirs

HOME_VARIABLE = "NAPARI_WBC_HOME"
"""Names one folder for all of them: a bench's shared one, or a test's."""


def config_folder() -> Path:
    return _home() or platformdirs.user_config_path("napari-wbc", appauthor=False)


def data_folder() -> Path:
    return _home() or platformdirs.user_data_path("napari-wbc", appauthor=False)


def cache_folder() -> Path:
    return _home() or platformdirs.user_cache_path("napari-wbc", appauthor=False)


def create_folder(folder: Path) -> None:
    """Make a folder and its parents. If it lies in one of our own, close that to other accounts.

    Records hold patients' names. A folder that the laboratory chose keeps its own permissions.
    """
    for own in () if _home() else (config_folder(), data_folder()):
        if folder.is_relative_to(own):
            own.mkdir(parents=True, exist_ok=True)
            own.chmod(0o700)
    folder.mkdir(parents=True, exist_ok=True)


def _home() -> Path | None:
    return Path(home) if (home := os.environ.get(HOME_VARIABLE)) else None
