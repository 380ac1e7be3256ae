"""A count and its file, kept alike by a thread of their own."""

import atexit
import os
import threading
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Self

from psygnal import Signal

from napari_wbc.counting.differential import Differential
from napari_wbc.encoding import decode
from napari_wbc.io import laboratory
from napari_wbc.io.record import store
from napari_wbc.io.record.backlog import Backlog
from napari_wbc.io.record.file import RecordFile, new_path
from napari_wbc.io.record.recent import remember
from napari_wbc.io.record.store import RECORD, Changes
from napari_wbc.types import RGB

PERIOD_S = 0.1
"""Writes start no more often than this, so that a burst of changes costs the disk few."""

RETRY_S = 1.0
"""A disk that has failed is tried again this often."""

FIELDS_PER_WRITE = 4
"""Fields are slow to compress, and the cells behind them must not wait."""


class Record:
    """It hears of each change to its differential, and never makes that thread wait for a disk.

    What a disk refuses stays in memory, until the disk takes it or `save_as` does.
    """

    failed = Signal(str)
    """With a sentence, from the writer's thread, when the file stops keeping up with the count."""

    def __init__(self, differential: Differential, path: Path, file: RecordFile | None) -> None:
        """Use `create` or `open`."""
        self.differential = differential
        self.path = path
        self.error: str | None = None
        """Why the file is behind the count, for as long as it is."""
        self._file = file
        self._backlog = Backlog(differential)
        self._writing = threading.RLock()
        self._closed = threading.Event()
        self._told = False

    @classmethod
    def create(
        cls, differential: Differential, folder: str | os.PathLike[str] | None = None
    ) -> Self:
        """A new file, by default in the laboratory's folder.

        Where it cannot be made, `error` says why from the start, and the count can go on.
        """
        folder = laboratory.load().records_folder if folder is None else folder
        record = cls(differential, new_path(Path(folder).absolute(), differential.details), None)
        record._backlog.waiting.set()
        with suppress(OSError):
            record.flush()
        return record._started()

    @classmethod
    def open(cls, path: str | os.PathLike[str]) -> Self:
        """To review, or to go on counting.

        ValueError for a foreign or newer file; OSError for a damaged one, or one that is open.
        """
        file = RecordFile(Path(path).absolute())
        try:
            record = cls(read_differential(file.path), file.path, file)
        except BaseException:
            file.close()
            raise
        remember(file.path)
        return record._started()

    def field_image(self, field_id: int) -> RGB:
        """The frame that a cell was counted from. OSError where the record lacks it."""
        image = self._backlog.field(field_id)
        if image is None and (image := self._stored_field(field_id)) is None:
            raise OSError(f"{self.path}: The record has no picture of this field.")
        return decode(image) if isinstance(image, bytes) else image

    def flush(self) -> None:
        """Wait until the file holds every change so far. OSError if it cannot."""
        self._write(None)

    def save_as(self, path: str | os.PathLike[str]) -> None:
        """Copy the whole count to a new file, or into a folder, and go on there."""
        path = Path(path).absolute()
        with self._writing:
            self._move_to(new_path(path, self.differential.details) if path.is_dir() else path)
        self.flush()

    def close(self, *, discard: bool = False) -> None:
        """OSError if changes cannot be saved: the record then stays open, unless `discard`."""
        with self._writing:
            try:
                self.flush()
            except OSError:
                if not discard:
                    raise
            if self._closed.is_set():
                return
            self._closed.set()
            self._backlog.disconnect()
            self._backlog.waiting.set()
            atexit.unregister(self.close)
            if self._file:
                self._file.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def _started(self) -> Self:
        threading.Thread(target=self._keep_up, name="slide record", daemon=True).start()
        atexit.register(self.close)
        return self

    def _keep_up(self) -> None:
        last_s = time.monotonic()
        while self._backlog.waiting.wait():
            due_s = last_s + (RETRY_S if self.error else PERIOD_S)
            if self._closed.wait(max(0, due_s - time.monotonic())):
                return
            last_s = time.monotonic()
            try:
                self._write(FIELDS_PER_WRITE)
            except Exception as error:  # Whatever it is, the user must hear that nothing is saved.
                self.error = self.error or _unsaved(error)
                if not self._told:
                    self._told = True
                    self.failed.emit(self.error)
                for field_id in self._backlog.field_ids():
                    self._backlog.compressed(field_id)

    def _write(self, max_fields: int | None) -> None:
        with self._writing:
            if self._closed.is_set() or not self._backlog.waiting.is_set():
                return
            try:
                file = self._file or self._move_to(self.path)
                if self._backlog.waiting.is_set():
                    file.write(changes := self._backlog.changes(max_fields))
                    self._backlog.written(changes)
            except OSError as error:
                self.error = _unsaved(error)
                raise OSError(self.error) from error
            self.error, self._told = None, False

    def _move_to(self, path: Path) -> RecordFile:
        whole = self._backlog.whole()
        file = RecordFile.create(path, self._with_fields(whole))
        if self._file:
            self._file.close()
        remember(path)
        self._file, self.path, self.error, self._told = file, path, None, False
        self._backlog.written(whole)
        return file

    def _with_fields(self, whole: Changes) -> Iterator[Changes]:
        """The count, then one by one the fields that only the old file has."""
        yield whole
        for field_id in {view.field.id for view in whole.views.values()}:
            with suppress(OSError):  # The old disk may be gone; the cells must still be saved.
                if data := self._stored_field(field_id):
                    yield replace(whole, cells={}, views={}, landmarks={}, fields={field_id: data})

    def _stored_field(self, field_id: int) -> bytes | None:
        if self._file is None:
            return None
        with RECORD.reading(self.path) as database:
            return store.read_field(database, field_id)


def read_differential(path: str | os.PathLike[str]) -> Differential:
    """A copy of the count in a record, which may be open elsewhere. Changes to it are not saved."""
    with RECORD.reading(path := Path(path)) as database:
        return store.read(database, path)


def _unsaved(error: Exception) -> str:
    return f"{error} The count is not saved; save it elsewhere."
