"""What the simulated camera looks at: a rendered slide, or a folder of images."""

import itertools
import math
import threading
from abc import ABC, abstractmethod
from pathlib import Path
from typing import cast

import cv2
import numpy as np

from napari_wbc.io import image_files, read_image
from napari_wbc.simulator import DEFAULT_STAIN, Slide
from napari_wbc.types import RGB

SENSOR_SHAPE = (864, 1152)
# A 100x objective, where a red cell is 70 px across, as on a usual BX51 camera.
PIXEL_SIZE_UM = 0.11
# About a field a second, with a look at each cell, as a practised hand moves.
ROAM_UM_PER_S = 120.0
LOOK_S = 0.8
# Wide enough to hold a white cell anywhere on a normal slide; the search widens if not.
SEARCH_UM = 150.0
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


class SlideOnStage(Specimen):
    """A slide that glides from one white cell to the next."""

    def __init__(self) -> None:
        super().__init__()
        self.focus_um = 0.0
        self.pixel_size_um = PIXEL_SIZE_UM
        self.set_stain(DEFAULT_STAIN)
        self.position_um = self._next_white_cell((0.0, 0.0))
        self._from_um = self._to_um = self.position_um
        self._leg_s = 0.0
        self._noise_seeds = itertools.count()

    def set_stain(self, stain: str) -> None:
        self._slide = Slide(stain=stain)
        self.stain = stain

    def move_to(self, position_um: tuple[float, float]) -> None:
        with self._moving:
            self.roaming = False
            self.position_um = self._from_um = self._to_um = position_um

    def _advance(self, elapsed_s: float) -> None:
        self._leg_s += elapsed_s
        glide_s = math.dist(self._from_um, self._to_um) / ROAM_UM_PER_S
        if self._leg_s < glide_s:
            share = (1 - math.cos(math.pi * self._leg_s / glide_s)) / 2
            (x0, y0), (x1, y1) = self._from_um, self._to_um
            self.position_um = x0 + share * (x1 - x0), y0 + share * (y1 - y0)
        elif self._leg_s < glide_s + LOOK_S:
            self.position_um = self._to_um
        else:
            self._from_um, self._to_um = self.position_um, self._next_white_cell(self._to_um)
            self._leg_s = 0.0

    def picture(self, exposure: float) -> RGB:
        return self._slide.render(
            center_um=self.position_um,
            shape=SENSOR_SHAPE,
            pixel_size_um=self.pixel_size_um,
            defocus_um=self.focus_um,
            exposure=exposure,
            noise_seed=next(self._noise_seeds),
        )

    def _next_white_cell(self, here_um: tuple[float, float]) -> tuple[float, float]:
        """The nearest one to the right, so that the track never comes back on itself."""
        radius_um = SEARCH_UM
        while True:
            for cell in self._slide.white_cells_near(here_um, radius_um):
                if cell.position_um[0] > here_um[0]:
                    return cell.position_um
            radius_um *= 2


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
