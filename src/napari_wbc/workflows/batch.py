"""Segment files and folders into an OME-TIFF and a table of cells for each."""

import hashlib
import os
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from napari_wbc.io import cell_table, image_files, read_frames
from napari_wbc.io.atomic import replacing
from napari_wbc.io.ome import ome_description, write_ome_tiff
from napari_wbc.io.tables import write_csv
from napari_wbc.types import RGB, Frame, Segmentation

TIFF_SUFFIX = ".ome.tif"

RESULT_MARK = "napari-wbc result of "
"""Starts the description of each OME-TIFF, so that we replace only our own earlier results."""


@dataclass(frozen=True)
class Input:
    """A file to segment, and the folder for its results."""

    path: Path
    out: Path
    error: str | None = None
    """Set where `path` is a folder with nothing to read."""


@dataclass(frozen=True)
class Outcome:
    """What became of one input: the OME-TIFF with its counts, or an error that names the file."""

    path: Path
    tiff: Path | None = None
    frames: int = 0
    white_cells: int = 0
    red_cells: int = 0
    notes: tuple[str, ...] = ()
    """The results' reasons and warnings, each once."""
    error: str | None = None


def find_inputs(paths: Sequence[Path], out: Path) -> list[Input]:
    """Each file once. Folders are searched to any depth, and `out` mirrors their subfolders."""
    inputs: dict[str, Input] = {}
    for path in paths:
        if os.path.isdir(path):  # noqa: PTH112 - Path.is_dir raises where access is denied
            mirror = out / path.resolve().name if len(paths) > 1 else out
            found = list(_in_folder(path, mirror, out.resolve())) or [
                Input(path, out, f"{path}: The folder holds no image to segment.")
            ]
        else:
            found = [Input(path, out)]
        for each in found:
            inputs.setdefault(os.path.realpath(each.path), each)
    return list(inputs.values())


def segment_files(
    inputs: Sequence[Input], segmenter: Callable[[Frame], Segmentation]
) -> Iterator[Outcome]:
    """Segment each input in turn. One that fails leaves no file behind, and stops no other."""
    protected = {os.path.realpath(each.path) for each in inputs}
    for each in inputs:
        if each.error:
            yield Outcome(each.path, error=each.error)
            continue
        try:
            yield _segment_file(each, segmenter, protected)
        except (OSError, ValueError) as error:
            named = str(error).startswith(str(each.path))
            yield Outcome(each.path, error=str(error) if named else f"{each.path}: {error}")
        except Exception as error:  # One odd field must not cost the rest of an archive.
            yield Outcome(each.path, error=f"{each.path}: Segmenting it failed with {error!r}.")


def _in_folder(folder: Path, mirror: Path, out: Path) -> Iterator[Input]:
    try:
        files = image_files(folder)
        subfolders = [sub for sub in sorted(folder.iterdir()) if sub.is_dir()]
    except OSError as error:
        yield Input(folder, mirror, str(error))
        return
    holds_results = folder.resolve().is_relative_to(out)
    for path in files:
        if not (holds_results and ome_description(path).startswith(RESULT_MARK)):
            yield Input(path, mirror)
    for sub in subfolders:
        is_loop = any(parent.samefile(sub) for parent in sub.absolute().parents)
        if not sub.name.startswith(".") and not is_loop:
            yield from _in_folder(sub, mirror / sub.name, out)


def _segment_file(
    source: Input, segmenter: Callable[[Frame], Segmentation], protected: set[str]
) -> Outcome:
    # A hash, because the file may be passed on and a path can hold a patient's name.
    mark = RESULT_MARK + hashlib.sha256(os.fsencode(os.path.realpath(source.path))).hexdigest()
    tiff, table = _free_names(source, mark, protected)
    columns: defaultdict[str, list[object]] = defaultdict(list)
    red_counts: list[int] = []
    notes: list[str | None] = []

    def segmented(frames: Iterable[Frame]) -> Iterator[tuple[RGB, Segmentation]]:
        for index, frame in enumerate(frames):
            result = segmenter(frame)
            columns["file"] += [str(source.path)] * len(result.cells)
            columns["frame"] += [index] * len(result.cells)
            for name, values in cell_table(result.cells).items():
                columns[name].extend(values)
            red_counts.append(result.rbc_count)
            notes.extend((result.reason, result.warning))
            yield frame.rgb, result

    # The TIFF lands first: it is what marks the name as ours.
    with replacing(table) as draft_table, replacing(tiff) as draft_tiff:
        write_ome_tiff(draft_tiff, segmented(read_frames(source.path)), mark)
        write_csv(draft_table, columns)
    return Outcome(
        source.path,
        tiff,
        frames=len(red_counts),
        white_cells=len(columns["label"]),
        red_cells=sum(red_counts),
        notes=tuple(dict.fromkeys(filter(None, notes))),
    )


def _free_names(source: Input, mark: str, protected: set[str]) -> tuple[Path, Path]:
    """The first of name, name-2, ... that is unused or holds this same input's earlier results."""
    stem = source.path.stem.removesuffix(".ome")
    names = (f"{stem}-{number}" if number > 1 else stem for number in count(1))
    pairs = ((source.out / (name + TIFF_SUFFIX), source.out / f"{name}.csv") for name in names)
    return next(
        (tiff, table)
        for tiff, table in pairs
        if os.path.realpath(tiff) not in protected
        and (not (tiff.exists() or table.exists()) or ome_description(tiff) == mark)
    )
