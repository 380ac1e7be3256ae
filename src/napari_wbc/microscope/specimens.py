"""What the simulated camera looks at: a rendered slide, or a folder of images."""

import itertools
import math
import threading
from abc import ABC, abstractmethod
from dataclasses import dataclass
from pathlib import Path
from typing import cast

import cv2
import numpy as np
from numpy.typing import NDArray

from napari_wbc.io import image_files, read_image
from napari_wbc.microscope.track import Track
from napari_wbc.simulator import DEFAULT_BLOOD, DEFAULT_STAIN, Slide
from napari_wbc.simulator.film import MONOLAYER, Film
from napari_wbc.types import RGB

SENSOR_SHAPE = (864, 1152)
# A 100x objective, where a red cell is 70 px across, as on a usual BX51 camera.
PIXEL_SIZE_UM = 0.11
# Wide enough to hold a white cell anywhere on a normal slide.
SEARCH_UM = 300.0
# Long enough to take in an image and its outlines.
IMAGE_S = 2.0


class Specimen(ABC):
    """Something that moves on by itself, on the camera's thread, until someone takes over."""

    def __init__(self) -> None:
        self.roaming = True
        self._moving = threading.Lock()

    def roam(self, elapsed_s: float) -> None:
        with self._moving:
            if self.roaming:
                self._advance(elapsed_s)

    @abstractmethod
    def picture(self, exposure: float) -> RGB:
        """What the camera sees now. Exposure 1 is well lit."""

    @abstractmethod
    def _advance(self, elapsed_s: float) -> None: ...


@dataclass
class Flaws:
    """What a real stand adds, and a scan must cope with."""

    turn_deg: float = 0.0
    """Of the camera against the stage."""
    mirrored: int = 0
    tilt_x_um_per_mm: float = 0.0
    tilt_y_um_per_mm: float = 0.0
    backlash_um: float = 0.0
    focus_backlash_um: float = 0.0


class SlideOnStage(Specimen):
    """A slide that glides along by itself, until a motor moves it."""

    def __init__(self) -> None:
        super().__init__()
        self.flaws = Flaws()
        self.pixel_size_um = PIXEL_SIZE_UM
        self.stain, self.blood, self.film = DEFAULT_STAIN, DEFAULT_BLOOD, MONOLAYER
        self.slide = Slide()
        self.start_um = self.slide.white_cells_near((0, 0), SEARCH_UM)[0].position_um
        self.position_um = self.start_um
        """Where the motors say that it is."""
        self.true_position_um = self.start_um
        self.focus_um = self._true_focus_um = 0.0
        self._track: Track | None = None
        self._noise_seeds = itertools.count()

    def change(self, stain: str = "", blood: str = "", film: Film | None = None) -> None:
        """Put on another slide."""
        with self._moving:
            self.stain, self.blood = stain or self.stain, blood or self.blood
            self.film, self._track = film or self.film, None
            self.slide = Slide(stain=self.stain, blood=self.blood, film=self.film)

    def move_to(self, position_um: tuple[float, float]) -> None:
        with self._moving:
            self.roaming, self._track, self.position_um = False, None, position_um
            x_um, y_um = (
                _dragged(true_um, motor_um, self.flaws.backlash_um)
                for true_um, motor_um in zip(self.true_position_um, position_um, strict=True)
            )
            self.true_position_um = x_um, y_um

    def focus(self, focus_um: float) -> None:
        self.focus_um = focus_um
        self._true_focus_um = _dragged(self._true_focus_um, focus_um, self.flaws.focus_backlash_um)

    @property
    def defocus_um(self) -> float:
        """The slide is sharp at the start, and leaves that plane by its tilt."""
        x_mm, y_mm = np.subtract(self.true_position_um, self.start_um) / 1000
        tilt_um = x_mm * self.flaws.tilt_x_um_per_mm + y_mm * self.flaws.tilt_y_um_per_mm
        return float(self._true_focus_um - tilt_um)

    def _advance(self, elapsed_s: float) -> None:
        self._track = self._track or Track(self.slide, self.position_um)
        self.position_um = self.true_position_um = self._track.advance(elapsed_s)

    def picture(self, exposure: float) -> RGB:
        turned = bool(self.flaws.turn_deg or self.flaws.mirrored)
        rows, cols = SENSOR_SHAPE
        axes = self.axes()
        width, height = np.ceil(np.abs(axes) @ (cols, rows)).astype(int) + 2 * turned
        rgb = self.slide.render(
            center_um=self.true_position_um,
            shape=(int(height), int(width)),
            pixel_size_um=self.pixel_size_um,
            defocus_um=self.defocus_um,
            exposure=exposure,
            noise_seed=next(self._noise_seeds),
        )
        if not turned:
            return rgb
        corner = (width / 2, height / 2) - axes @ (cols / 2, rows / 2)
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        matrix = np.column_stack([axes, corner])
        return cast(RGB, cv2.warpAffine(rgb, matrix, (cols, rows), flags=flags))

    def axes(self) -> NDArray[np.float64]:
        """Its columns are the slide's (x, y) for a step right in the picture, and for one down."""
        angle = math.radians(self.flaws.turn_deg)
        turn = np.array([[math.cos(angle), -math.sin(angle)], [math.sin(angle), math.cos(angle)]])
        return np.asarray(turn * (-1 if self.flaws.mirrored else 1, 1))


def _dragged(true_um: float, motor_um: float, backlash_um: float) -> float:
    """A motor moves nothing until it has taken up the play."""
    return min(max(true_um, motor_um - backlash_um / 2), motor_um + backlash_um / 2)


class ImageFolder(Specimen):
    """Images shown in turn, round and round."""

    def __init__(self, folder: Path) -> None:
        super().__init__()
        self._files = image_files(folder)
        if not self._files:
            raise ValueError(f"There are no images in {folder}.")
        self.folder = folder
        self._show(0)

    def move_to(self, index: int) -> None:
        with self._moving:
            self.roaming = False
            self._show(index)

    def _advance(self, elapsed_s: float) -> None:
        self._shown_s += elapsed_s
        if self._shown_s >= IMAGE_S:
            self._show(self.index + 1)

    def picture(self, exposure: float) -> RGB:
        return cast(RGB, cv2.convertScaleAbs(self.image, alpha=exposure))

    def _show(self, index: int) -> None:
        self.index: int = index % len(self._files)
        self._shown_s = 0.0
        path = self._files[self.index]
        try:
            self.image = read_image(path)
            self.caption = f"Image {self.index + 1} of {len(self._files)}: {path.name}"
        except (OSError, ValueError) as error:
            # One bad file is named, and must not end the show.
            self.image = np.zeros((*SENSOR_SHAPE, 3), np.uint8)
            self.caption = str(error)
