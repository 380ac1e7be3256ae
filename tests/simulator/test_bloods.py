import math

import cv2
import numpy as np
import pytest
from skimage.measure import label, regionprops

from napari_wbc.simulator import BLOODS, DebrisKind, Film, Slide

FIELD = (0, 0), (600, 800), 0.25


@pytest.mark.parametrize("blood", BLOODS)
def test_a_place_looks_the_same_whatever_was_seen_before(blood):
    film = Film(-20, 0)
    travelled = Slide(3, blood=blood, film=film)
    travelled.render((-170, 90), (40, 40), 0.5)
    view = (-30, 0), (160, 160), 0.5
    assert np.array_equal(travelled.render(*view), Slide(3, blood=blood, film=film).render(*view))


def test_anemic_red_cells_are_small_unequal_and_pale():
    def measure(blood):
        slide = Slide(blood=blood)
        regions = regionprops(slide.truth(*FIELD).rbc, slide.render(*FIELD)[..., 1])
        sizes = np.percentile([r.equivalent_diameter_area * 0.25 for r in regions], [25, 50, 75])
        return (
            sizes[1],
            (sizes[2] - sizes[0]) / sizes[1],
            np.mean([r.intensity_mean for r in regions]),
        )

    (size, spread, light), (_, normal_spread, normal_light) = measure("anemia"), measure("normal")
    assert size == pytest.approx(6, abs=0.3)
    assert spread > 1.3 * normal_spread
    assert light > normal_light + 10


def test_rouleaux_are_long_stacks():
    rbc = Slide(blood="rouleaux").truth(*FIELD).rbc
    stacks = regionprops(label(rbc > 0))
    assert 4 < rbc.max() / len(stacks) < 9
    assert np.median([stack.axis_major_length / stack.axis_minor_length for stack in stacks]) > 1.7


def test_leukopenia_has_one_white_cell_in_fifty_fields_and_debris_in_most():
    slide, field_um2 = Slide(blood="leukopenia"), 1152 * 864 * 0.11**2
    fields = math.pi * 5000**2 / field_um2
    assert fields / len(slide.white_cells_near((0, 0), 5000)) == pytest.approx(50, rel=0.2)
    debris = slide.truth((0, 0), (150, 150), 4).debris
    assert len(debris) / (600**2 / field_um2) == pytest.approx(2, rel=0.3)
    assert {piece.kind for piece in debris} == set(DebrisKind)
    for piece in debris[:12]:
        view = piece.position_um, (60, 60), 0.15
        assert slide.render(*view)[..., 1].min() < 125  # Darker than any red cell.


def test_in_leukemia_white_cells_touch_outnumber_the_red_and_include_blasts():
    slide = Slide(blood="leukemia")
    truth = slide.truth(*FIELD)
    assert len(truth.cells) > 1.2 * truth.rbc.max()
    cells = slide.white_cells_near((0, 0), 250)
    assert np.mean([cell.cell_type == "blast" for cell in cells]) == pytest.approx(0.4, abs=0.08)
    xy = np.array([complex(*cell.position_um) for cell in cells])
    radii = np.array([cell.diameter_um / 2 for cell in cells])
    nearest = np.sort(np.abs(xy - xy[:, None]) / (radii + radii[:, None]), axis=1)[:, 1]
    assert nearest.min() > 0.9
    assert np.mean(nearest < 1) > 0.7


def test_a_film_goes_from_heaps_through_a_monolayer_to_bare_glass():
    slide = Slide(film=Film(thick_before_um=-300, empty_after_um=300))
    thick, thin, empty = (slide.truth((x, 0), (200, 200), 0.5) for x in (-600, 0, 600))
    assert (thick.rbc > 0).mean() > 0.8
    assert np.array_equal(thin.rbc, Slide().truth((0, 0), (200, 200), 0.5).rbc)
    assert (empty.cells, empty.rbc.max()) == ((), 0)
    assert slide.render((600, 0), (200, 200), 0.5)[..., 1].min() > 195


def test_motion_smears_the_picture_along_its_direction_without_moving_it():
    slide, view = Slide(), ((0, 0), (200, 200), 0.2)
    still = slide.render(*view)
    for motion_um, box in (((3, 0), (15, 1)), ((0, -3), (1, 15))):
        difference = cv2.absdiff(slide.render(*view, motion_um=motion_um), cv2.blur(still, box))
        assert difference[10:-10, 10:-10].mean() < 2
