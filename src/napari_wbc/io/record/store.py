"""The tables of a slide record, and a count's values as their rows."""

import json
import sqlite3
from collections.abc import Mapping
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

import numpy as np

from napari_wbc.counting.cells import CountedCell, FieldOfView, View
from napari_wbc.counting.details import Details
from napari_wbc.counting.differential import Differential
from napari_wbc.counting.places import Landmark, Link
from napari_wbc.encoding import decode, png
from napari_wbc.io.storage.database import Database
from napari_wbc.io.storage.values import from_plain, to_json
from napari_wbc.segmentation.network.version import model_version
from napari_wbc.types import Cell, CellType, Prediction, UnsureReason

SUFFIX = ".sqlite"

RECORD = Database(
    "slide record",
    application_id=int.from_bytes(b"WBCs"),
    # Format 1 has the same tables, and no predictions among a cell's measurements.
    version=2,
    schema="""
    CREATE TABLE slide (id INTEGER PRIMARY KEY, details TEXT NOT NULL, white_count INTEGER);
    CREATE TABLE cells (
        id INTEGER PRIMARY KEY, nucleated INTEGER NOT NULL, person_type TEXT, kept INTEGER,
        machine_type TEXT, confidence REAL, unsure INTEGER, measurements TEXT,
        field_id INTEGER, field TEXT
    );
    CREATE TABLE images (
        id INTEGER PRIMARY KEY, picture BLOB NOT NULL, mask BLOB NOT NULL,
        crop BLOB, embedding BLOB, model_version TEXT
    );
    CREATE TABLE fields (id INTEGER PRIMARY KEY, image BLOB NOT NULL);
    CREATE TABLE landmarks (id INTEGER PRIMARY KEY, sketch BLOB NOT NULL, place TEXT NOT NULL);
    """,
)

_NOT_MEASUREMENTS = {"cell_type", "confidence", "unsure", "embedding", "crop"}
_TYPED_PARTS: dict[str, Any] = {
    "unsure_reasons": tuple[UnsureReason, ...],
    "predictions": tuple[Prediction, ...],
}


@dataclass(frozen=True)
class Changes:
    """What one transaction writes."""

    details: Details
    white_count: int
    cells: Mapping[int, CountedCell | None]
    """None for one that is no more."""
    views: Mapping[int, View]
    """Of the cells whose pictures are new."""
    landmarks: Mapping[int, Landmark]
    fields: Mapping[int, bytes]


def write(database: sqlite3.Connection, changes: Changes) -> None:
    run = database.execute
    run(f"PRAGMA user_version = {RECORD.version}")
    run("REPLACE INTO slide VALUES (1, ?, ?)", (to_json(changes.details), changes.white_count))
    for cell_id, cell in changes.cells.items():
        if cell is None:
            run("DELETE FROM cells WHERE id = ?", (cell_id,))
            run("DELETE FROM images WHERE id = ?", (cell_id,))
        else:
            run("REPLACE INTO cells VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", _cell_row(cell))
    for cell_id, view in changes.views.items():
        run("REPLACE INTO images VALUES (?, ?, ?, ?, ?, ?)", (cell_id, *_image_row(view)))
    for landmark in changes.landmarks.values():
        place = to_json(_parts(landmark, without={"id", "sketch"}))
        run("REPLACE INTO landmarks VALUES (?, ?, ?)", (landmark.id, png(landmark.sketch), place))
    run("DELETE FROM fields WHERE id NOT IN (SELECT field_id FROM cells WHERE field_id NOT NULL)")
    database.executemany("REPLACE INTO fields VALUES (?, ?)", changes.fields.items())


def read(database: sqlite3.Connection, path: Path) -> Differential:
    cells = database.execute(
        "SELECT * FROM cells LEFT JOIN images USING (id) ORDER BY id"
    ).fetchall()
    landmarks = database.execute("SELECT * FROM landmarks ORDER BY id").fetchall()
    try:
        details, _ = read_summary(database)
        return Differential(
            details, [_cell(*row) for row in cells], [_landmark(*row) for row in landmarks]
        )
    except (ValueError, TypeError, KeyError) as error:
        raise OSError(f"{path}: The slide record is damaged ({error}).") from error


def read_summary(database: sqlite3.Connection) -> tuple[Details, int]:
    """The details, and how many white cells there are."""
    details, white_count = database.execute("SELECT details, white_count FROM slide").fetchone()
    return from_plain(Details, json.loads(details)), white_count


def read_field(database: sqlite3.Connection, field_id: int) -> bytes | None:
    row = database.execute("SELECT image FROM fields WHERE id = ?", (field_id,)).fetchone()
    return row[0] if row else None


def _parts(value: Any, without: set[str]) -> dict[str, object]:
    return {f.name: getattr(value, f.name) for f in fields(value) if f.name not in without}


def _cell_row(counted: CountedCell) -> tuple[object, ...]:
    decided = counted.id, bool(counted.nucleated), counted.person_type, counted.kept
    if counted.view is None:
        return *decided, *[None] * 6
    cell, field = counted.view.cell, counted.view.field
    call = cell.cell_type.value, float(cell.confidence), bool(cell.unsure)
    return *decided, *call, to_json(_parts(cell, _NOT_MEASUREMENTS)), field.id, to_json(field)


def _image_row(view: View) -> tuple[object, ...]:
    crop, embedding = view.cell.crop, view.cell.embedding
    return (
        view.picture_jpeg,
        view.mask_png,
        # Exactly, since the network may read it again.
        None if crop is None else png(crop),
        None if embedding is None else embedding.astype("<f4").tobytes(),
        None if embedding is None else model_version(),
    )


def _cell(
    cell_id: int, nucleated: int, person_type: str | None, kept: int | None, *view: Any
) -> CountedCell:
    if person_type in list(CellType):
        person_type = CellType(str(person_type))
    seen = None if view[0] is None else _view(*view)
    return CountedCell(
        cell_id, seen, bool(nucleated), person_type, None if kept is None else bool(kept)
    )


def _view(
    machine_type: str,
    confidence: float,
    unsure: int,
    measurements: str,
    _field_id: int,
    field: str,
    picture: bytes,
    mask: bytes,
    crop: bytes | None,
    embedding: bytes,
    model: str | None,
) -> View:
    measured: dict[str, Any] = {
        name: tuple(value) if isinstance(value, list) else value
        for name, value in json.loads(measurements).items()
    }
    if unsure and crop is not None:
        measured.setdefault("unsure_reasons", [UnsureReason.UNRECORDED])
    for name, kind in _TYPED_PARTS.items():
        measured[name] = from_plain(kind, measured.get(name, ()))
    cell = Cell(
        **measured,
        cell_type=CellType(machine_type),
        confidence=confidence,
        unsure=bool(unsure),
        # Other weights' embedding would mislead ours, so whoever needs one reads the crop again.
        embedding=np.frombuffer(embedding, "<f4") if model == model_version() else None,
        crop=None if crop is None else decode(crop),
    )
    for image in (picture, mask):
        decode(image)  # Damage is told on opening, and not in the middle of a review.
    return View(cell, from_plain(FieldOfView, json.loads(field)), picture, mask)


def _landmark(landmark_id: int, sketch: bytes, place: str) -> Landmark:
    parts = json.loads(place)
    parts["links"] = from_plain(tuple[Link, ...], parts["links"])
    for name in ("position_um", "extent_um"):
        parts[name] = complex(parts[name])
    return Landmark(id=landmark_id, sketch=decode(sketch), **parts)
