"""A choice of method and template, and what it makes of a frame."""

from dataclasses import dataclass

from napari_wbc.segmentation import Template, intermediate_images, segment
from napari_wbc.types import DEFAULT_METHOD, Frame, Method, Segmentation, Step


@dataclass(frozen=True, eq=False)
class Result:
    """A frame with its own segmentation, so that the two are never shown apart."""

    frame: Frame
    segmentation: Segmentation
    method: Method

    @property
    def pixel_size_um(self) -> float | None:
        """The frame's, unless its red cells contradict it."""
        return None if self.segmentation.warning else self.frame.pixel_size_um


@dataclass(frozen=True, eq=False)
class Analysis:
    method: Method = DEFAULT_METHOD
    template: Template | None = None
    """None for the built-in one."""

    def segment(self, frame: Frame) -> Result:
        segmentation = segment(frame, method=self.method, template=self.template)
        return Result(frame, segmentation, self.method)

    def steps(self, frame: Frame) -> tuple[Step, ...]:
        return intermediate_images(frame, method=self.method, template=self.template)
