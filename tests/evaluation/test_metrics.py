import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis.extra.numpy import arrays

from napari_wbc.evaluation.metrics import Mean, Share, dice, outline_errors


def test_the_area_errors_of_two_rectangles(paint):
    # D = 8 × 10 right, Q = 2 × 10 missed, U = 4 × 10 extra.
    found, true = paint([(12, 10, 24, 20)]) > 0, paint([(10, 10, 20, 20)]) > 0
    errors = outline_errors(found, true)
    assert dice(found, true) == 160 / 220
    assert (errors.over_rate, errors.under_rate, errors.error_rate) == (20 / 120, 40 / 120, 60 / 80)
    assert errors.hausdorff_px == 4


def test_the_distances_between_two_concentric_squares(paint):
    # Each of the 8 inner outline pixels is 1 from the outer outline. Of its 16, the corners are √2.
    errors = outline_errors(paint([(11, 11, 14, 14)]) > 0, paint([(10, 10, 15, 15)]) > 0)
    assert errors.hausdorff_px == pytest.approx(math.sqrt(2))
    assert errors.rde_px == pytest.approx((1 + math.sqrt((12 + 4 * 2) / 16)) / 2)


@settings(derandomize=True, max_examples=30, deadline=None)
@given(arrays(bool, (2, 6, 6)))
def test_the_metrics_agree_with_each_other(masks):
    masks[:, 3, 3] = True
    errors, swapped = outline_errors(*masks), outline_errors(*masks[::-1])
    assert dice(*masks) == pytest.approx(2 / (2 + errors.error_rate))
    assert errors.rde_px == swapped.rde_px <= errors.hausdorff_px + 1e-9
    assert errors.hausdorff_px == swapped.hausdorff_px


def test_figures_show_their_counts_and_none_is_made_of_nothing():
    assert (str(Share(2, 3)), str(Mean.of([0.5, 1]))) == ("66.7% (2/3)", "0.750 (n=2)")
    assert (str(Share.of([])), str(Mean.of([]))) == ("-", "-")
    assert np.isnan([Share.of([]).value, Mean.of([]).value]).all()
