from dataclasses import replace

import numpy as np
import pytest

from napari_wbc.classification import examine
from napari_wbc.counting import profile as limits
from napari_wbc.counting.details import Conventions, Details
from napari_wbc.counting.differential import Differential
from napari_wbc.counting.profile import Profile
from napari_wbc.evaluation import read_labeled
from napari_wbc.evaluation.scoring import score_image
from napari_wbc.types import NORMAL_TYPES, Model, UnsureReason

LYMPHOCYTES, NEUTROPHILS = range(1, 30, 5), range(0, 30, 5)
LAST_OF_EACH = range(25, 30)


@pytest.fixture
def reviewed(add_seen, seen_cells):
    """A count of these cells, each typed as what it is unless `renamed` says otherwise."""

    def review(indices, details=None, **renamed):
        differential = Differential(details)
        for index, cell_id in zip(indices, add_seen(differential, indices), strict=True):
            kind = seen_cells[index][0]
            differential.retype([cell_id], renamed.get(kind, kind))
        return differential

    return review


@pytest.fixture
def reactive(reviewed):
    """A laboratory that calls such lymphocytes reactive, which the network never does."""
    return Profile("ours").learn(reviewed(range(25), lymphocyte="reactive_lymphocyte"))


def calls(profile, seen_cells, indices):
    cells = [profile.typed(seen_cells[index][1].cell) for index in indices]
    return [(cell.cell_type, cell.unsure) for cell in cells]


def test_it_learns_a_type_that_the_network_does_not_know(reactive, seen_cells):
    types = [kind for kind, _ in calls(reactive, seen_cells, LAST_OF_EACH)]
    assert types == ["neutrophil", "reactive_lymphocyte", "monocyte", "eosinophil", "basophil"]


def test_a_cell_like_those_of_an_own_row_goes_to_a_person(reviewed, seen_cells):
    details = Details(conventions=Conventions(own_rows=("hairy",)))
    profile = Profile().learn(reviewed(range(25), details, lymphocyte="hairy"))
    assert calls(Profile(), seen_cells, [26]) == [("lymphocyte", False)]
    assert calls(profile, seen_cells, [25, 26]) == [("neutrophil", False), ("lymphocyte", True)]


def test_one_sided_corrections_leave_the_other_types_alone(reviewed, seen_cells):
    profile = Profile().learn(reviewed(LYMPHOCYTES, lymphocyte="monocyte"))
    others = [index for index in range(30) if index not in LYMPHOCYTES]
    assert calls(profile, seen_cells, others) == calls(Profile(), seen_cells, others)


def test_types_that_it_was_never_shown_are_not_explained_away(reviewed, seen_cells):
    shown = [index for index in range(30) if index % 5 < 3]
    profile, others = Profile().learn(reviewed(shown)), sorted(set(range(30)) - set(shown))
    types = [kind for kind, _ in calls(profile, seen_cells, others)]
    assert types == [seen_cells[index][0] for index in others]


def test_only_typed_cells_teach_until_the_count_is_signed(add_seen):
    differential = Differential()
    first, second, *_ = add_seen(differential, range(5))
    differential.add_by_hand("blast")
    differential.retype([first, *(cell.id for cell in differential.cells if cell.unsure)], "blast")
    differential.delete([second])
    typed = sum(bool(cell.person_type and cell.view) for cell in differential.cells)
    assert len(Profile().learn(differential).examples) == typed < 4
    differential.sign("A. Person")
    assert len(Profile().learn(differential).examples) == 4


def test_simulated_cells_teach_nothing(reviewed):
    assert not Profile().learn(reviewed(range(5), Details(simulated=True))).examples


def test_a_cell_is_learnt_once_with_the_latest_word_on_it(reviewed):
    differential = reviewed(range(3))
    profile = Profile().learn(differential).learn(differential)
    differential.delete([1])
    differential.retype([2], "blast")
    profile = profile.learn(differential)
    assert sorted(example.cell_type for example in profile.examples) == ["blast", "monocyte"]
    same_files_again = profile.learn(reviewed(range(3)))
    assert [e.cell_type for e in same_files_again.examples] == [
        "neutrophil",
        "lymphocyte",
        "monocyte",
    ]


def test_a_full_profile_keeps_its_newest_cells_and_its_rare_types(reviewed, monkeypatch):
    monkeypatch.setattr(limits, "MAX_PER_TYPE", 2)
    newer = reviewed(NEUTROPHILS[3:])
    profile = Profile().learn(reviewed([4, *NEUTROPHILS[:3]])).learn(newer)
    ages = [(e.cell_type, e.count == newer.details.started.isoformat()) for e in profile.examples]
    assert ages == [("neutrophil", True), ("neutrophil", True), ("basophil", False)]


def test_retyping_spares_what_a_person_typed_and_switching_off_undoes_it(reactive, add_seen):
    differential = Differential()
    machine, person = add_seen(differential, [26, 21])
    differential.retype([person], "monocyte")
    before = [cell.view.cell for cell in differential.cells]
    assert reactive.retype(differential) == 1
    assert differential[machine].cell_type == "reactive_lymphocyte"
    assert differential[person].view.cell is before[1]
    assert differential.details.profile == "ours"
    Profile().retype(differential)
    assert [cell.view.cell for cell in differential.cells] == before
    assert differential.details.profile == ""


