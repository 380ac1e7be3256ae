import threading
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

from napari_wbc.counting.details import Refusal
from napari_wbc.io.record import read_differential, recent_slides
from napari_wbc.simulator import Film, Slide
from napari_wbc.types import CellType, Frame, Method
from napari_wbc.workflows import sources
from napari_wbc.workflows.counting import captions
from napari_wbc.workflows.counting.cues import Cue
from napari_wbc.workflows.counting.slide_count import Phase
from napari_wbc.workflows.origin import Origin

SIMULATED = Origin("Simulated smear", simulated=True)


def test_stills_from_many_threads_are_all_counted_once_and_shown(rig):
    shown, results = [], []
    rig.session.live_result.connect(lambda result: shown.append(result))
    rig.start("A", None)
    threads = [threading.Thread(target=lambda i=i: results.append(rig.take(i))) for i in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    ids = sorted(i for result in results for i in result.observation.counted)
    assert all(result.observation.counted for result in results)
    assert ids == [cell.id for cell in rig.differential.cells]
    assert len(rig.cues) == len(ids)
    again = rig.take(0)
    assert again.observation.counted == ()
    rig.until(lambda: shown[-1] is again)
    details = rig.differential.details
    assert (details.optics, details.method) == ("Images, 0.15 µm a pixel", "refined")
    assert not details.simulated


def test_it_stops_at_the_target_and_goes_on_when_extended(rig):
    rig.start("A", 2)
    for index in range(4):
        rig.take(index)
    assert (rig.differential.white_count, rig.count.phase) == (2, Phase.COMPLETE)
    assert (rig.cues.count(Cue.CHIME), rig.cues[-1]) == (1, Cue.CHIME)
    rig.bench.extend()
    assert rig.take(3).observation.counted
    assert (rig.differential.details.target, rig.count.phase) == (102, Phase.COUNTING)


def test_a_paused_count_takes_the_field_only_once_it_is_resumed(rig):
    rig.start()
    rig.take(0)
    rig.bench.set_paused(True)
    assert rig.take(1).observation.counted == ()
    rig.bench.set_paused(False)
    assert rig.take(1).observation.counted


def test_a_thick_field_is_refused_aloud_until_the_limit_is_overridden(rig):
    slide = Slide(film=Film(1e6, 2e6))
    rgb = slide.render(slide.white_cells_near((0, 0), 400)[0].position_um, (500, 600), 0.15)
    rig.start()
    observation = rig.session.take(Frame(rgb, 0.15)).result().observation
    assert (observation.refusal, observation.counted) == (Refusal.THICK, ())
    assert rig.cues == [Cue.REFUSED]
    rig.count.allow_thick = True
    assert rig.session.take(Frame(rgb, 0.15)).result().observation.counted
    assert rig.differential.details.thick_allowed


def test_marks_and_captions_follow_what_the_person_decides(rig):
    rig.settings.add_row("Plasma cells")
    rig.start()
    result = rig.take(0)
    cells = len(result.segmentation.cells)
    rig.bench.press("Plasma cells")
    last = rig.count.last_cell
    assert (last.person_type, last.machine_type) == ("Plasma cells", CellType.NEUTROPHIL)
    types = [cell.cell_type for cell in captions.captioned_cells(result)]
    assert (len(types), types.count("Plasma cells")) == (cells, 1)
    assert last.id in [mark.cell_id for mark in captions.counted_marks(result)]
    rig.count.undo()
    assert rig.count.last_cell.person_type is None
    rig.count.undo()
    assert last.id not in [mark.cell_id for mark in captions.counted_marks(result)]


def test_a_count_by_hand_takes_keys_and_no_frames(rig):
    rig.start("Hand", 2, by_hand=True)
    assert rig.take(0).observation is None
    for row in ("monocyte", "nrbc", "blast", "basophil"):
        rig.bench.press(row)
    assert [cell.cell_type for cell in rig.differential.cells] == ["monocyte", "nrbc", "blast"]
    assert rig.cues == [Cue.TICK] * 3 + [Cue.CHIME] * 2
    assert not rig.differential.details.simulated


@pytest.mark.parametrize(("first", "second"), [(Origin(), SIMULATED), (SIMULATED, Origin())])
def test_simulated_and_real_cells_never_mix(rig, first, second):
    rig.start()
    rig.take(0, first)
    before = rig.differential.cells
    rig.count.same_slide()
    assert "simulated" in rig.take(1, second).observation.message
    assert (rig.differential.cells, rig.cues[-1]) == (before, Cue.MISSING)
    assert rig.differential.details.simulated == first.simulated
    assert rig.take(1, first).observation.counted


def test_another_source_waits_for_the_word_that_it_is_the_same_slide(rig):
    rig.start()
    rig.take(0)
    before = rig.differential.white_count
    assert rig.take(1, Origin("Another folder")).observation.asking
    assert (rig.differential.white_count, rig.cues[-1]) == (before, Cue.ASKING)
    rig.bench.same_slide()
    rig.until(lambda: rig.cues[-1] == Cue.CHANGED)
    assert rig.differential.white_count > before
    assert not rig.count.asking
    assert "Another folder" in rig.differential.details.optics


def test_another_method_counts_nothing_and_resuming_brings_the_counts_own_back(rig):
    rig.start()
    rig.take(0)
    before = rig.differential.cells
    rig.session.set_method(Method.KMEANS)
    assert "method refined" in rig.take(1).observation.message
    assert rig.differential.cells == before
    rig.bench.set_paused(True)
    rig.bench.set_paused(False)
    assert rig.take(1).observation.counted


def test_the_simulated_smear_is_simulated_and_a_camera_that_stops_is_heard(rig):
    rig.start("Demo", None)
    rig.session.set_live(True)
    rig.until(lambda: rig.differential.white_count)
    assert rig.differential.details.simulated
    assert rig.differential.details.optics.startswith("Simulated smear, 100x")
    rig.cues.clear()
    rig.session.adjust(lambda microscope: microscope.core.stopSequenceAcquisition())
    rig.until(lambda: Cue.MISSING in rig.cues and "camera" in rig.count.observation.message)
    assert rig.differential.details.gaps


def test_a_folders_images_are_real_stills_and_a_snap_counts_too(rig, tmp_path):
    for index in range(2):
        Image.fromarray(rig.frames[index].rgb).save(tmp_path / f"{index}.png")
    rig.session.open(sources.Configuration.of_folder(tmp_path))
    rig.session.simulate(lambda simulation: simulation.step(0, 0))
    rig.start("Folder", None)
    rig.session.snap()
    rig.until(lambda: rig.differential.white_count)
    rig.session.simulate(lambda simulation: simulation.step(1, 0))
    rig.session.set_live(True)
    rig.until(lambda: CellType.LYMPHOCYTE in [cell.cell_type for cell in rig.differential.cells])
    details = rig.differential.details
    assert (details.simulated, details.gaps) == (False, ())
    assert set(rig.cues) <= {Cue.TICK, Cue.UNSURE}


def test_closing_loses_nothing_and_the_slide_reopens_to_go_on(rig):
    rig.start("First")
    rig.take(0)
    rig.bench.press("blast")
    white = rig.differential.white_count
    rig.session.close()
    (slide,) = recent_slides()
    assert (rig.count, slide.name, slide.white_count) == (None, "First", white)
    rig.bench.reopen(slide.path).result()
    assert rig.take(1).observation is None
    rig.bench.set_paused(False)
    assert rig.take(0).observation.counted == ()
    assert rig.count.last_cell.cell_type == "blast"
    assert rig.take(1).observation.counted
    rig.start("First")
    assert (rig.differential.cells, len(recent_slides())) == ((), 2)


def test_a_file_that_is_no_record_leaves_the_count_in_hand(rig, tmp_path):
    rig.start("Mine")
    (path := tmp_path / "notes.sqlite").write_bytes(np.arange(999).tobytes())
    rig.bench.reopen(path).result()
    assert "notes.sqlite" in rig.failures[0]
    assert rig.take(0).observation.counted


@pytest.mark.parametrize("way_out", ["save elsewhere", "close"])
def test_a_disk_that_refuses_is_said_at_once_and_no_cell_is_lost(rig, tmp_path, way_out):
    (tmp_path / "blocked").touch()
    rig.settings.laboratory = replace(rig.settings.laboratory, records_folder=tmp_path / "blocked")
    rig.start("Lost?")
    assert (rig.cues[0], "not saved" in rig.failures[0]) == (Cue.UNSAVED, True)
    rig.take(0)
    count = rig.count
    rig.bench.next_slide().result()
    assert rig.count is count
    if way_out == "close":
        rig.session.close()
        assert str(count.record.path) in rig.failures[-1]
    else:
        rig.bench.save_elsewhere(tmp_path).result()
        assert (count.record.error, count.record.path.parent) == (None, tmp_path)
    saved = read_differential(count.record.path)
    assert saved.white_count == count.differential.white_count > 0
