"""Blood-smear screening: nucleus, cytoplasm and red cells from a microscope's field.

Importing this needs neither Qt nor napari. Each name loads its module when it is first used.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from napari_wbc.classification import examine, measure
    from napari_wbc.counting.api import count
    from napari_wbc.counting.differential import Differential
    from napari_wbc.io import read_frames, read_image
    from napari_wbc.io.exports import export
    from napari_wbc.segmentation import (
        Template,
        color_transfer,
        intermediate_images,
        segment,
    )
    from napari_wbc.types import (
        Cell,
        CellType,
        Frame,
        Method,
        Model,
        Prediction,
        Segmentation,
        Step,
        UnsureReason,
    )
else:
    # Hidden from type checkers, which would otherwise accept any name.
    def __getattr__(name: str) -> object:
        for module, names in _MODULES.items():
            if name in names:
                return getattr(import_module(f"{__name__}.{module}"), name)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})


_MODULES = {
    "classification": ("examine", "measure"),
    "counting.api": ("count",),
    "counting.differential": ("Differential",),
    "io": ("read_frames", "read_image"),
    "io.exports": ("export",),
    "segmentation": ("Template", "color_transfer", "intermediate_images", "segment"),
    "types": (
        "Cell",
        "CellType",
        "Frame",
        "Method",
        "Model",
        "Prediction",
        "Segmentation",
        "Step",
        "UnsureReason",
    ),
}

__all__ = [
    "Cell",
    "CellType",
    "Differential",
    "Frame",
    "Method",
    "Model",
    "Prediction",
    "Segmentation",
    "Step",
    "Template",
    "UnsureReason",
    "color_transfer",
    "count",
    "examine",
    "export",
    "intermediate_images",
    "measure",
    "read_frames",
    "read_image",
    "segment",
]
