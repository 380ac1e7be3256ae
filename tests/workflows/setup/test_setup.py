import math
import shutil

import numpy as np
import pytest

from napari_wbc.microscope import SIMULATED_SMEAR, MicroscopeError, specimens, turret
from napari_wbc.types import Frame
from napari_wbc.workflows.analysis import Analysis
from napari_wbc.workflows.counting.typed_in import typed_um
from napari_wbc.workflows.setup import exposure, light, scale
from napari_wbc.workflows.sources import SMEAR, Configuration


@pytest.fixture
def smear():
    with SMEAR.open() as microscope:
        microscope.simulation.set_roaming(False)
        yield microscope


@pytest.mark.parametrize(("lamp", "start_ms"), [(3, 200), (3, 0.1), (20, 10)])
def test_automatic_exposure_makes_the_glass_bright_but_not_white(smear, lamp, start_ms):
    smear.core.setProperty("Camera", "Lamp", lamp)
    smear.set_exposure(start_ms)
    list(exposure.auto_exposure(smear))
    assert 215 <= exposure.glass_level(smear.snap().rgb) <= 235
    assert smear.state().exposure_ms <= exposure.MAX_MOVING_MS


@pytest.mark.parametrize(
    ("lamp", "words", "exposure_ms"),
    [(0.2, "times too dark; turn the lamp up", 5), (0, "black; .*rod", 5), (999, "lamp down", 0.1)],
)
def test_it_asks_for_the_lamp_in_place_of_a_long_exposure(smear, lamp, words, exposure_ms):
    smear.core.setProperty("Camera", "Lamp", lamp)
    with pytest.raises(MicroscopeError, match=words):
        list(exposure.auto_exposure(smear))
    assert smear.state().exposure_ms == exposure_ms


def test_a_camera_that_exposes_by_itself_is_named(smear, monkeypatch):
    picture = specimens.SlideOnStage.picture
    monkeypatch.setattr(specimens.SlideOnStage, "picture", lambda slide, _: picture(slide, 0.5))
    with pytest.raises(MicroscopeError, match="does not follow the exposure"):
        list(exposure.auto_exposure(smear))


def unevenness(frame):
    blocks = frame.rgb.reshape(12, 72, 12, 96, 3).mean(axis=(1, 3))
    return np.ptp(blocks)


def test_a_set_up_is_remembered_for_its_microscope_and_objective(smear, tmp_path):
    smear.core.setProperty("Camera", "EmptyAfterUm", -1000)
    smear.set_objective("60x")
    smear.set_exposure(2.5)
    smear.set_pixel_size(0.19)
    before = unevenness(smear.snap())
    list(light.from_empty_field(smear))
    smear.set_objective("40x")
    smear.set_exposure(1)
    with SMEAR.open() as again:
        again.core.setProperty("Camera", "EmptyAfterUm", -1000)
        state = again.state()
        assert (state.objective, state.exposure_ms, state.has_flat_field) == ("40x", 1, False)
        again.set_objective("60x")
        frame = again.snap()
        assert (again.state().exposure_ms, frame.pixel_size_um) == (2.5, 0.19)
        assert unevenness(frame) < 2 < 10 < before
    with Configuration(shutil.copy(SIMULATED_SMEAR, tmp_path / "other.cfg")).open() as other:
        assert (other.state().objective, other.setup.calibrations) == ("100x", ())


def test_a_motorised_turret_is_not_turned_by_opening(smear, monkeypatch):
    smear.set_objective("40x")
    monkeypatch.setattr(turret, "_STAND_INS", ())
    with SMEAR.open() as again:
        assert again.state().objective == "100x"


def test_a_set_up_that_cannot_be_saved_is_used_and_said(smear, home):
    (home / "microscopes").touch()
    smear.set_pixel_size(0.12)
    assert smear.snap().pixel_size_um == 0.12
    assert "cannot be saved" in smear.notices.pop()


@pytest.mark.parametrize("text", ["0.11", " 0,11 ", ".11", "0.11 µm", "0.11um/px", "110 nm"])
def test_a_length_is_read_as_people_type_it(text):
    assert typed_um(text) == pytest.approx(0.11)


@pytest.mark.parametrize("text", ["", "0", "-1", "nan", "1.2.3", "3 in"])
def test_what_is_no_length_is_refused(text):
    with pytest.raises(ValueError, match="is not a length"):
        typed_um(text)


def test_a_line_on_a_micrometer_gives_the_pixel_size():
    assert math.isclose(scale.pixel_size_from_line((10, 10), (310, 410), 50), 0.1)
    with pytest.raises(ValueError, match="as many marks"):
        scale.pixel_size_from_line((0, 0), (0, 30), 10)


@pytest.mark.parametrize(("true", "said"), [("40x", "100x"), ("100x", "50x"), ("60x", "100x")])
def test_a_turret_turned_in_silence_is_named_and_spoils_no_outline(smear, true, said):
    smear.set_objective(true)
    frame = smear.snap()
    honest = Analysis().segment(frame)
    assert scale.scale_warning(honest, smear.state()) == ""
    smear.set_objective(said)
    result = Analysis().segment(Frame(frame.rgb, smear.state().pixel_size_um))
    assert f"fit the {true} objective, not the {said}" in scale.scale_warning(result, smear.state())
    assert result.segmentation.rbc_count == pytest.approx(honest.segmentation.rbc_count, rel=0.03)
    ours, right = (found.segmentation.nucleus > 0 for found in (result, honest))
    assert (ours & right).sum() > 0.9 * (ours | right).sum()
