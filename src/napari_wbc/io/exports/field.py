"""What every export is made from."""

from dataclasses import dataclass

from napari_wbc.types import RGB, Segmentation


@dataclass(frozen=True, eq=False)
class SegmentedField:
    rgb: RGB
    segmentation: Segmentation
    pixel_size_um: float | None = None
    plane: tuple[int, ...] = ()
    """Where it lies in a layer that is a stack."""
