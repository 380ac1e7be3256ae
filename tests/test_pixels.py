import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from napari_wbc.pixels import to_rgb8

FIELD = np.random.default_rng(0).integers(0, 256, (16, 24, 3), np.uint8)


def with_alpha(pixels, alpha):
    return np.dstack([pixels, np.full(pixels.shape[:2], alpha, pixels.dtype)])


FORMS = {
    "rgba": lambda rgb: with_alpha(rgb, 0),
    "fortran": np.asfortranarray,
    "planar": lambda rgb: np.moveaxis(np.moveaxis(rgb, -1, 0).copy(), 0, -1),
    "bgra view": lambda rgb: with_alpha(rgb[..., ::-1], 0)[..., 2::-1],
    "8 in 16": lambda rgb: rgb.astype(np.uint16),
    "10 in 16": lambda rgb: rgb.astype(np.uint16) << 2,
    "12 in 16, opaque": lambda rgb: with_alpha(rgb.astype(np.uint16) << 4, 65535),
    "12 stretched": lambda rgb: np.rint(rgb / 255 * 4095).astype(np.uint16),
    "14 in 16": lambda rgb: rgb.astype(np.uint16) << 6,
    "16 stretched": lambda rgb: rgb.astype(np.uint16) * 257,
    "big-endian": lambda rgb: (rgb.astype(np.uint16) << 8).astype(">u2"),
    "float 0..1": lambda rgb: rgb / 255,
    "float16": lambda rgb: (rgb / 255).astype(np.float16),
    "float 0..255, fortran": lambda rgb: np.asfortranarray(rgb, np.float32),
    "float 0..4095": lambda rgb: rgb / 255 * 4095,
}


@pytest.mark.parametrize("form", FORMS)
@settings(derandomize=True, max_examples=15, deadline=None)
@given(arrays(np.uint8, st.tuples(st.integers(1, 6), st.integers(1, 6), st.just(3))))
def test_every_form_of_a_bright_image_gives_the_same_pixels(form, rgb):
    rgb[0, 0, 0] |= 128
    result = to_rgb8(FORMS[form](rgb))
    np.testing.assert_array_equal(result, rgb, strict=True)
    assert result.flags.c_contiguous


def test_clean_rgb_is_not_copied():
    assert to_rgb8(FIELD) is FIELD


def test_a_stated_bit_depth_keeps_a_dark_frame_dark_and_clips_what_exceeds_it():
    assert to_rgb8(np.array([[[0, 15, 200]]], np.uint16), bit_depth=12).tolist() == [[[0, 0, 12]]]
    assert to_rgb8(np.full((1, 1, 3), 5000, np.uint16), bit_depth=12).max() == 255


def test_floats_that_overshoot_are_clipped_not_rescaled():
    assert to_rgb8(np.array([[[-0.05, 0.2, 1.1]]])).tolist() == [[[0, 51, 255]]]
    assert to_rgb8(np.array([[[-3.0, 51.0, 260.0]]])).tolist() == [[[0, 51, 255]]]


@pytest.mark.parametrize(
    ("array", "cause"),
    [
        (FIELD[..., 0], "grey"),
        (FIELD[..., :1], "grey"),
        (FIELD[..., :2], "grey"),
        (np.moveaxis(FIELD, -1, 0), r"shape \(3, 16, 24\)"),
        (FIELD[None], "shape"),
        (FIELD[:0], "empty"),
        (FIELD.astype(np.int64), "int64"),
        (FIELD > 9, "bool"),
        (np.where(FIELD > 9, 0.5, np.nan), "NaN"),
        (FIELD / 128 - 1, "from -1 to"),
        (FIELD * 1e4, "scale them"),
        ("field.png", "not an array"),
        (None, "not an array"),
        (np.broadcast_to(np.uint8(0), (10_000, 20_000, 3)), "200 megapixels"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_an_unfit_array_is_refused_with_its_cause(array, cause):
    with pytest.raises(ValueError, match=cause):
        to_rgb8(array)


@pytest.mark.parametrize("shift", [2, 4, 6])
def test_a_white_scale_bar_does_not_hide_how_many_bits_the_camera_used(shift):
    field = np.tile(FIELD, (8, 8, 1))
    marked = field.astype(np.uint16) << shift
    marked[-16:-4, -50:-4], field[-16:-4, -50:-4] = 65535, 255
    np.testing.assert_array_equal(to_rgb8(marked), field)
