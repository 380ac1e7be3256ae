"""The analysis queue, and blasts as a finding of the count."""

import threading
import time

import pytest

import napari_wbc as wbc
from napari_wbc.classification import classifier
from napari_wbc.counting.analysis import AnalysisQueue
from napari_wbc.counting.blasts import blast_alert
from napari_wbc.counting.counter import Counter
from napari_wbc.counting.profile import Profile
from napari_wbc.io.record import Record, read_differential
from napari_wbc.io.report import write_report
from napari_wbc.simulator import Slide
from napari_wbc.types import Model, UnsureReason


@pytest.fixture(scope="module")
def film():
    """A cell glides in and comes into focus."""
    slide = Slide(seed=3)
    x_um, y_um = slide.white_cells_near((0, 0), 400)[0].position_um
    return [
        wbc.Frame(
            slide.render((x_um + 2 * left, y_um), (400, 520), 0.16, left / 6, noise_seed=left),
            time_s=-left / 7,
        )
        for left in range(8, -1, -1)
    ]


def stills(count, **shares):
    slide = Slide(seed=5, shares=shares)
    cells = slide.white_cells_near((0, 0), 1500)
    lone = [c for c in cells if len(slide.white_cells_near(c.position_um, 50)) == 1]
    return [slide.render(cell.position_um, (300, 360), 0.15) for cell in lone[:count]]


def last_models(differential):
    return {cell.view.cell.predictions[-1].model for cell in differential.cells}


def watch(film, counter):
    for frame in film:
        counter.see(frame, wbc.segment(frame))


def test_a_film_s_cell_is_classified_once_on_its_best_view(film, monkeypatch):
    read, embed = [], classifier.embed
    monkeypatch.setattr(classifier, "embed", lambda crop: read.append(crop) or embed(crop))
    cells = wbc.count(film).everything
    assert cells
    assert sorted(map(id, read)) == sorted(id(cell.view.cell.crop) for cell in cells)


def test_in_the_background_it_holds_up_no_frame_and_leaves_no_thread(film):
    differential, release, threads = wbc.Differential(), threading.Event(), set()

    def typist(cell):
        threads.add(threading.current_thread())
        assert release.wait(60)
        return cell

    queue = AnalysisQueue(differential, typist, background=True)
    watch(film, Counter(differential, live=True, queue=queue))
    assert last_models(differential) == {Model.LIVE}
    release.set()
    deadline = time.monotonic() + 60
    while len(queue) or any(thread.is_alive() for thread in threads):
        assert time.monotonic() < deadline
        time.sleep(0.01)
    assert last_models(differential) == {Model.CLASSIFIER}
    assert threading.current_thread() not in threads


def test_a_fault_of_the_typist_is_raised_and_loses_no_cell(film):
    counter = Counter(wbc.Differential())
    counter.queue.typist = lambda cell: 1 / 0
    watch(film, counter)
    with pytest.raises(ZeroDivisionError):
        counter.queue.finish()
    counter.queue.typist = None
    counter.queue.finish()
    assert last_models(counter.differential) == {Model.CLASSIFIER}


def test_a_film_that_breaks_off_still_has_the_classifier_s_types(film):
    def broken():
        yield from film
        raise OSError("The disk has gone.")

    with pytest.raises(OSError, match="has gone"):
        wbc.count(broken(), into=(differential := wbc.Differential()))
    assert last_models(differential) == {Model.CLASSIFIER}


def test_a_profile_that_was_taught_to_call_blasts_lymphocytes_cannot_silence_the_alert():
    taught = wbc.count(stills(12, blast=1)[:6])
    taught.retype([cell.id for cell in taught.cells], "lymphocyte")
    profile = Profile().learn(taught)
    assert "blasts were retyped as lymphocytes" in profile.lessons[0].warning
    differential = wbc.count(stills(12, blast=1)[6:], typist=profile.typed)
    assert blast_alert(differential) and all(cell.unsure for cell in differential.cells)


def test_a_record_that_was_cut_short_is_analysed_when_counting_goes_on(film):
    with Record.create(differential := wbc.Differential()) as record:
        watch(film, Counter(differential))
    reopened = read_differential(record.path)
    assert last_models(reopened) == {Model.LIVE}
    assert last_models(wbc.count([], into=reopened)) == {Model.CLASSIFIER}


def test_blasts_make_earlier_monocytes_unsure_and_the_record_and_report_say_so(tmp_path):
    with Record.create(differential := wbc.Differential()) as record:
        wbc.count(stills(3, monocyte=1), into=differential)
        sure = [cell.id for cell in differential.cells if not cell.unsure]
        assert sure and not blast_alert(differential)
        wbc.count(stills(12, blast=1)[4:], into=differential)
    reopened = read_differential(record.path)
    assert {reopened[i].unsure_reasons for i in sure} == {(UnsureReason.BLASTS_ON_SLIDE,)}
    assert [c.view.cell.predictions for c in reopened.cells] == [
        c.view.cell.predictions for c in differential.cells
    ]
    assert (alert := blast_alert(reopened)).startswith("Blasts suspected")
    for path in write_report(reopened, tmp_path):
        assert alert in path.read_text("utf-8") or path.stem.endswith("cells")


def test_a_person_s_decisions_make_no_other_cell_unsure_and_the_alert_tells_the_outcome():
    normal = wbc.count(stills(6, monocyte=1))
    unsure = sum(cell.unsure for cell in normal.cells[3:])
    normal.retype([cell.id for cell in normal.cells[:3]], "blast")
    assert (sum(cell.unsure for cell in normal.cells), blast_alert(normal)) == (unsure, "")
    leukemic = wbc.count(stills(6, blast=1))
    leukemic.retype([cell.id for cell in leukemic.cells], "lymphocyte")
    assert blast_alert(leukemic).endswith("In the review, none proved to be.")
