"""The laboratory's settings, which outlast a session."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field, fields, is_dataclass, replace
from pathlib import Path
from typing import Any

from napari_wbc.counting import arithmetic
from napari_wbc.counting.details import Conventions, Interval
from napari_wbc.io.folders import config_folder, data_folder
from napari_wbc.io.storage.documents import Document
from napari_wbc.io.storage.locks import exclusive
from napari_wbc.types import CellType

DEFAULT_TYPE_KEYS: Mapping[str, str] = {
    CellType.NEUTROPHIL: "1",
    CellType.LYMPHOCYTE: "2",
    CellType.MONOCYTE: "3",
    CellType.EOSINOPHIL: "4",
    CellType.BASOPHIL: "5",
    CellType.IMMATURE_GRANULOCYTE: "6",
    CellType.BLAST: "7",
    CellType.REACTIVE_LYMPHOCYTE: "8",
    CellType.NRBC: "9",
    CellType.SMUDGE: "0",
}
"""Digits, so that one hand finds them on the number pad without looking."""


@dataclass(frozen=True)
class Laboratory:
    conventions: Conventions = field(default_factory=Conventions)
    type_keys: Mapping[str, str] = field(default_factory=lambda: dict(DEFAULT_TYPE_KEYS))
    """The key of each row."""
    profile: str = ""
    """The name of the profile in use; empty for none."""
    signer: str = ""
    """Who signed last."""
    records_folder: Path = field(default_factory=lambda: data_folder() / "slides")
    sound: bool = True

    def __post_init__(self) -> None:
        keys = [key.casefold() for key in self.type_keys.values() if key]
        if twice := next((key for key in keys if keys.count(key) > 1), None):
            raise ValueError(f"The key {twice.upper()} is given to two types.")
        rows = arithmetic.rows(self.conventions)
        referenced = [interval.row for interval in self.conventions.reference]
        for where, names in ("type_keys", self.type_keys), ("conventions.reference", referenced):
            if unknown := [name for name in names if name not in rows]:
                raise ValueError(
                    f"{where}: there is no row called {unknown[0]!r};"
                    f" the rows are {', '.join(rows)}"
                )


_DOCUMENT = Document(Laboratory, version=1, hand_edited=True)


def load() -> Laboratory:
    """The defaults until something is saved. ValueError for a file that cannot be understood."""
    return _DOCUMENT.load(_path()) or Laboratory()


def save(laboratory: Laboratory) -> None:
    _DOCUMENT.save(_path(), laboratory)


def save_changes(before: Laboratory, after: Laboratory) -> None:
    """Save what differs between the two, and keep whatever else another window has saved."""
    with exclusive("laboratory"):
        stored = _DOCUMENT.load(_path())
        save(after if stored is None else _merged(stored, before, after))


def _merged(stored: Any, before: Any, after: Any) -> Any:
    """`stored` with the change from `before` to `after`, as far as the two can be told apart."""
    if before == after or stored == before:
        return stored if before == after else after
    if is_dataclass(after) and not isinstance(after, Interval):
        names = (each.name for each in fields(after))
        parts = {n: _merged(*(getattr(each, n) for each in (stored, before, after))) for n in names}
        with suppress(ValueError):  # Each change is sound, but not the two together.
            return replace(stored, **parts)
    elif isinstance(after, Mapping):
        rows = {
            r: _merged(*(each.get(r) for each in (stored, before, after)))
            for r in {**stored, **after}
        }
        return {row: value for row, value in rows.items() if value is not None}
    elif isinstance(after, tuple):  # Of own rows, or of intervals, which have a row each.
        by_row = ({getattr(x, "row", x): x for x in each} for each in (stored, before, after))
        return tuple(_merged(*by_row).values())
    return after


def _path() -> Path:
    return config_folder() / "laboratory.json"
