import time

import pytest

from napari_wbc.microscope import DEMO_CAMERA, SIMULATED_SMEAR, Microscope


@pytest.fixture
def demo():
    with Microscope.load(DEMO_CAMERA) as microscope:
        yield microscope


@pytest.fixture
def smear():
    with Microscope.load(SIMULATED_SMEAR) as microscope:
        yield microscope


@pytest.fixture
def next_frame():
    """Waits for a live frame for which a condition holds."""

    def wait(microscope, condition=lambda frame: True):
        deadline = time.monotonic() + 60
        while time.monotonic() < deadline:
            if (frame := microscope.newest_frame()) and condition(frame):
                return frame
            time.sleep(0.005)
        pytest.fail("No such frame came.")

    return wait
