import csv
import errno
import os
from pathlib import Path

import numpy as np
import pytest
import tifffile
from PIL import Image

from napari_wbc.io import read_image
from napari_wbc.io.exports import Format
from napari_wbc.segmentation import Template, segment
from napari_wbc.segmentation.template import BUILT_IN
from napari_wbc.simulator import Slide
from napari_wbc.workflows.batch import Batch, Settings, find_inputs, jobs


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def blanks(*names):
    """Blank fields that can be told apart: the first is all 200, the next 201, and so on."""
    for level, name in enumerate(names, 200):
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Image.new("RGB", (64, 64), (level,) * 3).save(name)


def run(*paths, out="out", **settings):
    return list(Batch(find_inputs([*map(Path, paths)]), Path(out), Settings(**settings)).run())


def rows(path):
    return list(csv.DictReader(Path(path).read_text("utf-8-sig").splitlines()))


def results(out="out"):
    tiffs = Path(out).rglob("*.ome.tif")
    return {path.relative_to(out).as_posix(): read_image(path)[0, 0, 0] for path in tiffs}


def contents():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


def test_a_stack_gives_the_labels_and_cells_of_segment_frame_by_frame():
    slide = Slide(seed=0)
    smear = slide.render(slide.white_cells_near((0, 0), 300)[0].position_um, (300, 360), 0.15)
    stack = np.stack([np.full_like(smear, 230), smear])
    tifffile.imwrite("=é.ome.tif", stack, metadata={"PhysicalSizeX": 0.15})
    (outcome,) = run("=é.ome.tif")

    expected = segment(smear, pixel_size_um=0.15)
    counts = outcome.counts
    assert (counts.frames, counts.white_cells, counts.red_cells) == (2, 1, expected.rbc_count)
    assert counts.notes == [segment(stack[0], pixel_size_um=0.15).reason]
    (summary,) = rows("out/summary.csv")
    assert (summary[expected.cells[0].cell_type], summary["frames"]) == ("1", "2")
    labels = tifffile.imread("out/=é.ome.tif", series=3)
    np.testing.assert_array_equal(labels, [expected.nucleus, expected.cytoplasm, expected.rbc])
    (row,) = rows("out/=é.csv")
    assert (row["file"], row["frame"]) == ("'=é.ome.tif", "1")
    assert float(row["area_um2"]) == pytest.approx(np.count_nonzero(labels[:2]) * 0.15**2, abs=1e-3)


def test_same_names_never_collide_and_a_file_named_twice_is_done_once():
    blanks("a/f.bmp", "a/f.png", "a/deep/f.png", "b/a/f.png", "f.png", "a/.trash/f.png")
    run("a", "b/a", "f.png", "b/../a/f.png")
    assert results() == {
        "a/f.ome.tif": 200,
        "a/f-2.ome.tif": 201,
        "a/deep/f.ome.tif": 202,
        "a/f-3.ome.tif": 203,
        "f.ome.tif": 204,
    }


def test_a_later_run_replaces_only_the_results_of_the_same_input():
    blanks("a/f.png", "b/f.png")
    run("a")
    run("b")
    Image.new("RGB", (64, 64), (250,) * 3).save("b/f.png")
    run("b/f.png")
    assert results() == {"f.ome.tif": 200, "f-2.ome.tif": 250}


def test_results_beside_the_inputs_harm_nothing_and_are_not_segmented_again():
    blanks("f.ome.tif", "g.png")
    Path("g.csv").write_text("my own notes")
    before = contents()
    for _ in range(2):
        outcomes = run(".", out=".", formats=tuple(Format))
        assert [outcome.results.name for outcome in outcomes] == ["f-2", "g-2"]
    assert before.items() < contents().items()


def test_a_result_given_as_an_input_is_not_overwritten():
    blanks("f.png")
    run("f.png")
    before = Path("out/f.ome.tif").read_bytes()
    outcomes = run("f.png", "out/f.ome.tif", method="kmeans")
    assert [outcome.results.name for outcome in outcomes] == ["f-2", "f-3"]
    assert Path("out/f.ome.tif").read_bytes() == before


def test_bad_inputs_are_named_and_leave_nothing_behind():
    blanks("good.png")
    Path("empty").mkdir()
    Path("text.png").write_text("no image")
    tifffile.imwrite("cut.tif", np.full((3, 64, 64, 3), 230, np.uint8), imagej=True, truncate=True)
    Path("cut.tif").write_bytes(Path("cut.tif").read_bytes()[:9000])
    *bad, good = run("missing.png", "empty", "text.png", "cut.tif", "good.png")
    assert [each.error.split(": ")[0] for each in bad] == [str(each.path) for each in bad]
    assert good.error is None
    names = sorted(path.name for path in Path("out").glob("[!.]*"))
    assert names == ["good.csv", "good.geojson", "good.ome.tif", "summary.csv"]
    summary = [(row["error"], row["white_cells"]) for row in rows("out/summary.csv")]
    assert summary == [*((each.error, "") for each in bad), ("", "0")]


def test_a_field_that_breaks_the_segmenter_stops_no_other(monkeypatch):
    blanks("a.png", "b.png")

    def fragile(_, frame):
        if frame.rgb.max() == 200:
            raise MemoryError
        return segment(frame)

    monkeypatch.setattr(Settings, "examine", fragile)
    assert run(".")[0].error == "a.png: Segmenting it failed with MemoryError()."
    assert results() == {"b.ome.tif": 201}


