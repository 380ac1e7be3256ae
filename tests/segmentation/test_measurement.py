import cv2
import numpy as np
import pytest

import napari_wbc as wbc
from napari_wbc.segmentation.sharpness import blur_px

GLASS = np.full((100, 120, 3), 220, np.uint8)


def painted():
    nucleus, cytoplasm = np.zeros((2, 100, 120), np.int64)
    cytoplasm[10:50, 20:80] = 7
    nucleus[20:40, 25:45] = nucleus[20:40, 55:75] = nucleus[29:31, 45:55] = 7
    cytoplasm[70:, 100:] = 3_000_000_000
    nucleus[80:90, 105:115] = 3_000_000_000
    return nucleus, cytoplasm


def test_painted_cells_are_measured_as_worked_out_by_hand():
    first, second = wbc.measure(GLASS, *painted(), pixel_size_um=0.5)
    assert (first.label, first.bbox, first.centroid) == (7, (10, 20, 50, 80), (29.5, 49.5))
    assert (first.area_px, first.nucleus_area_px, first.cytoplasm_area_px) == (2400, 820, 1580)
    assert (first.area_um2, first.nucleus_area_um2, first.cytoplasm_area_um2) == (600, 205, 395)
    assert (first.nucleus_to_cell_ratio, first.lobes, first.cut_off) == (820 / 2400, 2, False)
    assert (second.label, second.lobes, second.cut_off) == (3_000_000_000, 1, True)


@pytest.mark.parametrize("as_saved", [lambda mask: mask, lambda mask: mask.astype("u1") * 255])
def test_in_binary_masks_each_patch_is_a_cell(as_saved):
    cells = wbc.measure(GLASS, *(as_saved(mask > 0) for mask in painted()))
    assert [(cell.area_px, cell.nucleus_area_px) for cell in cells] == [(2400, 820), (600, 100)]


@pytest.mark.parametrize("seed", range(3))
def test_our_own_masks_give_our_own_cells(field, seed):
    rgb = field(seed, shape=(700, 900))[0]
    result = wbc.segment(rgb)
    cells = wbc.measure(rgb, result.nucleus, result.cytoplasm)
    assert cells
    for again, cell in zip(cells, result.cells, strict=True):
        for name in ("label", "bbox", "centroid", "area_px", "lobes"):
            assert getattr(again, name) == getattr(cell, name)
        assert again.cell_type == cell.cell_type or (cell.cut_off and again.unsure)


@pytest.mark.parametrize("plain", [0, 1])
def test_a_mask_with_ids_lends_them_to_a_binary_one(plain):
    masks = list(painted())
    masks[plain] = masks[plain] > 0
    cells = wbc.measure(GLASS, *masks)
    assert [(cell.label, cell.area_px) for cell in cells] == [(7, 2400), (3_000_000_000, 600)]


def test_lobes_painted_with_one_id_are_one_cell():
    nucleus, cytoplasm = np.zeros((2, 100, 120), np.uint8)
    nucleus[20:40, 25:45] = nucleus[20:40, 55:75] = 7
    (cell,) = wbc.measure(GLASS, nucleus, cytoplasm)
    assert (cell.label, cell.lobes) == (7, 2)


def test_empty_masks_give_no_cells():
    assert wbc.measure(GLASS, *np.zeros((2, 100, 120), bool)) == ()


def test_unfit_masks_are_refused():
    nucleus, cytoplasm = painted()
    with pytest.raises(ValueError, match=r"nucleus mask has shape \(50, 120\)"):
        wbc.measure(GLASS, nucleus[:50], cytoplasm)
    for unfit in (cytoplasm / 2, -cytoplasm):
        with pytest.raises(ValueError, match="cytoplasm mask must be boolean, or integer"):
            wbc.measure(GLASS, nucleus, unfit)


@pytest.mark.parametrize("contrast", [20, 200])
@pytest.mark.parametrize("sigma_px", [2, 3, 4])
def test_blur_is_measured_whatever_the_contrast(sigma_px, contrast):
    disc = cv2.circle(np.zeros((120, 120), np.float32), (60, 60), 35, contrast, cv2.FILLED)
    blurred = cv2.GaussianBlur(disc, (0, 0), sigma_px)
    assert blur_px(blurred, np.ones((120, 120), np.uint8)) == pytest.approx(sigma_px, rel=0.2)
