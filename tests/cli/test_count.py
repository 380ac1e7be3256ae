import re
from pathlib import Path

import cv2
import pytest
from PIL import Image
from typer.testing import CliRunner

from napari_wbc.cli.app import app
from napari_wbc.counting.differential import Differential
from napari_wbc.counting.profile import Profile
from napari_wbc.io import laboratory, profiles
from napari_wbc.io.record import Record, read_differential, recent_slides
from napari_wbc.simulator import Slide


@pytest.fixture(autouse=True)
def smear(tmp_path, monkeypatch, seen_cells):
    """A neutrophil, a lymphocyte, a blank field, and the neutrophil again."""
    monkeypatch.chdir(tmp_path)
    Path("smear").mkdir()
    for name, index in ("1", 0), ("2", 6), ("4", 0):
        Image.fromarray(seen_cells[index][2]).save(f"smear/{name}.png")
    Image.new("RGB", (360, 300), "white").save("smear/3.png")


def run(*words):
    return CliRunner().invoke(app, list(map(str, words)), catch_exceptions=False)


def last_count():
    return read_differential(recent_slides()[0].path)


def test_a_folder_is_counted_into_a_record_and_a_report():
    result = run("count", "smear", "--wbc", 8, "--out", "out", "--pixel-size-um", 0.15)
    assert result.exit_code == 0
    assert re.search(r"Neutrophils +1 +50.0 +1.3–98.7 +4.00", result.stdout)
    assert "Fields refused: 1 blank\nGaps: none" in result.stdout
    count = last_count()
    assert [cell.cell_type for cell in count.cells] == ["neutrophil", "lymphocyte"]
    assert (count.details.name, count.details.method) == ("smear", "refined")
    assert "0.15 µm" in count.details.optics
    assert sorted(path.suffix for path in Path("out").iterdir()) == [".csv", ".csv", ".html"]


def test_a_video_counts_a_cell_that_passes_once():
    slide = Slide(seed=3)
    x, y = slide.white_cells_near((0, 0), 600)[0].position_um
    video = cv2.VideoWriter("film.avi", cv2.VideoWriter.fourcc(*"MJPG"), 30, (360, 300))
    for step in range(-6, 7):
        video.write(slide.render((x + step, y), (300, 360), 0.15)[..., ::-1].copy())
    video.release()
    result = run("count", "film.avi")
    assert "film: 1 white cells" in result.stdout
    assert "Frames read: 13" in result.stdout
    for name in ("smear/there.avi", "smear/again.avi"):
        Path(name).write_bytes(Path("film.avi").read_bytes())
    assert "Frames read: 30" in run("count", "smear").stdout
    assert all(0 <= gap.duration_s < 1 for gap in last_count().details.gaps)


def test_it_stops_at_the_target_and_keeps_the_name_as_typed():
    name = "[red]<b>=1+1/..\\é"
    result = run("count", "smear", "--target", 1, "--name", name, "--records", "kept")
    assert f"{name}: 1 of 1 white cells (draft)" in result.stdout
    (path,) = Path("kept").iterdir()
    assert read_differential(path).details.name == name


def test_a_bad_file_is_named_and_passed_over_and_the_status_says_so():
    Path("smear/1b.png").write_text("not a picture")
    result = run("count", "smear")
    assert result.exit_code == 1
    assert "1b.png: The file is damaged" in result.stderr
    assert last_count().white_count == 2


def test_the_profile_in_use_types_the_cells_unless_switched_off(add_seen):
    differential = Differential()
    differential.retype(add_seen(differential, range(1, 30, 5)), "reactive_lymphocyte")
    differential.retype(add_seen(differential, range(0, 30, 5)), "neutrophil")
    profiles.save(Profile("ours").learn(differential))
    laboratory.save(laboratory.Laboratory(profile="ours"))
    assert "Profile: ours" in run("count", "smear").stdout
    assert last_count()[2].cell_type == "reactive_lymphocyte"
    run("count", "smear", "--no-profile")
    assert (last_count()[2].cell_type, last_count().details.profile) == ("lymphocyte", "")


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("count nowhere", "nowhere: No such file"),
        ("count .", "holds no"),
        ("count smear --target 0", "at least one"),
        ("count smear --wbc 7500", "10⁹/L"),
        ("count smear --pixel-size-um 0", "above 0"),
        ("count smear --profile theirs", "no profile 'theirs'"),
        ("count smear --records smear/1.png/x", "not saved"),
        ("count smear --out smear/1.png", "cannot be written"),
        ("report nowhere", "missing"),
        ("report smear", "folder"),
        ("report smear/1.png", "not a slide record"),
    ],
)
def test_bad_input_gets_a_sentence_and_leaves_no_record(words, cause):
    result = run(*words.split())
    assert result.exit_code == 1
    assert cause in result.stderr
    assert recent_slides() == []


def test_a_record_that_is_open_elsewhere_has_a_report(add_seen):
    with Record.create(Differential()) as record:
        add_seen(record.differential, [0])
        record.differential.sign("Zoë")
        record.flush()
        assert "signed by Zoë" in run("report", record.path).stdout
    (page,) = Path().glob("*.html")
    assert "Zoë" in page.read_text("utf-8")
