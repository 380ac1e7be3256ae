"""Where Micro-Manager's device adapters depart from its interface, by the adapter's name."""

import math
from dataclasses import dataclass

from pymmcore_plus import CMMCorePlus, PropertyType

DRIVERS = {
    "BaslerPylon": "Basler's pylon 7.1, not 7.2",
    "NikonKsAdapter": "DSCam.dll from Nikon's SDK, in Micro-Manager's folder",
    "SpinnakerC": "FLIR's Spinnaker SDK 4.3 or a later 4",
    "SpinnakerCamera": "exactly Spinnaker SDK 2.3.0.77; with SDK 4.3, use the adapter SpinnakerC",
}
"""What an adapter was built against, where the maker's newest driver will not do."""


@dataclass(frozen=True)
class CameraQuirks:
    fixed_exposure: bool = False
    """Its exposure is not in milliseconds, and must be left alone."""
    manual_exposure: tuple[str, str] | None = None
    """A property, and the value without which it ignores an exposure."""
    repeats_frames: bool = False
    """It never waits for the sensor, and gives its last picture again, or black at first."""


_CAMERA_QUIRKS = {
    "AmScope": CameraQuirks(manual_exposure=("ExposureAuto", "0"), repeats_frames=True),
    # It hands milliseconds to DirectShow, whose unit is log₂ seconds: 5 ms asks for 32 s.
    "OpenCVgrabber": CameraQuirks(fixed_exposure=True),
    "TIScam": CameraQuirks(manual_exposure=("Exposure Auto", "Off")),
}


def camera_quirks(core: CMMCorePlus) -> CameraQuirks:
    return _CAMERA_QUIRKS.get(core.getDeviceLibrary(core.getCameraDevice()), CameraQuirks())


def is_initialized(core: CMMCorePlus, drive: str) -> bool:
    """Whether a stage or a focus drive has learned its step size from its controller.

    Prior's adapter reports success when its controller is off. Its stage then divides by a step
    of 0, and its focus drive takes a step for 0.1 µm, whatever it is. The only sign is that the
    properties which follow the controller's answer are missing.
    """
    names = core.getDevicePropertyNames(drive)
    steps = (
        float(core.getProperty(drive, name))
        for name in names
        if name.startswith("StepSize") and core.getPropertyType(drive, name) == PropertyType.Float
    )
    # A negative step only reverses an axis.
    if not all(0 < abs(step) < math.inf for step in steps):
        return False
    if core.getDeviceLibrary(drive) != "Prior":
        return True
    stage = core.getXYStageDevice()
    if drive == stage:
        return "StepSizeX_um" in names
    # A controller with no speed setting for the focus shows through its stage that it was on.
    return "MaxSpeed" in names or (
        _port(core, stage) == _port(core, drive) and is_initialized(core, stage)
    )


def _port(core: CMMCorePlus, device: str) -> str:
    return core.getProperty(device, "Port") if core.hasProperty(device, "Port") else ""
