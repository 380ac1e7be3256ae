"""The shipped configurations, and loading anyone's."""

import re
import time
from pathlib import Path

import mm_test_adapters
from pymmcore_plus import CMMCorePlus
from pymmcore_plus._discovery import PYMMCORE_DIV, DiscoveredMM, discover_mm
from pymmcore_plus.experimental.unicore import UniMMCore
from pymmcore_plus.experimental.unicore.core._config import load_from_string

from napari_wbc.microscope.adapters import DRIVERS
from napari_wbc.microscope.devices import LONGEST_DRAWING_S
from napari_wbc.microscope.errors import MicroscopeError, first_cause

_IN_WHEEL = Path(__file__).parents[1] / "micromanager_configs"
CONFIG_FOLDER = _IN_WHEEL if _IN_WHEEL.is_dir() else Path(__file__).parents[3] / _IN_WHEEL.name
SIMULATED_SMEAR = CONFIG_FOLDER / "simulated_smear.cfg"
IMAGE_FOLDER = CONFIG_FOLDER / "image_folder.cfg"
DEMO_CAMERA = CONFIG_FOLDER / "demo_camera.cfg"

DEVICE_INTERFACE: int = PYMMCORE_DIV
"""A Micro-Manager's adapters load only if it has the same."""
NIGHTLY = "20261014"
"""A day on which Micro-Manager had that interface. `mmcore install` alone takes the newest."""

# Only the newest frame is read, and the default is up to 1 GiB.
BUFFER_FRAMES, LEAST_BUFFER_MB = 4, 16
# A Python camera's frames may change in size, and its buffer takes memory only as it fills.
PYTHON_BUFFER_MB = 250
# The core still calls back into Python just after unloading, which crashes an exiting interpreter.
UNLOAD_S = 0.1


class _PatientCore(UniMMCore):
    """`UniMMCore` gives a Python camera two seconds to stop, and then lets it run on for ever."""

    def _stop_acquisition_thread(self, timeout: float | None = LONGEST_DRAWING_S) -> None:
        super()._stop_acquisition_thread(timeout)


def size_buffer(core: CMMCorePlus) -> None:
    """Fit the buffer to the camera's frames as they are set now."""
    if isinstance(core, UniMMCore) and core.isPyDevice(core.getCameraDevice()):
        size_mb = PYTHON_BUFFER_MB
    else:
        size_mb = max(LEAST_BUFFER_MB, BUFFER_FRAMES * core.getImageBufferSize() // 2**20 + 1)
    if size_mb != core.getCircularBufferMemoryFootprint():
        core.setCircularBufferMemoryFootprint(size_mb)


def bx51_configurations() -> list[Path]:
    return sorted(CONFIG_FOLDER.glob("bx51_*.cfg"))


def load(config: Path) -> CMMCorePlus:
    """A new core with the configuration's devices loaded."""
    try:
        # The core's own reader trips on Notepad's byte-order mark, and on a Latin-1 "µ".
        text = config.read_text(encoding="utf-8-sig", errors="replace")
    except OSError as error:
        raise MicroscopeError(f"Cannot read {config}: {error.strerror}.") from error
    usable = [str(install.path) for install in installs() if install.div_compatible]
    # By default the test adapters would hide an installed Micro-Manager, so they go last.
    core = _PatientCore(adapter_paths=[*usable, mm_test_adapters.device_adapter_path()])
    try:
        load_from_string(core, text)
        size_buffer(core)
    except Exception as error:
        unload(core)
        raise MicroscopeError(_why_not_loaded(config, error)) from error
    return core


def unload(core: CMMCorePlus) -> None:
    """Close every device, so that another program can open it."""
    core.unloadAllDevices()
    time.sleep(UNLOAD_S)


def installs() -> list[DiscoveredMM]:
    """Every Micro-Manager on this computer, of any device interface."""
    test_adapters = Path(mm_test_adapters.device_adapter_path()).resolve()
    return [install for install in discover_mm() if install.path != test_adapters]


def _why_not_loaded(config: Path, error: Exception) -> str:
    if adapter := re.search(r"'([^']*)' is not a known Micro-manager DeviceAdapter", str(error)):
        others = [
            f" ({install.path} has {install.device_interface})"
            for install in installs()
            if install.device_interface and not install.div_compatible
        ]
        return (
            f"{config.name} needs the adapter {adapter[1]}, which was not found; install a"
            f" Micro-Manager that has it, with device interface {DEVICE_INTERFACE}"
            f"{''.join(others)}."
        )
    if re.search(r"Failed to load (device adapter|module)", cause := first_cause(error)):
        known = (driver for name, driver in DRIVERS.items() if re.search(rf"{name}\b", cause))
        return (
            f"{config.name} needs an adapter that is there but will not start, mostly for want of"
            f" the maker's 64-bit driver; install {next(known, 'that')} ({cause})."
        )
    line = re.search(r"at line (\d+)", str(error))
    where = f"Line {line[1]} of {config.name}" if line else config.name
    # A file that is no configuration at all comes back whole, as the name of a command.
    cause = re.sub(r"^(Unknown configuration command).*", r"\1", first_cause(error))
    return f"{where} could not be loaded: {cause}."
