"""The work on one file, which any process on any machine can do."""

import errno
import os
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from napari_wbc.io.exports.field import SegmentedField
from napari_wbc.io.exports.writing import SUFFIXES, Format, format_of, write_fields
from napari_wbc.io.reading import IncompleteVideoError, read_frames
from napari_wbc.workflows.batch.counts import Counts
from napari_wbc.workflows.batch.receipts import Place, Receipt, mark
from napari_wbc.workflows.batch.settings import Settings

DISK_FULL = (errno.ENOSPC, errno.EDQUOT)


class BatchError(OSError):
    """Something that would fail every file, and so stops the run."""


@dataclass(frozen=True, eq=False)
class Job:
    name: str
    """The file as the user knows it."""
    path: Path
    """Absolute, since a worker may stand elsewhere."""
    settings: Settings
    recipe: str
    place: Place
    earlier: Receipt

    @property
    def is_done(self) -> bool:
        marks = self.earlier.marks
        return (
            self.earlier.recipe == self.recipe
            and self._earlier_formats() >= set(self.settings.formats)
            and {name: mark(self.place.folder / name) for name in marks} == marks
        )

    def run(self) -> Counts | str:
        """What was found, or a sentence on why the file is passed over. Then nothing is written."""
        if not self.place.receipt_path.exists():
            raise BatchError(
                f"A worker cannot see {self.place.folder}; every worker needs the images and the"
                " results' folder at the same paths as this computer."
            )
        if not self.recipe.startswith(self.settings.fingerprint()):
            raise BatchError("A worker has another version of napari-wbc; install the same on all.")
        try:
            return self._write()
        except (OSError, ValueError) as error:
            if getattr(error, "errno", None) in DISK_FULL:
                raise BatchError(
                    f"{self.place.folder}: The disk is full; make room, and run the command again."
                ) from None
            return f"{self.name}: {str(error).removeprefix(f'{self.path}: ')}"
        except Exception as error:  # One odd field must not cost the rest of an archive.
            return f"{self.name}: Segmenting it failed with {error!r}."

    def _write(self) -> Counts:
        counts = Counts()

        def fields() -> Iterator[SegmentedField]:
            nonlocal counts
            try:
                for frame in read_frames(self.path):
                    found = self.settings.examine(frame)
                    counts = counts.plus(found)
                    given_um = self.settings.pixel_size_um or frame.pixel_size_um
                    yield SegmentedField(frame.rgb, found, None if found.warning else given_um)
            except IncompleteVideoError as error:
                note = str(error).removeprefix(f"{self.path}: ")
                counts = replace(counts, notes=[*counts.notes, note], incomplete=True)

        with self.place.drafts() as drafts:

            def place(kind: Format, frame_part: str) -> Path:
                return drafts / (self.place.stem + frame_part + SUFFIXES[kind][0])

            # The earlier formats too, so that one input's files never disagree.
            formats = {*self.settings.formats, *self._earlier_formats()}
            write_fields(fields(), formats, place, self.name, self.path)
            self.place.land(drafts, replace(self.earlier, recipe=self.recipe, counts=counts))
        return counts

    def _earlier_formats(self) -> set[Format]:
        return {format_of(Path(name))[0] for name in self.earlier.marks}


def recipe_for(path: Path, settings: Settings) -> str:
    """Changes with the settings, and whenever the file is written to or another takes its place."""
    state = path.stat()
    # Windows has no time of change, and hands a file's time of birth on to its replacement.
    identity = state.st_ino if os.name == "nt" else state.st_ctime_ns
    return f"{settings.fingerprint()}, {state.st_size} bytes of {state.st_mtime_ns} and {identity}"
