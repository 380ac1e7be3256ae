import queue
import shutil
import subprocess
import sys
import threading

import numpy as np
import pytest

from napari_wbc.microscope import DEMO_CAMERA, MicroscopeError
from napari_wbc.workflows import sources, status
from napari_wbc.workflows.session import Session
from napari_wbc.workflows.sources import DEMO, SMEAR, Configuration, last_source


@pytest.fixture(autouse=True)
def _own_settings(tmp_path, monkeypatch):
    monkeypatch.setattr(sources, "LAST_SOURCE_FILE", tmp_path / "settings" / "source.json")


def test_no_snap_is_skipped_and_closing_ends_every_thread():
    before, snaps = set(threading.enumerate()), queue.SimpleQueue()
    session = Session(SMEAR)
    session.snapped.connect(lambda result: snaps.put(result))
    session.set_live(True)
    for _ in range(6):
        session.snap()
    times_s = [snaps.get(timeout=60).frame.time_s for _ in range(6)]
    session.close()
    assert (np.diff(times_s) > 0).all()
    assert (session.state, set(threading.enumerate())) == (None, before)


def test_a_script_runs_live_with_no_qt_and_exits_cleanly_without_closing(tmp_path):
    script = f"""
import pathlib, sys, threading
from napari_wbc.workflows import session, sources
sources.LAST_SOURCE_FILE = pathlib.Path({str(tmp_path / "source.json")!r})
done, live = threading.Event(), session.Session(sources.SMEAR)
live.live_result.connect(lambda result: result.segmentation.cells and done.set())
live.set_live(True)
print(done.wait(60), "napari" in sys.modules, "qtpy.QtWidgets" in sys.modules)
"""
    run = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert (run.returncode, run.stdout.split(), run.stderr) == (0, ["True", "False", "False"], "")


def test_the_last_source_that_opened_is_remembered(tmp_path):
    assert last_source() == SMEAR
    own = Configuration(shutil.copy(DEMO_CAMERA, tmp_path / "mikroskop é.cfg"))
    (tmp_path / "1.png").touch()
    for source in (DEMO, own, Configuration.of_folder(tmp_path)):
        source.open().close()
        assert last_source() == source
    with pytest.raises(MicroscopeError):
        Configuration(tmp_path / "missing.cfg").open()
    assert last_source() == source


@pytest.mark.parametrize("text", ["", "[]", '{"config": 3, "folder": null}', "{}"])
def test_damaged_settings_are_a_first_start(text):
    sources.LAST_SOURCE_FILE.parent.mkdir()
    sources.LAST_SOURCE_FILE.write_text(text)
    assert last_source() == SMEAR


def test_settings_that_cannot_be_written_do_not_stop_the_microscope():
    sources.LAST_SOURCE_FILE.parent.touch()
    with DEMO.open() as microscope:
        assert microscope.snap().rgb.any()


def test_a_devices_own_error_becomes_one_line():
    error = RuntimeError("wrapped")
    error.__cause__ = RuntimeError("Serial port\n  timed out.")
    assert status.sentence(error) == "That failed: Serial port timed out."
    assert status.sentence(MemoryError()) == "That failed: MemoryError."
