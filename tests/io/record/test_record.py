import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from dataclasses import replace
from datetime import datetime
from pathlib import Path

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from napari_wbc.counting.details import Conventions, Details, Gap, Refusal
from napari_wbc.counting.differential import Differential
from napari_wbc.counting.places import Landmark, Link, Transform
from napari_wbc.io.record import Record, backlog, read_differential, recent_slides


def state(differential):
    return [
        (c.id, c.nucleated, c.person_type, c.kept, c.view and (c.view.cell, c.view.field))
        for c in differential.everything
    ]


def alike(stored, rgb):
    return np.abs(stored.astype(int) - rgb).mean() < 3


def sql(path, statement):
    with closing(sqlite3.connect(path)) as database, database:
        return database.execute(statement).fetchall()


@pytest.fixture
def saved(add_seen):
    with Record.create(Differential(Details("first"))) as record:
        add_seen(record.differential, range(5))
    return record.path


def test_everything_comes_back(add_seen, seen_cells, tmp_path):
    details = Details("<b>=1+1/..\\é", 200, conventions=Conventions(("hairy",)), optics="100×")
    differential = Differential(details)
    link = Link(1, Transform(np.float32(2), np.complex64(3 - 4j)))
    sketch = np.arange(48, dtype=np.uint8).reshape(6, 8)
    with Record.create(differential, tmp_path) as record:
        first, second, _ = add_seen(differential, range(3))
        differential.add(seen_cells[0][1], nucleated=False)
        differential.add_by_hand("blast")
        differential.retype([first], "hairy")
        differential.delete([second])
        differential.mark(Landmark(2, sketch, 8.0, 50.0, (link,), 1 - 2j, 30 + 40j))
        gap = Gap(datetime.now().astimezone(), 0.5, "Too fast.")
        differential.edit(gaps=(gap,), refused=((Refusal.THICK, 2),), comments="a\nb")
        differential.sign("Zoë")
    assert list(tmp_path.iterdir()) == [record.path]
    with Record.open(record.path) as reopened:
        again = reopened.differential
        assert (again.details, state(again)) == (differential.details, state(differential))
        _, view, rgb = seen_cells[2]
        stored = again[3].view
        assert np.array_equal(stored.mask, view.mask)
        assert np.array_equal(stored.cell.crop, view.cell.crop)
        assert np.array_equal(stored.cell.embedding, view.cell.embedding)
        assert stored.cell.blur == pytest.approx(view.cell.blur)
        assert alike(stored.picture, view.picture)
        assert alike(reopened.field_image(stored.field.id), rgb)
        landmark = again.landmarks[2]
        assert (landmark.links, landmark.position_um) == ((link,), 1 - 2j)
        assert np.array_equal(landmark.sketch, sketch)


STEPS = ["add", "revise", "retype", "delete", "withdraw", "undo", "flush"]