def test_an_interrupted_run_keeps_the_earlier_results_whole(monkeypatch):
    tifffile.imwrite("f.tif", np.full((4, 64, 64, 3), 230, np.uint8))
    run("f.tif")
    before, seen = contents(), []

    def interrupted(_, frame):
        seen.append(frame)
        if len(seen) == 4:
            raise KeyboardInterrupt
        return segment(frame)

    monkeypatch.setattr(Settings, "examine", interrupted)
    with pytest.raises(KeyboardInterrupt):
        run("f.tif", method="kmeans")
    assert contents() == before


def test_names_that_only_windows_confuses_or_that_look_like_ours_do_not_collide():
    blanks("in/F.bmp", "in/f.png", "in/s.frame-0.png", "in/summary.png")
    tifffile.imwrite("in/s.tif", np.full((2, 64, 64, 3), 230, np.uint8))
    stems = [outcome.results.name for outcome in run("in")]
    assert stems == ["F", "f-2", "s", "s.frame-0-2", "summary-2"]


@pytest.mark.parametrize(
    "other",
    [
        {"method": "kmeans"},
        {"pixel_size_um": 0.2},
        {"template": Template(BUILT_IN.means + 1, BUILT_IN.deviations)},
        {"formats": (Format.OVERLAY,)},
    ],
)
def test_results_made_with_other_settings_are_not_taken_for_done(other):
    blanks("f.png")
    were_done = [run("f.png", **settings)[0].was_done for settings in ({}, {}, other, other)]
    assert were_done == [False, True, False, True]
    assert results() == {"f.ome.tif": 200}


def test_a_changed_input_or_a_lost_result_is_not_done():
    blanks("a.bmp", "b.bmp", "c.bmp", "d.bmp")
    run(".")
    earlier = Path("a.bmp").stat()
    Image.new("RGB", (64, 64), (250,) * 3).save("new.bmp")
    Path("new.bmp").replace("a.bmp")
    os.utime("a.bmp", ns=(earlier.st_atime_ns, earlier.st_mtime_ns))
    Path("out/b.csv").unlink()
    Path("out/c.ome.tif").write_bytes(b"")
    assert [outcome.was_done for outcome in run(".")] == [False, False, False, True]
    assert results() == {"a.ome.tif": 250, "b.ome.tif": 201, "c.ome.tif": 202, "d.ome.tif": 203}


def test_a_result_that_someone_has_edited_is_left_to_them():
    blanks("f.png")
    run("f.png")
    for name in ("out/f.csv", "out/summary.csv"):
        Path(name).write_text("with my notes")
    assert run("f.png", method="kmeans")[0].results.name == "f-2"
    assert Path("out/f.csv").read_text() == Path("out/summary.csv").read_text() == "with my notes"
    assert rows("out/summary-2.csv")[0]["results"] == "f-2"


def test_an_edit_that_keeps_the_size_is_an_edit_too():
    blanks("f.png")
    run("f.png")
    Path("out/f.csv").write_bytes(edited := Path("out/f.csv").read_bytes().upper())
    assert run("f.png", method="kmeans")[0].results.name == "f-2"
    assert Path("out/f.csv").read_bytes() == edited


def test_a_folders_videos_and_foreign_files_are_named():
    blanks("in/f.png")
    for name in ("in/g.vsi", "in/h.mp4"):
        Path(name).write_text("any")
    image, foreign, video = run("in")
    assert image.error is None
    assert "VSI files cannot be read" in foreign.error and "only if you name it" in video.error
    assert [each.error for each in find_inputs([Path("in"), Path("in/h.mp4")])] == [None] * 3


@pytest.mark.parametrize("moves", range(7))
def test_stopped_between_any_two_moves_the_next_run_gives_the_same_files(moves, monkeypatch):
    blanks("f.png")
    run("f.png", out="whole")
    move, left = Path.replace, iter(range(moves))

    def failing(path, target):
        if next(left, None) is None:
            raise KeyboardInterrupt
        return move(path, target)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Path, "replace", failing)
        run("f.png")
    run("f.png")
    out, whole = (
        {path.parts[1:]: data for path, data in contents().items() if path.parts[0] == folder}
        for folder in ("out", "whole")
    )
    assert out == whole


@pytest.mark.parametrize("name", ["f.csv", "summary.csv"])
def test_a_result_that_windows_holds_open_is_named_and_renewed_later(name, monkeypatch):
    blanks("f.png")
    run("f.png")
    move = Path.replace

    def refusing(path, target):
        if target.name == name:
            raise PermissionError(errno.EACCES, "Access is denied", str(path))
        return move(path, target)

    with monkeypatch.context() as patch:
        patch.setattr(Path, "replace", refusing)
        try:
            sentence = run("f.png", method="kmeans")[0].error
        except OSError as error:
            sentence = str(error)
    assert f"{Path('out', name).absolute()} is open in another program" in sentence
    (outcome,) = run("f.png", method="kmeans")
    assert (outcome.error, outcome.was_done) == (None, name == "summary.csv")
    assert rows("out/summary.csv")[0]["results"] == "f"


def test_a_full_disk_stops_the_run_with_one_sentence(monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    blanks("a.png", "b.png")
    monkeypatch.setattr(jobs, "write_fields", full)
    with pytest.raises(OSError, match="The disk is full"):
        run(".")


def test_no_file_of_a_folder_is_passed_over_in_silence():
    blanks("in/f.png")
    for name in ("in/f.mp4", "in/f.CR2", "in/notes.txt", "in/Thumbs.db"):
        Path(name).write_text("any")
    run("in", out="in/results")
    left_out = {}
    image, video = find_inputs([Path("in")], lambda path, why: left_out.update({path.name: why}))
    assert image.error is None and "only if you name it" in video.error
    assert left_out == {
        "f.CR2": "A raw copy of the image of the same name.",
        "notes.txt": "Not an image or a video.",
    }
