"""The laboratory's settings, which outlast a session."""

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from pathlib import Path

from napari_wbc.counting.details import Conventions
from napari_wbc.io.atomic import replacing
from napari_wbc.io.folders import config_folder, data_folder
from napari_wbc.io.values import from_plain, to_json
from napari_wbc.types import CellType

FORMAT_VERSION = 1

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


def load() -> Laboratory:
    """The defaults until something is saved. ValueError for a file that cannot be understood."""
    path = _path()
    try:
        stored = json.loads(path.read_bytes())
        if not isinstance(stored, dict):
            raise ValueError("they are not a JSON object")
        if from_plain(int, stored.get("format", FORMAT_VERSION)) > FORMAT_VERSION:
            raise ValueError("a newer napari-wbc wrote them")
        return from_plain(Laboratory, stored)
    except FileNotFoundError:
        return Laboratory()
    except ValueError as error:
        raise ValueError(
            f"{path}: The settings cannot be read ({error}); mend the file, or delete it."
        ) from None


def save(laboratory: Laboratory) -> None:
    with replacing(_path()) as draft:
        draft.write_text(to_json({"format": FORMAT_VERSION, **asdict(laboratory)}, indent=2))


def _path() -> Path:
    return config_folder() / "laboratory.json"
