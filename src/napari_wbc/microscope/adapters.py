"""Where Micro-Manager's device adapters depart from its interface, by the adapter's name."""

import math

from pymmcore_plus import CMMCorePlus, PropertyType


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
