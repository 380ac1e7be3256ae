"""What our SQLite files share: a mark, a format version, and faults told in a sentence."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote

BUSY_TIMEOUT_S = 10
"""Longer than anyone takes to read or write a whole file."""

_CAUSES = {
    sqlite3.SQLITE_FULL: "The disk is full",
    sqlite3.SQLITE_IOERR: "The disk is full, or has failed or been removed",
    sqlite3.SQLITE_READONLY: "The file or its folder is read-only, or has been moved",
    sqlite3.SQLITE_CANTOPEN: "The file or its folder is missing, or closed to you",
    sqlite3.SQLITE_BUSY: "It is open in another window or program; close it there",
}


@dataclass(frozen=True)
class Database:
    """A kind of SQLite file."""

    noun: str
    application_id: int
    version: int
    schema: str

    def create(self, path: Path) -> None:
        with closing(sqlite3.connect(path)) as database:
            database.executescript(
                f"BEGIN; PRAGMA application_id = {self.application_id};"
                f" PRAGMA user_version = {self.version}; {self.schema} COMMIT;"
            )

    def connect(self, path: Path) -> sqlite3.Connection:
        """ValueError for a file of another kind, or of a later version."""
        # Never created; and not "ro" even to read, which could not undo a write cut short.
        address = f"file:{quote(os.fsencode(path))}?mode=rw"
        database = sqlite3.connect(
            address, timeout=BUSY_TIMEOUT_S, isolation_level=None, check_same_thread=False, uri=True
        )
        try:
            mark, version = database.execute(
                "SELECT * FROM pragma_application_id, pragma_user_version"
            ).fetchone()
            if mark != self.application_id:
                raise ValueError(f"{path}: The file is not a {self.noun}.")
            if version > self.version:
                raise ValueError(f"{path}: A newer napari-wbc wrote this {self.noun}; update it.")
        except BaseException:
            database.close()
            raise
        return database

    @contextmanager
    def reading(self, path: Path) -> Iterator[sqlite3.Connection]:
        """One state of the file, whoever is writing to it."""
        with self.naming_errors(path), closing(self.connect(path)) as database:
            database.execute("BEGIN")
            yield database

    @contextmanager
    def naming_errors(self, path: Path) -> Iterator[None]:
        try:
            yield
        except sqlite3.Error as error:
            code = getattr(error, "sqlite_errorcode", 0)
            if code == sqlite3.SQLITE_NOTADB:
                raise ValueError(f"{path}: The file is not a {self.noun}.") from error
            if code == sqlite3.SQLITE_READONLY_ROLLBACK:
                cause = f"Copy it and {path.name}-journal to a folder that can be written to"
            else:
                cause = _CAUSES.get(code & 0xFF, f"The {self.noun} is damaged ({error})")
            raise OSError(f"{path}: {cause}.") from error
        except OSError as error:
            if not error.strerror:
                raise
            raise type(error)(f"{path}: {error.strerror}.") from error
