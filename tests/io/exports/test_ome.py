import numpy as np
import ome_types
import pytest
import tifffile
from PIL import Image

from napari_wbc.io import read_frames, read_image
from napari_wbc.io.exports import Format, ome
from napari_wbc.io.exports.field import SegmentedField
from napari_wbc.io.exports.writing import export_fields, write_fields
from napari_wbc.types import Cell, CellType, Segmentation

CELL = Cell(7, (1.25, 2.5), (0, 1, 3, 4), 9, 4, 2, True, 0.11, CellType.BLAST, 0.75, False)


def field(shape, pixel_size_um=None, most_ids=9, dtype=np.uint16):
    random = np.random.default_rng(0)
    labels = random.integers(0, most_ids, (3, *shape), dtype)
    rgb = random.integers(0, 256, (*shape, 3), np.uint8)
    return SegmentedField(rgb, Segmentation(*labels, (CELL,), 8), pixel_size_um)


def masks(field):
    return [field.segmentation.nucleus, field.segmentation.cytoplasm, field.segmentation.rbc]


@pytest.mark.parametrize("count", [1, 2])
def test_fields_labels_and_pixel_sizes_read_back(count, tmp_path):
    fields = [field((300, 12), 0.11), field((9, 5), None, 99_000, np.uint32)][:count]
    export_fields(path := tmp_path / "a.ome.tif", iter(fields))

    images = ome_types.from_tiff(path, validate=True).images
    pairs = zip(read_frames(path), ome.read_ome_tiff(path), fields, strict=True)
    for index, (frame, again, written) in enumerate(pairs):
        np.testing.assert_array_equal([frame.rgb, again.rgb], [written.rgb] * 2)
        np.testing.assert_array_equal(tifffile.imread(path, series=2 * index + 1), masks(written))
        np.testing.assert_array_equal(masks(again), masks(written))
        assert (again.segmentation.cells, again.segmentation.rbc_count) == ((CELL,), 8)
        for pixels in (image.pixels for image in images[2 * index : 2 * index + 2]):
            assert frame.pixel_size_um == pixels.physical_size_y == written.pixel_size_um
        assert [channel.name for channel in pixels.channels] == ["nucleus", "cytoplasm", "RBC"]


@pytest.mark.parametrize(
    ("options", "orientation", "is_kept"),
    [
        ({"subsampling": 0}, 1, True),
        ({"subsampling": 1, "optimize": True}, 0, True),
        ({"subsampling": 2, "comment": "Jane Doe", "restart_marker_rows": 1}, 1, True),
        ({"progressive": True}, 1, False),
        ({"keep_rgb": True}, 1, False),
        ({}, 3, False),
    ],
)
def test_a_jpegs_pixels_are_kept_as_they_are_without_its_notes(
    options, orientation, is_kept, tmp_path
):
    source, path, image = tmp_path / "a.jpg", tmp_path / "a.ome.tif", field((203, 131))
    exif = Image.Exif()
    exif[274], exif[270] = orientation, "Jane Doe"
    Image.fromarray(image.rgb).save(source, exif=exif, **options)
    source.write_bytes(source.read_bytes() + b"a film of Jane Doe")
    rgb = read_image(source)
    fields = [SegmentedField(rgb, image.segmentation)]
    write_fields(fields, [Format.OME_TIFF], lambda *_: path, "", source)

    np.testing.assert_array_equal(read_image(path), rgb)
    with Image.open(path) as by_libtiff:
        np.testing.assert_array_equal(by_libtiff.convert("RGB"), rgb)
        assert (by_libtiff.info["compression"] == "jpeg") == is_kept
        by_libtiff.seek(3)
        np.testing.assert_array_equal(by_libtiff, image.segmentation.rbc)
    assert ome_types.from_tiff(path, validate=True).images[0].pixels.size_c == 3
    assert b"Jane" not in path.read_bytes()


def test_a_file_from_a_newer_version_says_so(tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(ome, "FORMAT_VERSION", ome.FORMAT_VERSION + 1)
        export_fields(path := tmp_path / "a.ome.tif", [field((8, 8))])
    with pytest.raises(ValueError, match=r"a\.ome\.tif: A newer"):
        next(ome.read_ome_tiff(path))
