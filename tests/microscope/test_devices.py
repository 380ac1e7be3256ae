import math
import threading
import time

import cv2
import numpy as np
import pytest
from PIL import Image
from pymmcore_plus.experimental.unicore import UniMMCore

from napari_wbc.microscope import IMAGE_FOLDER, SIMULATED_SMEAR, Microscope, acquisition, specimens
from napari_wbc.simulator import STAINS, Slide


def sharpness(rgb):
    return cv2.Laplacian(cv2.GaussianBlur(rgb, (0, 0), 1.5), cv2.CV_32F).std()


def difference(first, second):
    return np.abs(first.astype(int) - second).mean()


@pytest.fixture
def images(tmp_path):
    rng = np.random.default_rng(0)
    images = [rng.integers(0, 256, (40 + 7 * n, 90 - 9 * n, 3), np.uint8) for n in range(3)]
    for name, image in zip(("1.png", "2.png", "10.png"), images, strict=True):
        Image.fromarray(image).save(tmp_path / name)
    return images


def test_the_first_frame_is_of_the_slide_with_a_white_cell_in_the_middle(smear):
    frame = smear.snap()
    view = frame.stage_position_um, frame.rgb.shape[:2], frame.pixel_size_um
    truth = Slide().truth(*view)
    middle = view[1][0] // 2, view[1][1] // 2
    assert truth.nucleus[middle] or truth.cytoplasm[middle]
    assert difference(frame.rgb, Slide().render(*view)) < 3


def test_it_roams_until_the_stage_is_taken_and_again_when_asked(smear, next_frame):
    core = smear.core
    start = core.getXYPosition()
    smear.start_live()
    next_frame(smear, lambda _: core.getXYPosition() != start)
    smear.simulation.step(1, 0)
    held = core.getXYPosition()
    for _ in range(5):
        next_frame(smear)
    assert (core.getXYPosition(), smear.state().simulation.roaming) == (held, False)
    smear.simulation.set_roaming(True)
    next_frame(smear, lambda _: core.getXYPosition() != held)


def test_roaming_glides_past_well_over_100_white_cells_in_two_minutes():
    stage, track = specimens.SlideOnStage(), []
    for _ in range(120 * 10):
        stage.roam(1 / 10)
        track.append(stage.position_um)
    assert np.hypot(*np.diff(track, axis=0).T).max() < 15
    assert len({cell for at in track[::2] for cell in stage.slide.white_cells_near(at, 38)}) > 125


def test_a_flawed_stand_turns_the_picture_lags_the_motors_and_tilts_the_slide(smear):
    first, core = smear.snap(), smear.core
    for name, value in {"TurnDeg": 90, "Mirrored": 1}.items():
        core.setProperty("Camera", name, value)
    across = first.rgb[:, 144:-144].transpose(1, 0, 2)[::-1, ::-1]
    assert difference(smear.snap().rgb[:, 144:-144], across) < 5
    for name, value in {"TurnDeg": 0, "Mirrored": 0, "BacklashUm": 8}.items():
        core.setProperty("Camera", name, value)
    core.setRelativeXYPosition(3.9, 0)
    assert difference(smear.snap().rgb, first.rgb) < 3
    core.setProperty("Camera", "TiltXUmPerMm", 10)
    core.setRelativeXYPosition(300, 0)
    assert sharpness(smear.snap().rgb) < 0.8 * sharpness(first.rgb)
    core.setPosition(3)
    assert sharpness(smear.snap().rgb) > 0.8 * sharpness(first.rgb)


def test_a_step_right_and_down_shows_what_lies_there(smear):
    before = smear.snap()
    smear.simulation.step(2, 1)
    after = smear.snap()
    grey = (frame.rgb[..., 1].astype(np.float32) for frame in (after, before))
    shift_px, _ = cv2.phaseCorrelate(*grey)
    assert math.dist(shift_px, np.array([0.1, 0.05]) * after.rgb.shape[1]) < 1.5


