from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from napari_wbc.io.setups import Calibration, Colors, Setup, SetupStore
from napari_wbc.microscope import DEMO_CAMERA, Microscope

SHAPE = (4, 6)
FLAT = np.arange(72, dtype=np.uint16).reshape(*SHAPE, 3)


@settings(derandomize=True, max_examples=25, deadline=None)
@given(st.text(), st.sampled_from(Colors), st.floats(0.005, 20), st.floats(0.01, 1e4))
def test_a_set_up_comes_back_as_it_was_saved(name, colors, pixel_size_um, exposure_ms):
    calibrations = (Calibration(name, SHAPE, pixel_size_um, "abc"),)
    setup = Setup(colors, name, {name: exposure_ms}, calibrations, ((0, 1), (1, 0)), False)
    SetupStore(name, name).save(setup, {"abc": FLAT})
    loaded, flat_fields = SetupStore(name, name).load()
    assert loaded == setup
    assert np.array_equal(flat_fields["abc"], FLAT)


def test_namesakes_are_kept_apart_and_an_unused_flat_field_is_deleted():
    store = SetupStore("scope", "one")
    store.save(Setup(calibrations=(Calibration("", SHAPE, None, "abc"),)), {"abc": FLAT})
    assert SetupStore("scope", "two").load() == (Setup(), {})
    store.save(Setup(), {})
    assert [path.name for path in store.folder.iterdir()] == ["setup.json"]


@pytest.mark.parametrize(
    "text",
    [
        "",
        "[]",
        '{"format": 2}',
        '{"format": 1, "colors": "CMY"}',
        '{"format": 1, "calibrations": [{"objective": "", "shape": [4, 6], "pixel_size_um": 0}]}',
    ],
)
def test_a_damaged_set_up_gets_a_sentence(text):
    store = SetupStore("scope", "one")
    store.folder.mkdir(parents=True)
    (store.folder / "setup.json").write_text(text)
    with pytest.raises(ValueError, match=r"setup\.json.*mend the file"):
        store.load()


def test_one_pixel_size_gives_the_other_objectives_theirs_at_that_frame_size():
    setup = Setup().calibrated(Calibration("UPlanFLN 100X/1.3", SHAPE, 0.1))
    assert setup.pixel_size_um("40x", SHAPE) == pytest.approx(0.25)
    assert setup.pixel_size_um("40x", (2, 3)) is None
    assert setup.pixel_size_um("Position 3", SHAPE) is None
    assert setup.calibrated(Calibration("40x", SHAPE, 0.26)).pixel_size_um("40x", SHAPE) == 0.26


def test_a_set_up_that_cannot_be_read_is_never_replaced():
    store = SetupStore("scope", "one")
    store.folder.mkdir(parents=True)
    (store.folder / "setup.json").write_text('{"format": 2}')
    with Microscope.load(DEMO_CAMERA) as scope:
        scope.remember_in(store)
        scope.set_pixel_size(0.1)
        assert scope.snap().pixel_size_um == 0.1
        assert "no change to the set-up is saved" in scope.notices.pop()
    assert (store.folder / "setup.json").read_text() == '{"format": 2}'


def test_a_lost_flat_field_is_named_and_costs_no_pixel_size():
    store = SetupStore("scope", "one")
    store.save(Setup(calibrations=(Calibration("100x", (600, 800), 0.1, "lost"),)), {})
    with Microscope.load(DEMO_CAMERA) as scope:
        scope.remember_in(store)
        scope.set_exposure(3)
        assert list(scope.notices) == ["The flat field of 100x cannot be read; take it again."]
        assert (scope.snap().pixel_size_um, scope.state().has_flat_field) == (0.1, False)
    assert store.load()[0].pixel_size_um("100x", (600, 800)) == 0.1


def test_a_white_balance_applies_only_to_the_color_order_that_it_was_taken_in():
    with Microscope.load(DEMO_CAMERA) as scope:
        scope.set_flat_field(np.full((600, 800, 3), (0, 4096, 4096), np.uint16))
        for colors, applies in ((Colors.BGR, False), (Colors.RGB, True)):
            scope.change_setup(replace(scope.setup, colors=colors))
            assert scope.state().has_flat_field == applies
            assert scope.snap().rgb[..., 0].any() != applies
