"""Count a folder of images and videos, or one file, as one slide, into a new record."""

from collections.abc import Callable, Generator, Iterator
from contextlib import closing
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path

from napari_wbc.counting.api import count
from napari_wbc.counting.details import Details, Omission
from napari_wbc.counting.differential import Differential
from napari_wbc.counting.profile import Profile
from napari_wbc.io.reading.frames import slide_frames, slide_parts
from napari_wbc.io.reading.listing import LEFT_OUT
from napari_wbc.io.record import Record
from napari_wbc.segmentation import Template
from napari_wbc.types import DEFAULT_METHOD, Frame, Method


@dataclass(frozen=True)
class FileCount:
    differential: Differential
    record_path: Path
    frames: int
    errors: tuple[str, ...]
    """One sentence for each file that could not be read, or not to its end."""
    subfolders: tuple[str, ...] = ()
    """Those that were taken as part of the slide."""


def count_files(
    path: Path,
    details: Details,
    *,
    folder: Path | None = None,
    profile: Profile | None = None,
    method: Method = DEFAULT_METHOD,
    template: Template | None = None,
    pixel_size_um: float | None = None,
    on_progress: Callable[[FileCount], object] = lambda _: None,
) -> FileCount:
    """The record goes into `folder`, by default the laboratory's, and names all that is not read.

    `on_progress` hears of each frame. With no frame to read, or nowhere to write, this raises
    OSError or ValueError, and leaves no record.
    """
    files = _SlideFiles(path)
    with closing(files.frames()) as frames:
        if (first := next(frames, None)) is None:
            raise OSError("\n".join(files.errors))
        differential = Differential(
            replace(
                details,
                name=details.name or (path.resolve().name if path.is_dir() else path.stem),
                optics=_optics(files.source, first, pixel_size_um or first.pixel_size_um),
                method=method,
                profile=profile.name if profile else "",
                omissions=tuple(files.omissions),
                # From the start, so that the record of a process that is killed says so too.
                unfinished=True,
            )
        )
        record = Record.create(differential, folder)
        result = FileCount(differential, record.path, 0, (), files.subfolders)

        def watched() -> Iterator[Frame]:
            nonlocal result
            for frame in chain([first], frames):
                if record.error:
                    raise OSError(record.error)
                if len(files.omissions) > len(differential.details.omissions):
                    differential.edit(omissions=tuple(files.omissions))
                result = replace(result, frames=result.frames + 1, errors=tuple(files.errors))
                on_progress(result)
                yield frame

        try:
            count(
                watched(),
                pixel_size_um=pixel_size_um,
                method=method,
                template=template,
                into=differential,
                typist=profile.typed if profile else None,
            )
        except BaseException:
            files.stop("Counting was interrupted", missing=True)
            differential.edit(omissions=tuple(files.omissions))
            raise
        else:
            if differential.complete:
                files.stop("The target was reached", missing=False)
            differential.edit(omissions=tuple(files.omissions), unfinished=False)
            record.flush()
        finally:
            record.close(discard=True)  # The files can be counted again.
    return replace(result, errors=tuple(files.errors))


class _SlideFiles:
    """Reads a slide's files, and notes each that is not read to its end."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._root = path if path.is_dir() else path.parent
        self._parts, left_out = slide_parts(path)
        self._current = self._parts[0].path
        self._frame_number = 0
        self.errors: list[str] = []
        self.omissions = [
            Omission(self._name(entry.path), LEFT_OUT[entry.kind], missing=False)
            for entry in left_out
        ]

    @property
    def subfolders(self) -> tuple[str, ...]:
        folders = dict.fromkeys(part.path.parent for part in self._parts)
        return tuple(self._name(folder) for folder in folders if self._root in folder.parents)

    @property
    def source(self) -> str:
        """With the subfolders, so that a reader sees it if they are other slides."""
        names = ", ".join(self.subfolders)
        return self._path.resolve().name + (f", with the subfolders {names}" if names else "")

    def frames(self) -> Generator[Frame, None, None]:
        for file, frame in slide_frames(self._parts, self._note_error):
            self._frame_number = self._frame_number + 1 if file == self._current else 1
            self._current = file
            yield frame

    def stop(self, why: str, *, missing: bool) -> None:
        """Note that nothing after the last frame given is read."""
        later = len(self._parts) - 1 - [part.path for part in self._parts].index(self._current)
        cause = f"{why} at its frame {self._frame_number}; later files not read: {later}."
        self.omissions.append(Omission(self._name(self._current), cause, missing))

    def _note_error(self, file: Path, error: Exception) -> None:
        self.errors.append(str(error))
        cause = str(error).removeprefix(f"{file}: ")
        self.omissions.append(Omission(self._name(file), cause, missing=True))

    def _name(self, file: Path) -> str:
        return file.relative_to(self._root).as_posix()


def _optics(source: str, frame: Frame, pixel_size_um: float | None) -> str:
    scale = f"{pixel_size_um:.4g} µm per pixel" if pixel_size_um else "no pixel size"
    return f"Files ({source}), {frame.rgb.shape[1]} × {frame.rgb.shape[0]}, {scale}"
