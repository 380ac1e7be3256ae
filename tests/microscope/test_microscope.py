import threading

import numpy as np
import pytest
from pymmcore_plus import CMMCorePlus

from napari_wbc.microscope import (
    DEMO_CAMERA,
    DeviceError,
    Microscope,
    MicroscopeError,
    acquisition,
    devices,
)


@pytest.fixture
def core():
    core = CMMCorePlus()
    core.loadSystemConfiguration(DEMO_CAMERA)
    yield core
    Microscope(core, borrowed=False).close()


def top_bands(rgb):
    """The brightest colour in each of the test pattern's first three bands."""
    colors = rgb.max(axis=1)
    starts = np.flatnonzero((np.diff(colors.astype(int), axis=0) != 0).any(axis=1)) + 1
    return colors[[0, *starts[:2]]]


def test_colours_are_in_order_snapped_and_live(demo, next_frame):
    snapped = demo.snap().rgb
    demo.start_live()
    for rgb in (snapped, next_frame(demo).rgb):
        assert (rgb.shape, rgb.dtype, rgb.flags.c_contiguous) == ((600, 800, 3), np.uint8, True)
        assert top_bands(rgb).tolist() == [[0, 0, 255], [0, 255, 0], [255, 0, 0]]


@pytest.mark.parametrize("bits", [10, 12, 14, 16])
def test_16_bits_a_channel_give_the_picture_that_8_do(demo, next_frame, bits):
    """The test pattern has no 16-bit form, but each camera's first coloured waves are alike."""
    with Microscope.load(DEMO_CAMERA) as deep:
        for microscope in (demo, deep):
            microscope.core.setProperty("Camera", "Mode", "Artificial Waves")
        deep.core.setProperty("Camera", "PixelType", "64bitRGB")
        deep.core.setProperty("Camera", "BitDepth", bits)
        expected = demo.snap().rgb.astype(int)
        assert np.abs(expected - expected[..., ::-1]).max() > 50
        assert np.abs(deep.snap().rgb - expected).max() <= 2
        deep.start_live()
        assert abs(next_frame(deep).rgb.max() - expected.max()) <= 2


def test_the_demo_camera_says_that_it_shows_a_test_pattern(demo):
    assert "test pattern" in demo.state().caption


@pytest.mark.parametrize("name", ["demo", "smear"])
def test_settings_change_and_snaps_are_taken_while_live(request, next_frame, name):
    microscope = request.getfixturevalue(name)
    microscope.start_live()
    assert next_frame(microscope).pixel_size_um == 0.11
    microscope.set_objective("40x")
    assert next_frame(microscope).pixel_size_um == 0.275
    microscope.set_exposure(5)
    assert microscope.snap().pixel_size_um == 0.275
    next_frame(microscope)
    state = microscope.state()
    assert (state.live, state.exposure_ms, state.objective) == (True, 5, "40x")
    assert state.objectives[-4:] == ("40x", "50x", "60x", "100x")


def test_impossible_settings_are_refused(smear):
    with pytest.raises(MicroscopeError, match=r"from 0\.1 to 200 ms"):
        smear.set_exposure(0)
    with pytest.raises(MicroscopeError, match="no objective called 7x"):
        smear.set_objective("7x")
    assert (smear.state().exposure_ms, smear.state().objective) == (4, "100x")


def test_a_camera_that_stops_by_itself_ends_live_with_a_sentence(demo, next_frame):
    demo.start_live()
    demo.core.stopSequenceAcquisition()
    with pytest.raises(MicroscopeError, match="stopped sending frames"):
        next_frame(demo, lambda frame: False)
    assert not demo.live
    demo.start_live()
    next_frame(demo)


def test_a_camera_that_turns_grey_is_never_read_as_colour(demo):
    demo.core.setProperty("Camera", "PixelType", "16bit")
    for action in (demo.snap, demo.start_live):
        with pytest.raises(MicroscopeError, match="grey"):
            action()
    assert not demo.core.isSequenceRunning()


def test_closing_while_live_unloads_every_device(next_frame):
    with Microscope.load(DEMO_CAMERA) as microscope:
        microscope.start_live()
        next_frame(microscope)
    assert microscope.core.getLoadedDevices() == ("Core",)


def test_a_borrowed_core_keeps_its_devices(core, next_frame):
    with Microscope(core) as microscope:
        microscope.start_live()
        next_frame(microscope)
    assert not core.isSequenceRunning()
    assert core.snap().shape == (600, 800, 3)


def test_someone_elses_acquisition_is_watched_and_left_whole(core, next_frame):
    core.startContinuousSequenceAcquisition()
    with Microscope(core) as microscope:
        microscope.start_live()
        for _ in range(3):
            next_frame(microscope)
        assert microscope.snap().rgb.shape == (600, 800, 3)
    assert core.isSequenceRunning()
    core.stopSequenceAcquisition()
    assert core.popNextImageAndMD()[1]["ImageNumber"] == "0"


def test_a_shared_frame_is_given_once(core, next_frame):
    with Microscope(core) as microscope:
        microscope.start_live()
        frames = [next_frame(microscope)]
        core.stopSequenceAcquisition()
        with pytest.raises(MicroscopeError, match="stopped"):
            next_frame(microscope, frames.append)
        assert len(frames) <= min(2, core.getRemainingImageCount())


def test_live_is_not_starved_by_an_owner_who_takes_every_frame_at_once(core, next_frame):
    taken, done = [], threading.Event()

    def drain():
        while not done.wait(0.0002):
            while core.getRemainingImageCount():
                taken.append(int(core.popNextImageAndMD(fix=False)[1]["ImageNumber"]))

    core.startContinuousSequenceAcquisition()
    owner = threading.Thread(target=drain)
    owner.start()
    try:
        with Microscope(core) as microscope:
            microscope.start_live()
            for _ in range(5):
                next_frame(microscope)
            assert microscope.snap().rgb.shape == (600, 800, 3)
    finally:
        done.set()
        owner.join()
        core.stopSequenceAcquisition()
    assert taken == list(range(len(taken)))


def test_a_camera_that_runs_but_sends_nothing_is_given_up(demo, next_frame, monkeypatch):
    monkeypatch.setattr(acquisition, "SILENCE_S", 0.1)
    monkeypatch.setattr(demo.core, "getRemainingImageCount", lambda: 0)
    demo.start_live()
    with pytest.raises(DeviceError, match="stopped sending frames"):
        next_frame(demo)
    assert not demo.core.isSequenceRunning()


def test_live_frames_carry_the_stages_position_and_never_wait_for_it(
    smear, next_frame, monkeypatch
):
    smear.stage.move_to(40, 50)
    smear.start_live()
    next_frame(smear, lambda frame: frame.stage_position_um == (40, 50))
    asked, answer = threading.Event(), threading.Event()

    def hang(_):
        asked.set()
        answer.wait(60)
        raise TimeoutError("Serial command timed out")

    monkeypatch.setattr(devices.SmearStage, "get_position_um", hang)
    assert asked.wait(60)
    for _ in range(3):
        next_frame(smear)
    answer.set()
    for _ in range(10):
        next_frame(smear, lambda frame: frame.stage_position_um is None)
    assert smear.snap().stage_position_um is None
    (notice,) = smear.notices
    assert notice.startswith("The stage failed (Serial command timed out)")
