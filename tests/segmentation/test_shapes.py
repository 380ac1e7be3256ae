import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import ndimage

from napari_wbc.segmentation import shapes
from napari_wbc.segmentation.cells.bands import label_in_bands
from napari_wbc.segmentation.cells.ring_votes import ring_votes
from napari_wbc.segmentation.runs import painted, runs_of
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


@quick
@given(masks)
def test_an_image_comes_back_from_its_runs(mask):
    ids = mask * np.random.default_rng(0).integers(1, 4, mask.shape, np.int32)
    assert np.array_equal(painted(runs_of(ids), ids.shape), ids)
    assert shapes.areas(ids, 4).tolist() == [0, *np.bincount(ids.ravel(), minlength=4)[1:]]


@quick
@given(masks, st.integers(1, 6))
def test_a_peak_is_the_first_of_the_highest_within_reach(mask, reach):
    height = shapes.depth(mask)
    ranks = height.astype(float) - 1e-7 * np.arange(mask.size).reshape(mask.shape)
    highest = ranks == ndimage.maximum_filter(ranks, 2 * reach + 1, mode="nearest")
    assert np.array_equal(shapes.peaks(height, reach, 1), np.argwhere(highest & (height >= 1)))


@quick
@given(masks)
def test_the_flood_gives_each_pixel_a_nearest_marker(mask):
    markers = np.zeros(mask.shape, np.int32)
    markers.flat[::7] = 1 + np.arange(markers.flat[::7].size) % 3
    ids, waiting = shapes.watershed(markers, mask), mask > 0
    assert not ids[~waiting].any()
    floods = np.array([(markers == label) & waiting for label in (1, 2, 3)])
    while (new := floods.any(axis=0) & waiting).any():
        assert ids[new].all()
        assert floods[(ids[new] - 1, *np.nonzero(new))].all()
        waiting &= ~new
        floods = np.array([ndimage.binary_dilation(flood) & (mask > 0) for flood in floods])
    assert not ids[waiting].any()


def test_a_red_cell_s_middle_wins_most_of_a_ring_s_votes_wherever_it_lies():
    rows, cols = np.indices((60, 90))
    for middle in ((10, 10), (30, 47), (49, 79)):
        cell = np.hypot(rows - middle[0], cols - middle[1]) <= 7.5
        votes = ring_votes(cell.astype(np.float32))
        assert np.unravel_index(votes.argmax(), votes.shape) == middle
        assert 0.7 < votes.max() <= 1


def test_an_image_labelled_in_bands_has_the_same_regions():
    mask = shapes.as_mask(np.random.default_rng(0).random((1200, 1200)) < 0.2)
    whole, count = shapes.components(mask)
    banded = label_in_bands(lambda rows: shapes.components(mask[rows])[0], mask.shape, 48)
    assert banded.max() == count - 1
    assert np.array_equal(banded, whole)
