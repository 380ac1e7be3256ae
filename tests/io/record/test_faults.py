"""Real faults: a process that is killed, and disks that take no more."""

import os
import queue
import shutil
import sqlite3
import subprocess
import sys
import tempfile
import time
from contextlib import closing, contextmanager
from pathlib import Path

import pytest

from napari_wbc.counting.differential import Differential
from napari_wbc.io.record import Record, read_differential

posix_only = pytest.mark.skipif(os.name != "posix", reason="It spoils the disk by POSIX's means")

NOBODY = 65534
PATIENCE_S = 60

NEVER_STOPS_WRITING = """
import sys
from napari_wbc.io.record import Record
record = Record.open(sys.argv[1])
count = record.differential
while True:
    for cell in count.cells[:3]:
        count.add(cell.view)
    record.flush()
    print(len(count.cells), flush=True)
"""


@contextmanager
def no_file_grows_past(size):
    import resource

    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


@contextmanager
def read_only(folder):
    """Root may write anywhere, so it becomes nobody meanwhile."""
    for path in folder.iterdir():
        path.chmod(0o444)
    folder.chmod(0o555)
    user = os.geteuid()
    os.seteuid(user or NOBODY)
    try:
        yield
    finally:
        os.seteuid(user)
        folder.chmod(0o755)


@pytest.fixture
def disk():
    """Unlike `tmp_path`, within anyone's reach."""
    with tempfile.TemporaryDirectory() as folder:
        yield Path(folder)


@pytest.fixture
def saved(add_seen, disk):
    with Record.create(Differential(), disk) as record:
        add_seen(record.differential, range(3))
    read_differential(record.path)  # Whatever reading imports, while it still may.
    return record.path


def failures(record):
    said = queue.SimpleQueue()
    record.failed.connect(lambda sentence: said.put(sentence))
    return said


def whole(path):
    """How many cells a record holds, each with its field."""
    with Record.open(path) as record:
        cells = record.differential.cells
        assert all(record.field_image(cell.view.field.id).any() for cell in cells)
    return len(cells)


def test_changes_reach_the_disk_unasked(saved):
    with Record.open(saved) as record:
        record.differential.delete([1])
        deadline = time.monotonic() + PATIENCE_S
        while read_differential(saved)[1].counted:
            assert time.monotonic() < deadline
            time.sleep(0.05)


def test_a_process_killed_as_it_writes_leaves_a_record_that_opens(saved):
    for delay_s in 0.001, 0.013, 0.05:
        command = [sys.executable, "-c", NEVER_STOPS_WRITING, saved]
        with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
            written = process.stdout.readline()
            time.sleep(delay_s)
            process.kill()
            written += process.stdout.read()
        assert whole(saved) >= int(written.split()[-1]) > 3


@posix_only
def test_a_full_disk_is_said_and_nothing_is_lost_when_saved_elsewhere(saved, add_seen, tmp_path):
    record = Record.open(saved)
    said = failures(record)
    with no_file_grows_past(saved.stat().st_size):
        add_seen(record.differential, range(3, 10))
        assert "disk is full" in said.get(timeout=PATIENCE_S)
        with pytest.raises(OSError, match="save it elsewhere"):
            record.close()
        with pytest.raises(OSError, match="disk is full"):
            record.save_as(tmp_path / "as full.sqlite")
        assert (record.path, list(tmp_path.iterdir())) == (saved, [])
        assert record.field_image(4).shape == (300, 360, 3)
        assert len(read_differential(saved).cells) >= 3
    record.save_as(tmp_path / "elsewhere.sqlite")
    add_seen(record.differential, [10])
    record.close()
    assert whole(tmp_path / "elsewhere.sqlite") == 11
    assert said.empty()


@posix_only
def test_a_disk_that_gains_room_catches_up(saved, add_seen):
    with Record.open(saved) as record:
        said = failures(record)
        with no_file_grows_past(saved.stat().st_size):
            add_seen(record.differential, range(3, 6))
            said.get(timeout=PATIENCE_S)
    assert (record.error, whole(saved)) == (None, 6)


@posix_only
def test_a_record_on_a_read_only_disk_opens_for_review(saved, disk, tmp_path):
    with read_only(disk):
        assert whole(saved) == 3
        record = Record.open(saved)
        said = failures(record)
        record.differential.retype([1], "blast")
        assert "read-only" in said.get(timeout=PATIENCE_S)
    record.save_as(tmp_path)
    record.close()
    assert (whole(record.path), read_differential(record.path)[1].cell_type) == (3, "blast")


@posix_only
def test_a_write_cut_short_is_undone_as_soon_as_the_disk_allows(saved, disk, tmp_path):
    source = shutil.move(saved, tmp_path)
    with closing(sqlite3.connect(source)) as database:
        database.execute("PRAGMA cache_size = 1")
        database.execute("UPDATE fields SET image = zeroblob(500000)")
        shutil.copytree(tmp_path, disk, dirs_exist_ok=True)
    with read_only(disk), pytest.raises(OSError, match=r"Copy it and .*-journal"):
        Record.open(saved)
    for path in disk.iterdir():
        path.chmod(0o644)
    assert whole(saved) == 3
    assert list(disk.iterdir()) == [saved]


@posix_only
def test_a_count_begun_on_a_read_only_disk_can_be_saved_elsewhere(saved, disk, add_seen, tmp_path):
    with read_only(disk):
        record = Record.create(Differential(), disk)
        assert "save it elsewhere" in record.error
        said = failures(record)
        add_seen(record.differential, range(4))
        assert said.get(timeout=PATIENCE_S) == record.error
    record.save_as(tmp_path)
    record.close()
    assert whole(record.path) == 4


@posix_only
def test_the_cells_outlive_a_disk_that_is_taken_away(saved, disk, tmp_path):
    with Record.open(saved) as record:
        said = failures(record)
        shutil.rmtree(disk)
        record.differential.retype([1], "blast")
        assert "not saved" in said.get(timeout=PATIENCE_S)
        record.save_as(tmp_path)
        with pytest.raises(OSError, match="no picture of this field"):
            record.field_image(1)
    assert len(read_differential(record.path).cells) == 3