@settings(
    derandomize=True,
    deadline=None,
    max_examples=25,
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)
@given(steps=st.lists(st.tuples(st.sampled_from(STEPS), st.integers(0, 5)), max_size=25))
def test_after_any_changes_the_file_holds_the_count_and_just_its_fields(seen_cells, steps):
    count = Differential()
    with Record.create(count) as record:
        for step, n in steps:
            ids = [cell.id for cell in count.everything][n // 2 :][:1]
            _, view, rgb = seen_cells[n]
            count.field_seen.emit(view.field, rgb)
            if step == "add":
                count.add(view)
            elif step == "undo":
                count.undo()
            elif step == "flush":
                record.flush()
            elif step == "retype":
                count.retype(ids, "blast")
            elif step == "delete":
                count.delete(ids)
            elif step == "revise" and ids:
                count.revise(ids[0], view, nucleated=True)
            elif ids:
                count.withdraw(ids[0])
    again = read_differential(record.path)
    assert state(again) == state(count)
    assert all(np.array_equal(c.view.mask, count[c.id].view.mask) for c in again.everything)
    fields = {(cell.view.field.id,) for cell in count.everything}
    assert set(sql(record.path, "SELECT id FROM fields")) == fields


def test_a_reopened_count_goes_on(saved, add_seen):
    with Record.open(saved) as record:
        assert add_seen(record.differential, [5]) == [6]
    assert len(read_differential(saved).cells) == 6
    assert len(sql(saved, "SELECT id FROM fields")) == 6


def test_a_new_count_never_replaces_an_old_one(saved):
    before = saved.read_bytes()
    with Record.create(Differential(read_differential(saved).details)) as twin:
        with pytest.raises(FileExistsError, match="never replaces"):
            twin.save_as(saved)
        assert twin.path != saved
    assert saved.read_bytes() == before


def test_a_second_writer_is_refused_and_a_reader_is_not(saved):
    with Record.open(saved) as record:
        record.differential.delete([1])
        record.flush()
        assert len(read_differential(saved).cells) == 4
        with pytest.raises(OSError, match="open in another window"):
            Record.open(saved)
        script = "import sys, sqlite3; other = sqlite3.connect(sys.argv[1], timeout=0)\n"
        script += "other.execute('BEGIN IMMEDIATE')"
        other = subprocess.run([sys.executable, "-c", script, saved], capture_output=True)
        assert b"locked" in other.stderr
    Record.open(saved).close()


@pytest.mark.parametrize(
    ("spoil", "error", "cause"),
    [
        (lambda path: sql(path, "PRAGMA user_version = 3"), ValueError, "newer napari-wbc"),
        (lambda path: sql(path, "PRAGMA application_id = 0"), ValueError, "not a slide record"),
        (lambda path: path.write_text("slide,count\n" * 50), ValueError, "not a slide record"),
        (lambda path: path.write_text(""), ValueError, "not a slide record"),
        (lambda path: path.write_bytes(path.read_bytes()[:30_000]), OSError, "damaged"),
        (lambda path: sql(path, "UPDATE images SET mask = x'00'"), OSError, "damaged"),
        (lambda path: sql(path, "UPDATE images SET mask = x''"), OSError, "damaged"),
        (lambda path: sql(path, "DELETE FROM slide"), OSError, "damaged"),
        (Path.unlink, OSError, "missing"),
    ],
)
def test_what_cannot_be_opened_is_named_and_left_as_it_was(saved, spoil, error, cause):
    spoil(saved)
    before = [path.read_bytes() for path in saved.parent.iterdir()]
    with pytest.raises(error, match=f"{saved.name}: .*{cause}"):
        Record.open(saved)
    assert [path.read_bytes() for path in saved.parent.iterdir()] == before


def test_embeddings_of_other_weights_are_not_handed_out(saved):
    sql(saved, "UPDATE images SET model_version = 'older' WHERE id = 1")
    cells = [cell.view.cell for cell in read_differential(saved).cells[:2]]
    assert [(c.embedding is None, c.crop is None) for c in cells] == [(True, False), (False, False)]


def test_fields_that_wait_past_the_limit_are_compressed(add_seen, seen_cells, monkeypatch):
    monkeypatch.setattr(backlog, "MAX_RAW_BYTES", 1.5 * seen_cells[0][2].nbytes)
    waiting = backlog.Backlog(differential := Differential())
    add_seen(differential, range(4))
    assert [isinstance(waiting.field(i), bytes) for i in (1, 2, 3, 4)] == [False, False, True, True]


def test_recent_slides_are_listed_once_each_wherever_they_are(saved, tmp_path):
    (saved.parent / "2000 not ours.sqlite").write_text("something else" * 50)
    with Record.create(Differential(Details("second"))) as record:
        record.save_as(tmp_path)
        record.differential.add_by_hand("blast")
        record.differential.sign("Zoë")
    listed = [(s.path, s.name, s.white_count, s.signed) for s in recent_slides()]
    assert listed == [(record.path, "second", 1, True), (saved, "first", 5, False)]


def test_a_record_of_the_first_format_opens_and_goes_on(tmp_path, seen_cells):
    path = shutil.copy(Path(__file__).with_name("format-1.sqlite"), tmp_path)
    with Record.open(path) as record:
        count = record.differential
        assert (count.details.name, count.details.simulated) == ("Format 1", True)
        assert [(cell.machine_type, cell.person_type) for cell in count.cells] == [
            ("neutrophil", None),
            ("lymphocyte", "Hairy cells"),
            ("lymphocyte", None),
            (None, "nrbc"),
        ]
        assert len(count.landmarks) == 2
        assert record.field_image(count[1].view.field.id).shape == (240, 300, 3)
        count.add(replace(seen_cells[0][1], field=count[1].view.field))
    assert len(read_differential(path).cells) == 5
