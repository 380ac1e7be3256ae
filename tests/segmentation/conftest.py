import cv2
import numpy as np
import pytest

from napari_wbc.simulator import DEFAULT_STAIN, Slide


@pytest.fixture(scope="session")
def field():
    """Renders a field round a white cell, and gives it with its truth."""

    def render(seed=0, rbc_px=60, shape=(480, 640), stain=DEFAULT_STAIN, shares=None, **optics):
        slide = Slide(seed, stain, shares=shares)
        view = slide.white_cells_near((0, 0), 400)[0].position_um, shape, 7.5 / rbc_px
        return slide.render(*view, **optics), slide.truth(*view)

    return render


@pytest.fixture(scope="session")
def red_field():
    """Renders a field with no white cell."""

    def render(seed=0, stain=DEFAULT_STAIN):
        slide = Slide(seed, stain)
        x = next(x for x in range(0, 9000, 50) if not slide.white_cells_near((x, 0), 60))
        return slide.render((x, 0), (480, 640), 0.125)

    return render


@pytest.fixture(scope="session")
def drawing():
    """Draws discs (row, col, radius, colour) on glass, above two rows of red cells of 60 px."""

    def draw(*discs):
        rgb = np.full((600, 800, 3), (236, 232, 228), np.uint8)
        reds = [(row, col, 30, (215, 160, 170)) for row in (450, 540) for col in range(60, 800, 85)]
        for row, col, radius, color in (*reds, *discs):
            cv2.circle(rgb, (col, row), radius, color, cv2.FILLED, cv2.LINE_AA)
        return cv2.GaussianBlur(rgb, (0, 0), 1)

    return draw
