"""Where frames come from, which source was used last, and whether it crashed."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from napari_wbc.io.folders import config_folder
from napari_wbc.io.setups import SetupStore
from napari_wbc.io.storage.documents import Document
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
            microscope.remember_in(SetupStore(self.path.stem, repr(_identity(self))))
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
        camera.remember_in(SetupStore(self.folder.name, repr(_identity(self))))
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


@dataclass(frozen=True)
class _Last:
    config: str | None
    """None for a watched folder."""
    folder: str | None
    starting: bool = False


_DOCUMENT = Document(_Last, version=1)


def remember(source: Source, *, starting: bool) -> None:
    """Note the source that was asked for. While it is `starting`, a crash is laid at its door."""
    if not isinstance(source, BorrowedCore):
        # A read-only home folder must not keep anyone from their microscope.
        with suppress(OSError):
            _DOCUMENT.save(_file(), _Last(*_identity(source), starting))


def last_source() -> Configuration | Watched:
    """The one that was last asked for, even if it failed; the simulated smear the first time."""
    last = _recall()
    folder = Path(last.folder) if last.folder else None
    if last.config is not None:
        return Configuration(CONFIG_FOLDER / last.config, folder)
    return Watched(folder) if folder else SMEAR


def crash_warning() -> str:
    """A sentence if the program died or hung while it started the last source; else empty."""
    if not _recall().starting:
        return ""
    return (
        f"Last time, napari-wbc ended while it was starting {last_source().name}, so that has not"
        " been opened; check it with “napari-wbc doctor”, or press Live to try again."
    )


def _file() -> Path:
    return config_folder() / "source.json"


def _recall() -> _Last:
    with suppress(ValueError):
        if last := _DOCUMENT.load(_file()):
            return last
    return _Last(None, None)


def _identity(source: Configuration | Watched) -> tuple[str | None, str | None]:
    """Its configuration and its folder, the same from wherever the program is started."""
    folder = str(source.folder.resolve()) if source.folder else None
    if isinstance(source, Watched):
        return None, folder
    # A shipped one goes by its name, which outlives a new installation.
    path = source.path.resolve()
    return path.name if path.parent == CONFIG_FOLDER.resolve() else str(path), folder
