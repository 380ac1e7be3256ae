from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

from napari_wbc.evaluation import Mean, Share, evaluate, read_labeled

CELL, NUCLEUS, NEIGHBOR = (10, 10, 20, 20), (12, 12, 16, 16), (25, 25, 35, 35)


def save(path, values):
    Image.fromarray(values.astype(np.uint8)).save(path)


@pytest.fixture
def masked(folder, paint):
    save(folder / "masks/a.png", paint([CELL, NUCLEUS]))
    (folder / "images.csv").write_text("image,cell_type\na.png,monocyte")
    return read_labeled(folder)


def test_dice_of_each_part_ignores_an_unlabelled_neighbour(masked, answer):
    result = evaluate(masked, answer([(10, 10, 20, 18), NEIGHBOR], [(12, 12, 16, 14)]))
    assert result.dice("nucleus") == Mean(2 * 8 / (8 + 16), 1)
    assert result.dice("cytoplasm") == Mean(2 * 64 / (72 + 84), 1)
    assert result.dice("cell") == Mean(2 * 80 / (80 + 100), 1)
    assert result.error("error_rate") == Mean(20 / 80, 1)
    assert result.well_outlined() == Share(0, 1)
    assert result.false_finds == [(masked[0], NEIGHBOR)]


def test_a_missed_cell_scores_zero_and_is_a_wrong_type(masked, answer):
    result = evaluate(masked, answer([(10, 10, 20, 19)], types=["monocyte"]))
    result += evaluate(masked, answer())
    assert result.dice().value == pytest.approx(180 / 190 / 2)
    assert result.well_outlined() == result.accuracy == result.white_cells.recall == Share(1, 2)
    assert result.error("hausdorff_px") == Mean(1, 1)
    assert result.misses == [(masked[0], CELL)]
    assert result.confusion == {("monocyte", "monocyte"): 1, ("monocyte", "none"): 1}


def test_the_type_comes_from_the_cell_on_the_mask_else_the_one_nearest_the_centre(masked, answer):
    segmenter = answer([CELL, NEIGHBOR], types=["monocyte", "blast"])
    scores = evaluate([masked[0], replace(masked[0], mask=None)], segmenter).scores
    assert [score.called for score in scores] == ["monocyte", "blast"]


def test_each_cell_of_a_mask_is_judged_and_a_stray_pixel_is_none(folder, paint, answer):
    save(folder / "wbc_masks/a.png", paint([CELL, NEIGHBOR, (50, 50, 51, 51)]))
    result = evaluate(read_labeled(folder), answer([CELL]))
    assert result.well_outlined() == result.white_cells.recall == Share(1, 2)
    assert result.dice("nucleus").total == 0


def test_a_platelet_allows_a_cell_off_centre_and_an_empty_field_allows_none(folder, answer):
    (folder / "images.csv").write_text("image,cell_type\na.png,platelet\nb.jpg,none")
    results = [evaluate(read_labeled(folder), answer(c)) for c in ([], [CELL], [NEIGHBOR])]
    assert [result.platelets.count for result in results] == [1, 1, 0]
    assert [result.empty_fields.count for result in results] == [1, 0, 0]
    assert results[0].accuracy == Share(1, 1)


def test_the_unsure_shares(folder, answer):
    (folder / "images.csv").write_text("image,cell_type\na,neutrophil\nb,blast\né,blast", "utf-8")
    images = read_labeled(folder)
    result = evaluate(images[:2], answer([CELL, NEIGHBOR], unsure=True))
    result += evaluate(images[2:], answer([CELL]))
    assert (result.unsure, result.unsure_of_found) == (Share(2, 3), Share(4, 5))
    assert result.unsure_of_wrong == result.of_types("blast").unsure == Share(1, 2)


def test_red_cells_against_boxes_points_and_a_mask_of_all_cells(folder, paint, answer):
    (folder / "boxes.csv").write_text("image,kind,x0,y0,x1,y1\na,rbc,25,25,35,35\na,rbc,5,40,15,50")
    (folder / "points.csv").write_text("image,kind,x,y\na,rbc,30,30\na,rbc,15,15")
    save(folder / "cell_masks/a.png", paint([CELL, NEIGHBOR, (5, 40, 15, 50)]))
    result = evaluate(read_labeled(folder)[:1], answer([CELL], red=[NEIGHBOR]))
    assert (result.red_cells.f1, result.red_points) == (Share(2, 3), Share(1, 2))
    assert result.all_cells_dice == Mean(400 / 500, 1)
    assert result.white_cells.precision.total == 0


def test_a_segmenter_that_halves_the_image_is_scored_at_the_labels_size(masked, answer):
    full = answer([CELL], [NUCLEUS])(None)
    half = replace(
        full,
        **{name: getattr(full, name)[::2, ::2] for name in ("nucleus", "cytoplasm", "rbc")},
        cells=answer([(5, 5, 10, 10)])(None).cells,
    )
    (score,) = evaluate(masked, lambda rgb: half).scores
    assert score.dice == {"nucleus": 1, "cytoplasm": 1, "cell": 1}
    assert (score.cells[0].centroid, score.cells[0].bbox) == ((14.5, 14.5), CELL)


def test_a_box_outside_its_image_is_refused(folder, answer):
    (folder / "boxes.csv").write_text("image,kind,x0,y0,x1,y1\na,wbc,100,10,120,30")
    with pytest.raises(ValueError, match=r"a\.png: .*outside the image"):
        evaluate(read_labeled(folder), answer())
