"""Profiles on disk: one SQLite file each, of crops and their types."""

import json
import sqlite3
from contextlib import closing, suppress
from dataclasses import astuple
from pathlib import Path

import numpy as np

from napari_wbc.classification.features import Features, features_of, features_version
from napari_wbc.counting.profile import Conflict, Example, Profile, find_conflicts
from napari_wbc.encoding import decode, png
from napari_wbc.io.folders import data_folder
from napari_wbc.io.storage.atomic import replacing
from napari_wbc.io.storage.database import Database
from napari_wbc.io.storage.locks import exclusive
from napari_wbc.io.storage.names import distinct_stem, folded
from napari_wbc.segmentation.network.head import shipped_head
from napari_wbc.segmentation.threads import in_parallel
from napari_wbc.types import CellType, Model

PROFILE = Database(
    "profile",
    application_id=int.from_bytes(b"WBCp"),
    version=2,  # Format 1 has no table of conflicts.
    schema="""
    CREATE TABLE profile (name TEXT NOT NULL, look_version TEXT NOT NULL);
    CREATE TABLE examples (
        count TEXT NOT NULL, cell_type TEXT NOT NULL, crop BLOB NOT NULL,
        embedding BLOB NOT NULL, measures BLOB NOT NULL
    );
    CREATE TABLE conflicts (
        count TEXT NOT NULL, predicted TEXT NOT NULL, taught TEXT NOT NULL,
        retyped INTEGER NOT NULL, confident INTEGER NOT NULL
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
    with exclusive("profiles"):
        return _read(_path(name))


def save(profile: Profile) -> Profile:
    """Add what it has learnt, or take out what was withdrawn, and return what the file now holds.

    What another window has taught the profile since it was loaded is kept.
    """
    with exclusive("profiles"):
        path = _path(profile.name)
        _write(profile := profile.merged_into(_read(path) if path.exists() else profile))
    return profile


def reset(name: str) -> Profile:
    """Forget every cell, and keep the name."""
    with exclusive("profiles"):
        _write(profile := Profile(name.strip()))
    return profile


def _read(path: Path) -> Profile:
    with PROFILE.reading(path) as database:
        stored_name, version = database.execute("SELECT * FROM profile").fetchone()
        rows = database.execute("SELECT * FROM examples ORDER BY rowid").fetchall()
        has_conflicts = database.execute("PRAGMA user_version").fetchone()[0] > 1
        stored = database.execute("SELECT * FROM conflicts").fetchall() if has_conflicts else []
    current = version == features_version()
    try:
        examples = in_parallel(lambda row: _example(current, *row), rows)
        conflicts = [Conflict(count, CellType(kind), *rest) for count, kind, *rest in stored]
        profile = Profile(
            json.loads(stored_name),
            examples,
            conflicts if has_conflicts else _conflicts(examples),
            unsaved=(),
        )
    except ValueError as error:
        raise OSError(f"{path}: The profile is damaged ({error}).") from error
    if not current:
        with suppress(OSError):  # It works all the same, and is only slower to load.
            _write(profile)
    return profile


def _write(profile: Profile) -> None:
    if not profile.name.strip():
        raise ValueError("A profile needs a name.")
    path = _path(profile.name)
    with PROFILE.naming_errors(path), replacing(path) as draft:
        PROFILE.create(draft)
        with closing(sqlite3.connect(draft)) as database, database:
            heading = json.dumps(profile.name.strip()), features_version()
            database.execute("INSERT INTO profile VALUES (?, ?)", heading)
            rows = map(_row, profile.examples)
            database.executemany("INSERT INTO examples VALUES (?, ?, ?, ?, ?)", rows)
            conflicts = map(astuple, profile.conflicts)
            database.executemany("INSERT INTO conflicts VALUES (?, ?, ?, ?, ?)", conflicts)


def _conflicts(examples: list[Example]) -> list[Conflict]:
    """Those that the cells of a format 1 profile show."""
    return [
        conflict
        for count in dict.fromkeys(example.count for example in examples)
        for conflict in find_conflicts(
            count, [(e.features.prediction, e.cell_type) for e in examples if e.count == count]
        )
    ]


def _folder() -> Path:
    return data_folder() / "profiles"


def _path(name: str) -> Path:
    key = folded(name.strip())
    return _folder() / f"{distinct_stem(key, key)}.sqlite"


def _row(example: Example) -> tuple[object, ...]:
    features = example.features
    embeddings = np.concatenate([features.embedding, features.live_embedding])
    numbers = (part.astype("<f4").tobytes() for part in (embeddings, features.measures))
    return example.count, example.cell_type, png(example.crop), *numbers


def _example(
    current: bool, count: str, cell_type: str, data: bytes, embedding: bytes, measures: bytes
) -> Example:
    crop = decode(data)
    if not current:
        return Example(count, cell_type, crop, features_of(crop))
    both = np.split(
        np.frombuffer(embedding, "<f4"), [shipped_head(Model.CLASSIFIER).weights.shape[1]]
    )
    return Example(
        count, cell_type, crop, Features(both[0], both[1], np.frombuffer(measures, "<f4"))
    )
