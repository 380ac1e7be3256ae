"""What both papers' methods must do, and what each does of its own."""

from functools import partial

import numpy as np
import pytest

from napari_wbc.evaluation import NORMAL_TYPES, dice, evaluate, read_labeled
from napari_wbc.segmentation import intermediate_images, segment
from napari_wbc.segmentation.papers.lin2018 import hue_and_saturation
from napari_wbc.segmentation.papers.zhang2014 import segment_zhang2014
from napari_wbc.segmentation.survey.field import survey
from napari_wbc.simulator import Slide
from napari_wbc.types import CellType

both = pytest.mark.parametrize("method", ["zhang2014", "lin2018"])


def field_of(cell_type, stain="wright", pixel_size_um=0.2, touching=False):
    """A picture and its truth, round a cell that lies alone or against another."""
    slide = Slide(stain=stain, shares={cell_type: 1})
    for cell in slide.white_cells_near((0, 0), 1000):
        near = [len(slide.white_cells_near(cell.position_um, um)) for um in (cell.diameter_um, 70)]
        if near == [1 + touching] * 2:
            view = cell.position_um, (round(70 / pixel_size_um),) * 2, pixel_size_um
            return slide.render(*view), slide.truth(*view)
    raise LookupError


def whole(labels):
    return (labels.nucleus | labels.cytoplasm) > 0


@both
@pytest.mark.parametrize("pixel_size_um", [0.06, 0.2, 0.4])
def test_a_lobed_cell_is_outlined_as_one_among_its_red_cells(method, pixel_size_um):
    rgb, truth = field_of(CellType.NEUTROPHIL, pixel_size_um=pixel_size_um)
    result = segment(rgb, method=method)
    assert len(result.cells) == 1
    assert dice(result.nucleus > 0, truth.nucleus > 0) > 0.8
    assert dice(whole(result), whole(truth)) > 0.9
    assert dice(result.rbc > 0, truth.rbc > 0) > 0.9
    layers = [result.nucleus > 0, result.cytoplasm > 0, result.rbc > 0]
    assert np.sum(layers, axis=0).max() == 1


@both
@pytest.mark.parametrize("cell_type", [CellType.LYMPHOCYTE, CellType.MONOCYTE])
def test_touching_cells_are_split(method, cell_type):
    rgb, truth = field_of(cell_type, touching=True)
    result = segment(rgb, method=method)
    assert len(result.cells) == 2
    found, true = result.nucleus | result.cytoplasm, truth.nucleus | truth.cytoplasm
    for label in (1, 2):
        assert max(dice(found == label, true == other) for other in (1, 2)) > 0.85


@both
def test_red_cells_and_platelets_give_no_white_cell(method):
    slide = Slide()
    places = [(x, 0) for x in range(0, 3000, 100) if not slide.white_cells_near((x, 0), 60)]
    assert len(places) >= 3
    for place in places:
        result = segment(slide.render(place, (300, 300), 0.2), method=method)
        assert result.cells == ()
        assert result.rbc_count > 15


@both
def test_the_last_intermediate_image_holds_the_cells(method):
    rgb, _ = field_of(CellType.LYMPHOCYTE, touching=True)
    steps = intermediate_images(rgb, method=method)
    assert len({step.name for step in steps}) == len(steps) >= 9
    assert len({step.image.shape[:2] for step in steps}) == 1
    assert all(step.image.dtype.kind in "iu" for step in steps if step.is_labels)
    assert np.unique(steps[-1].image).tolist() == [0, 1, 2]


def test_zhang_gives_no_type():
    (cell,) = segment(field_of(CellType.MONOCYTE)[0], method="zhang2014").cells
    assert (cell.cell_type, cell.unsure) == (CellType.UNKNOWN, True)


def test_zhangs_color_transfer_recovers_cytoplasm_in_a_gray_stain():
    rgb, truth = field_of(CellType.NEUTROPHIL, stain="giemsa")
    moved = dice(whole(segment(rgb, method="zhang2014")), whole(truth))
    assert moved > dice(whole(segment_zhang2014(survey(rgb), None)), whole(truth)) + 0.1


def test_zhang_moves_colors_to_the_users_template():
    rgb, template = field_of(CellType.MONOCYTE)[0], field_of(CellType.MONOCYTE, "rapid")[0]
    steps = intermediate_images(rgb, method="zhang2014", template=template)
    moved = next(step.image for step in steps if step.name == "colour transfer")
    assert moved.mean(axis=(0, 1)) == pytest.approx(template.mean(axis=(0, 1)), abs=3)


@pytest.mark.parametrize(
    ("color", "degrees", "saturation"),
    [((200, 0, 0), 0, 1), ((50, 200, 50), 120, 0.5), ((150, 60, 150), -60, 0.5), ((0, 0, 0), 0, 0)],
)
def test_lins_features_are_those_of_hsi(color, degrees, saturation):
    found = hue_and_saturation(np.array(color, float))
    assert found == pytest.approx((np.radians(degrees), saturation))


@pytest.mark.parametrize("cell_type", [CellType.NEUTROPHIL, CellType.LYMPHOCYTE])
def test_lin_types_a_cell_and_is_unsure_where_it_is_cut_off(cell_type):
    rgb, _ = field_of(cell_type, pixel_size_um=0.1)
    (cell,) = segment(rgb, method="lin2018").cells
    assert cell.cell_type == cell_type
    assert 0.5 < cell.confidence <= 1
    (cut,) = segment(rgb[:, cell.bbox[1] + 5 :], method="lin2018").cells
    assert cut.cut_off
    assert cut.unsure


@pytest.mark.parametrize(
    ("method", "folder", "nucleus", "cell"),
    [
        ("zhang2014", "jtsc", 0.86, 0.71),
        ("zhang2014", "cellavision", 0.92, 0.83),
        ("lin2018", "jtsc", 0.87, 0.84),
        ("lin2018", "cellavision", 0.93, 0.88),
    ],
)
def test_outlines_on_other_laboratories(data, method, folder, nucleus, cell):
    scores = evaluate(read_labeled(data / folder), partial(segment, method=method))
    assert scores.dice("nucleus").value >= nucleus
    assert scores.dice("cell").value >= cell


def test_lin_types_the_laboratory_that_it_was_trained_on(data):
    images = [image for image in read_labeled(data / "pbc") if image.cell_type in NORMAL_TYPES]
    assert evaluate(images[::4], partial(segment, method="lin2018")).accuracy.value >= 0.88
