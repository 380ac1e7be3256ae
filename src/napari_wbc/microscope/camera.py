"""What every source of frames has: Live, Snap, an objective and a set-up."""

import hashlib
from abc import ABC, abstractmethod
from collections import deque
from dataclasses import dataclass, replace
from typing import Self

from napari_wbc.io.setups import Calibration, Colors, FlatField, Setup, SetupStore
from napari_wbc.microscope.errors import MicroscopeError
from napari_wbc.microscope.flat_field import corrected
from napari_wbc.microscope.simulation import Simulation, SimulationState
from napari_wbc.microscope.stage import Stage
from napari_wbc.types import RGB, Frame

OBJECTIVES = ("10x", "20x", "40x", "50x", "60x", "100x")
"""A BX51's usual ones, for a source that names none."""


@dataclass(frozen=True)
class MicroscopeState:
    """What the controls should show."""

    live: bool
    exposure_ms: float | None
    """None where the camera or another program sets it."""
    exposure_range_ms: tuple[float, float]
    objective: str
    """Empty until someone says which is in place."""
    objectives: tuple[str, ...]
    caption: str
    """Which file the camera shows, or that it shows a test pattern."""
    simulation: SimulationState | None
    setup: Setup
    pixel_size_um: float | None = None
    has_flat_field: bool = False
    color_choices: tuple[Colors, ...] = ()
    motorized: bool = False
    stills: bool = False
    """True where frames come one by one, at a person's pace."""


class Camera(ABC):
    """Calls may block, and must come from one thread."""

    stills = False
    simulation: Simulation | None = None
    stage: Stage | None = None

    def __init__(self) -> None:
        self.setup = Setup()
        self.objective = ""
        self.uncorrected: RGB | None = None
        """The last frame's pixels, before the flat field."""
        self.notices: deque[str] = deque()
        """Sentences on faults that stopped nothing, for whoever takes them."""
        self._flat_fields: dict[str, FlatField] = {}
        self._store: SetupStore | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    @abstractmethod
    def live(self) -> bool: ...

    @abstractmethod
    def start_live(self) -> None: ...

    @abstractmethod
    def stop_live(self) -> None: ...

    @abstractmethod
    def newest_frame(self) -> Frame | None:
        """While live, a frame if one has come since the last call."""

    @abstractmethod
    def snap(self) -> Frame: ...

    @abstractmethod
    def shape(self) -> tuple[int, int]:
        """The rows and columns of a frame."""

    @abstractmethod
    def state(self) -> MicroscopeState: ...

    @abstractmethod
    def caption(self) -> str: ...

    def snap_uncorrected(self) -> RGB:
        self.snap()
        assert self.uncorrected is not None
        return self.uncorrected

    def close(self) -> None:
        self.stop_live()

    def remember_in(self, store: SetupStore) -> None:
        """Take up the set-up that is kept there, and keep every change to it."""
        try:
            self.setup, self._flat_fields = store.load()
        except ValueError as error:
            # It may be a newer version's, or only locked for a moment, so it is never replaced.
            self.notices.append(f"{error} Until then, no change to the set-up is saved.")
        else:
            self._store = store
        for calibration in self.setup.calibrations:
            if calibration.flat_field and calibration.flat_field not in self._flat_fields:
                objective = calibration.objective or "this microscope"
                self.notices.append(f"The flat field of {objective} cannot be read; take it again.")
        self._restore()

    def change_setup(self, setup: Setup) -> None:
        self.setup = setup
        used = {calibration.flat_field for calibration in setup.calibrations}
        self._flat_fields = {name: flat for name, flat in self._flat_fields.items() if name in used}
        if self._store is not None:
            try:
                self._store.save(setup, self._flat_fields)
            except OSError as error:
                self.notices.append(
                    f"The set-up is in use, but cannot be saved in {self._store.folder}"
                    f" ({error.strerror})."
                )

    def set_exposure(self, exposure_ms: float) -> None:
        raise MicroscopeError("This camera's exposure is set in its own program.")

    def set_objective(self, name: str) -> None:
        """Say which objective is in place."""
        if name not in self._objectives():
            raise MicroscopeError(f"This microscope has no objective called {name}.")
        self.objective = name
        self.change_setup(replace(self.setup, objective=name))

    def set_pixel_size(self, pixel_size_um: float | None) -> None:
        """For the objective in place. It outranks a configuration's or a file's; None undoes it."""
        if not self.objective:
            raise MicroscopeError("Say which objective is in place first.")
        self._calibrate(replace(self._calibration(), pixel_size_um=pixel_size_um))

    def set_flat_field(self, flat_field: FlatField | None) -> None:
        """For the objective in place; None removes it."""
        calibration, name = self._calibration(), ""
        if flat_field is not None:
            if flat_field.shape[:2] != calibration.shape:
                raise MicroscopeError("The flat field is not of the size of the camera's frames.")
            name = hashlib.sha256(flat_field.tobytes()).hexdigest()[:12]
            self._flat_fields[name] = flat_field
        self._calibrate(replace(calibration, flat_field=name, colors=self.setup.colors))

    def _objectives(self) -> tuple[str, ...]:
        return OBJECTIVES

    def _restore(self) -> None:
        self.objective = self.setup.objective

    def _calibration(self) -> Calibration:
        return self.setup.calibration(self.objective, self.shape())

    def _calibrate(self, calibration: Calibration) -> None:
        self.change_setup(self.setup.calibrated(calibration))

    def _flat_field(self, shape: tuple[int, int]) -> FlatField | None:
        calibration = self.setup.calibration(self.objective, shape)
        fits = calibration.colors == self.setup.colors
        return self._flat_fields.get(calibration.flat_field) if fits else None

    def _pixel_size_um(self, shape: tuple[int, int], stated_um: float | None) -> float | None:
        own_um = self.setup.calibration(self.objective, shape).pixel_size_um
        return own_um or stated_um or self.setup.pixel_size_um(self.objective, shape)

    def _set_up(self, frame: Frame) -> Frame:
        """The frame with the flat field divided out, and with its pixel size."""
        rgb = self.uncorrected = frame.rgb
        shape = rgb.shape[0], rgb.shape[1]
        if (flat_field := self._flat_field(shape)) is not None:
            rgb = corrected(rgb, flat_field)
        pixel_size_um = self._pixel_size_um(shape, frame.pixel_size_um)
        return replace(frame, rgb=rgb, pixel_size_um=pixel_size_um)
