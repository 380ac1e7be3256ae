"""Where frames come from, and which source was used last."""

import json
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import platformdirs

from napari_wbc.microscope import (
    CONFIG_FOLDER,
    DEMO_CAMERA,
    IMAGE_FOLDER,
    SIMULATED_SMEAR,
    Core,
    Microscope,
)

LAST_SOURCE_FILE = platformdirs.user_config_path("napari-wbc", appauthor=False) / "source.json"


@dataclass(frozen=True)
class Configuration:
    """A Micro-Manager configuration, with the folder that it shows if it is `IMAGE_FOLDER`."""

    path: Path
    folder: Path | None = None

    @classmethod
    def of_folder(cls, folder: Path) -> "Configuration":
        return cls(IMAGE_FOLDER, folder)

    @property
    def name(self) -> str:
        if self.folder is not None:
            return f"Folder: {self.folder.name}"
        names = {SIMULATED_SMEAR: "Simulated smear", DEMO_CAMERA: "Micro-Manager demo camera"}
        return names.get(self.path, self.path.name)

    def open(self) -> Microscope:
        microscope = Microscope.load(self.path, folder=self.folder)
        # A read-only home folder must not keep anyone from their microscope.
        with suppress(OSError):
            self._remember()
        return microscope

    def _remember(self) -> None:
        # A shipped one goes by its name, which outlives a new installation.
        path = self.path.name if self.path.parent == CONFIG_FOLDER else self.path.absolute()
        saved = {"config": str(path), "folder": self.folder and str(self.folder.absolute())}
        LAST_SOURCE_FILE.parent.mkdir(parents=True, exist_ok=True)
        LAST_SOURCE_FILE.write_text(json.dumps(saved), encoding="utf-8")


@dataclass(frozen=True)
class BorrowedCore:
    """A core that a script or another plugin has loaded."""

    core: Core
    name = "Core already in use"

    def open(self) -> Microscope:
        return Microscope(self.core)


Source = Configuration | BorrowedCore

SMEAR = Configuration(SIMULATED_SMEAR)
DEMO = Configuration(DEMO_CAMERA)


def last_source() -> Configuration:
    """The configuration that last opened; the simulated smear the first time."""
    try:
        saved = json.loads(LAST_SOURCE_FILE.read_text(encoding="utf-8"))
        folder = Path(saved["folder"]) if saved["folder"] else None
        return Configuration(CONFIG_FOLDER / saved["config"], folder)
    except (OSError, ValueError, LookupError, TypeError):
        return SMEAR
