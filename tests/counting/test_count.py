"""`count`: each physical cell once, from films and from still images."""

import math
import pickle

import cv2
import numpy as np
import pytest
from films import film
from hypothesis import given, settings
from hypothesis import strategies as st
from slides import SimulatedSlide, TiledSlide

import napari_wbc as wbc
from napari_wbc.counting.api import count
from napari_wbc.counting.counter import Counter
from napari_wbc.counting.details import Details, Refusal
from napari_wbc.counting.differential import Differential
from napari_wbc.evaluation import read_labeled
from napari_wbc.simulator import Film, Slide

SLIDE, SHAPE, PIXEL_UM = Slide(seed=3), (400, 520), 0.16
WIDTH_UM = SHAPE[1] * PIXEL_UM


def lone_cells(slide=SLIDE):
    """Those with no other white cell within a field."""
    near = slide.white_cells_near((0, 0), 900)
    return [cell for cell in near if len(slide.white_cells_near(cell.position_um, 85)) == 1]


LONE = lone_cells()


def field(cell, right_um=0.0, down_um=0.0, pixel_um=PIXEL_UM, **options):
    x, y = cell.position_um
    return SLIDE.render((x + right_um, y + down_um), SHAPE, pixel_um, **options)


@pytest.mark.parametrize(
    ("blood", "cells", "shape"),
    [("normal", 12, (540, 720)), ("rouleaux", 8, (540, 720)), ("anemia", 4, (380, 460))],
)
def test_a_hand_like_track_counts_every_cell_once(blood, cells, shape):
    for take in film(SimulatedSlide(blood, cells), shape, rates=[7]).values():
        score = take.score()
        assert score.owed >= cells / 2
        assert score.faults == []


def test_a_slide_tiled_from_real_images_is_counted_once(data):
    for take in film(TiledSlide(data, "pbc", most=30), (560, 740), rates=[7]).values():
        score = take.score()
        assert score.counted == score.owed >= 20
        assert score.twice == 0


@settings(max_examples=15, deadline=None, derandomize=True)
@given(
    st.sampled_from(LONE[:8]), st.lists(st.tuples(*[st.floats(-1, 1)] * 2), min_size=2, max_size=3)
)
def test_stills_that_share_a_cell_count_it_once(cell, places):
    room_um = np.multiply(SHAPE[::-1], PIXEL_UM / 2) - cell.diameter_um / 2 - 1.5
    stills = [field(cell, *(room_um * place), noise_seed=i) for i, place in enumerate(places)]
    assert [found.cell_type for found in count(stills).cells] == [cell.cell_type]


def test_stills_are_matched_in_any_order_lamp_and_objective():
    first = [field(cell) for cell in LONE[:6]]
    again = [field(cell, 9, -7, exposure=0.6, noise_seed=1) for cell in LONE[5::-1]]
    closer = [field(cell, -5, 3, pixel_um=0.1) for cell in LONE[:6]]
    assert len(count(first + again + closer).cells) == 6


def test_copies_of_one_cell_among_other_red_cells_are_not_merged():
    cell = LONE[0]
    truth = SLIDE.truth(cell.position_um, SHAPE, PIXEL_UM)
    body = cv2.dilate(np.uint8((truth.nucleus | truth.cytoplasm) > 0), np.ones((25, 25))) > 0
    others = [other for other in LONE[1:] if other.diameter_um <= cell.diameter_um + 1][:5]
    stills = [np.where(body[..., None], field(cell), field(other)) for other in others]
    assert len(count(stills).cells) == len(stills) == 5


# Three of jtsc's cells were photographed twice.
@pytest.mark.parametrize(("name", "repeats"), [("jtsc", 3), ("pbc", 0)])
def test_look_alikes_in_single_cell_images_are_not_merged(data, name, repeats):
    typed = [i for i in read_labeled(data / name) if name == "jtsc" or i.cell_type == "lymphocyte"]
    images = [wbc.read_image(image.path) for image in typed]
    alone = sum(len(count([image]).cells) for image in images)
    assert len(count(images + images[:10]).cells) == alone - repeats
    assert alone >= 0.9 * len(images)


def test_a_cell_is_counted_from_its_sharpest_whole_view():
    cell = LONE[0]
    views = [field(cell, defocus_um=d, noise_seed=i) for i, d in enumerate([1.2, 0.8, 0, 0.8])]
    cut = field(cell, right_um=WIDTH_UM / 2)
    (counted,) = count([cut, *views, cut]).cells
    assert counted.view.cell.blur == wbc.segment(views[2]).cells[0].blur
    assert counted.view.picture.shape[:2] == counted.view.mask.shape
    assert set(np.unique(counted.view.mask)) == {0, 1, 2}
    assert len(pickle.dumps(counted)) < 80_000


def test_a_cell_that_is_never_whole_is_not_counted():
    assert count([field(LONE[0], right_um=WIDTH_UM / 2)]).cells == ()


def piled():
    thick = Slide(seed=3, film=Film(1e4, 2e4))
    return thick.render(LONE[0].position_um, SHAPE, PIXEL_UM)


