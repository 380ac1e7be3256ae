import queue
import shutil
import subprocess
import sys
import threading

import numpy as np
import pytest

from napari_wbc.microscope import DEMO_CAMERA
from napari_wbc.workflows import sources, status
from napari_wbc.workflows.session import Session
from napari_wbc.workflows.sources import DEMO, SMEAR, Configuration, Watched, last_source
from tests.threads import assert_no_more_than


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
    assert session.state is None
    assert_no_more_than(before)


def test_a_script_runs_live_with_no_qt_and_exits_cleanly_without_closing():
    script = """
import sys, threading
from napari_wbc.workflows import session, sources
done, live = threading.Event(), session.Session(sources.SMEAR)
live.live_result.connect(lambda result: result.segmentation.cells and done.set())
live.set_live(True)
print(done.wait(60), "napari" in sys.modules, "qtpy.QtWidgets" in sys.modules)
"""
    run = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert (run.returncode, run.stdout.split(), run.stderr) == (0, ["True", "False", "False"], "")


def use(source):
    """Start Live on it, and close it. Gives the failures."""
    session, failures = Session(source), []
    session.failed.connect(lambda sentence: failures.append(sentence))
    done = threading.Event()
    session.set_live(True)
    session.start_job(lambda _: iter(()), lambda _: done.set())
    assert done.wait(60)
    session.close()
    return failures


def test_the_last_source_asked_for_is_remembered_even_if_it_failed(tmp_path):
    assert last_source() == SMEAR
    own = Configuration(shutil.copy(DEMO_CAMERA, tmp_path / "mikroskop é.cfg"))
    missing = Configuration(tmp_path / "missing.cfg")
    (tmp_path / "1.png").touch()
    for source in (DEMO, own, Configuration.of_folder(tmp_path), Watched(tmp_path), missing):
        assert bool(use(source)) == (source is missing)
        assert (last_source(), sources.crash_warning()) == (source, "")


@pytest.mark.parametrize("text", ["", "[]", '{"config": 3, "folder": null}', "{}"])
def test_damaged_settings_are_a_first_start(home, text):
    (home / "source.json").write_text(text)
    assert last_source() == SMEAR


def test_settings_that_cannot_be_written_do_not_stop_the_microscope(home):
    (home / "source.json").mkdir()
    assert use(DEMO) == []


def test_a_devices_own_error_becomes_one_line():
    error = RuntimeError("wrapped")
    error.__cause__ = RuntimeError("Serial port\n  timed out.")
    assert status.sentence(error) == "That failed: Serial port timed out."
    assert status.sentence(MemoryError()) == "That failed: MemoryError."
