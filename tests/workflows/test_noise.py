import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from napari_wbc.simulator import Slide
from napari_wbc.types import Frame
from napari_wbc.workflows.noise import Fingerprint

SLIDE = Slide()
VIEW = {"center_um": (0, 0), "shape": (601, 803), "pixel_size_um": 0.11}
FIELD = SLIDE.render(**VIEW)


def same(first, second):
    return Fingerprint.of(Frame(first)).matches(Fingerprint.of(Frame(second)))


@settings(derandomize=True, deadline=None, max_examples=15)
@given(st.integers(0, 2**16), st.floats(0, 3))
def test_noise_alone_is_no_change(seed, sigma):
    noise = np.random.default_rng(seed).normal(0, sigma, (2, *FIELD.shape))
    assert same(*(FIELD + noise).round().clip(0, 255).astype(np.uint8))


def test_the_simulated_camera_at_rest_is_no_change():
    assert all(same(FIELD, SLIDE.render(**VIEW, noise_seed=seed)) for seed in range(1, 6))


@pytest.mark.parametrize(
    "change",
    [{"center_um": (0.11, 0)}, {"center_um": (0, 0.11)}, {"defocus_um": 0.25}, {"exposure": 0.99}],
    ids=str,
)
def test_the_least_move_of_stage_focus_or_lamp_is_a_change(change):
    assert not same(FIELD, SLIDE.render(**VIEW | change))


@settings(derandomize=True, deadline=None, max_examples=25)
@given(st.integers(10, 790), st.integers(10, 590))
def test_a_speck_anywhere_is_a_change(x, y):
    assert not same(FIELD, cv2.circle(FIELD.copy(), (x, y), 5, (0, 0, 0), -1))


def test_another_size_or_scale_is_a_change():
    assert not same(FIELD, FIELD[:-1])
    assert not Fingerprint.of(Frame(FIELD, 0.1)).matches(Fingerprint.of(Frame(FIELD, 0.2)))


@pytest.mark.parametrize("shape", [(1, 1), (2, 40), (40, 3)])
def test_tiny_frames_can_be_compared(shape):
    black = np.zeros((*shape, 3), np.uint8)
    assert same(black, black)
    assert not same(black, black + 9)