def test_a_signed_count_never_changes(reactive, add_seen):
    differential = Differential()
    add_seen(differential, [26])
    differential.sign("A. Person")
    assert reactive.retype(differential) == 0
    assert (differential[1].cell_type, differential.details.profile) == ("lymphocyte", "")


@pytest.mark.parametrize("reason", [UnsureReason.INCONSISTENT, UnsureReason.BLURRED])
def test_a_doubt_that_came_from_the_view_stands(reactive, seen_cells, reason):
    for index in (25, 26):
        cell = seen_cells[index][1].cell
        assert not cell.unsure
        for profile in (reactive, Profile()):
            assert reason in profile.typed(cell.with_reason(reason)).unsure_reasons


def test_its_prediction_stands_beside_those_of_the_networks(reactive, seen_cells):
    cell = reactive.typed(seen_cells[26][1].cell)
    assert [(each.model, each.cell_type) for each in cell.predictions] == [
        (Model.LIVE, "lymphocyte"),
        (Model.CLASSIFIER, "lymphocyte"),
        (Model.PROFILE, "reactive_lymphocyte"),
    ]


def test_cells_without_predictions_are_read_again_and_those_without_a_crop_left(
    reactive, seen_cells
):
    cell = replace(seen_cells[26][1].cell, embedding=None, predictions=())
    assert reactive.typed(cell).cell_type == "reactive_lymphocyte"
    assert reactive.typed(bare := replace(cell, crop=None)) is bare


def test_swapped_keys_are_named_make_nothing_sure_and_can_be_withdrawn(reviewed, seen_cells):
    good = Profile().learn(reviewed(range(5)))
    swapped = good.learn(reviewed(range(5, 25), lymphocyte="monocyte", monocyte="lymphocyte"))
    slip, sound = swapped.lessons
    assert {(each.predicted, each.taught) for each in slip.conflicts} == {
        ("lymphocyte", "monocyte"),
        ("monocyte", "lymphocyte"),
    }
    assert "4 of 4 confident lymphocytes were retyped as monocytes" in slip.warning
    assert not sound.warning
    for index, (kind, unsure) in enumerate(calls(swapped, seen_cells, range(30))):
        assert unsure or kind == seen_cells[index][0]
    assert swapped.without(slip).examples == good.examples


def test_a_few_corrections_among_many_agreeing_cells_are_no_conflict(add_seen):
    differential = Differential()
    differential.retype(add_seen(differential, [*NEUTROPHILS, *NEUTROPHILS])[:3], "monocyte")
    assert Profile().learn(differential).conflicts == ()


def test_teaching_a_type_that_the_classifier_lacks_is_no_conflict(reactive):
    assert [lesson.conflicts for lesson in reactive.lessons] == [()]


def real_cells(folder, split, step=1):
    images = read_labeled(folder, split)[::step]
    return [(image.cell_type, score_image(image, examine).main_cell) for image in images]


def taught(cells, view):
    differential = Differential()
    for kind, cell in cells:
        differential.retype([differential.add(replace(view, cell=cell)).id], kind)
    return Profile().learn(differential)


def test_a_hundred_reviewed_cells_teach_it_a_strange_stain(data, seen_cells):
    cells, right = real_cells(data / "jtsc", "check"), []
    for seed in range(20):
        draw = [cells[i] for i in np.random.default_rng(seed).permutation(len(cells))]
        profile = taught(draw[:100], seen_cells[0][1])
        right += [profile.typed(cell).cell_type == kind for kind, cell in draw[100:]]
    assert np.mean(right) > 0.91


def test_blasts_stay_unsure_though_it_is_taught_that_they_are_lymphocytes(data, seen_cells):
    cells = real_cells(data / "lmu", "val")
    lessons = [(kind.replace("blast", "lymphocyte"), cell) for kind, cell in cells]
    profile = taught(lessons, seen_cells[0][1])
    blasts = [profile.typed(cell) for kind, cell in cells if kind == "blast"]
    assert any(cell.cell_type == "lymphocyte" for cell in blasts)
    suspected = [cell.unsure for kind, cell in cells if kind == "blast"]
    assert sum(cell.unsure for cell in blasts) >= sum(suspected) >= 0.98 * len(blasts)


def test_a_real_count_keyed_the_wrong_way_round_makes_no_cell_sure_and_wrong(data, seen_cells):
    cells = [pair for pair in real_cells(data / "pbc", "val", step=3) if pair[0] in NORMAL_TYPES]
    swap = {"lymphocyte": "monocyte", "monocyte": "lymphocyte"}
    profile = taught([(swap.get(kind, kind), cell) for kind, cell in cells[::2]], seen_cells[0][1])
    assert len(profile.lessons[0].conflicts) == 2
    for kind, cell in cells[1::2]:
        typed = profile.typed(cell)
        assert typed.unsure or typed.cell_type in (kind, cell.cell_type)
