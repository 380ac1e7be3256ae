import numpy as np
import pytest
from skimage.color import rgb2lab

import napari_wbc as wbc
from napari_wbc.evaluation import dice
from napari_wbc.segmentation.clustering import Histogram, kmeans
from napari_wbc.segmentation.survey.field import survey
from napari_wbc.segmentation.template import BUILT_IN
from napari_wbc.segmentation.transfer import Part, part_image
from napari_wbc.segmentation.windows import Window
from napari_wbc.simulator import STAINS

CASTS = [(1, 1, 1), (0.65, 1, 1), (1, 0.95, 0.55), (0.5, 0.5, 0.5)]


def cast(rgb, gains):
    return (rgb * gains).astype(np.uint8)


def clusters(rgb):
    field = survey(rgb)
    flat = field.glass.flatten(rgb, Window.whole(rgb.shape, 1))
    return part_image(flat, field.census.rbc_density)


@pytest.mark.parametrize("gains", CASTS)
@pytest.mark.parametrize("own_template", [False, True])
def test_each_cluster_gets_the_template_s_mean_and_deviation(field, gains, own_template):
    rgb = cast(field()[0], gains)
    template = wbc.Template.from_field(field(7, stain=list(STAINS)[1])[0]) if own_template else None
    lab, parts = rgb2lab(wbc.color_transfer(rgb, template=template)), clusters(rgb)
    for part in Part:
        palette, colors = template or BUILT_IN, lab[parts == part]
        assert colors.mean(axis=0) == pytest.approx(palette.means[part], abs=1)
        assert colors.std(axis=0) == pytest.approx(palette.deviations[part], abs=1)


@pytest.mark.parametrize("gains", CASTS)
def test_the_transfer_makes_no_nucleus_where_there_is_none(drawing, red_field, gains):
    lab = rgb2lab(wbc.color_transfer(cast(drawing(), gains)))
    assert lab[..., 0].min() > 50
    assert wbc.segment(wbc.color_transfer(cast(red_field(), gains)), method="kmeans").cells == ()


@pytest.mark.parametrize("gains", CASTS[1:])
def test_a_cast_does_not_change_the_layers(field, gains):
    rgb = field()[0]
    clean, tinted = (wbc.segment(image, method="kmeans") for image in (rgb, cast(rgb, gains)))
    for layer in ("nucleus", "cytoplasm", "rbc"):
        assert dice(getattr(clean, layer) > 0, getattr(tinted, layer) > 0) > 0.93


def test_what_is_no_smear_keeps_its_colours():
    blank = np.full((64, 64, 3), (200, 210, 190), np.uint8)
    assert np.array_equal(wbc.color_transfer(blank), blank)


@pytest.mark.parametrize("function", [wbc.segment, wbc.color_transfer])
def test_an_unfit_template_is_refused(field, red_field, function):
    rgb = field()[0]
    with pytest.raises(ValueError, match="template shows no white cell"):
        function(rgb, template=red_field())
    with pytest.raises(ValueError, match="template is unfit: the field is black"):
        function(rgb, template=np.zeros_like(rgb))
    with pytest.raises(ValueError, match="template is unfit: the image is grey"):
        function(rgb, template=rgb[..., 0])


def test_a_template_of_one_s_own_segments_as_well(field):
    rgb, truth = field()
    result = wbc.segment(rgb, template=field(7, stain=list(STAINS)[1])[0], method="kmeans")
    assert dice(result.nucleus > 0, truth.nucleus > 0) > 0.85
    assert dice(result.rbc > 0, truth.rbc > 0) > 0.92


def test_kmeans_on_the_histogram_equals_kmeans_on_its_pixels():
    rgb = np.random.default_rng(0).integers(0, 8, (40, 40, 3), np.uint8) * 32 + 4
    seeds = np.array([[30, 20, 50], [120, 140, 110], [230, 200, 210]], np.float32)
    histogram = Histogram.of(rgb)
    by_bin, centers = kmeans(histogram.colors[0].astype("f4"), histogram.counts, seeds)
    by_pixel, expected = kmeans(rgb.reshape(-1, 3).astype("f4"), np.ones(1600, "f4"), seeds)
    assert centers == pytest.approx(expected, abs=1e-2)
    assert np.array_equal(histogram.look_up(by_bin).ravel(), by_pixel)
