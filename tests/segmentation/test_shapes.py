import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import ndimage

from napari_wbc.segmentation import shapes
from napari_wbc.segmentation.cells.bands import label_in_bands
from napari_wbc.segmentation.threads import in_parallel
from napari_wbc.segmentation.windows import Window

quick = settings(max_examples=60, deadline=None, derandomize=True, database=None)
masks = st.builds(
    lambda seed, shape, share: shapes.as_mask(np.random.default_rng(seed).random(shape) < share),
    st.integers(0, 999),
    st.tuples(st.integers(1, 40), st.integers(1, 40)),
    st.floats(0, 1),
)


@quick
@given(masks)
def test_connected_parts_and_holes_are_scipy_s(mask):
    expected, count = ndimage.label(mask, np.ones((3, 3)))
    ids, count_with_zero = shapes.components(mask)
    assert np.array_equal(ids, expected)
    assert count_with_zero == count + 1
    assert np.array_equal(shapes.fill_holes(mask), ndimage.binary_fill_holes(mask))


def test_only_small_round_holes_are_filled_when_asked():
    mask = np.ones((30, 60), np.uint8)
    mask[3:8, 3:8] = mask[12, 3:28] = mask[5:25, 35:55] = 0
    filled = shapes.fill_holes(mask, max_area_px=100, min_roundness=0.6)
    assert filled[[5, 12, 15], [5, 15, 45]].tolist() == [1, 0, 0]


def test_a_large_frame_is_shrunk_without_being_moved():
    rows, cols = np.indices((900, 1200))
    rgb = np.dstack([rows / 4, cols / 5, 0 * rows + 7]).round().astype(np.uint8)
    window = Window.whole(rgb.shape, 0.23)
    places = window.in_frame(np.indices(window.shape).reshape(2, -1).T)
    errors = (
        window.sample(rgb, average=True).reshape(-1, 3) - np.c_[places / (4, 5), [7] * len(places)]
    )
    assert np.abs(errors).max() < 1
    assert np.abs(errors.mean(axis=0)).max() < 0.15


def test_work_that_is_shared_out_comes_back_in_order():
    sizes = range(0, 50000, 1000)
    assert in_parallel(lambda size: np.arange(size).size, sizes, 1) == list(sizes)


def test_an_image_labelled_in_bands_has_the_same_regions():
    mask = shapes.as_mask(np.random.default_rng(0).random((1200, 1200)) < 0.2)
    whole, count = shapes.components(mask)
    banded = label_in_bands(lambda rows: shapes.components(mask[rows])[0], mask.shape, 48)
    assert banded.max() == count - 1
    assert np.array_equal(banded, whole)
