"""Real files that lie beside the labelled smears: awkward ones, and those of earlier releases."""

import csv
import json
import shutil

import pytest

from napari_wbc.counting.details import Details
from napari_wbc.io import laboratory, read_frames
from napari_wbc.io.exports.ome import read_ome_tiff
from napari_wbc.io.record import read_differential
from napari_wbc.io.report import write_report
from napari_wbc.workflows.count_files import count_files


def beside(data, name):
    if not (folder := data.parent / name).is_dir():
        pytest.skip(f"There is no folder {name} beside NAPARI_WBC_DATA")
    return folder


@pytest.mark.parametrize(
    "name",
    [
        "bad-exif.jpg",
        "camcorder.MTS",
        "channels-named-bgr.ome.tif",
        "heic-named.jpg",
        "sound-outlasts-picture.mkv",
        "trimmed.mp4",
        "whole.mpg",
    ],
)
def test_an_awkward_file_gives_its_white_cells_and_no_error(data, name):
    faults = beside(data, "faults")
    expected = dict(csv.reader((faults / "expected.csv").read_text().splitlines()))
    result = count_files(faults / name, Details())
    assert (result.differential.white_count, result.errors) == (int(expected[name]), ())


def test_an_aperio_file_in_ycbcr_gives_its_neutrophil(data):
    path = beside(data, "faults") / "jpeg2000-ycbcr.svs"
    assert next(read_frames(path)).pixel_size_um == 0.075
    (cell,) = count_files(path, Details()).differential.cells
    assert cell.machine_type == "neutrophil"


def test_what_a_release_stored_opens_and_is_not_called_incomplete(data, home):
    releases = sorted(beside(data, "released").glob("*/expected.json"))
    assert releases
    for release in releases:
        shutil.copytree(release.parent, home, dirs_exist_ok=True)
        stored = json.loads((home / "laboratory.json").read_text("utf-8"))
        assert laboratory.load().type_keys == stored["type_keys"]
        assert next(read_ome_tiff(home / "field.ome.tif")).segmentation.cells
        for name in ("draft.sqlite", "signed.sqlite"):
            page, *_ = write_report(differential := read_differential(home / name), home)
            assert differential.cells and "INCOMPLETE" not in page.read_text("utf-8")
