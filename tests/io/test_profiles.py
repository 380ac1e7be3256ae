import sqlite3
from contextlib import closing

import numpy as np
import pytest

from napari_wbc.counting.differential import Differential
from napari_wbc.counting.profile import Profile
from napari_wbc.io import profiles


@pytest.fixture
def ours(add_seen):
    differential = Differential()
    differential.retype(add_seen(differential, [1, 6, 11]), "reactive_lymphocyte")
    differential.retype(add_seen(differential, [0, 5, 10]), "neutrophil")
    profile = Profile("Ward <7>/é").learn(differential)
    profiles.save(profile)
    return profile


def test_a_saved_profile_types_as_it_did(ours, seen_cells):
    cell = seen_cells[16][1].cell
    assert profiles.names() == [ours.name]
    assert profiles.load(" ward <7>/É").typed(cell) == ours.typed(cell) != cell


def test_after_new_weights_its_crops_are_read_again(ours, home):
    (path,) = home.glob("profiles/*")
    with closing(sqlite3.connect(path)) as database, database:
        database.execute("UPDATE profile SET look_version = 'older'")
        database.execute("UPDATE examples SET embedding = zeroblob(40), measures = zeroblob(8)")
    for _ in "stale", "saved again":
        for old, new in zip(ours.examples, profiles.load(ours.name).examples, strict=True):
            assert new.cell_type == old.cell_type
            np.testing.assert_allclose(new.features.embedding, old.features.embedding, atol=1e-4)


@pytest.mark.parametrize("stored_format", [1, 2])
def test_teaching_that_contradicts_the_classifier_is_still_named_after_loading(
    add_seen, home, stored_format
):
    differential = Differential()
    differential.retype(add_seen(differential, range(0, 30, 5)), "basophil")
    profiles.save(slip := Profile("Slip").learn(differential))
    if stored_format == 1:
        with closing(sqlite3.connect(*home.glob("profiles/*"))) as database:
            database.executescript("DROP TABLE conflicts; PRAGMA user_version = 1")
    assert profiles.load("Slip").conflicts == slip.conflicts != ()


def test_two_windows_keep_each_other_s_teaching_and_withdrawals(ours, add_seen):
    first, second = profiles.load(ours.name), profiles.load(ours.name)
    counts = Differential(), Differential()
    counts[0].retype(add_seen(counts[0], [2, 7]), "monocyte")
    counts[1].retype(add_seen(counts[1], [3]), "eosinophil")
    profiles.save(first.learn(counts[0]).without(first.lessons[0]))
    saved = profiles.save(second.learn(counts[1]))
    assert [lesson.cells for lesson in saved.lessons] == [1, 2]
    assert profiles.load(ours.name).lessons == saved.lessons


def test_a_reset_keeps_the_name_and_touches_no_other_profile(ours):
    profiles.save(Profile("Ward 7 é", ours.examples))
    profiles.reset(ours.name)
    assert {n: len(profiles.load(n).examples) for n in profiles.names()} == {
        ours.name: 0,
        "Ward 7 é": 6,
    }


def test_a_damaged_profile_is_named_and_can_be_reset(ours, home):
    (path,) = home.glob("profiles/*")
    path.write_text("Not a database, though long enough to pass for one." * 9)
    assert profiles.names() == []
    with pytest.raises(ValueError, match="not a profile"):
        profiles.load(ours.name)
    profiles.reset(ours.name)
    assert profiles.names() == [ours.name]


def test_a_profile_needs_a_name():
    with pytest.raises(ValueError, match="needs a name"):
        profiles.save(Profile(" "))
