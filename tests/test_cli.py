import csv
import os
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

import numpy as np
import pytest
import tifffile
from PIL import Image
from typer.testing import CliRunner

from napari_wbc.cli.app import DISPLAY_VARIABLES, app
from napari_wbc.io import read_frames, read_image
from napari_wbc.segmentation import segment
from napari_wbc.simulator import STAINS, Slide
from napari_wbc.types import Method

FIELD = "smears/images/[red]é.png"


def view(slide):
    return slide.white_cells_near((0, 0), 300)[0].position_um, (300, 360), 0.15


@pytest.fixture(autouse=True)
def smears(tmp_path, monkeypatch):
    """A rendered field with one white cell and its mask, and a blank field."""
    monkeypatch.chdir(tmp_path)
    Path("smears/images").mkdir(parents=True)
    Path("smears/masks").mkdir()
    slide = Slide(seed=0)
    truth = slide.truth(*view(slide))
    mask = np.uint8(2 * (truth.nucleus > 0) + (truth.cytoplasm > 0))
    Image.fromarray(slide.render(*view(slide))).save(FIELD)
    Image.fromarray(mask).save(FIELD.replace("images", "masks"))
    Image.new("RGB", (200, 200), "white").save("smears/images/blank.png")
    Path("smears/images.csv").write_text(
        f"image,split,cell_type\n[red]é.png,val,{truth.cells[0].cell_type}\nblank.png,check,none",
        "utf-8",
    )


def run(command):
    return CliRunner().invoke(app, command.split(), catch_exceptions=False)


def test_the_version():
    assert run("--version").stdout == f"napari-wbc {version('napari-wbc')}\n"


def test_a_folder_is_segmented_and_a_blank_field_says_why_it_is_empty():
    result = run("segment smears/images --out out --pixel-size-um 0.15")
    assert result.exit_code == 0
    assert f"{Path(FIELD)}: 1 white and" in result.stdout
    assert segment(read_image("smears/images/blank.png")).reason in result.stderr
    assert next(read_frames("out/[red]é.ome.tif")).pixel_size_um == 0.15
    assert Path("out/blank.csv").read_text("utf-8-sig").startswith("file,frame,label,")


def test_a_pixel_size_that_the_red_cells_contradict_is_reported_and_not_written():
    result = run(f"segment {FIELD} --out out --pixel-size-um 1")
    assert segment(read_image(FIELD), pixel_size_um=1).warning in result.stderr
    assert next(read_frames("out/[red]é.ome.tif")).pixel_size_um is None


@pytest.mark.parametrize("method", Method)
def test_the_method_and_the_template_reach_the_segmentation(method):
    slide = Slide(seed=0, stain=list(STAINS)[-1])
    Image.fromarray(template := slide.render(*view(slide))).save("template.png")
    run(f"segment {FIELD} --out out --method {method} --template template.png")
    expected = segment(read_image(FIELD), method=method, template=template)
    labels = tifffile.imread("out/[red]é.ome.tif", series=1)
    np.testing.assert_array_equal(labels, [expected.nucleus, expected.cytoplasm, expected.rbc])


def test_a_bad_file_is_passed_over_and_the_exit_status_says_so():
    Path("bad.tif").write_bytes(b"II*\0 and no more")
    result = run(f"segment bad.tif {FIELD} --out out")
    assert result.exit_code == 1
    cause, summary = result.stderr.splitlines()
    assert cause.startswith("bad.tif: The file is damaged")
    assert summary.startswith("Segmented 1 of 2")
    assert Path("out/[red]é.csv").exists()


def test_the_formats_are_chosen_and_a_second_run_does_only_what_is_left():
    command = f"segment {FIELD} --out out --format png --format GeoJSON"
    assert "all nucleated 1" in " ".join(run(command).stdout.split())
    names = {path.name for path in Path("out").glob("[!.]*")}
    assert names == {"[red]é.overlay.png", "[red]é.geojson", "summary.csv"}
    again = run(command).stdout
    assert "1 of them in an earlier run" in again
    assert "all nucleated 1" in " ".join(again.split())


def test_evaluate_prints_the_figures_and_writes_the_page():
    result = run("evaluate smears --out out")
    assert result.exit_code == 0
    rows = list(csv.DictReader(Path("out/evaluation.csv").read_text("utf-8-sig").splitlines()))
    assert [row["cells_found"] for row in rows] == ["1", "0"]
    assert float(rows[0]["cell_dice"]) > 0.8
    assert "Precision (A1) 100.0% (1/1)" in " ".join(result.stdout.split())
    assert "<h3>[red]é.png" in Path("out/evaluation.html").read_text("utf-8")
    assert "(check). Images scored: 1." in run("evaluate smears --split check").stdout


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        (f"segment {FIELD} --out out --pixel-size-um 0", "above 0"),
        (f"segment {FIELD} --out out --pixel-size-um nan", "above 0"),
        (f"segment {FIELD} --out out --template smears/images/blank.png", "blank.png: "),
        (f"segment {FIELD} --out out --template nowhere.png", "nowhere.png: "),
        (f"segment {FIELD} --out smears/images.csv", "cannot be written"),
        (f"segment {FIELD} --out out --workers 2 --scheduler 127.0.0.1:0", "a cluster has its own"),
        ("evaluate nowhere", "no such folder"),
        ("evaluate smears --split test", "its splits: check, val"),
        ("--config nowhere.cfg", "nowhere.cfg: "),
        ("--config nowhere.cfg evaluate smears", "uses no microscope"),
    ],
)
def test_a_bad_option_gets_one_sentence_before_any_work(command, cause):
    result = run(command)
    (sentence,) = result.stderr.splitlines()
    assert cause in sentence
    assert result.exit_code == 1
    assert not Path("out").exists()


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux can lack a display")
def test_with_no_display_the_viewer_gets_one_sentence(monkeypatch):
    for name in DISPLAY_VARIABLES:
        monkeypatch.delenv(name, raising=False)
    assert run("").stderr.startswith("There is no display")


def run_without(modules, *arguments):
    script = f"import sys; sys.modules.update(dict.fromkeys({modules}))\n"
    script += "from napari_wbc.cli.app import app; app()"
    environment = os.environ | {"QT_QPA_PLATFORM": "offscreen", "PYTHONIOENCODING": "ascii"}
    command = [sys.executable, "-c", script, *arguments]
    return subprocess.run(command, capture_output=True, text=True, env=environment, timeout=300)


@pytest.mark.parametrize("missing", [["napari"], ["PyQt5", "PyQt6", "PySide2", "PySide6"]])
def test_without_napari_or_qt_the_viewer_says_what_to_install(missing):
    result = run_without(missing)
    (sentence,) = result.stderr.splitlines()
    assert "napari-wbc[pyqt6]" in sentence
    assert result.returncode == 1


def test_segment_needs_neither_napari_nor_a_terminal_that_knows_every_script():
    result = run_without(["napari", "qtpy"], "segment", FIELD, "--out", "out")
    assert (result.returncode, result.stderr) == (0, "")
    assert "\\xe9.png: 1 white" in result.stdout
