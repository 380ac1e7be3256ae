"""Finding the files of a batch."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from napari_wbc.io.reading import image_files
from napari_wbc.workflows.batch.receipts import is_result


@dataclass(frozen=True)
class Input:
    """A file to segment."""

    path: Path
    subfolder: Path = Path()
    """Where its results go, within the batch's folder."""
    error: str | None = None
    """Set where `path` is a folder with nothing to read."""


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
            inputs.setdefault(os.path.realpath(each.path), each)
    return list(inputs.values())


def _in_folder(folder: Path, subfolder: Path) -> Iterator[Input]:
    try:
        files = image_files(folder)
        below = [path for path in sorted(folder.iterdir()) if path.is_dir()]
    except OSError as error:
        yield Input(folder, error=str(error))
        return
    yield from (Input(path, subfolder) for path in files if not is_result(path))
    for path in below:
        is_loop = any(parent.samefile(path) for parent in path.absolute().parents)
        if not path.name.startswith(".") and not is_loop:
            yield from _in_folder(path, subfolder / path.name)
