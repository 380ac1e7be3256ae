"""One field, in every form that cameras and their software save, gives the same cells."""

import imagecodecs
import numpy as np
import pytest
import tifffile
from PIL import Image

from napari_wbc import read_frames, read_image, segment
from napari_wbc.simulator import Slide

UM = 0.15
OME = {"ome": True, "metadata": {"PhysicalSizeX": UM}}


@pytest.fixture(scope="module")
def palette():
    """In 256 colours, so that every lossless form can hold it."""
    slide = Slide(seed=0)
    rgb = slide.render(slide.white_cells_near((0, 0), 300)[0].position_um, (480, 640), UM)
    return Image.fromarray(rgb).quantize(dither=Image.Dither.NONE)


@pytest.fixture(scope="module")
def rgb(palette):
    return np.array(palette.convert("RGB"))


def wide(rgb, bits):
    return np.round(rgb / 255 * (2**bits - 1)).astype(np.uint16)


def planar(path, rgb, **options):
    tifffile.imwrite(path, np.moveaxis(rgb, -1, 0), photometric="rgb", planarconfig=2, **options)


def jpeg(path, rgb, orientation):
    exif = Image.Exif()
    exif[274] = orientation
    Image.fromarray(rgb).save(path, "JPEG", quality=92, exif=exif)


LOSSLESS = {
    "png alpha": lambda path, rgb: Image.fromarray(rgb).convert("RGBA").save(path, "PNG"),
    "png 16": lambda path, rgb: path.write_bytes(imagecodecs.png_encode(wide(rgb, 16))),
    "png 300 dpi": lambda path, rgb: Image.fromarray(rgb).save(path, "PNG", dpi=(300, 300)),
    "bmp": lambda path, rgb: Image.fromarray(rgb).save(path, "BMP"),
    "tiff lzw 72 dpi": lambda path, rgb: Image.fromarray(rgb).save(
        path, "TIFF", compression="tiff_lzw", dpi=(72, 72)
    ),
    "tiff planar": planar,
    "tiff 12 in 16": lambda path, rgb: tifffile.imwrite(path, wide(rgb, 12)),
    "tiff stack": lambda path, rgb: tifffile.imwrite(path, np.stack([rgb, rgb])),
    "ome lzw": lambda path, rgb: tifffile.imwrite(path, rgb, compression="lzw", **OME),
    "ome planar 12 in 16": lambda path, rgb: planar(path, wide(rgb, 12), **OME),
    "ome tiled stack": lambda path, rgb: tifffile.imwrite(
        path, np.stack([rgb, rgb]), tile=(256, 256), **OME
    ),
}
LOSSY = {
    "jpeg orientation 0": lambda path, rgb: jpeg(path, rgb, 0),
    "jpeg orientation 3": lambda path, rgb: jpeg(path, np.rot90(rgb, 2), 3),
    "jpeg orientation 6": lambda path, rgb: jpeg(path, np.rot90(rgb), 6),
    "tiff jpeg": lambda path, rgb: Image.fromarray(rgb).save(
        path, "TIFF", compression="jpeg", quality=92
    ),
    "ome jpeg": lambda path, rgb: tifffile.imwrite(path, rgb, compression="jpeg", **OME),
}
ARRAYS = {
    "rgba": lambda rgb: np.dstack([rgb, np.full(rgb.shape[:2], 255, np.uint8)]),
    "uint16": lambda rgb: wide(rgb, 16),
    "12 bits, by columns": lambda rgb: np.asfortranarray(wide(rgb, 12)),
    "float rgba": lambda rgb: np.dstack([rgb / 255, np.ones(rgb.shape[:2])]),
    "float32 to 255": lambda rgb: rgb.astype(np.float32),
    "bgr, read backwards": lambda rgb: rgb[..., ::-1].copy()[..., ::-1],
    "planar": lambda rgb: np.moveaxis(np.moveaxis(rgb, -1, 0).copy(), 0, -1),
}


def labels(found):
    assert found.cells
    return [found.nucleus, found.cytoplasm, found.rbc]


@pytest.mark.parametrize("form", LOSSLESS | LOSSY)
def test_a_file_gives_the_cells_of_the_clean_image(form, rgb, tmp_path):
    (LOSSLESS | LOSSY)[form](path := tmp_path / "Мазок 血.BMP", rgb)
    size_um = UM if form.startswith("ome") else None
    clean = segment(rgb, pixel_size_um=size_um)
    results = [segment(frame) for frame in read_frames(tmp_path)]
    assert len(results) == (2 if "stack" in form else 1), path
    for found in results:
        assert found.pixel_size_um == size_um
        if form in LOSSLESS:
            np.testing.assert_array_equal(labels(found), labels(clean))
            assert found.cells == clean.cells
            continue
        assert len(found.cells) == len(clean.cells)
        ours, theirs = ((each.nucleus | each.cytoplasm) > 0 for each in (found, clean))
        assert 2 * (ours & theirs).sum() / (ours.sum() + theirs.sum()) >= 0.95
        assert found.rbc_count == pytest.approx(clean.rbc_count, rel=0.03)


@pytest.mark.parametrize("kind", ["PNG", "BMP", "TIFF"])
def test_a_palette_gives_the_cells_of_the_clean_image(kind, palette, rgb, tmp_path):
    palette.save(path := tmp_path / "a.jpg", kind)
    np.testing.assert_array_equal(labels(segment(read_image(path))), labels(segment(rgb)))


@pytest.mark.parametrize("form", ARRAYS)
def test_an_array_gives_the_cells_of_the_clean_image(form, rgb):
    np.testing.assert_array_equal(labels(segment(ARRAYS[form](rgb))), labels(segment(rgb)))
