import math
import runpy
from itertools import islice

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from napari_wbc.counting.details import Details, Refusal
from napari_wbc.counting.differential import Differential
from napari_wbc.microscope import DEMO_CAMERA, Microscope, MicroscopeError, devices
from napari_wbc.workflows.scan import focus
from napari_wbc.workflows.scan.area import OVERLAP_UM, Area, Battlement, step_um
from napari_wbc.workflows.scan.scan import Scan, go_back


@pytest.fixture(scope="module")
def bench(pytestconfig):
    return runpy.run_path(str(pytestconfig.rootpath / "benchmarks" / "scan.py"))


def scan_from_here(microscope, width_um, height_um, target=None):
    x_um, y_um = microscope.stage.position_um()
    area = Area((x_um, y_um), (x_um + width_um, y_um + height_um))
    return Scan.into(Differential(Details(target=target)), area)


def test_a_flawed_stand_gives_100_true_cells_in_focus_and_finds_them_again(bench):
    with bench["flawed"](bench["STANDS"]["turned 187°, mirrored"] | bench["BACKLASH"]) as scope:
        trial = bench["Trial"](scope)
        scan = trial.run(100, (2000, -800))
        cells = scan.differential.cells
        truths = [trial.true_cell(cell.view) for cell in cells]
        assert len(set(truths) - {None}) == len(cells) == 100
        # Only a cell pressed against another may be lost, in that one's outline.
        missed = trial.owed() - set(truths)
        assert len(missed) <= 2
        assert all(len(trial.stand.slide.white_cells_near(c.position_um, 15)) > 1 for c in missed)
        assert sum(c.cell_type == t.cell_type for c, t in zip(cells, truths, strict=True)) >= 97
        assert max(abs(field.defocus_um) for field in trial.fields) <= 0.5
        assert max(field.frames for field in trial.fields) <= 8
        assert max(trial.focus_moves_um) - min(trial.focus_moves_um) > 8
        assert np.allclose(scope.setup.orientation, trial.stand.axes().T, atol=0.03)
        for index in (10, 50):
            go_back(scope, cells[index].view, scan)
            assert math.dist(trial.stand.true_position_um, truths[index].position_um) < 3
            assert abs(trial.stand.defocus_um) < 0.5


def test_thick_and_empty_fields_are_passed_over_and_the_edge_ends_the_scan(bench):
    with bench["flawed"]({"ThickBeforeUm": -100, "EmptyAfterUm": 150}) as scope:
        scope.stage.move_to(-450, 0)
        trial = bench["Trial"](scope)
        scan = trial.run(100, (1000, 0))
    refused = dict(scan.differential.details.refused)
    assert scan.exhausted and not scan.differential.complete
    assert refused[Refusal.THICK] >= 2 and refused[Refusal.BLANK] >= 2
    assert not any(field.refused for field in trial.fields if -80 < field.center_um[0] < 130)
    assert all(field.refused for field in trial.fields if not -300 < field.center_um[0] < 400)
    assert [field.frames for field in trial.fields if field.center_um[0] > 400] == [1, 1]


@pytest.mark.parametrize("tilt", [25, -25])
def test_focus_never_leaves_its_range_and_the_scan_says_when_the_slide_does(bench, tilt):
    with bench["flawed"]({"TiltXUmPerMm": tilt}) as scope:
        trial = bench["Trial"](scope)
        with pytest.raises(MicroscopeError, match="more than 15 µm from where you focused"):
            trial.run(None, (1500, 0))
    assert max(map(abs, trial.focus_moves_um)) == focus.RANGE_UM
    assert max(abs(field.defocus_um) for field in trial.fields) <= 0.5


def test_nothing_moves_unless_the_scan_starts_on_a_sharp_smear(bench):
    for focus_um, x_um, words in ((0, 900, "Focus on the smear"), (6, 0, "[Ff]ocus")):
        with bench["flawed"]({"EmptyAfterUm": 500}) as scope:
            scope.stage.move_to(x_um, 0)
            scope.stage.set_focus(focus_um)
            with pytest.raises(MicroscopeError, match=words):
                list(scan_from_here(scope, 500, 500).run(scope))
            assert (scope.stage.position_um(), scope.stage.focus_um()) == ((x_um, 0), focus_um)


