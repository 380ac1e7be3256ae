import base64
import csv
import re
from io import BytesIO

import numpy as np
import pytest
from PIL import Image

from napari_wbc.evaluation import evaluate, read_labeled
from napari_wbc.evaluation.overlays import COLORS, PANEL_PX, panels
from napari_wbc.evaluation.report import worst_cases, write_report
from napari_wbc.evaluation.tables import tables

CELL = (10, 10, 20, 20)
NAME = "=a&lt;b.png"


@pytest.fixture
def images(folder, paint):
    """Against CELL, the first is perfect, b is a little off, and é is missed."""
    (folder / "images/a.png").rename(folder / "images" / NAME)
    for name, box in {NAME: CELL, "b.png": (10, 10, 20, 22), "é.png": (30, 30, 50, 50)}.items():
        Image.fromarray(paint([box])).save(folder / "wbc_masks" / name)
    (folder / "images.csv").write_text(
        f"image,cell_type\n{NAME},neutrophil\nb,neutrophil\né,blast", "utf-8"
    )
    return read_labeled(folder)


def test_the_worst_come_first_and_a_perfect_image_is_left_out(images, answer):
    cases = worst_cases(evaluate(images, answer([CELL])))
    assert [case.score.image.path.name for case in cases] == ["é.png", "b.jpg"]
    assert {"white cells missed: 1", "blast called neutrophil"} < set(cases[0].findings)
    assert cases[1].findings == ("Dice: cell 0.909",)


def test_the_tables_hold_only_what_the_labels_and_the_method_allow(images, answer):
    typed = {table.title: table for table in tables(evaluate(images, answer([CELL])))}
    assert typed["Outlines"].rows == (("Whole cell", "0.636 (n=3)", "66.7% (2/3)"),)
    assert typed["Detection"].header == ("", "White cells")
    assert typed["Confusion matrix"].header[1:] == ("neut", "blas")
    assert typed["Confusion matrix"].rows == (("neutrophil", "2", "0"), ("blast", "1", "0"))
    untyped = tables(evaluate(images, answer([CELL], types=["unknown"])))
    assert set(typed) - {table.title for table in untyped} == {"Typing", "Confusion matrix"}


def test_outlines_are_drawn_where_the_cells_are(images, answer):
    segmenter = answer([(10, 30, 20, 50)])
    drawn = panels(evaluate(images, segmenter).scores[1], segmenter)
    for name, corners in {"Labels": [[10, 10], [22, 20]], "Found": [[30, 10], [50, 20]]}.items():
        marked = [(drawn[name] == COLORS[c]).all(axis=2) for c in ("white cell", "missed or false")]
        at = np.argwhere(np.any(marked, axis=0)) * 60 / PANEL_PX
        np.testing.assert_allclose([at.min(axis=0), at.max(axis=0)], corners, atol=0.5)


def test_the_report_is_one_page_with_its_pictures_and_names_stay_text(images, answer, tmp_path):
    segmenter = answer([(10, 10, 20, 18)])
    path = write_report(evaluate(images, segmenter), segmenter, tmp_path / "out", "<b>mine")
    page = path.read_text("utf-8")
    assert "<h1>&lt;b&gt;mine</h1>" in page
    assert "<h3>=a&amp;lt;b.png" in page
    sources = re.findall(r'(?:src|href)="([^"]*)"', page)
    pictures = [base64.b64decode(uri.removeprefix("data:image/jpeg;base64,")) for uri in sources]
    assert [Image.open(BytesIO(data)).size for data in pictures] == [(PANEL_PX, PANEL_PX)] * 9

    rows = list(csv.DictReader(path.with_suffix(".csv").read_text("utf-8-sig").splitlines()))
    assert [(r["image"], r["cell_dice"], r["error_rate"], r["wbc_missed"]) for r in rows] == [
        (f"'{NAME}", "0.8889", "0.25", "0"),
        ("b.jpg", "0.8", "0.5", "0"),
        ("é.png", "0.0", "", "1"),
    ]
