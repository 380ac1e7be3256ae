"""A slide record on disk, held against other writers."""

import secrets
import sqlite3
from collections.abc import Iterable
from contextlib import closing, suppress
from pathlib import Path

from napari_wbc.counting.details import Details
from napari_wbc.io.record import store
from napari_wbc.io.record.store import RECORD, SUFFIX, Changes
from napari_wbc.io.storage.atomic import replacing
from napari_wbc.io.storage.database import BUSY_TIMEOUT_S
from napari_wbc.io.storage.names import slide_stem


class RecordFile:
    """It is always in a transaction, whose lock lets readers in and keeps writers out.

    The system drops that lock when a process dies, so there is no lock file to go stale.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        with RECORD.naming_errors(path):
            self._database = RECORD.connect(path)
            try:
                self._database.execute("PRAGMA busy_timeout = 0")
                self._database.execute("BEGIN IMMEDIATE")
            except sqlite3.OperationalError as error:
                # A read-only file opens for review, and says what it is when it is changed.
                if error.sqlite_errorcode & 0xFF != sqlite3.SQLITE_READONLY:
                    self._database.close()
                    raise
            self._database.execute(f"PRAGMA busy_timeout = {1000 * BUSY_TIMEOUT_S}")

    @classmethod
    def create(cls, path: Path, writes: Iterable[Changes]) -> "RecordFile":
        """The file appears whole, or not at all."""
        with RECORD.naming_errors(path):
            if path.exists():
                raise FileExistsError(f"{path}: The file exists, and a count never replaces one.")
            with replacing(path) as draft:
                RECORD.create(draft)
                with closing(sqlite3.connect(draft)) as database, database:
                    for changes in writes:
                        store.write(database, changes)
        return cls(path)

    def write(self, changes: Changes) -> None:
        with RECORD.naming_errors(self.path):
            try:
                self._hold()
                store.write(self._database, changes)
                self._database.commit()
            finally:
                with suppress(sqlite3.Error):
                    self._database.rollback()
                    self._hold()

    def close(self) -> None:
        self._database.close()

    def _hold(self) -> None:
        if not self._database.in_transaction:
            self._database.execute("BEGIN IMMEDIATE")


def new_path(folder: Path, details: Details) -> Path:
    """Chance keeps apart two benches that give one name in one second."""
    return folder / f"{slide_stem(details)}_{secrets.token_hex(3)}{SUFFIX}"
