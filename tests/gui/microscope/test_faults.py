"""A fault in the middle of a count gives one message and loses no cell, and the count goes on."""

import io
import json
import subprocess
import sys
import threading
from pathlib import Path

import pytest
from PIL import Image

from napari_wbc.gui.application import open_viewer
from napari_wbc.io import watched
from napari_wbc.io.record import Record
from napari_wbc.microscope import DEMO_CAMERA, devices, specimens
from napari_wbc.simulator import Slide
from napari_wbc.workflows import sources


def until_counted(user, cells):
    user.until(lambda: user.count and user.count.differential.white_count >= cells)
    return {cell.id for cell in user.count.differential.cells}


def assert_kept(user, ids):
    """In the count, and in its file."""
    path = user.count.record.path
    user.dock.count.next.native.click()
    user.until(lambda: user.count is None)
    record = Record.open(path)
    record.close()
    assert ids <= {cell.id for cell in record.differential.cells}


def look_at(user, stand, cell):
    """Go there in steps that a hand could make."""
    while (away := complex(*cell.position_um) - complex(*stand.position_um)) != 0:
        here = complex(*stand.position_um) + away * 15 / abs(away)
        stand.move_to(cell.position_um if abs(away) < 15 else (here.real, here.imag))
        user.next_result()
        user.next_result()


@pytest.mark.filterwarnings("ignore::pytest.PytestUnhandledThreadExceptionWarning")
@pytest.mark.parametrize("fault", ["stops", "falls silent", "throws", "adapter throws"])
def test_a_camera_that_fails_is_reconnected(user, told, stand, cores, monkeypatch, fault):
    def unplugged(*_, **__):
        raise RuntimeError("USB transfer failed")

    stand.roaming = False
    user.dock.count.start.native.click()
    before = until_counted(user, 1)
    with monkeypatch.context() as patch:
        if fault == "stops":
            cores[0].stopSequenceAcquisition()
        elif fault == "falls silent":
            patch.setattr(cores[0], "getRemainingImageCount", lambda: 0)
            user.dock.session.adjust(lambda c: setattr(c._acquisition, "_silence_s", 0.3))
        elif fault == "throws":
            patch.setattr(stand, "picture", unplugged)
        else:
            patch.setattr(cores[0], "popNextImageAndMD", unplugged)
        user.until_refused("USB transfer failed" if fault == "adapter throws" else "stopped")
        user.until(lambda: user.dock.camera.live.text == "Live")
    user.live()
    assert (len(cores), len(told), user.dock.status.problem.value) == (2, 1, "")
    assert until_counted(user, 1) == before
    look_at(user, stand, stand.slide.white_cells_near(stand.start_um, 200)[len(before)])
    assert_kept(user, before | until_counted(user, len(before) + 1))


def test_a_camera_that_changes_its_frame_size_goes_on_counting(user, told, stand, monkeypatch):
    stand.roaming = False
    user.dock.count.start.native.click()
    before = until_counted(user, 1)
    monkeypatch.setattr(specimens, "SENSOR_SHAPE", (600, 800))
    user.until_refused("changed from 1152 × 864 to 800 × 600")
    user.until(lambda: user.layers["live"].data.shape == (600, 800, 3))
    assert until_counted(user, 1) == before
    look_at(user, stand, stand.slide.white_cells_near(stand.start_um, 200)[len(before)])
    assert_kept(user, before | until_counted(user, len(before) + 1))
    assert len(told) == 1


def test_a_stage_that_times_out_pauses_the_scan(user, told, stand, true_cell, cores, monkeypatch):
    stand.roaming, panel, scanner = False, user.dock.scan, user.dock.session.scanner
    user.live()
    user.dock.count.target.setValue(12)
    panel.scan.native.click()
    user.until(lambda: scanner.resumable)
    before = until_counted(user, 3)
    with monkeypatch.context() as patch:
        cores[0].setTimeoutMs(50)
        patch.setattr(devices.SmearStage, "busy", lambda _: True)
        user.until_refused("The stage failed")
        user.until(lambda: panel.scan.text == "Go on")
    panel.scan.native.click()
    user.until_said(panel.text, "reached the target")
    cells = user.count.differential.cells
    assert (len(cores), len(told), len(cells)) == (2, 1, 12)
    assert len({true_cell(cell.view) for cell in cells}) == 12
    assert_kept(user, before | {cell.id for cell in cells})


