"""The hidden note beside each result: whose it is, how it was made, and which files are ours.

It is written before any file lands and again after the last, so a run can be killed at any moment.
"""

import json
import shutil
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from uuid import uuid4

from napari_wbc.io.exports.writing import FRAME_PART, SUFFIXES
from napari_wbc.io.reading.listing import RECEIPTS_FOLDER
from napari_wbc.workflows.batch.counts import Counts

FORMAT_VERSION = 1
DRAFT_PART = ".draft-"

MARKED_BYTES = 2**17
"""A field's whole table, in which one type may be edited into another of the same length."""


@dataclass(frozen=True)
class Receipt:
    owner: str
    """A hash of the input's path, which may hold a patient's name."""
    marks: dict[str, str | None] = field(default_factory=dict)
    """The `mark` of each of our files; None while one is being replaced."""
    recipe: str = ""
    """The settings and the state of the input; empty until every file has landed."""
    counts: Counts = field(default_factory=Counts)

    def as_json(self) -> str:
        return json.dumps({"format": FORMAT_VERSION, **asdict(self)}, sort_keys=True)


@dataclass(frozen=True)
class Place:
    """A folder, and the name with which one input's results there begin."""

    folder: Path
    stem: str

    @property
    def receipt_path(self) -> Path:
        return self.folder / RECEIPTS_FOLDER / f"{self.stem}.json"

    def receipt(self) -> Receipt | None:
        """None unless there is a whole one that we understand."""
        try:
            stored = json.loads(self.receipt_path.read_bytes())
            if stored.pop("format") != FORMAT_VERSION:
                return None
            return Receipt(**stored | {"counts": Counts(**stored["counts"])})
        except (OSError, ValueError, KeyError, TypeError, AttributeError):
            return None

    def claim(self, owner: str) -> Receipt:
        """The receipt that stands here, which is a new one for `owner` unless another was first."""
        self.receipt_path.parent.mkdir(parents=True, exist_ok=True)
        try:
            with self.receipt_path.open("x", encoding="utf-8") as file:
                file.write(Receipt(owner).as_json())
        except FileExistsError:
            if earlier := self.receipt():
                return earlier
            self.receipt_path.write_text(Receipt(owner).as_json(), "utf-8")
        return Receipt(owner)

    @contextmanager
    def drafts(self) -> Iterator[Path]:
        """An empty folder to write the files in."""
        folder = self.receipt_path.with_name(self.stem + DRAFT_PART + uuid4().hex[:8])
        folder.mkdir()
        try:
            yield folder
        finally:
            shutil.rmtree(folder, ignore_errors=True)

    def land(self, drafts: Path, receipt: Receipt) -> None:
        """Put the drafts in place of the files that `receipt` lists."""
        marks: dict[str, str | None] = {path.name: mark(path) for path in drafts.iterdir()}
        self._note(drafts, Receipt(receipt.owner, dict.fromkeys([*receipt.marks, *marks])))
        try:
            for name in receipt.marks.keys() - marks:
                if stem_of(name) == self.stem:
                    (self.folder / name).unlink(missing_ok=True)
            for name in marks:
                (drafts / name).replace(self.folder / name)
        except PermissionError as error:  # Windows replaces no table that Excel is showing.
            raise PermissionError(
                f"{self.folder / name} is open in another program, or read-only; close it, and run"
                " the command again."
            ) from error
        self._note(drafts, replace(receipt, marks=marks))

    def _note(self, drafts: Path, receipt: Receipt) -> None:
        (draft := drafts / "receipt").write_text(receipt.as_json(), "utf-8")
        draft.replace(self.receipt_path)


def mark(path: Path) -> str:
    """What tells a file from an edited copy of it. Empty for one that is missing or empty."""
    if not path.is_file() or not (size := path.stat().st_size):
        return ""
    with path.open("rb") as file:
        return f"{size} bytes, {zlib.crc32(file.read(MARKED_BYTES)):08x}"


def stem_of(name: str) -> str | None:
    """The stem of the results to which a file of this name would belong, if to any."""
    for suffix, *_ in SUFFIXES.values():
        if name.lower().endswith(suffix):
            return FRAME_PART.sub("", name[: -len(suffix)])
    return None
