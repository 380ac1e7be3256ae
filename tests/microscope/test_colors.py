import numpy as np
import pytest

from napari_wbc import segment
from napari_wbc.io.setups import BAYER_PATTERNS, Colors
from napari_wbc.microscope.colors import to_rgb
from napari_wbc.simulator import Slide


@pytest.fixture(scope="module")
def rgb():
    slide = Slide()
    return slide.render(slide.white_cells_near((0, 0), 300)[0].position_um, (400, 500), 0.11)


@pytest.mark.parametrize("bits", [8, 12])
@pytest.mark.parametrize("pattern", BAYER_PATTERNS)
def test_a_bayer_frame_gives_the_picture_and_its_cells(rgb, pattern, bits):
    raw = np.empty(rgb.shape[:2], np.uint8 if bits == 8 else np.uint16)
    for index, color in enumerate(pattern):
        site = np.s_[index // 2 :: 2, index % 2 :: 2]
        raw[site] = rgb[site][..., "RGB".index(color)].astype(int) << (bits - 8)
    developed = to_rgb(raw, 1, bits, pattern)
    assert np.abs(developed.astype(int) - rgb).mean() < 2
    types = [[cell.cell_type for cell in segment(image).cells] for image in (developed, rgb)]
    assert types[0] == types[1] != []


def test_red_and_blue_can_be_exchanged(rgb):
    assert np.array_equal(to_rgb(rgb[..., ::-1].copy(), 3, 8, Colors.BGR), rgb)
