"""Taking new pixels from a camera: one picture, or the newest in a running camera's buffer."""

import time
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pymmcore_plus import CMMCorePlus, Keyword

from napari_wbc.microscope.adapters import camera_quirks
from napari_wbc.microscope.errors import DeviceError

# Beyond the exposure. The slowest cameras take a few seconds over their first frame.
SILENCE_S = 10.0
# A shared frame must be copied to learn whether it is new, so not much more often than they come.
_PEEK_S = 1 / 60
# After this long without a shared frame, its owner may be taking each the moment it comes. We then
# watch without a pause, for as long as a frame takes.
_STARVED_S, _WATCH_S = 0.1, 0.05
# Beyond the exposure, the longest that a camera at full resolution takes from frame to frame.
SLOWEST_FRAME_S = 1.0

_SILENT = "The camera stopped sending frames; check its cable, then press Live."


def snap(core: CMMCorePlus) -> NDArray[Any]:
    """Pixels that were exposed after this call."""
    if not camera_quirks(core).repeats_frames:
        return core.snap(fix=False)
    repeats = _RepeatFilter(core)
    # The first new picture was already being exposed.
    for _ in range(2):
        deadline_s = time.perf_counter() + SILENCE_S + core.getExposure() / 1000
        while not repeats.is_new(raw := core.snap(fix=False)):
            if time.perf_counter() > deadline_s:
                raise DeviceError(_SILENT)
            time.sleep(_PEEK_S / 2)
    return raw


class _RepeatFilter:
    """Tells a new picture from a repeat by the sensor's noise. The first may be of any age."""

    def __init__(self, core: CMMCorePlus) -> None:
        self._frame_s = SLOWEST_FRAME_S + core.getExposure() / 1000
        self._last: NDArray[Any] | None = None
        self._last_s = time.perf_counter()

    def is_new(self, raw: NDArray[Any]) -> bool:
        last, sample = self._last, raw[::8, ::8].copy()
        self._last, now_s = sample, time.perf_counter()
        if last is None:
            return False
        # A black or saturated picture has no noise, and is new once a frame has had time to come.
        is_uniform = now_s - self._last_s > self._frame_s and (sample == sample[0, 0]).all()
        if is_uniform or not np.array_equal(sample, last):
            self._last_s = now_s
            return True
        return False


class Acquisition:
    """A running camera. It joins a sequence that is under way, and otherwise starts its own."""

    def __init__(self, core: CMMCorePlus, *, shared: bool, drawing_s: float) -> None:
        self._core = core
        self._shared = shared
        self._buffered = 0
        self._image_number: str | None = None
        self._repeats = _RepeatFilter(core) if camera_quirks(core).repeats_frames else None
        self._silence_s = SILENCE_S + drawing_s + core.getExposure() / 1000
        self._started_here = not core.isSequenceRunning()
        if self._started_here:
            core.startContinuousSequenceAcquisition(0)
        self._arrived_s = self._peeked_s = time.perf_counter()

    def newest(self) -> NDArray[Any] | None:
        """The newest pixels, or None if none have come since the last call."""
        try:
            raw = self._peek() if self._shared else self._pop()
        except IndexError:  # a full buffer has just been wiped, or its owner was quicker
            return None
        if raw is not None and (self._repeats is None or self._repeats.is_new(raw)):
            self._arrived_s = time.perf_counter()
            return raw
        if not self._core.isSequenceRunning():
            self._started_here = False
        elif time.perf_counter() - self._arrived_s < self._silence_s:
            return None
        raise DeviceError(_SILENT)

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
        now_s = time.perf_counter()
        watch_until_s = now_s + (_WATCH_S if now_s - self._arrived_s > _STARVED_S else 0)
        before, self._buffered = self._buffered, self._core.getRemainingImageCount()
        while not self._buffered and time.perf_counter() < watch_until_s:
            self._buffered = self._core.getRemainingImageCount()
        # The same number of frames need not be the same frames.
        if not self._buffered or (self._buffered == before and now_s - self._peeked_s < _PEEK_S):
            return None
        self._peeked_s = now_s
        raw, metadata = self._core.getLastImageAndMD(fix=False)
        last, self._image_number = self._image_number, metadata[Keyword.Metadata_ImageNumber]
        return None if self._image_number == last else raw
