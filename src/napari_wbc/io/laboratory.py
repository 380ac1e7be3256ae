"""The laboratory's settings, which outlast a session."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from napari_wbc.counting import arithmetic
from napari_wbc.counting.details import Conventions
from napari_wbc.io.folders import config_folder, data_folder
from napari_wbc.io.storage.documents import Document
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


def _path() -> Path:
    return config_folder() / "laboratory.json"
