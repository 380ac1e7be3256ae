import numpy as np
import ome_types
import pytest
import tifffile

from napari_wbc.io import read_frames
from napari_wbc.io.ome import write_ome_tiff
from napari_wbc.types import Segmentation


def field(shape, pixel_size_um, most_ids, dtype):
    random = np.random.default_rng(0)
    labels = random.integers(0, most_ids, (3, *shape), dtype)
    rgb = random.integers(0, 256, (*shape, 3), np.uint8)
    return rgb, Segmentation(*labels, pixel_size_um=pixel_size_um)


@pytest.mark.parametrize("count", [1, 2])
def test_fields_labels_and_pixel_sizes_read_back(count, tmp_path):
    fields = [field((8, 12), 0.11, 9, np.uint16), field((9, 5), None, 99_000, np.uint32)][:count]
    write_ome_tiff(path := tmp_path / "a.ome.tif", iter(fields))

    images = ome_types.from_tiff(path, validate=True).images
    for index, (frame, (rgb, result)) in enumerate(zip(read_frames(path), fields, strict=True)):
        np.testing.assert_array_equal(frame.rgb, rgb)
        labels = tifffile.imread(path, series=2 * index + 1)
        np.testing.assert_array_equal(labels, [result.nucleus, result.cytoplasm, result.rbc])
        pixels = images[2 * index + 1].pixels
        assert frame.pixel_size_um == pixels.physical_size_y == result.pixel_size_um
        assert [channel.name for channel in pixels.channels] == ["nucleus", "cytoplasm", "RBC"]