def test_a_stage_that_moves_no_slide_is_found_out(bench):
    with bench["flawed"]({"BacklashUm": 500}) as scope:
        with pytest.raises(MicroscopeError, match="did not move as the stage did"):
            list(scan_from_here(scope, 500, 500).run(scope))
        assert scope.setup.orientation is None


def test_a_paused_scan_goes_on_within_the_same_focus_range_but_not_from_afar(bench):
    with bench["flawed"]({"TiltYUmPerMm": 10}) as scope:
        whole = scan_from_here(scope, 150, 300)
        scan = scan_from_here(scope, 150, 300)
        list(islice(scan.run(scope), 6))
        assert scan.fields_done == 4
        scope.stage.move_to(5000, 0)
        with pytest.raises(MicroscopeError, match="no longer in the scan's area"):
            list(scan.run(scope))
        scope.stage.move_to(*scan.area.start_um)
        list(scan.run(scope))
        assert scan.focus.limits_um == (-15, 15)
        scope.stage.move_to(*scan.area.start_um)
        scope.stage.set_focus(0)
        list(whole.run(scope))
    assert scan.exhausted
    assert scan.differential.white_count == whole.differential.white_count > 0


def test_the_focus_range_moves_only_to_where_the_slide_is_sharp(bench):
    """As after a drive that was stopped halfway, where nobody has focused."""
    with bench["flawed"]({}) as scope:
        scan = scan_from_here(scope, 0, 200)
        list(islice(scan.run(scope), 3))
        scope.stage.set_focus(11)
        with pytest.raises(MicroscopeError, match=r"^Focus on the smear"):
            list(scan.run(scope))
        assert (scan.focus.limits_um, scope.stage.focus_um()) == ((-15, 15), 11)
        scope.stage.set_focus(0.7)
        list(scan.run(scope))
        assert scan.focus.limits_um == pytest.approx((-14.3, 15.7))


def test_a_stage_that_never_arrives_is_stopped_and_named(bench, monkeypatch):
    stops = []
    with bench["flawed"]({}) as scope, monkeypatch.context() as patch:
        scope.core.setTimeoutMs(50)
        patch.setattr(devices.SmearStage, "busy", lambda _: True)
        patch.setattr(devices.SmearStage, "stop", lambda stage: stops.append(stage))
        with pytest.raises(MicroscopeError, match=r"^The stage failed \(.*timed out"):
            list(scan_from_here(scope, 500, 500).run(scope))
    assert len(stops) == 1


def test_a_manual_stand_and_a_huge_area_are_refused():
    scan = Scan.into(Differential(), Area((0, 0), (9, 9)))
    with Microscope.load(DEMO_CAMERA) as scope, pytest.raises(MicroscopeError, match="motorised"):
        list(scan.run(scope))
    with pytest.raises(ValueError, match="at most 40 mm"):
        Area((0, 0), (0, -41_000))


@settings(derandomize=True, max_examples=40, deadline=None)
@given(st.floats(0, 2 * math.pi), st.booleans(), st.floats(-600, 600), st.floats(-600, 600))
def test_the_track_stays_in_its_area_and_shows_every_cell_whole(angle, mirrored, width, height):
    turn = np.array([[math.cos(angle), -math.sin(angle)], [math.sin(angle), math.cos(angle)]])
    axes = turn * (-1 if mirrored else 1, 1)
    area, step = Area((7, -9), (7 + width, -9 + height)), step_um(0.11 * axes, (864, 1152))
    track = np.array(list(Battlement(area, step)))
    assert tuple(track[0]) == area.start_um
    assert all(area.holds(position, 1e-6) for position in track)
    assert (np.isclose(np.abs(np.diff(track, axis=0)), step).sum(axis=1) == 1).all()
    half_um = np.array([1152, 864]) * 0.11 / 2 - OVERLAP_UM / 2
    for cell in np.random.default_rng(0).uniform(track.min(axis=0), track.max(axis=0), (30, 2)):
        assert (np.abs((cell - track) @ axes) <= half_um + 1e-6).all(axis=1).any()


def test_a_scan_stops_when_the_controller_forgets_its_origin_on_the_way(bench):
    with bench["flawed"]({}) as scope:
        scope.stage.move_to(9000, 0)
        steps = scan_from_here(scope, 0, 300).run(scope)
        list(islice(steps, 2))
        scope.core.setOriginXY()
        with pytest.raises(MicroscopeError, match="no longer in the scan's area"):
            next(steps)
        assert scope.stage.position_um() == (0, 0)
