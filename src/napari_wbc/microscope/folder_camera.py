"""A camera that only its maker's program can drive, seen through the folder that it saves into."""

import time
from collections import deque
from dataclasses import replace
from pathlib import Path

from napari_wbc.io.watched import WatchedFolder
from napari_wbc.microscope.camera import Camera, MicroscopeState
from napari_wbc.microscope.errors import MicroscopeError
from napari_wbc.types import Frame

POLL_S = 0.2
# A folder of many thousand files is looked at less often, so that looking stays cheap.
_LOOKING_SHARE = 0.1


class FolderCamera(Camera):
    """While live, it gives every image that arrives, in turn."""

    stills = True

    def __init__(self, folder: Path) -> None:
        super().__init__()
        self._watched = WatchedFolder(folder, self.notices.append)
        self._live = self._lost = False
        self._next_look_s = 0.0
        self._waiting: deque[Frame] = deque()
        self._last: Frame | None = None
        self._last_name = ""

    @property
    def live(self) -> bool:
        return self._live

    def start_live(self) -> None:
        if not self._live:
            self._watched.leave_out_present()
            self._live = True

    def stop_live(self) -> None:
        self._live = False

    def newest_frame(self) -> Frame | None:
        if self._live and not self._waiting and time.perf_counter() >= self._next_look_s:
            self._look()
        if not (self._live and self._waiting):
            return None
        self._last = replace(self._waiting.popleft(), time_s=time.perf_counter())
        return self._set_up(self._last)

    def snap(self) -> Frame:
        """The last image again."""
        if self._last is None:
            raise self._no_image()
        return self._set_up(self._last)

    def shape(self) -> tuple[int, int]:
        if shape := self._known_shape():
            return shape
        raise self._no_image()

    def state(self) -> MicroscopeState:
        shape = self._known_shape() or (0, 0)
        stated_um = self._last.pixel_size_um if self._last else None
        return MicroscopeState(
            live=self._live,
            exposure_ms=None,
            exposure_range_ms=(0, 0),
            objective=self.objective,
            objectives=self._objectives(),
            caption=self.caption(),
            simulation=None,
            setup=self.setup,
            pixel_size_um=self._pixel_size_um(shape, stated_um),
            has_flat_field=self._flat_field(shape) is not None,
            stills=True,
        )

    def caption(self) -> str:
        if self._last_name:
            return f"Last image: {self._last_name}"
        return f"Waiting for a new image in {self._watched.folder}" if self._live else ""

    def _look(self) -> None:
        start_s, taken = time.perf_counter(), None
        try:
            taken, self._lost = self._watched.take(), False
        except OSError as error:
            # A network share comes back by itself, with the images saved in the meantime.
            if not self._lost:
                self.notices.append(f"{error} Watching goes on when the folder is back.")
            self._lost = True
        if taken:
            self._last_name = taken[0].name
            self._waiting.extend(taken[1])
        else:
            looked_s = time.perf_counter() - start_s
            self._next_look_s = start_s + max(POLL_S, looked_s / _LOOKING_SHARE)

    def _known_shape(self) -> tuple[int, int] | None:
        if self._last is not None:
            return self._last.rgb.shape[0], self._last.rgb.shape[1]
        return self.setup.calibrations[-1].shape if self.setup.calibrations else None

    def _no_image(self) -> MicroscopeError:
        return MicroscopeError(f"Press Live, then save an image into {self._watched.folder}.")
