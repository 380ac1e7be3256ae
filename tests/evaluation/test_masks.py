import numpy as np
import pytest
import tifffile
from PIL import Image

from napari_wbc.evaluation.masks import read_cell_mask, read_part_masks

VALUES = np.pad(np.pad(np.full((2, 4), 2, np.uint8), 2, constant_values=1), 2)
GREYS = np.array([0, 128, 255], np.uint8)[VALUES]


def with_palette(indices, colors):
    image = Image.fromarray(indices)
    image.putpalette(colors)
    return image


@pytest.mark.parametrize(
    "image",
    [
        Image.fromarray(VALUES),
        Image.fromarray(VALUES.astype(np.uint16)),
        Image.fromarray(VALUES).convert("RGB"),
        Image.fromarray(GREYS).convert("RGBA"),
        Image.fromarray(np.dstack([np.where(VALUES, GREYS, 255), 255 * np.sign(VALUES)])),
        with_palette(VALUES, [0, 0, 0, 255, 0, 0, 0, 0, 255]),
        with_palette(2 - VALUES, [255] * 3 + [128] * 3 + [0] * 3),
    ],
    ids=["8-bit", "16-bit", "rgb", "greys", "transparent", "palette", "reordered grey palette"],
)
def test_a_mask_reads_the_same_however_it_was_saved(image, tmp_path):
    image.save(path := tmp_path / "a.png")
    np.testing.assert_array_equal(read_part_masks(path, VALUES.shape), [VALUES > 0, VALUES == 2])
    np.testing.assert_array_equal(read_cell_mask(path, VALUES.shape), VALUES > 0)


def test_a_labels_layer_saved_by_napari_is_a_mask(tmp_path):
    tifffile.imwrite(path := tmp_path / "a.TIF", VALUES.astype(np.int64), compression="zlib")
    np.testing.assert_array_equal(read_part_masks(path, VALUES.shape)[1], VALUES == 2)


@pytest.mark.parametrize(
    ("values", "file_format", "cause"),
    [
        (GREYS, "JPEG", "JPEG changes"),
        (VALUES.T, "PNG", "10 × 12 pixels, but its image is 12 × 10"),
        (np.sign(VALUES) * 255, "PNG", "holds 0, 255; .*wbc_masks"),
        (np.sign(VALUES), "PNG", "holds 0, 1; "),
        (VALUES + 1, "PNG", "no background"),
        (np.dstack([0 * VALUES, GREYS]), "PNG", "black on transparent"),
    ],
)
def test_a_mask_that_would_be_misread_is_refused(values, file_format, cause, tmp_path):
    Image.fromarray(values).save(tmp_path / "a.png", file_format)
    with pytest.raises(ValueError, match=rf"a\.png: .*{cause}"):
        read_part_masks(tmp_path / "a.png", VALUES.shape)
