"""The slides that were last counted or opened."""

from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from napari_wbc.io import laboratory
from napari_wbc.io.folders import config_folder
from napari_wbc.io.record import store
from napari_wbc.io.record.store import RECORD, SUFFIX
from napari_wbc.io.storage.documents import Document

MAX_RECENT = 30
"""A day's slides."""


@dataclass(frozen=True)
class Summary:
    path: Path
    name: str
    started: datetime
    white_count: int
    signed: bool


@dataclass(frozen=True)
class _Remembered:
    paths: list[Path]


_DOCUMENT = Document(_Remembered, version=1)


def recent_slides() -> list[Summary]:
    """The newest in the laboratory's folder, and those opened or saved elsewhere; newest first."""
    folder = laboratory.load().records_folder.absolute()
    # A name starts with its date, so an archive of years need not be opened.
    newest = sorted(folder.glob(f"[0-9]*{SUFFIX}"), reverse=True)[:MAX_RECENT]
    summaries: dict[datetime, Summary] = {}
    for path in dict.fromkeys([*_remembered(), *newest]):
        with suppress(OSError, ValueError, TypeError), RECORD.reading(path) as database:
            details, white_count = store.read_summary(database)
            signed = details.signature is not None
            summary = Summary(path, details.name, details.started, white_count, signed)
            # A count that was saved elsewhere left a stale copy, which was used longer ago.
            summaries.setdefault(details.started, summary)
    return sorted(summaries.values(), key=lambda summary: summary.started, reverse=True)


def remember(path: Path) -> None:
    paths = list(dict.fromkeys([path, *_remembered()]))[:MAX_RECENT]
    # The list is only a convenience, and must not stop a count.
    with suppress(OSError):
        _DOCUMENT.save(_list_path(), _Remembered(paths))


def _remembered() -> list[Path]:
    with suppress(ValueError):
        if stored := _DOCUMENT.load(_list_path()):
            return stored.paths
    return []


def _list_path() -> Path:
    return config_folder() / "recent.json"
