import csv
from pathlib import Path

import numpy as np
import pytest
import tifffile
from PIL import Image

from napari_wbc.io import read_image
from napari_wbc.segmentation import segment
from napari_wbc.simulator import Slide
from napari_wbc.workflows.batch import find_inputs, segment_files


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def blanks(*names):
    """Blank fields that can be told apart: the first is all 200, the next 201, and so on."""
    for level, name in enumerate(names, 200):
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Image.new("RGB", (64, 64), (level,) * 3).save(name)


def run(*paths, out="out", segmenter=segment):
    return list(segment_files(find_inputs([*map(Path, paths)], Path(out)), segmenter))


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
    assert (outcome.frames, outcome.white_cells, outcome.red_cells) == (2, 1, expected.rbc_count)
    assert outcome.notes == (segment(stack[0], pixel_size_um=0.15).reason,)
    labels = tifffile.imread("out/=é.ome.tif", series=3)
    np.testing.assert_array_equal(labels, [expected.nucleus, expected.cytoplasm, expected.rbc])
    (row,) = csv.DictReader(Path("out/=é.csv").read_text("utf-8-sig").splitlines())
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
        assert [outcome.tiff.name for outcome in run(".", out=".")] == [
            "f-2.ome.tif",
            "g-2.ome.tif",
        ]
    assert before.items() < contents().items()


def test_a_result_given_as_an_input_is_not_overwritten():
    blanks("f.png")
    run("f.png")
    before = contents()
    outcomes = run("f.png", "out/f.ome.tif")
    assert [outcome.tiff.name for outcome in outcomes] == ["f-2.ome.tif", "f-3.ome.tif"]
    assert before.items() < contents().items()


def test_bad_inputs_are_named_and_leave_nothing_behind():
    blanks("good.png")
    Path("empty").mkdir()
    Path("text.png").write_text("no image")
    tifffile.imwrite("cut.tif", np.full((3, 64, 64, 3), 230, np.uint8), imagej=True, truncate=True)
    Path("cut.tif").write_bytes(Path("cut.tif").read_bytes()[:9000])
    *bad, good = run("missing.png", "empty", "text.png", "cut.tif", "good.png")
    assert [each.error.split(": ")[0] for each in bad] == [str(each.path) for each in bad]
    assert good.error is None
    assert sorted(path.name for path in Path("out").iterdir()) == ["good.csv", "good.ome.tif"]


def test_a_field_that_breaks_the_segmenter_stops_no_other():
    blanks("a.png", "b.png")

    def fragile(frame):
        if frame.rgb.max() == 200:
            raise MemoryError
        return segment(frame)

    assert run(".", segmenter=fragile)[0].error == "a.png: Segmenting it failed with MemoryError()."
    assert results() == {"b.ome.tif": 201}


def test_an_interrupted_run_keeps_the_earlier_results_whole():
    tifffile.imwrite("f.tif", np.full((4, 64, 64, 3), 230, np.uint8))
    run("f.tif")
    before, seen = contents(), []

    def interrupted(frame):
        seen.append(frame)
        if len(seen) == 4:
            raise KeyboardInterrupt
        return segment(frame)

    with pytest.raises(KeyboardInterrupt):
        run("f.tif", segmenter=interrupted)
    assert contents() == before
