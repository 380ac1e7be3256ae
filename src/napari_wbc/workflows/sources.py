"""Where frames come from, which source was used last, and whether it crashed."""

import json
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from napari_wbc.io.atomic import replacing
from napari_wbc.io.folders import config_folder
from napari_wbc.io.setups import SetupStore
from napari_wbc.microscope import (
    CONFIG_FOLDER,
    DEMO_CAMERA,
    IMAGE_FOLDER,
    SIMULATED_SMEAR,
    Core,
    FolderCamera,
    Microscope,
)
from napari_wbc.microscope.configs import bx51_configurations

FORMAT_VERSION = 1


@dataclass(frozen=True)
class Configuration:
    """A Micro-Manager configuration, with the folder that it shows if it is `IMAGE_FOLDER`."""

    path: Path
    folder: Path | None = None

    @classmethod
    def of_folder(cls, folder: Path) -> "Configuration":
        return cls(IMAGE_FOLDER, folder)

    @classmethod
    def named(cls, path: Path) -> "Configuration":
        """A file, or else the shipped one of that name. Its ending may be left out."""
        for folder in (Path(), CONFIG_FOLDER):
            for file in (folder / path, folder / f"{path}.cfg"):
                if file.is_file():
                    return cls(file.absolute())
        shipped = ", ".join(file.stem for file in bx51_configurations())
        raise FileNotFoundError(
            f"{path}: There is no such configuration file; the shipped ones are {shipped}."
        )

    @property
    def name(self) -> str:
        if self.folder is not None:
            return f"Folder: {self.folder.name}"
        names = {SIMULATED_SMEAR: "Simulated smear", DEMO_CAMERA: "Micro-Manager demo camera"}
        return names.get(self.path, self.path.name)

    def open(self) -> Microscope:
        """With the set-up that it had last time."""
        microscope = Microscope.load(self.path, folder=self.folder)
        try:
            microscope.remember_in(SetupStore(self.path.stem, json.dumps(_saved(self))))
        except Exception:
            microscope.close()
            raise
        return microscope


@dataclass(frozen=True)
class Watched:
    """A folder into which a camera's own program saves its images."""

    folder: Path

    @property
    def name(self) -> str:
        return f"Watched: {self.folder.name or self.folder}"

    def open(self) -> FolderCamera:
        camera = FolderCamera(self.folder)
        camera.remember_in(SetupStore(self.folder.name, json.dumps(_saved(self))))
        return camera


@dataclass(frozen=True)
class BorrowedCore:
    """A core that a script or another plugin has loaded."""

    core: Core
    name = "Core already in use"

    def open(self) -> Microscope:
        microscope = Microscope(self.core)
        camera = self.core.getCameraDevice()
        adapter = f"{self.core.getDeviceLibrary(camera)} {self.core.getDeviceName(camera)}"
        microscope.remember_in(SetupStore(adapter, adapter))
        return microscope


Source = Configuration | Watched | BorrowedCore

SMEAR = Configuration(SIMULATED_SMEAR)
DEMO = Configuration(DEMO_CAMERA)


def remember(source: Source, *, starting: bool) -> None:
    """Note the source that was asked for. While it is `starting`, a crash is laid at its door."""
    if not isinstance(source, BorrowedCore):
        saved = {"format": FORMAT_VERSION, **_saved(source), "starting": starting}
        # A read-only home folder must not keep anyone from their microscope.
        with suppress(OSError), replacing(_file()) as draft:
            draft.write_text(json.dumps(saved))


def last_source() -> Configuration | Watched:
    """The one that was last asked for, even if it failed; the simulated smear the first time."""
    try:
        saved = _recall()
        folder = Path(saved["folder"]) if saved["folder"] else None
        if saved["config"] is None and folder is not None:
            return Watched(folder)
        return Configuration(CONFIG_FOLDER / saved["config"], folder)
    except (LookupError, TypeError):
        return SMEAR


def crash_warning() -> str:
    """A sentence if the program died or hung while it started the last source; else empty."""
    if not _recall().get("starting"):
        return ""
    return (
        f"Last time, napari-wbc ended while it was starting {last_source().name}, so that has not"
        " been opened; check it with “napari-wbc doctor”, or press Live to try again."
    )


def _file() -> Path:
    return config_folder() / "source.json"


def _recall() -> dict[str, Any]:
    with suppress(OSError, ValueError):
        if isinstance(saved := json.loads(_file().read_bytes()), dict):
            return saved
    return {}


def _saved(source: Configuration | Watched) -> dict[str, str | None]:
    folder = str(source.folder.resolve()) if source.folder else None
    if isinstance(source, Watched):
        return {"config": None, "folder": folder}
    # A shipped one goes by its name, which outlives a new installation.
    path = source.path.resolve()
    shipped = path.parent == CONFIG_FOLDER.resolve()
    return {"config": path.name if shipped else str(path), "folder": folder}
