"""Finding the files of a batch."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import filterfalse
from pathlib import Path

from napari_wbc.io.reading.listing import is_video, slide_files
from napari_wbc.workflows.batch.receipts import is_result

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


def find_inputs(paths: Sequence[Path]) -> list[Input]:
    """Each file once. Folders are searched to any depth, leaving out earlier runs' results."""
    inputs: dict[str, Input] = {}
    for path in paths:
        if os.path.isdir(path):  # noqa: PTH112 - Path.is_dir raises where access is denied
            subfolder = Path(path.resolve().name if len(paths) > 1 else "")
            found = list(_in_folder(path, subfolder)) or [
                Input(path, error=f"{path}: The folder holds no image to segment.")
            ]
        else:
            found = [Input(path)]
        for each in found:
            if inputs.setdefault(key := os.path.realpath(each.path), each).error:
                inputs[key] = each
    return list(inputs.values())


def _in_folder(folder: Path, subfolder: Path) -> Iterator[Input]:
    try:
        files = slide_files(folder)
        below = [path for path in sorted(folder.iterdir()) if path.is_dir()]
    except OSError as error:
        yield Input(folder, error=str(error))
        return
    for path in filterfalse(is_result, files):
        yield Input(path, subfolder, f"{path}: {_VIDEO}" if is_video(path) else None)
    for path in below:
        is_loop = any(parent.samefile(path) for parent in path.absolute().parents)
        if not path.name.startswith(".") and not is_loop:
            yield from _in_folder(path, subfolder / path.name)
