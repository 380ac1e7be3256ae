"""A microscope with a colour camera."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Self, TypeAlias

from pymmcore_plus import CMMCorePlus, Keyword

from napari_wbc.microscope import configs
from napari_wbc.microscope.acquisition import Acquisition, check_camera, to_frame
from napari_wbc.microscope.errors import MicroscopeError
from napari_wbc.microscope.simulation import Simulation, SimulationState
from napari_wbc.types import Frame

Core: TypeAlias = CMMCorePlus

# Micro-Manager's convention. Such a group can set more than the turret, so it comes first.
OBJECTIVE_GROUP = "Objective"
# For a camera that states no limits of its own.
EXPOSURE_RANGE_MS = (0.01, 10_000.0)


@dataclass(frozen=True)
class MicroscopeState:
    """What the controls should show."""

    live: bool
    exposure_ms: float
    exposure_range_ms: tuple[float, float]
    objective: str
    """Empty where there is no turret, or its position has no name."""
    objectives: tuple[str, ...]
    caption: str
    """Which file the camera shows, or that it shows a test pattern."""
    simulation: SimulationState | None


class Microscope:
    """A Micro-Manager core and its camera. Calls may block, and must come from one thread.

    `Microscope.load(config)` opens the devices and owns them. `Microscope(core)` borrows a core:
    it never unloads a device, and stops only an acquisition that it started.

    >>> with Microscope.load(configs.DEMO_CAMERA) as microscope:
    ...     microscope.snap().rgb.shape
    (600, 800, 3)
    """

    def __init__(self, core: Core, *, borrowed: bool = True) -> None:
        check_camera(core)
        self.core = core
        self.simulation = Simulation.of(core)
        self._borrowed = borrowed
        self._acquisition: Acquisition | None = None

    @classmethod
    def load(cls, config: Path | str, *, folder: Path | None = None) -> Self:
        """Open a configuration. `folder` holds the images that `IMAGE_FOLDER` is to show."""
        core = configs.load(Path(config))
        try:
            microscope = cls(core, borrowed=False)
            if folder is not None:
                Simulation(core).show_folder(folder)
        except Exception:
            configs.unload(core)
            raise
        return microscope

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        try:
            self.stop_live()
        finally:
            if not self._borrowed:
                configs.unload(self.core)

    @property
    def live(self) -> bool:
        return self._acquisition is not None

    def start_live(self) -> None:
        if self._acquisition is None:
            self._acquisition = Acquisition(self.core, shared=self._borrowed)

    def stop_live(self) -> None:
        acquisition, self._acquisition = self._acquisition, None
        if acquisition is not None:
            acquisition.stop()

    def newest_frame(self) -> Frame | None:
        """While live, the newest frame if one has come since the last call. A fault ends Live."""
        try:
            return self._acquisition.newest_frame() if self._acquisition else None
        except Exception:
            self.stop_live()
            raise

    def snap(self) -> Frame:
        """Take one frame. Live goes on afterwards."""
        with self._paused():
            if self.core.isSequenceRunning():  # by whoever lent the core
                raw = self.core.getLastImageAndMD(fix=False)[0]
            else:
                raw = self.core.snap(fix=False)
            if not self.core.getXYStageDevice():
                return to_frame(self.core, raw)
            x_um, y_um = self.core.getXYPosition()
            return to_frame(self.core, raw, (x_um, y_um))

    def set_exposure(self, exposure_ms: float) -> None:
        least, most = self._exposure_range_ms()
        if not least <= exposure_ms <= most:
            raise MicroscopeError(f"The exposure must be from {least:g} to {most:g} ms.")
        with self._paused():
            self.core.setExposure(exposure_ms)

    def set_objective(self, name: str) -> None:
        """Turn the turret, or on a manual stand say which objective is in place."""
        if name not in self._objectives()[1]:
            raise MicroscopeError(f"The configuration has no objective called {name}.")
        with self._paused():
            if self.core.isGroupDefined(OBJECTIVE_GROUP):
                self.core.setConfig(OBJECTIVE_GROUP, name)
            else:
                self.core.setStateLabel(self.core.guessObjectiveDevices()[0], name)
            self.core.waitForSystem()
            # Frames take their pixel size from the cache, which knows only the property just set.
            self.core.updateSystemStateCache()

    def state(self) -> MicroscopeState:
        return MicroscopeState(
            self.live,
            self.core.getExposure(),
            self._exposure_range_ms(),
            *self._objectives(),
            self.caption(),
            self.simulation.state() if self.simulation else None,
        )

    def caption(self) -> str:
        if self.simulation:
            return self.simulation.caption()
        if self.core.getDeviceLibrary(self.core.getCameraDevice()) == "DemoCamera":
            return "Micro-Manager's demo camera shows a test pattern, not a smear."
        return ""

    @contextmanager
    def _paused(self) -> Iterator[None]:
        """Many cameras refuse changes while live, and older frames must not get newer settings."""
        was_live = self.live
        self.stop_live()
        try:
            yield
        finally:
            if was_live:
                self.start_live()

    def _exposure_range_ms(self) -> tuple[float, float]:
        exposure = self.core.getCameraDevice(), Keyword.Exposure
        if self.core.hasProperty(*exposure) and self.core.hasPropertyLimits(*exposure):
            least = self.core.getPropertyLowerLimit(*exposure)
            return least or EXPOSURE_RANGE_MS[0], self.core.getPropertyUpperLimit(*exposure)
        return EXPOSURE_RANGE_MS

    def _objectives(self) -> tuple[str, tuple[str, ...]]:
        """The objective in place, and all of them."""
        if self.core.isGroupDefined(OBJECTIVE_GROUP):
            presets = self.core.getAvailableConfigs(OBJECTIVE_GROUP)
            # The core sorts by letter, which puts 100x before 40x.
            by_power = sorted(presets, key=lambda name: (len(name), name))
            return self.core.getCurrentConfig(OBJECTIVE_GROUP), tuple(by_power)
        if turrets := self.core.guessObjectiveDevices():
            return self.core.getStateLabel(turrets[0]), tuple(self.core.getStateLabels(turrets[0]))
        return "", ()
