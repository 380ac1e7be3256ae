"""Micro-Manager devices for the simulated smear: a camera, a stage and a focus drive."""

import itertools
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextvars import ContextVar
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray
from pymmcore_plus import Keyword
from pymmcore_plus.experimental.unicore import CameraDevice, StageDevice, XYStageDevice

from napari_wbc.microscope.specimens import SENSOR_SHAPE, ImageFolder, SlideOnStage, Specimen
from napari_wbc.simulator import BLOODS, STAINS

FRAME_S = 1 / 30
WELL_LIT_MS = 4.0
# Stopping the camera waits for the frame in hand.
EXPOSURE_RANGE_MS = (0.1, 200.0)
# Crowded blood at low power has thousands of white cells to draw, which takes ten seconds or more.
LONGEST_DRAWING_S = 60.0
# Further out there is nothing left to see, and the blur grows slow.
FOCUS_RANGE_UM = (-20.0, 20.0)
# After a stall the slide goes on from where it was, without a jump.
LONGEST_STEP_S = 0.25
FLAWS = {
    "TurnDeg": "turn_deg",
    "Mirrored": "mirrored",
    "TiltXUmPerMm": "tilt_x_um_per_mm",
    "TiltYUmPerMm": "tilt_y_um_per_mm",
    "BacklashUm": "backlash_um",
    "FocusBacklashUm": "focus_backlash_um",
}
FILM_EDGES = {"ThickBeforeUm": "thick_before_um", "EmptyAfterUm": "empty_after_um"}

# A Python device cannot ask the core for another, so the camera leaves its slide here for the
# stages that the same configuration loads next.
_slide_of_last_camera: ContextVar[SlideOnStage] = ContextVar("slide_of_last_camera")


class SmearCamera(CameraDevice):
    """A colour camera over a simulated smear or, once Folder is set, over a folder of images."""

    def __init__(self) -> None:
        super().__init__()
        self._slide = SlideOnStage()
        self._folder: ImageFolder | None = None
        self._exposure_ms = WELL_LIT_MS
        self._lamp = 1.0
        _slide_of_last_camera.set(self._slide)
        self.set_property_limits(Keyword.Exposure, EXPOSURE_RANGE_MS)
        self._add("Roam", lambda: int(self._specimen.roaming), self._set_roam)
        self._add("Stain", lambda: self._slide.stain, lambda name: self._slide.change(stain=name))
        self._add("Blood", lambda: self._slide.blood, lambda name: self._slide.change(blood=name))
        self._add("Lamp", lambda: self._lamp, self._set_lamp)
        for name, flaw in FLAWS.items():
            self._add(
                name, partial(getattr, self._slide.flaws, flaw), partial(self._set_flaw, flaw)
            )
        for name, edge in FILM_EDGES.items():
            self._add(name, partial(self._film_edge, edge), partial(self._set_film_edge, edge))
        self._add("PixelSizeUm", lambda: self._slide.pixel_size_um, self._set_pixel_size)
        self._add("Folder", lambda: str(self._folder.folder) if self._folder else "", self._open)
        self._add("Image", lambda: self._folder.index if self._folder else 0, self._set_image)
        self._add("Caption", lambda: self._folder.caption if self._folder else "")
        self.set_property_allowed_values("Stain", list(STAINS))
        self.set_property_allowed_values("Blood", list(BLOODS))

    def get_exposure(self) -> float:
        return self._exposure_ms

    def set_exposure(self, exposure: float) -> None:
        self._exposure_ms = float(np.clip(exposure, *EXPOSURE_RANGE_MS))

    def shape(self) -> tuple[int, int, int]:
        rows, cols = self._folder.image.shape[:2] if self._folder else SENSOR_SHAPE
        return rows, cols, 3

    def dtype(self) -> DTypeLike:
        return np.uint8

    def start_sequence(
        self, n: int | None, get_buffer: Callable[[Sequence[int], DTypeLike], NDArray[Any]]
    ) -> Iterator[Mapping[str, Any]]:
        for _ in itertools.islice(itertools.count(), n):
            start_s = time.perf_counter()
            picture = self._specimen.picture(self._lamp * self._exposure_ms / WELL_LIT_MS)
            np.copyto(get_buffer(picture.shape, np.uint8), picture)
            yield {}
            period_s = max(FRAME_S, self._exposure_ms / 1000)
            time.sleep(max(0.0, start_s + period_s - time.perf_counter()))
            self._specimen.roam(min(time.perf_counter() - start_s, LONGEST_STEP_S))

    @property
    def _specimen(self) -> Specimen:
        return self._folder or self._slide

    def _add(
        self, name: str, getter: Callable[[], Any], setter: Callable[[Any], None] | None = None
    ) -> None:
        self.register_property(
            name,
            property_type=type(getter()),
            getter=lambda _: getter(),
            setter=(lambda _, value: setter(value)) if setter else None,
            is_read_only=setter is None,
        )

    # A configuration gives every value as text.

    def _set_roam(self, roam: int | str) -> None:
        self._specimen.roaming = bool(int(roam))

    def _set_pixel_size(self, pixel_size_um: float | str) -> None:
        self._slide.pixel_size_um = float(pixel_size_um)

    def _set_lamp(self, brightness: float | str) -> None:
        self._lamp = float(brightness)

    def _set_flaw(self, flaw: str, value: float | str) -> None:
        setattr(self._slide.flaws, flaw, type(getattr(self._slide.flaws, flaw))(value))

    def _film_edge(self, edge: str) -> float:
        return float(getattr(self._slide.film, edge))

    def _set_film_edge(self, edge: str, x_um: float | str) -> None:
        self._slide.change(film=replace(self._slide.film, **{edge: float(x_um)}))

    def _open(self, folder: str) -> None:
        self._folder = ImageFolder(Path(folder)) if folder else None

    def _set_image(self, index: int | str) -> None:
        if self._folder:
            self._folder.move_to(int(index))


class SmearStage(XYStageDevice):
    """Moves the simulated slide. Any move ends the roaming."""

    def __init__(self) -> None:
        super().__init__()
        self._slide = _slide_of_last_camera.get()
        self._origin_x_um = self._origin_y_um = 0.0

    def set_position_um(self, x: float, y: float) -> None:
        self._slide.move_to((x + self._origin_x_um, y + self._origin_y_um))

    def get_position_um(self) -> tuple[float, float]:
        x, y = self._slide.position_um
        return x - self._origin_x_um, y - self._origin_y_um

    def set_origin_x(self) -> None:
        self._origin_x_um = self._slide.position_um[0]

    def set_origin_y(self) -> None:
        self._origin_y_um = self._slide.position_um[1]

    def home(self) -> None:
        self.set_position_um(0.0, 0.0)

    def stop(self) -> None:
        self._slide.move_to(self._slide.position_um)


class SmearFocus(StageDevice):
    """Focuses on the simulated slide, which is sharp at the start."""

    def __init__(self) -> None:
        super().__init__()
        self._slide = _slide_of_last_camera.get()
        self._origin_um = 0.0

    def set_position_um(self, val: float) -> None:
        self._slide.focus(float(np.clip(val + self._origin_um, *FOCUS_RANGE_UM)))

    def get_position_um(self) -> float:
        return self._slide.focus_um - self._origin_um

    def set_origin(self) -> None:
        self._origin_um = self._slide.focus_um

    def home(self) -> None:
        self.set_position_um(0.0)

    def stop(self) -> None:
        """Moves take no time, so there is none to stop."""
