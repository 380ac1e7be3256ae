import runpy

import numpy as np
import pytest

from napari_wbc import segment
from napari_wbc.evaluation import evaluate, read_labeled
from napari_wbc.microscope import MicroscopeError
from napari_wbc.microscope.flat_field import EmptyField, MovingSlide, corrected
from napari_wbc.simulator import Slide

SHAPE = (240, 320)


@pytest.fixture(scope="module")
def bench(pytestconfig):
    return runpy.run_path(str(pytestconfig.rootpath / "benchmarks" / "flat_field.py"))


def test_a_moving_smear_gives_even_white_glass_with_no_dust(bench):
    slide, glass = Slide(), MovingSlide()
    for step in range(400):
        if glass.seen < glass.views:
            glass.add(bench["spoiled"](slide.render((6 * step, 0), SHAPE, 0.275), step))
    assert glass.seen == glass.views
    bare = np.percentile(slide.render((0, 0), SHAPE, 0.275), 80, axis=(0, 1)) * np.ones((*SHAPE, 3))
    spoiled = bench["spoiled"](bare)
    flat = corrected(spoiled, glass.flat_field())
    assert spoiled.std() / spoiled.mean() > 0.2
    assert flat.std() / flat.mean() < 0.03


def test_a_slide_at_rest_or_going_to_and_fro_is_not_taken_for_glass():
    slide, glass = Slide(), MovingSlide()
    for seed in range(30):
        glass.add(slide.render((50 * (seed % 2), 0), SHAPE, 0.275, noise_seed=seed))
    assert glass.seen == 2


@pytest.mark.parametrize("defocus_um", [0, 6])
def test_cells_are_no_empty_field(defocus_um):
    with pytest.raises(MicroscopeError, match="cells in view"):
        EmptyField().add(Slide().render((0, 0), SHAPE, 0.275, defocus_um))


@pytest.mark.parametrize(("level", "words"), [(255, "saturated"), (20, "too dark")])
def test_badly_lit_glass_is_refused(level, words):
    glass = EmptyField(1)
    glass.add(np.full((*SHAPE, 3), level, np.uint8))
    with pytest.raises(MicroscopeError, match=words):
        glass.flat_field()


def test_a_black_surround_stays_black():
    view = np.full((*SHAPE, 3), 3, np.uint8)
    view[40:200, 60:260] = 200
    glass = EmptyField(1)
    glass.add(view)
    assert corrected(view, glass.flat_field())[:30].max() == 3


def test_set_up_brings_dice_back_on_real_images(bench, data):
    images = read_labeled(data / "bccd")
    dice = {}
    for name, change in bench["treatments"](data).items():
        scores = evaluate(images, lambda rgb, change=change: segment(change(rgb)))
        dice[name] = np.array([scores.dice(part).value for part in ("nucleus", "cytoplasm")])
    assert (dice["spoiled"] < dice["clean"] - 0.03).all()
    for name in ("empty field", "moving slide"):
        assert (dice[name] > dice["clean"] - 0.01).all()
