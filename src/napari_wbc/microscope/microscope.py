"""A microscope whose camera Micro-Manager drives."""

import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, Self, TypeAlias

from numpy.typing import NDArray
from pymmcore_plus import CMMCorePlus, Keyword

from napari_wbc.io.setups import BAYER_PATTERNS, Colors
from napari_wbc.microscope import configs
from napari_wbc.microscope.acquisition import Acquisition, snap
from napari_wbc.microscope.adapters import camera_quirks
from napari_wbc.microscope.camera import OBJECTIVES, Camera, MicroscopeState
from napari_wbc.microscope.colors import check_colors, to_rgb
from napari_wbc.microscope.devices import LONGEST_DRAWING_S
from napari_wbc.microscope.errors import MicroscopeError, blaming
from napari_wbc.microscope.simulation import Simulation
from napari_wbc.microscope.stage import SETTLE_S, Position, PositionWatch, Stage
from napari_wbc.microscope.turret import Turret
from napari_wbc.types import Frame

Core: TypeAlias = CMMCorePlus

# For a camera that states no limits of its own.
EXPOSURE_RANGE_MS = (0.01, 10_000.0)


class Microscope(Camera):
    """A Micro-Manager core and its camera. Calls may block, and must come from one thread.

    `Microscope.load(config)` opens the devices and owns them. `Microscope(core)` borrows a core:
    it never unloads a device, and stops only an acquisition that it started.

    >>> with Microscope.load(configs.DEMO_CAMERA) as microscope:
    ...     microscope.snap().rgb.shape
    (600, 800, 3)
    """

    def __init__(self, core: Core, *, borrowed: bool = True) -> None:
        super().__init__()
        if not core.getCameraDevice():
            raise MicroscopeError(
                "The configuration has no camera; add one in Micro-Manager's hardware wizard."
            )
        self.core = core
        self.simulation = Simulation.of(core)
        self._borrowed = borrowed
        self._quirks = camera_quirks(core)
        self._acquisition: Acquisition | None = None
        self._turret = Turret(core)
        self._read_objective()
        self._watch: PositionWatch | None = None
        if core.getXYStageDevice():
            self.stage = Stage(core, settle_s=0 if self.simulation else SETTLE_S)
            self._watch = PositionWatch(self.stage, self.notices.append)

    @classmethod
    def load(cls, config: Path | str, *, folder: Path | None = None) -> Self:
        """Open a configuration. `folder` holds the images that `IMAGE_FOLDER` is to show."""
        core = configs.load(Path(config))
        try:
            if folder is not None:
                Simulation(core).show_folder(folder)
            return cls(core, borrowed=False)
        except Exception:
            configs.unload(core)
            raise

    def close(self) -> None:
        with ExitStack() as afterwards:
            if not self._borrowed:
                afterwards.callback(configs.unload, self.core)
            if self._watch:
                afterwards.callback(self._watch.close)
            self.stop_live()

    @property
    def live(self) -> bool:
        return self._acquisition is not None

    def start_live(self) -> None:
        if self._acquisition is None:
            with blaming("camera"):
                check_colors(self.core.getNumberOfComponents(), self.setup.colors)
                if not self._borrowed:
                    configs.size_buffer(self.core)
                self._acquisition = self._acquire(shared=self._borrowed)
            if self._watch:
                self._watch.start()

    def stop_live(self) -> None:
        acquisition, self._acquisition = self._acquisition, None
        if self._watch:
            self._watch.stop()
        if acquisition is not None:
            with blaming("camera"):
                acquisition.stop()

    def newest_frame(self) -> Frame | None:
        """While live, the newest frame if one has come since the last call. A fault ends Live."""
        try:
            with blaming("camera"):
                if self._acquisition is None or (raw := self._acquisition.newest()) is None:
                    return None
                return self._frame(raw, self._watch.position_um if self._watch else None)
        except MicroscopeError:
            with suppress(MicroscopeError):  # The first fault is the one to tell.
                self.stop_live()
            raise

    def snap(self) -> Frame:
        """Take one frame. Live goes on afterwards."""
        with self.paused(), blaming("camera"):
            if self.core.isSequenceRunning():  # by whoever lent the core
                acquisition = self._acquire(shared=True)
                while (raw := acquisition.newest()) is None:
                    time.sleep(0.001)
            else:
                raw = snap(self.core)
            return self._frame(raw, self._watch.read() if self._watch else None)

    def shape(self) -> tuple[int, int]:
        return self.core.getImageHeight(), self.core.getImageWidth()

    def set_exposure(self, exposure_ms: float) -> None:
        """For the objective in place."""
        if self._quirks.fixed_exposure:
            raise MicroscopeError(
                "This camera's exposure cannot be set from here; set the brightness with the lamp."
            )
        least, most = self._exposure_range_ms()
        if not least <= exposure_ms <= most:
            raise MicroscopeError(f"The exposure must be from {least:g} to {most:g} ms.")
        with self.paused():
            self._apply_exposure(exposure_ms)
        exposures_ms = {**self.setup.exposures_ms, self.objective: exposure_ms}
        self.change_setup(replace(self.setup, exposures_ms=exposures_ms))

    def set_objective(self, name: str) -> None:
        """Turn the turret, or on a manual stand say which objective is in place."""
        with self.paused():
            if name in self._turret.names:
                with blaming("turret"):
                    self._turret.turn_to(name)
            super().set_objective(name)
            self._restore_exposure()

    def state(self) -> MicroscopeState:
        self._read_objective()
        raw = self.core.getNumberOfComponents() == 1
        return MicroscopeState(
            live=self.live,
            exposure_ms=None if self._quirks.fixed_exposure else self.core.getExposure(),
            exposure_range_ms=self._exposure_range_ms(),
            objective=self.objective,
            objectives=self._objectives(),
            caption=self.caption(),
            simulation=self.simulation.state() if self.simulation else None,
            setup=self.setup,
            pixel_size_um=self._pixel_size_um(self.shape(), self.core.getPixelSizeUm(True) or None),
            has_flat_field=self._flat_field(self.shape()) is not None,
            color_choices=BAYER_PATTERNS if raw else (Colors.RGB, Colors.BGR),
            motorized=self.stage is not None,
        )

    def caption(self) -> str:
        if self.simulation:
            return self.simulation.caption()
        if self.core.getDeviceLibrary(self.core.getCameraDevice()) == "DemoCamera":
            return "Micro-Manager's demo camera shows a test pattern, not a smear."
        return ""

    @contextmanager
    def paused(self) -> Iterator[None]:
        """Many cameras refuse changes while live, and older frames must not get newer settings."""
        was_live = self.live
        self.stop_live()
        try:
            yield
        finally:
            if was_live:
                self.start_live()

    def _acquire(self, *, shared: bool) -> Acquisition:
        drawing_s = LONGEST_DRAWING_S if self.simulation else 0.0
        return Acquisition(self.core, shared=shared, drawing_s=drawing_s)

    def _frame(self, raw: NDArray[Any], position_um: Position | None) -> Frame:
        arrived_s, core, before = time.perf_counter(), self.core, self.uncorrected
        rgb = to_rgb(raw, core.getNumberOfComponents(), core.getImageBitDepth(), self.setup.colors)
        if before is not None and before.shape != rgb.shape and not self._shows_files():
            self.notices.append(
                "The camera's frames changed from {1} × {0} to {4} × {3} pixels; a pixel size and"
                " a flat field hold only for the size that they were set up at.".format(
                    *before.shape, *rgb.shape
                )
            )
        return self._set_up(Frame(rgb, core.getPixelSizeUm(True) or None, position_um, arrived_s))

    def _shows_files(self) -> bool:
        return self.simulation is not None and self.stage is None

    def _objectives(self) -> tuple[str, ...]:
        return self._turret.names or OBJECTIVES

    def _read_objective(self) -> None:
        if self._turret.names:
            self.objective = self._turret.current()

    def _restore(self) -> None:
        if self._borrowed and self._turret.names:  # Its owner has set it as they want it.
            return
        name = self.setup.objective
        if not self._turret.names:
            super()._restore()
        elif name in self._turret.names and self._turret.is_manual(name):
            self._turret.turn_to(name)
            self._read_objective()
        if not self._borrowed:
            self._restore_exposure()

    def _restore_exposure(self) -> None:
        least, most = self._exposure_range_ms()
        exposure_ms = self.setup.exposures_ms.get(self.objective, -1)
        if least <= exposure_ms <= most and not self._quirks.fixed_exposure:
            self._apply_exposure(exposure_ms)

    def _apply_exposure(self, exposure_ms: float) -> None:
        if self._quirks.manual_exposure:
            self.core.setProperty(self.core.getCameraDevice(), *self._quirks.manual_exposure)
        self.core.setExposure(exposure_ms)

    def _exposure_range_ms(self) -> tuple[float, float]:
        exposure = self.core.getCameraDevice(), Keyword.Exposure
        if self.core.hasProperty(*exposure) and self.core.hasPropertyLimits(*exposure):
            least = self.core.getPropertyLowerLimit(*exposure)
            return least or EXPOSURE_RANGE_MS[0], self.core.getPropertyUpperLimit(*exposure)
        return EXPOSURE_RANGE_MS
