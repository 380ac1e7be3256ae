"""The controls that only the simulated camera has. They never move a real stage."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

from pymmcore_plus import CMMCorePlus

from napari_wbc.microscope.devices import SmearCamera

# A held key then moves a field and a half a second.
STEP_OF_FIELD = 0.05
# A little less than the depth of field of a 100x objective.
FOCUS_STEP_UM = 0.25


@dataclass(frozen=True)
class SimulationState:
    roaming: bool
    stain: str
    blood: str
    focus_um: float | None
    """None for a folder of images, which has neither a focus nor a stain to change."""


class Simulation:
    """Drives a `SmearCamera` and its stages through the core, as any Micro-Manager client may."""

    def __init__(self, core: CMMCorePlus) -> None:
        self._core = core
        self._camera = core.getCameraDevice()
        self._has_stage, self._has_focus = (
            bool(device) and core.getDeviceLibrary(device) == SmearCamera.__module__
            for device in (core.getXYStageDevice(), core.getFocusDevice())
        )

    @classmethod
    def of(cls, core: CMMCorePlus) -> Self | None:
        """The controls, if the core's camera is the simulated one."""
        simulated = core.getDeviceName(core.getCameraDevice()) == SmearCamera.name()
        return cls(core) if simulated else None

    def state(self) -> SimulationState:
        return SimulationState(
            roaming=bool(self._core.getProperty(self._camera, "Roam")),
            stain=self._core.getProperty(self._camera, "Stain"),
            blood=self._core.getProperty(self._camera, "Blood"),
            focus_um=self._core.getPosition() if self._has_focus else None,
        )

    def caption(self) -> str:
        return self._core.getProperty(self._camera, "Caption")

    def show_folder(self, folder: Path) -> None:
        self._core.setProperty(self._camera, "Folder", str(folder))

    def set_roaming(self, roaming: bool) -> None:
        self._core.setProperty(self._camera, "Roam", int(roaming))

    def set_stain(self, stain: str) -> None:
        self._core.setProperty(self._camera, "Stain", stain)

    def set_blood(self, blood: str) -> None:
        self._core.setProperty(self._camera, "Blood", blood)

    def set_focus(self, focus_um: float) -> None:
        if self._has_focus:
            self._core.setPosition(focus_um)

    def step_focus(self, steps: int) -> None:
        if self._has_focus:
            self._core.setRelativePosition(steps * FOCUS_STEP_UM)

    def step(self, right: int, down: int) -> None:
        """End the roaming, and look a little further along the slide or at another image."""
        if self._has_stage:
            step_um = STEP_OF_FIELD * self._core.getImageWidth() * self._core.getPixelSizeUm()
            self._core.setRelativeXYPosition(right * step_um, down * step_um)
        else:
            index = int(self._core.getProperty(self._camera, "Image"))
            self._core.setProperty(self._camera, "Image", index + right + down)
