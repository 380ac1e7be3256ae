"""The live counter: what it warns of, what it asks, and what a person's decisions do to it."""

import itertools

import cv2
import numpy as np
import pytest

import napari_wbc as wbc
from napari_wbc.counting.counter import Counter
from napari_wbc.counting.differential import Differential
from napari_wbc.counting.views import view_at
from napari_wbc.simulator import Slide

SHAPE, PIXEL_UM, FRAME_S = (400, 520), 0.16, 1 / 7
SLIDE, OTHER = Slide(seed=3), Slide(seed=4)
BLANK = np.full((*SHAPE, 3), 220, np.uint8)


def lone(slide):
    near = slide.white_cells_near((0, 0), 1500)
    return [c.position_um for c in near if len(slide.white_cells_near(c.position_um, 100)) == 1]


HERE, THERE, ELSEWHERE = *lone(SLIDE)[:2], lone(OTHER)[0]


class Camera:
    def __init__(self, differential=None):
        self.differential = differential or Differential()
        self.counter = Counter(self.differential, live=True)
        self.time_s, self._seeds = 0.0, itertools.count()

    def show(self, rgb, segmentation=None, **options):
        self.time_s += FRAME_S
        frame = wbc.Frame(rgb, time_s=self.time_s)
        return self.counter.see(frame, segmentation or wbc.segment(frame), **options)

    def picture(self, place, right_um=0, slide=SLIDE, pixel_um=PIXEL_UM, **options):
        center = place[0] + right_um, place[1]
        return slide.render(center, SHAPE, pixel_um, noise_seed=next(self._seeds), **options)

    def look(self, *args, **options):
        return self.show(self.picture(*args, **options))

    def swap(self):
        self.look(HERE)
        self.show(BLANK)
        return self.look(ELSEWHERE, slide=OTHER)

    @property
    def count(self):
        return len(self.differential.cells)


@pytest.fixture
def camera():
    return Camera()


def test_a_slide_at_rest_adds_nothing(camera):
    assert camera.look(HERE).counted == (1,)
    rng, kept = np.random.default_rng(0), wbc.segment(camera.picture(HERE))
    for index in range(60):
        camera.time_s += 10 * (index % 2)
        rgb = camera.picture(HERE, rng.normal(0, 0.2))
        assert camera.show(rgb, kept if index % 3 else None).counted == ()
    assert (camera.count, len(camera.differential.landmarks)) == (1, 1)


def test_a_counted_cell_is_marked_where_it_lies(camera):
    camera.look(HERE)
    (mark,) = camera.look(HERE, right_um=16).marks
    assert mark.centroid == pytest.approx((200, 160), abs=5)


def test_a_swapped_slide_waits_for_an_answer(camera):
    assert camera.swap().asking
    assert all(camera.look(ELSEWHERE, x, slide=OTHER).asking for x in range(0, 20, 4))
    assert camera.count == 1
    camera.counter.same_slide()
    assert camera.look(ELSEWHERE, slide=OTHER).counted == (2,)


def test_a_cut_from_rest_to_another_slide_waits_too(camera):
    camera.look(HERE), camera.look(HERE)
    assert camera.look(ELSEWHERE, slide=OTHER).asking


def test_a_slide_swapped_during_a_pause_waits_too(camera):
    camera.look(HERE)
    camera.counter.paused = True
    camera.swap()
    camera.counter.paused = False
    assert camera.look(ELSEWHERE, slide=OTHER).asking
    assert camera.count == 1


@pytest.mark.parametrize("pixel_um", [PIXEL_UM, 0.2, 0.27, 0.1])
def test_a_landmark_found_again_answers_the_question_under_any_objective(camera, pixel_um):
    for right_um in range(0, 70, 12):
        camera.look(HERE, right_um)
    camera.show(BLANK)
    assert camera.look(ELSEWHERE, slide=OTHER).asking
    # No white cell shows here: the red cells alone are the landmark.
    assert not [camera.look(HERE, 66, pixel_um=pixel_um) for _ in range(4)][-1].asking
    before = camera.count
    for right_um in range(66, -1, -11):
        camera.look(HERE, right_um, pixel_um=pixel_um)
    assert camera.count == before


