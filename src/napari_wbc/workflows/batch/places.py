"""Choosing names for results, so that they replace nothing but their own earlier selves."""

import hashlib
import os
import shutil
from collections import defaultdict
from collections.abc import Iterable
from itertools import count
from pathlib import Path

from napari_wbc.io import reading
from napari_wbc.io.exports.writing import FRAME_PART
from napari_wbc.io.reading.listing import RECEIPTS_FOLDER
from napari_wbc.io.storage.names import folded
from napari_wbc.workflows.batch.receipts import DRAFT_PART, Place, Receipt, mark, stem_of

MAX_STEM_BYTES = 200
"""Leaves room for our endings within the 255 that file systems allow."""


class Places:
    """Hands out the places of one run. `inputs` are never written to."""

    def __init__(self, inputs: Iterable[Path]) -> None:
        self._inputs = {os.path.realpath(path) for path in inputs}
        self._listings: dict[Path, dict[str, list[str]]] = {}
        self._given: set[str] = set()

    def for_input(self, path: Path, folder: Path) -> tuple[Place, Receipt]:
        stem = os.fsencode(reading.stem(path))[:MAX_STEM_BYTES].decode(errors="ignore") or "image"
        owner = hashlib.sha256(os.fsencode(os.path.realpath(path))).hexdigest()
        return self.claim(folder, stem, owner)

    def claim(self, folder: Path, stem: str, owner: str) -> tuple[Place, Receipt]:
        """The first of stem, stem-2, ... that is unused or holds only what we wrote for `owner`."""
        for number in count(1):
            place = Place(folder, f"{stem}-{number}" if number > 1 else stem)
            key = folded(str(folder / place.stem))
            if key in self._given or FRAME_PART.search(place.stem) or not self._is_free(place):
                continue
            if (receipt := place.claim(owner)).owner == owner:
                break
        self._given.add(key)
        return place, receipt

    def sweep(self) -> None:
        """Remove what killed workers left half written, in this run or an earlier one."""
        for folder in self._listings:
            for drafts in (folder / RECEIPTS_FOLDER).glob(f"*{DRAFT_PART}*/"):
                if folded(str(folder / drafts.name.rpartition(DRAFT_PART)[0])) in self._given:
                    shutil.rmtree(drafts, ignore_errors=True)

    def _is_free(self, place: Place) -> bool:
        """A result that someone has painted on or added to is theirs now."""
        names = self._listing(place.folder).get(folded(place.stem), [])
        receipt = place.receipt() if names else None
        for path in (place.folder / name for name in names):
            if not receipt or path.name not in receipt.marks:
                return False
            written, now = receipt.marks[path.name], mark(path)
            if os.path.realpath(path) in self._inputs or (written and now and now != written):
                return False
        return True

    def _listing(self, folder: Path) -> dict[str, list[str]]:
        """The files that results could replace, by stem, as they were before this run."""
        if folder not in self._listings:
            names = defaultdict(list)
            for path in folder.iterdir() if folder.exists() else ():
                if stem := stem_of(path.name):
                    names[folded(stem)].append(path.name)
            self._listings[folder] = names
        return self._listings[folder]
