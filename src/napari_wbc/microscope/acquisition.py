"""From the camera's buffer to frames."""

import time
from typing import Any

import cv2
from numpy.typing import NDArray
from pymmcore_plus import CMMCorePlus, Keyword

from napari_wbc.microscope.errors import MicroscopeError
from napari_wbc.pixels import to_rgb8
from napari_wbc.types import Frame


def check_camera(core: CMMCorePlus) -> None:
    """Raise MicroscopeError unless the core has a colour camera."""
    if not core.getCameraDevice():
        raise MicroscopeError(
            "The configuration has no camera; add one in Micro-Manager's hardware wizard."
        )
    if core.getNumberOfComponents() == 1:
        raise MicroscopeError(
            "The camera gives grey or raw Bayer frames; set its PixelType to an RGB mode."
        )


def to_frame(
    core: CMMCorePlus, raw: NDArray[Any], stage_position_um: tuple[float, float] | None = None
) -> Frame:
    """A frame from pixels as the core holds them."""
    arrived_s = time.perf_counter()
    check_camera(core)
    if raw.ndim == 2:
        # A C++ adapter packs blue, green, red and a spare channel into one integer.
        channels = raw.view(f"u{raw.itemsize // 4}").reshape(*raw.shape, 4)
        raw = cv2.cvtColor(channels, cv2.COLOR_BGRA2RGB)
    return Frame(
        to_rgb8(raw, bit_depth=core.getImageBitDepth()),
        pixel_size_um=core.getPixelSizeUm(True) or None,
        stage_position_um=stage_position_um,
        time_s=arrived_s,
    )


class Acquisition:
    """A running camera. It joins a sequence that is under way, and otherwise starts its own."""

    def __init__(self, core: CMMCorePlus, *, shared: bool) -> None:
        check_camera(core)
        self._core = core
        self._shared = shared
        self._buffered = 0
        self._image_number: str | None = None
        self._started_here = not core.isSequenceRunning()
        if self._started_here:
            core.startContinuousSequenceAcquisition(0)

    def newest_frame(self) -> Frame | None:
        """The newest frame, or None if none has come since the last call. It never waits."""
        try:
            raw = self._peek() if self._shared else self._pop()
        except IndexError:  # a full buffer has just been wiped
            return None
        if raw is not None:
            return to_frame(self._core, raw)
        if not self._core.isSequenceRunning():
            self._started_here = False
            raise MicroscopeError("The camera stopped sending frames; press Live to start again.")
        return None

    def stop(self) -> None:
        if self._started_here:
            self._core.stopSequenceAcquisition()

    def _pop(self) -> NDArray[Any] | None:
        """Keeping the buffer empty makes a new frame cheap to notice."""
        raw = None
        for _ in range(self._core.getRemainingImageCount()):
            raw = self._core.popNextImageAndMD(fix=False)[0]
        return raw

    def _peek(self) -> NDArray[Any] | None:
        """Whoever shares the core needs the frames too, so they stay in the buffer."""
        before, self._buffered = self._buffered, self._core.getRemainingImageCount()
        if self._buffered == before and self._core.getBufferFreeCapacity() > 1:
            return None
        raw, metadata = self._core.getLastImageAndMD(fix=False)
        last, self._image_number = self._image_number, metadata[Keyword.Metadata_ImageNumber]
        return None if self._image_number == last else raw
