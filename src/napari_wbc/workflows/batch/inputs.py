"""Finding the files of a batch."""

import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from napari_wbc.io.reading.listing import LEFT_OUT, Kind, search_folder

# A minute of it would take 17 GB.
_VIDEO = "A video is segmented only if you name it, since each of its frames is written."


@dataclass(frozen=True)
class Input:
    """A file to segment."""

    path: Path
    subfolder: Path = Path()
    """Where its results go, within the batch's folder."""
    error: str | None = None
    """Set where `path` is a folder with nothing to read, or a video that was only found in one."""


def find_inputs(
    paths: Sequence[Path], on_left_out: Callable[[Path, str], object] = lambda *_: None
) -> list[Input]:
    """Each file once. Folders are searched to any depth, leaving out earlier runs' results.

    `on_left_out` hears of each other file that holds no field, and why.
    """
    inputs: dict[str, Input] = {}
    for path in paths:
        if os.path.isdir(path):  # noqa: PTH112 - Path.is_dir raises where access is denied
            subfolder = Path(path.resolve().name if len(paths) > 1 else "")
            found = list(_in_folder(path, subfolder, on_left_out)) or [
                Input(path, error=f"{path}: The folder holds no image to segment.")
            ]
        else:
            found = [Input(path)]
        for each in found:
            if inputs.setdefault(key := os.path.realpath(each.path), each).error:
                inputs[key] = each
    return list(inputs.values())


def _in_folder(
    folder: Path, subfolder: Path, on_left_out: Callable[[Path, str], object]
) -> Iterator[Input]:
    for entry in search_folder(folder):
        path = entry.path
        if entry.error:
            yield Input(path, error=str(entry.error))
        elif entry.kind not in LEFT_OUT:
            error = f"{path}: {_VIDEO}" if entry.kind is Kind.VIDEO else None
            yield Input(path, subfolder / path.parent.relative_to(folder), error)
        elif entry.kind is not Kind.RESULT:
            on_left_out(path, LEFT_OUT[entry.kind])
