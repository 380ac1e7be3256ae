"""Count a folder of images and videos, or one file, as one slide, into a new record."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path

from napari_wbc.counting.api import count
from napari_wbc.counting.details import Details
from napari_wbc.counting.differential import Differential
from napari_wbc.counting.profile import Profile
from napari_wbc.io import read_frames
from napari_wbc.io.record import Record
from napari_wbc.segmentation import Template
from napari_wbc.types import DEFAULT_METHOD, Frame, Method


@dataclass(frozen=True)
class FileCount:
    differential: Differential
    record_path: Path
    frames: int
    errors: tuple[str, ...]
    """One sentence for each file that was passed over, or that broke off."""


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
    """The record goes into `folder`, by default the laboratory's.

    `on_progress` hears of each frame. With no frame to read, or nowhere to write, this raises
    OSError or ValueError, and leaves no record.
    """
    errors: list[str] = []
    frames = read_frames(path, on_error=lambda error: errors.append(str(error)))
    if (first := next(frames, None)) is None:
        raise OSError("\n".join(errors))
    source = path.resolve().name
    differential = Differential(
        replace(
            details,
            name=details.name or (source if path.is_dir() else path.stem),
            optics=_optics(source, first, pixel_size_um or first.pixel_size_um),
            method=method,
            profile=profile.name if profile else "",
        )
    )
    record = Record.create(differential, folder)
    result = FileCount(differential, record.path, 0, ())

    def watched() -> Iterator[Frame]:
        nonlocal result
        for frame in chain([first], frames):
            if record.error:
                raise OSError(record.error)
            result = replace(result, frames=result.frames + 1, errors=tuple(errors))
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
        record.flush()
    finally:
        record.close(discard=True)  # The files can be counted again.
    return replace(result, errors=tuple(errors))


def _optics(source: str, frame: Frame, pixel_size_um: float | None) -> str:
    scale = f"{pixel_size_um:.4g} µm per pixel" if pixel_size_um else "no pixel size"
    return f"Files ({source}), {frame.rgb.shape[1]} × {frame.rgb.shape[0]}, {scale}"
