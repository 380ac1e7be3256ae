"""The microscope, through Micro-Manager: the only part that knows pymmcore."""

from napari_wbc.microscope.configs import (
    CONFIG_FOLDER,
    DEMO_CAMERA,
    IMAGE_FOLDER,
    SIMULATED_SMEAR,
)
from napari_wbc.microscope.errors import MicroscopeError
from napari_wbc.microscope.microscope import Core, Microscope, MicroscopeState
from napari_wbc.microscope.simulation import Simulation, SimulationState

__all__ = [
    "CONFIG_FOLDER",
    "DEMO_CAMERA",
    "IMAGE_FOLDER",
    "SIMULATED_SMEAR",
    "Core",
    "Microscope",
    "MicroscopeError",
    "MicroscopeState",
    "Simulation",
    "SimulationState",
]
