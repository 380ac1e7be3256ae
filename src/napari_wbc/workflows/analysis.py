"""A choice of method and template, and what it makes of a frame."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from napari_wbc.classification import examine
from napari_wbc.counting.differential import Differential
from napari_wbc.counting.observation import Observation
from napari_wbc.segmentation import Template, intermediate_images, segment
from napari_wbc.types import DEFAULT_METHOD, Cell, Frame, Method, Segmentation, Step


@dataclass(frozen=True, eq=False)
class Result:
    """A frame with its own segmentation, so that the two are never shown apart."""

    frame: Frame
    segmentation: Segmentation
    method: Method
    observation: Observation | None = None
    """What the count made of the frame, where one took it."""
    differential: Differential | None = None
    """That count."""

    @property
    def pixel_size_um(self) -> float | None:
        """The frame's, unless its red cells contradict it."""
        return None if self.segmentation.warning else self.frame.pixel_size_um


@dataclass(frozen=True, eq=False)
class Analysis:
    method: Method = DEFAULT_METHOD
    template: Template | None = None
    """None for the built-in one."""
    typist: Callable[[Cell], Cell] | None = None
    """A laboratory's profile, which has the last word on each cell's type."""

    def segment(self, frame: Frame) -> Result:
        """For a frame of a film: the live network's types alone."""
        segmentation = segment(frame, method=self.method, template=self.template)
        return Result(frame, segmentation, self.method)

    def examine(self, frame: Frame) -> Result:
        """For a still image: the classifier's types, and then the profile's."""
        segmentation = examine(frame, method=self.method, template=self.template)
        if self.typist is not None:
            segmentation = replace(segmentation, cells=tuple(map(self.typist, segmentation.cells)))
        return Result(frame, segmentation, self.method)

    def steps(self, frame: Frame) -> tuple[Step, ...]:
        return intermediate_images(frame, method=self.method, template=self.template)
