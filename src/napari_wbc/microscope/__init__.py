"""The microscope, through Micro-Manager or a watched folder: the only part that knows pymmcore."""

from napari_wbc.microscope.camera import Camera, MicroscopeState
from napari_wbc.microscope.configs import (
    CONFIG_FOLDER,
    DEMO_CAMERA,
    IMAGE_FOLDER,
    SIMULATED_SMEAR,
)
from napari_wbc.microscope.errors import DeviceError, MicroscopeError
from napari_wbc.microscope.folder_camera import FolderCamera
from napari_wbc.microscope.microscope import Core, Microscope
from napari_wbc.microscope.simulation import Simulation, SimulationState

__all__ = [
    "CONFIG_FOLDER",
    "DEMO_CAMERA",
    "IMAGE_FOLDER",
    "SIMULATED_SMEAR",
    "Camera",
    "Core",
    "DeviceError",
    "FolderCamera",
    "Microscope",
    "MicroscopeError",
    "MicroscopeState",
    "Simulation",
    "SimulationState",
]