def test_the_thickness_limit_can_be_overridden_and_the_record_says_so():
    counter, frame = Counter(Differential()), wbc.Frame(piled())
    assert counter.see(frame, wbc.segment(frame)).thickness > 1
    assert not counter.differential.details.thick_allowed
    counter.allow_thick = True
    assert counter.see(frame, wbc.segment(frame)).counted
    assert counter.differential.details.thick_allowed


@pytest.mark.parametrize(
    ("image", "refusal"),
    [
        (lambda: cv2.GaussianBlur(field(LONE[0]), (0, 0), 10), Refusal.BLURRED),
        (lambda: cv2.blur(field(LONE[0]), (70, 1)), Refusal.BLURRED),
        (lambda: np.full((*SHAPE, 3), 220, np.uint8), Refusal.BLANK),
        (lambda: np.zeros((*SHAPE, 3), np.uint8), Refusal.BLANK),
        (lambda: np.zeros((3, 2, 3), np.uint8), Refusal.BLANK),
        (piled, Refusal.THICK),
        (lambda: field(LONE[0], pixel_um=0.5), Refusal.LOW_POWER),
    ],
)
def test_an_unfit_field_counts_nothing_and_is_recorded(image, refusal):
    differential = count([image()])
    assert differential.cells == ()
    assert differential.details.refused == ((refusal, 1),)


def test_it_stops_at_the_target_and_goes_on_when_that_is_raised():
    crowded = SLIDE.render((0, 0), (900, 1200), 0.27)
    whole = sum(not cell.cut_off for cell in wbc.segment(crowded).cells)
    differential = count([crowded], into=Differential(Details(target=3)))
    assert len(differential.cells) == 3 < whole
    differential.edit(target=None)
    assert len(count([crowded], into=differential).cells) == whole


def test_a_jump_in_a_film_is_a_gap_but_not_between_stills():
    images = [field(LONE[0]), field(LONE[1])]
    (gap,) = count(wbc.Frame(rgb, time_s=i / 4) for i, rgb in enumerate(images)).details.gaps
    assert math.isclose(gap.duration_s, 0.25)
    assert count(images).details.gaps == ()


def test_methods_that_do_not_type_count_cells_as_unsure():
    (cell,) = count([field(LONE[0])], method="kmeans").cells
    assert (cell.cell_type, cell.unsure) == ("unknown", True)


@pytest.mark.parametrize("frames", [field(LONE[0]), wbc.Frame(field(LONE[0])), "folder"])
def test_one_image_or_a_path_is_refused_with_a_sentence(frames):
    with pytest.raises(ValueError, match="many frames"):
        count(frames)


@pytest.mark.parametrize("radius_px", [200, 290])
def test_pictures_through_an_eyepiece_are_counted(radius_px):
    rows, cols = np.indices(SHAPE)
    disc = cv2.GaussianBlur(np.float32(np.hypot(rows - 200, cols - 260) < radius_px), (0, 0), 3)
    stills = [np.uint8(field(cell) * disc[..., None]) for cell in LONE[:5]]
    assert len(count(stills).cells) == 5


@pytest.mark.parametrize("degrees", [-9, 3, 6])
def test_a_still_that_is_turned_a_little_is_recognised(degrees):
    turn = cv2.getRotationMatrix2D((200, 150), degrees, 1)
    stills = [field(cell) for cell in LONE[:5]]
    turned = [
        cv2.warpAffine(rgb, turn, SHAPE[::-1], borderMode=cv2.BORDER_REFLECT) for rgb in stills
    ]
    assert len(count(stills + turned).cells) == 5


def test_a_field_is_kept_as_it_was_when_the_caller_reuses_its_array():
    buffer, differential, kept = np.empty((*SHAPE, 3), np.uint8), Differential(), []
    differential.field_seen.connect(lambda _, rgb: kept.append(rgb))
    count((np.add(field(cell), 0, out=buffer) for cell in LONE[:2]), into=differential)
    assert np.array_equal(kept[0], field(LONE[0]))


@pytest.mark.parametrize("deleted", [1, 2])
def test_deleting_one_of_a_double_count_does_not_lose_the_cell_when_they_merge(deleted):
    differential = count([field(LONE[0])])
    differential.add(differential[1].view)
    differential.delete([deleted])
    differential.withdraw(2, same_as=1)
    assert [cell.id for cell in differential.cells] == [1]


def test_undo_takes_back_the_cell_that_was_counted_last():
    view, differential = count([field(LONE[0])])[1].view, Differential()
    late, early = differential.add(view, nucleated=False), differential.add(view)
    differential.revise(late.id, view, nucleated=True)
    differential.undo()
    assert [cell.id for cell in differential.cells] == [early.id]


def test_a_signed_count_refuses_more_frames():
    differential = count([field(LONE[0])])
    differential.retype([1], "monocyte")
    differential.sign("A. Reader")
    with pytest.raises(ValueError, match="signed"):
        count([field(LONE[1])], into=differential)


def test_white_cells_with_no_red_cell_between_them_are_counted(data):
    slide = TiledSlide(data, "jtsc", seed=1)
    for middle in (4 + 7j, 4 + 14j, 9 + 5j, 9 + 11j):
        rgb = slide.picture(middle * slide.rbc_px, (440, 585), 1)
        assert len(count([rgb]).cells) >= 9