def test_a_watched_folder_is_counted_past_a_half_written_and_a_locked_file(
    user, told, tmp_path, monkeypatch
):
    monkeypatch.setattr(watched, "PATIENCE_S", 1.0)
    monkeypatch.setattr(watched, "RETRY_S", 0.2)
    slide, files = Slide(), []
    cells = slide.white_cells_near((0, 0), 600)
    lone = [cell for cell in cells if len(slide.white_cells_near(cell.position_um, 60)) == 1]
    for cell in lone[:4]:
        rgb = slide.render(cell.position_um, (400, 500), 0.15)
        Image.fromarray(rgb).save(file := io.BytesIO(), "bmp")
        files.append(file.getvalue())
    (folder := tmp_path / "DP72 é").mkdir()
    (folder / "yesterday.bmp").write_bytes(files[0])
    user.choose(user.dock.camera.source, "Watched folder…", folder)
    user.until_said(user.dock.status.caption, "Waiting for a new image")
    user.dock.count.start.native.click()
    user.until(lambda: user.count)
    (folder / "1.bmp").write_bytes(files[1])
    before = until_counted(user, 1)
    user.until(lambda: user.shown)
    user.assert_live_is_one_frame()

    (folder / "2.bmp").write_bytes(files[2][:300_000].ljust(len(files[2]), b"\0"))
    user.until_refused("2.bmp is half-written")
    locked, read = threading.Event(), Path.read_bytes

    def read_unless_locked(path):
        if path.name == "3.bmp" and locked.is_set():
            raise PermissionError(13, "The file is being used by another process")
        return read(path)

    locked.set()
    monkeypatch.setattr(Path, "read_bytes", read_unless_locked)
    (folder / "3.bmp").write_bytes(files[3])
    user.until_refused("3.bmp is locked")
    assert until_counted(user, 1) == before
    locked.clear()
    (folder / "2.bmp").write_bytes(files[2])
    after = until_counted(user, 3)
    assert (len(after), len(told), user.count.differential.details.gaps) == (3, 2, ())
    assert sources.last_source() == sources.Watched(folder)
    assert_kept(user, after)


def test_a_failed_camera_never_gives_way_to_the_simulator(user, cores, monkeypatch):
    user.live()
    monkeypatch.setattr("qtpy.QtWidgets.QInputDialog.getItem", lambda *a: (a[3][0], True))
    user.choose(user.dock.camera.source, "BX51 with a usual camera…")
    user.until_refused("needs the adapter AmScope")
    user.until(lambda: user.state is None)
    user.dock.camera.live.native.click()
    user.until_refused("needs the adapter AmScope")
    assert user.state is None
    assert len(cores) == 1
    assert user.dock.camera.source.native.currentText() == "bx51_amscope.cfg"
    assert (sources.last_source().name, sources.crash_warning()) == ("bx51_amscope.cfg", "")


def test_a_configuration_that_crashed_is_not_loaded_again_unasked(tmp_path, make_user, cores):
    (tmp_path / "bad_adapter.py").write_text("import os; os._exit(9)")
    config = tmp_path / "mine.cfg"
    config.write_text("#py pyDevice,Camera,bad_adapter,Camera")
    script = f"""
import pathlib, time
from napari_wbc.workflows import session, sources
session.Session(sources.Configuration(pathlib.Path({json.dumps(str(config))}))).set_live(True)
time.sleep(60)
"""
    assert subprocess.run([sys.executable, "-c", script], cwd=tmp_path).returncode == 9
    config.write_text(DEMO_CAMERA.read_text())
    user = make_user(*open_viewer(show=False))
    try:
        user.until_refused("ended while it was starting mine.cfg")
        assert (cores, user.state) == ([], None)
        user.live()
        user.until(lambda: not sources.crash_warning())
    finally:
        user.viewer.close()
