"""The objectives that a configuration names, in either of Micro-Manager's two ways."""

import math

from pymmcore_plus import CMMCorePlus

from napari_wbc.io.setups import magnification

# Such a group can set more than the turret, so it comes first.
_GROUPS = ("objective", "objectives")
# Devices of these adapters are software.
_STAND_INS = ("DemoCamera", "napari_wbc.microscope.devices")


class Turret:
    def __init__(self, core: CMMCorePlus) -> None:
        self._core = core
        groups = (name for name in core.getAvailableConfigGroups() if name.lower() in _GROUPS)
        self._group = next((name for name in groups if core.getAvailableConfigs(name)), "")
        self._device = next(iter(core.guessObjectiveDevices()), "")
        names: tuple[str, ...] = ()
        if self._group:
            names = tuple(core.getAvailableConfigs(self._group))
        elif self._device:
            names = tuple(core.getStateLabels(self._device))
        self.names = tuple(sorted(names, key=lambda name: magnification(name) or math.inf))
        """Weakest first; empty if the configuration has none."""

    def current(self) -> str:
        if self._group:
            return self._core.getCurrentConfig(self._group)
        return self._core.getStateLabel(self._device)

    def turn_to(self, name: str) -> None:
        if self._group:
            self._core.setConfig(self._group, name)
        else:
            self._core.setStateLabel(self._device, name)
        self._core.waitForSystem()
        # Frames take their pixel size from the cache, which knows only the property just set.
        self._core.updateSystemStateCache()

    def is_manual(self, name: str) -> bool:
        """Whether turning to an objective only takes note of it, and moves nothing."""
        devices = [self._device]
        if self._group:
            devices = [device for device, _, _ in self._core.getConfigData(self._group, name)]
        return all(self._core.getDeviceLibrary(device) in _STAND_INS for device in devices)
