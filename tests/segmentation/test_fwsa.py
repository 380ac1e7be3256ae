import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from napari_wbc.segmentation.papers import fwsa


def clouds(*centers, spread=(0.05, 0.02)):
    rng = np.random.default_rng(0)
    return np.vstack([rng.normal(center, spread, (100, 2)) for center in centers])


@settings(max_examples=25, deadline=None, derandomize=True, database=None)
@given(st.floats(-np.pi, np.pi))
def test_hue_is_an_angle(hue):
    points = clouds((hue, 0.5), (hue + 2, 0.5))
    points[:, 0] %= 2 * np.pi
    clusters, centers, _ = fwsa.cluster(points, np.ones(200), 2)
    assert clusters.tolist() == [0] * 100 + [1] * 100
    assert fwsa.turn(centers[:, 0] - (hue, hue + 2)) == pytest.approx([0, 0], abs=0.02)


@pytest.mark.parametrize(("other", "feature"), [((3, 0.2), 0), ((1, 0.8), 1)])
def test_the_feature_that_parts_the_clusters_gains_weight(other, feature):
    _, _, weights = fwsa.cluster(clouds((1, 0.2), other), np.ones(200), 2)
    # One update from ½, by w ← ½ (w + 1).
    assert weights[feature] == pytest.approx(0.75, abs=0.01)
    assert weights.sum() == pytest.approx(1)


def test_a_rare_color_gets_a_cluster_of_its_own():
    points = clouds((1, 0.05), (0, 0.2), (-1.5, 0.7))
    clusters, _, _ = fwsa.cluster(points, np.repeat([3000.0, 2000, 5], 100), 3)
    assert len(set(clusters[200:])) == 1
    assert clusters[200] not in clusters[:200]


def test_an_outlier_does_not_drag_a_center():
    _, centers, _ = fwsa.cluster(np.array([[1, 0.1], [1, 0.9]]), np.array([3.0, 1]), 1)
    assert centers[0] == pytest.approx([1, 0.1], abs=1e-3)