def test_a_flick_of_the_stage_warns_and_is_recorded_but_asks_nothing(camera):
    camera.look(HERE), camera.look(HERE, 10)
    assert camera.show(cv2.blur(camera.picture(HERE, 200), (90, 1))).missing_slide
    landed = camera.look(THERE)
    assert (landed.asking, landed.counted) == (False, (2,))
    assert not camera.look(THERE).missing_slide
    (gap,) = camera.differential.details.gaps
    assert gap.duration_s == pytest.approx(2 * FRAME_S)


def test_moving_on_out_of_focus_warns_but_refocusing_at_rest_does_not(camera):
    camera.look(HERE)

    def blurred(right_um, sigma_px=9):
        return camera.show(cv2.GaussianBlur(camera.picture(HERE, right_um), (0, 0), sigma_px))

    assert not any(blurred(0, sigma_px).missing_slide for sigma_px in (9, 14, 20, 14, 9))
    assert not camera.look(HERE).missing_slide
    assert camera.differential.details.gaps == ()
    assert any(blurred(right_um).missing_slide for right_um in range(0, 100, 15))


@pytest.mark.parametrize("repeats", [False, True])
def test_a_camera_that_stops_or_repeats_itself_warns_within_two_seconds(camera, repeats):
    rgb = camera.picture(HERE)
    camera.show(rgb)
    assert camera.counter.check_camera(camera.time_s + 0.5) is None
    if repeats:
        warning = [camera.show(rgb) for _ in range(12)][-1]
    else:
        camera.time_s += 12 * FRAME_S
        warning = camera.counter.check_camera(camera.time_s)
    assert warning.missing_slide
    assert not camera.look(HERE).missing_slide
    (gap,) = camera.differential.details.gaps
    assert gap.duration_s == pytest.approx(13 * FRAME_S)


def test_nothing_is_counted_while_paused(camera):
    camera.counter.paused = True
    rgb = camera.picture(HERE)
    kept = wbc.segment(rgb)
    assert camera.show(rgb, kept).counted == ()
    assert camera.counter.check_camera(camera.time_s + 60) is None
    camera.counter.paused = False
    assert camera.show(camera.picture(HERE), kept).counted == (1,)


def test_a_deleted_cell_stays_deleted_and_a_typed_one_typed(camera):
    camera.look(HERE, defocus_um=1)
    camera.differential.retype([1], "blast")
    camera.look(HERE)
    assert camera.differential[1].cell_type == "blast"
    camera.differential.delete([1])
    assert camera.look(HERE, 5).counted == camera.differential.cells == ()


def test_a_cell_added_by_a_click_is_not_counted_again(camera):
    rgb = camera.picture(HERE)
    camera.show(rgb)
    field = camera.differential[1].view.field
    again = Camera(Differential(landmarks=camera.differential.landmarks.values()))
    added = again.differential.add_by_hand(None, view_at(rgb, field, (205, 255)))
    assert added.unsure
    assert added.view.cell.centroid == pytest.approx((200, 260), abs=5)
    again.look(HERE, 8)
    assert [cell.id for cell in again.differential.cells] == [added.id]


def test_a_reopened_count_knows_its_slide_and_no_other(camera):
    for right_um in range(-60, 61, 15):
        camera.look(HERE, right_um)
    before = camera.differential
    again = Camera(Differential(before.details, before.everything, before.landmarks.values()))
    assert again.look(ELSEWHERE, slide=OTHER).asking
    assert not again.look(HERE, 10).asking
    assert again.count == camera.count


def test_stills_after_a_long_silence_wait_for_an_answer(camera):
    camera.show(camera.picture(HERE), still=True)
    assert not camera.show(camera.picture(THERE), still=True).asking
    camera.time_s += 300
    assert camera.show(camera.picture(ELSEWHERE, slide=OTHER), still=True).asking


def test_what_the_edge_leaves_of_a_cell_is_never_counted(camera):
    for right_um in np.arange(58, 34, -0.7):
        camera.show(camera.picture(HERE, right_um), still=True)
        if camera.count:
            break
    assert right_um < SHAPE[1] * PIXEL_UM / 2 - 3.5


def test_blobs_far_out_of_focus_do_not_pass_for_a_stronger_objective(camera):
    def look(defocus_um):
        rgb = Slide(seed=1).render((0, 0), (864, 1152), 0.11, defocus_um=defocus_um)
        return camera.show(rgb, still=True).refusal

    assert [look(0), look(10), look(12), look(0)] == [None, "blurred", "blurred", None]
