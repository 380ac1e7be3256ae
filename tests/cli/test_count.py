import csv
import os
import re
import sys
from pathlib import Path

import cv2
import pytest
from PIL import Image
from typer.testing import CliRunner

from napari_wbc.cli.app import app
from napari_wbc.counting.counter import Counter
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


def test_blasts_are_announced_and_a_normal_slide_has_no_alert():
    assert "Blasts suspected" not in run("count", "smear").stdout
    Image.fromarray(Slide(1, blood="leukemia").render((0, 0), (600, 800), 0.16)).save("aml.png")
    assert "Blasts suspected" in run("count", "aml.png").stdout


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


def write_video(path, rgbs):
    video = cv2.VideoWriter(path, cv2.VideoWriter.fourcc(*"MJPG"), 30, (360, 300))
    for rgb in rgbs:
        video.write(rgb[..., ::-1].copy())
    video.release()


def report_from_the_record():
    """What the terminal and the page say, and the differential's first line."""
    result = run("report", recent_slides()[0].path, "--out", "again")
    (page,) = Path("again").glob("*.html")
    rows = csv.DictReader(page.with_suffix(".csv").read_text("utf-8-sig").splitlines())
    return result.stdout, page.read_text("utf-8"), next(rows)


def test_subfolders_and_a_video_with_a_snapshots_name_are_counted(seen_cells):
    Path("smear/more").mkdir()
    Image.fromarray(seen_cells[12][2]).save("smear/more/1.png")
    write_video("smear/1.avi", [seen_cells[18][2]] * 3)
    result = run("count", "smear")
    assert result.exit_code == 0
    assert "Subfolders taken as part of this slide: more\nFrames read: 8" in result.stdout
    kinds = [cell.cell_type for cell in last_count().cells]
    assert kinds == ["neutrophil", "lymphocyte", "monocyte", "eosinophil"]
    _, page, row = report_from_the_record()
    assert "smear, with the subfolders more" in page and "INCOMPLETE" not in page
    assert (row["incomplete"], row["files_not_read"], row["files_left_out"]) == ("", "", "")


def test_what_is_no_part_of_the_slide_is_named_and_is_no_fault():
    run("segment", "smear/1.png", "--out", "smear/results", "--format", "png")
    for name in ("=notes&.txt", "2.CR2", "Thumbs.db", ".DS_Store"):
        Path("smear", name).write_text("any")
    result = run("count", "smear")
    assert result.exit_code == 0 and "Frames read: 4" in result.stdout
    lines = [
        "2.CR2: A raw copy of the image of the same name.",
        "=notes&.txt: Not an image or a video.",
        "results/1.overlay.png, results/summary.csv: A result of napari-wbc segment.",
    ]
    assert re.findall("Left out: (.*)", result.stdout) == lines
    _, page, row = report_from_the_record()
    assert (row["incomplete"], row["files_left_out"]) == ("", " | ".join(lines))
    assert "=notes&amp;.txt" in page and "INCOMPLETE" not in page


def test_a_folder_of_results_alone_is_counted_from_its_ome_tiffs():
    run("segment", "smear/1.png", "--out", "results", "--format", "png", "--format", "ome-tiff")
    assert "Frames read: 1" in run("count", "results").stdout
    assert last_count().white_count == 1


def test_what_could_not_be_read_is_in_the_record_and_in_any_later_report(seen_cells):
    write_video("smear/film.avi", [seen_cells[18][2]] * 6)
    content = Path("smear/film.avi").read_bytes()
    Path("smear/film.avi").write_bytes(content[: len(content) * 3 // 5])
    for name in ("=1.czi", "1.vsi"):
        Path("smear", name).write_text("any")
    assert run("count", "smear").exit_code == 1
    assert last_count().white_count == 3
    lines = [
        "1.vsi: VSI files cannot be read; save it as TIFF, PNG or JPEG.",
        "=1.czi: CZI files cannot be read; save it as TIFF, PNG or JPEG.",
        "film.avi: The video is cut short; frames read: 3, up to 0.1 s.",
    ]
    terminal, page, row = report_from_the_record()
    assert re.findall("Not read: (.*)", terminal) == lines
    assert all(line in page for line in lines) and "INCOMPLETE: 3 of" in page
    assert row["files_not_read"] == " | ".join(lines)
    assert row["incomplete"].startswith("INCOMPLETE: 3 of the slide's files")


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux allows such a name")
def test_a_name_that_is_not_utf_8_does_not_spoil_the_record():
    Path("smear", os.fsdecode(b"Zo\xeb.txt")).write_text("any")
    assert run("count", "smear").exit_code == 0
    assert report_from_the_record()[2]["files_left_out"].startswith("Zo")


def test_an_interrupted_count_says_so_and_so_does_its_record_all_along(monkeypatch):
    see, meanwhile = Counter.see, []

    def interrupted(counter, *arguments, **options):
        meanwhile.append(last_count().details.unfinished)  # All that a killed process leaves.
        if len(meanwhile) == 2:
            raise KeyboardInterrupt
        return see(counter, *arguments, **options)

    monkeypatch.setattr(Counter, "see", interrupted)
    result = run("count", "smear")
    assert (result.exit_code, meanwhile, last_count().white_count) == (130, [True, True], 1)
    terminal, page, row = report_from_the_record()
    for text in result.stdout, terminal, page, f"{row['incomplete']} {row['files_not_read']}":
        assert "INCOMPLETE: the count was interrupted" in text
        assert "2.png: Counting was interrupted at its frame 1; later files not read: 2." in text


def test_the_files_after_the_target_are_accounted_for():
    result = run("count", "smear", "--target", 1)
    assert result.exit_code == 0 and "INCOMPLETE" not in result.stdout
    assert "1.png: The target was reached at its frame 1; later files not read: 3." in result.stdout


@pytest.mark.parametrize("size", ["0,15", "150 nm", "1.5e-1"])
def test_numbers_are_taken_as_the_dock_takes_them(size):
    assert run("count", "smear/1.png", "--wbc", "7,2", "--pixel-size-um", size).exit_code == 0
    details = last_count().details
    assert details.wbc_per_nl == 7.2 and "0.15 µm" in details.optics


def test_segment_writes_the_frames_of_a_cut_video_and_says_so(seen_cells):
    write_video("film.avi", [seen_cells[18][2]] * 6)
    content = Path("film.avi").read_bytes()
    Path("film.avi").write_bytes(content[: len(content) * 3 // 5])
    for _ in range(2):
        result = run("segment", "film.avi", "--out", "out")
        assert result.exit_code == 1 and "only in part: film.avi" in result.stderr
    (row,) = csv.DictReader(Path("out/summary.csv").read_text("utf-8-sig").splitlines())
    assert row["frames"] == "3" and row["note"].startswith("The video is cut short")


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
        ("count empty", "holds no"),
        ("count smear --wbc 7,200", "for each µL"),
        ("count smear --wbc many", "such as 7.2"),
        ("doctor --time-limit 0,5", "1 or more"),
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
    Path("empty").mkdir()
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
