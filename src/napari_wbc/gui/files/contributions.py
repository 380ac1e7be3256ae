"""What File > Open and File > Save call."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import chain, count
from pathlib import Path

from napari.layers import Layer

from napari_wbc.gui import still_layers
from napari_wbc.gui.files.selection import LayerData, painted, snapshot
from napari_wbc.gui.responsive import wait_for
from napari_wbc.io.exports.ome import holds_labels
from napari_wbc.io.exports.writing import SUFFIXES, Format, export_fields
from napari_wbc.workflows.images.opening import open_file

Paths = str | list[str]


def get_reader(path: Paths) -> Callable[[Paths], list[Layer]] | None:
    """Only for the OME-TIFFs that we wrote; any other is left to another reader."""
    return _read if all(map(holds_labels, _listed(path))) else None


def with_ending(path: Path, kind: Format) -> Path:
    """A name that says the format. Nobody was asked before replacing that one, so it is new."""
    if path.name.lower().endswith(SUFFIXES[kind]):
        return path
    stem = path.stem if path.suffix.lower() in (".tif", ".tiff", ".ome", ".json") else path.name
    stems = chain([stem], (f"{stem}-{number}" for number in count(2)))
    paths = (path.with_name(stem + SUFFIXES[kind][0]) for stem in stems)
    return next(path for path in paths if not path.exists())


def _read(path: Paths) -> list[Layer]:
    files = wait_for(lambda: [each for file in _listed(path) for each in open_file(file)])
    return [layer for opened in files for layer in still_layers.layers_of(opened)]


def _write(kind: Format, path: str, layers: Sequence[LayerData]) -> list[str]:
    masks, target = painted(snapshot(layers)), with_ending(Path(path), kind)
    name = next(meta["name"] for _, meta, layer_type in layers if layer_type == "image")
    return [str(file) for file in wait_for(lambda: export_fields(target, masks.fields(), name))]


def _listed(path: Paths) -> list[Path]:
    return [Path(each) for each in ([path] if isinstance(path, str) else path)]


write_ome_tiff = partial(_write, Format.OME_TIFF)
write_geojson = partial(_write, Format.GEOJSON)
write_csv = partial(_write, Format.CSV)
write_overlay = partial(_write, Format.OVERLAY)
