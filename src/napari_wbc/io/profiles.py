"""Profiles on disk: one SQLite file each, of crops and their types."""

import json
import sqlite3
from contextlib import closing, suppress
from pathlib import Path

import numpy as np

from napari_wbc.counting.learning.looks import Look, look_at, look_version
from napari_wbc.counting.profile import Example, Profile
from napari_wbc.encoding import decode, png
from napari_wbc.io.folders import data_folder
from napari_wbc.io.storage.atomic import replacing
from napari_wbc.io.storage.database import Database
from napari_wbc.io.storage.names import distinct_stem, folded

PROFILE = Database(
    "profile",
    application_id=int.from_bytes(b"WBCp"),
    version=1,
    schema="""
    CREATE TABLE profile (name TEXT NOT NULL, look_version TEXT NOT NULL);
    CREATE TABLE examples (
        count TEXT NOT NULL, cell_type TEXT NOT NULL, crop BLOB NOT NULL,
        embedding BLOB NOT NULL, measures BLOB NOT NULL
    );
    """,
)


def names() -> list[str]:
    found = []
    for path in _folder().glob("*.sqlite"):
        with suppress(OSError, ValueError), PROFILE.reading(path) as database:
            found.append(json.loads(database.execute("SELECT name FROM profile").fetchone()[0]))
    return sorted(found, key=str.casefold)


def exists(name: str) -> bool:
    """Capitals, and spaces at either end, make no difference to a name."""
    return _path(name).exists()


def load(name: str) -> Profile:
    """An empty profile where none has this name. After new weights, its crops are read again."""
    if not name.strip() or not exists(name):
        return Profile(name.strip())
    with PROFILE.reading(path := _path(name)) as database:
        stored_name, version = database.execute("SELECT * FROM profile").fetchone()
        rows = database.execute("SELECT * FROM examples ORDER BY rowid").fetchall()
    current = version == look_version()
    try:
        profile = Profile(json.loads(stored_name), [_example(current, *row) for row in rows])
    except ValueError as error:
        raise OSError(f"{path}: The profile is damaged ({error}).") from error
    if not current:
        with suppress(OSError):  # It works all the same, and is only slower to load.
            save(profile)
    return profile


def save(profile: Profile) -> None:
    if not profile.name.strip():
        raise ValueError("A profile needs a name.")
    path = _path(profile.name)
    with PROFILE.naming_errors(path), replacing(path) as draft:
        PROFILE.create(draft)
        with closing(sqlite3.connect(draft)) as database, database:
            heading = json.dumps(profile.name.strip()), look_version()
            database.execute("INSERT INTO profile VALUES (?, ?)", heading)
            rows = map(_row, profile.examples)
            database.executemany("INSERT INTO examples VALUES (?, ?, ?, ?, ?)", rows)


def reset(name: str) -> Profile:
    """Forget every cell, and keep the name."""
    save(profile := Profile(name.strip()))
    return profile


def _folder() -> Path:
    return data_folder() / "profiles"


def _path(name: str) -> Path:
    key = folded(name.strip())
    return _folder() / f"{distinct_stem(key, key)}.sqlite"


def _row(example: Example) -> tuple[object, ...]:
    look = (
        part.astype("<f4").tobytes() for part in (example.look.embedding, example.look.measures)
    )
    return example.count, example.cell_type, png(example.crop), *look


def _example(
    current: bool, count: str, cell_type: str, data: bytes, embedding: bytes, measures: bytes
) -> Example:
    crop = decode(data)
    stored = Look(np.frombuffer(embedding, "<f4"), np.frombuffer(measures, "<f4"))
    return Example(count, cell_type, crop, stored if current else look_at(crop))