def test_focus_exposure_objective_and_stain_act_on_the_picture(smear):
    first = smear.snap()
    smear.simulation.set_focus(2)
    assert sharpness(smear.snap().rgb) < 0.8 * sharpness(first.rgb)
    smear.simulation.step_focus(-8)
    assert difference(smear.snap().rgb, first.rgb) < 3
    smear.set_exposure(2)
    assert smear.snap().rgb.mean() < 0.8 * first.rgb.mean()
    smear.set_exposure(4)
    smear.set_objective("50x")
    stain = list(STAINS)[-1]
    smear.simulation.set_stain(stain)
    expected = Slide(stain=stain).render(first.stage_position_um, first.rgb.shape[:2], 0.22)
    assert difference(smear.snap().rgb, expected) < 3


def test_any_unicore_can_drive_the_devices_and_each_has_its_own_slide(smear):
    untouched = smear.snap()
    core = UniMMCore()
    core.loadSystemConfiguration(SIMULATED_SMEAR)
    with Microscope(core, borrowed=False):
        core.setXYPosition(500, 500)
        core.setOriginXY()
        core.setRelativeXYPosition(10, 20)
        assert core.getXYPosition() == (10, 20)
        assert difference(core.snap(), Slide().render((510, 520), (864, 1152), 0.11)) < 3
    assert smear.snap().stage_position_um == untouched.stage_position_um


def test_a_folder_is_shown_pixel_for_pixel_round_and_round(
    tmp_path, images, next_frame, monkeypatch
):
    monkeypatch.setattr(specimens, "IMAGE_S", 0.05)
    with Microscope.load(IMAGE_FOLDER, folder=tmp_path) as microscope:
        microscope.start_live()
        for image in (*images, images[0]):
            frame = next_frame(microscope, lambda f, image=image: f.rgb.shape == image.shape)
            assert np.array_equal(frame.rgb, image)
            assert frame.pixel_size_um is None


def test_steps_pick_a_folders_images_and_a_bad_file_is_named(tmp_path, images):
    (tmp_path / "3.png").write_text("no image")
    with Microscope.load(IMAGE_FOLDER, folder=tmp_path) as microscope:
        microscope.simulation.step(-1, 0)
        assert microscope.caption() == "Image 4 of 4: 10.png"
        assert np.array_equal(microscope.snap().rgb, images[2])
        microscope.simulation.step(0, -1)
        assert "3.png" in microscope.caption()
        assert not microscope.snap().rgb.any()


def test_a_folder_with_no_images_is_refused(tmp_path):
    with pytest.raises(ValueError, match="There are no images in"):
        Microscope.load(IMAGE_FOLDER, folder=tmp_path)


@pytest.fixture
def slow_first_frame(monkeypatch):
    """As in crowded blood at low power. Lists the threads that draw, once they begin."""
    draw, threads = specimens.SlideOnStage.picture, []

    def picture(slide, exposure):
        rgb = draw(slide, exposure)
        threads.append(threading.current_thread())
        time.sleep(2.5 if len(threads) == 1 else 0)
        return rgb

    monkeypatch.setattr(specimens.SlideOnStage, "picture", picture)
    return threads


@pytest.mark.parametrize("end", [Microscope.close, lambda smear: smear.set_objective("40x")])
def test_a_slow_frame_does_not_outlive_its_acquisition(slow_first_frame, smear, end):
    smear.start_live()
    while not slow_first_frame:
        time.sleep(0.01)
    end(smear)
    assert not slow_first_frame[0].is_alive()


def test_a_slow_frame_is_not_blamed_on_a_cable(slow_first_frame, smear, next_frame, monkeypatch):
    monkeypatch.setattr(acquisition, "SILENCE_S", 0.1)
    smear.start_live()
    assert next_frame(smear).rgb.shape[:2] == specimens.SENSOR_SHAPE
