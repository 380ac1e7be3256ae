import json
import os
import struct
import zlib

import cv2
import imagecodecs
import numpy as np
import pytest
import tifffile
from PIL import Image, ImageOps

from napari_wbc.io import image_files, read_frames, read_image

COLORS = np.array([[240, 232, 224], [208, 128, 144], [80, 32, 128]], np.uint8)
INDICES = np.random.default_rng(0).integers(0, 3, (4, 6), np.uint8).repeat(16, 0).repeat(16, 1)
FIELD = COLORS[INDICES]
GREY = Image.fromarray(FIELD).convert("L")
TWELVE_BITS = FIELD.astype(np.uint16) << 4
PLANES = np.moveaxis(FIELD, -1, 0)
STACK = np.stack([FIELD, FIELD[::-1], FIELD[:, ::-1], FIELD[::-1, ::-1]])


def palette_png(path):
    image = Image.fromarray(INDICES)
    image.putpalette(COLORS.tobytes())
    image.save(path, "PNG", transparency=b"\xff\x80\xff")


def palette_tiff(path):
    colormap = np.zeros((3, 256), np.uint16)
    colormap[:, :3] = COLORS.T.astype(np.uint16) * 257
    tifffile.imwrite(path, INDICES, colormap=colormap)


def tiff_with_thumbnail(path):
    with tifffile.TiffWriter(path) as tiff:
        tiff.write(FIELD, metadata=None)
        tiff.write(FIELD[::7, ::5], subfiletype=1, metadata=None)


LOSSLESS = {
    "png": lambda path: Image.fromarray(FIELD).save(path, "PNG"),
    "png alpha": lambda path: Image.fromarray(FIELD).convert("RGBA").save(path, "PNG"),
    "png palette": palette_png,
    "png 12 in 16": lambda path: path.write_bytes(imagecodecs.png_encode(TWELVE_BITS)),
    "bmp": lambda path: Image.fromarray(FIELD).save(path, "BMP"),
    "webp": lambda path: Image.fromarray(FIELD).save(path, "WEBP", lossless=True),
    "tiff lzw": lambda path: tifffile.imwrite(path, FIELD, compression="lzw"),
    "tiff planar": lambda path: tifffile.imwrite(
        path, PLANES, photometric="rgb", planarconfig="separate"
    ),
    "tiff 12 in 16": lambda path: tifffile.imwrite(path, TWELVE_BITS, byteorder=">", bigtiff=True),
    "tiff palette": palette_tiff,
    "tiff thumbnail": tiff_with_thumbnail,
    "imagej composite": lambda path: tifffile.imwrite(
        path, PLANES, imagej=True, metadata={"axes": "CYX"}
    ),
    "ome channels": lambda path: tifffile.imwrite(
        path, PLANES, ome=True, photometric="minisblack", metadata={"axes": "CYX"}
    ),
}
LOSSY = {
    "jpeg": lambda path: Image.fromarray(FIELD).save(path, "JPEG", quality=95),
    "jpeg cmyk": lambda path: Image.fromarray(FIELD).convert("CMYK").save(path, "JPEG", quality=95),
    "phone": lambda path: Image.fromarray(FIELD).save(
        path, "MPO", save_all=True, append_images=[Image.new("RGB", (8, 8))], quality=95
    ),
    "tiff jpeg": lambda path: tifffile.imwrite(path, FIELD, compression="jpeg"),
}
FORMS = LOSSLESS | LOSSY


@pytest.mark.parametrize("form", FORMS)
def test_every_form_reads_the_same_whatever_it_is_called(form, tmp_path):
    path = tmp_path / "мазок 血 é.JPG"
    FORMS[form](path)
    rgb = read_image(str(path))
    assert rgb.dtype == np.uint8
    assert rgb.flags.writeable
    assert np.abs(rgb.astype(int) - FIELD).mean() <= (3 if form in LOSSY else 0)


@pytest.mark.parametrize("form", [form for form in FORMS if form != "phone"])
def test_a_truncated_file_is_named(form, tmp_path):
    path = tmp_path / "half.png"
    FORMS[form](path)
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 3 // 4])
    with pytest.raises(OSError, match=r"half\.png: The file is damaged"):
        read_image(path)


@pytest.mark.parametrize("orientation", range(9))
@pytest.mark.parametrize("suffix", ["jpg", "png", "tif"])
def test_an_orientation_tag_turns_the_image_as_viewers_do(orientation, suffix, tmp_path):
    path, image = tmp_path / f"a.{suffix}", Image.fromarray(FIELD)
    image.getexif()[274] = orientation
    if suffix == "tif":
        tifffile.imwrite(path, FIELD, extratags=[(274, "H", 1, orientation, True)])
    else:
        image.save(path, exif=image.getexif(), quality=95)
    expected = np.array(ImageOps.exif_transpose(image), int)
    assert np.abs(read_image(path) - expected).mean() < 3


def imagej(unit, pixels_per_unit):
    return {"imagej": True, "resolution": (pixels_per_unit,) * 2, "metadata": {"unit": unit}}


MICRO_MANAGER = json.dumps({"PixelSizeUm": 0.2})


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"ome": True, "metadata": {"PhysicalSizeX": 0.11}}, 0.11),
        ({"ome": True, "metadata": {"PhysicalSizeX": 110, "PhysicalSizeXUnit": "nm"}}, 0.11),
        ({"ome": True, "metadata": {"PhysicalSizeX": 25400 / 72}}, None),
        ({"ome": True}, None),
        (imagej("micron", 8), 0.125),
        (imagej("\\u00B5m", 8), 0.125),
        (imagej("inch", 300), None),
        (imagej("cm", 118.11), None),
        ({"resolution": (300, 300), "resolutionunit": "inch"}, None),
        ({"extratags": [(51123, "s", 0, MICRO_MANAGER, True)]}, 0.2),
    ],
)
def test_the_pixel_size_is_a_calibration_never_a_print_resolution(options, expected, tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", FIELD, **options)
    (frame,) = read_frames(tmp_path / "a.tif")
    assert frame.pixel_size_um == pytest.approx(expected)


def page_by_page(path):
    for image in STACK:
        tifffile.imwrite(path, image, append=True)


@pytest.mark.parametrize(
    "write",
    [
        lambda path: tifffile.imwrite(path, STACK),
        lambda path: tifffile.imwrite(path, STACK, imagej=True, truncate=True),
        lambda path: tifffile.imwrite(path, STACK.reshape(2, 2, *FIELD.shape), ome=True),
        lambda path: tifffile.imwrite(
            path, np.moveaxis(STACK, -1, 0), ome=True, photometric=1, metadata={"axes": "CTYX"}
        ),
        page_by_page,
    ],
)
def test_a_stack_gives_its_frames_in_order_and_is_not_one_image(write, tmp_path):
    write(tmp_path / "a.tif")
    np.testing.assert_array_equal([frame.rgb for frame in read_frames(tmp_path / "a.tif")], STACK)
    with pytest.raises(ValueError, match=r"a\.tif: .*several images"):
        read_image(tmp_path / "a.tif")


@pytest.mark.parametrize("options", [{}, {"ome": True}, {"imagej": True}, {"compression": "lzw"}])
def test_a_truncated_stack_is_not_taken_for_a_shorter_one(options, tmp_path):
    tifffile.imwrite(path := tmp_path / "a.tif", STACK, **options)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    with pytest.raises(OSError, match="cut short"):
        list(read_frames(path))


def test_a_video_gives_timed_frames_and_says_when_it_is_cut_short(tmp_path):
    path = tmp_path / "a.avi"
    video = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*"MJPG"), 10, FIELD.shape[1::-1])
    for image in [*STACK] * 10:
        video.write(image[..., ::-1].copy())
    video.release()
    frames = list(read_frames(path := path.rename(tmp_path / "мазок.AVI")))
    assert [frame.time_s for frame in frames] == pytest.approx(np.arange(40) / 10)
    assert np.abs(frames[1].rgb.astype(int) - STACK[1]).mean() < 5

    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    with pytest.raises(OSError, match=r"мазок\.AVI: .*cut short"):
        list(read_frames(path))


def test_a_folder_is_read_lazily_in_natural_order_without_its_clutter(tmp_path):
    for name in ["f10.png", "._f1.png", "Thumbs.db", "notes.txt"]:
        (tmp_path / name).write_text("no image")
    (tmp_path / "folder.png").mkdir()
    Image.fromarray(FIELD).save(tmp_path / "F2.PNG")
    assert [path.name for path in image_files(tmp_path)] == ["F2.PNG", "f10.png"]
    frames = read_frames(tmp_path)
    np.testing.assert_array_equal(next(frames).rgb, FIELD)
    with pytest.raises(OSError, match=r"f10\.png: .*not an image"):
        next(frames)
    with pytest.raises(ValueError, match="holds no"):
        next(read_frames(tmp_path / "folder.png"))


def png_claiming(path, side):
    data = bytearray(imagecodecs.png_encode(FIELD))
    data[16:24] = struct.pack(">II", side, side)
    data[29:33] = struct.pack(">I", zlib.crc32(data[12:29]))
    path.write_bytes(data)


def tiff_claiming(path, side):
    tifffile.imwrite(path, FIELD, metadata=None)
    with tifffile.TiffFile(path, mode="r+") as tiff:
        for tag in ("ImageWidth", "ImageLength", "RowsPerStrip"):
            tiff.pages[0].tags[tag].overwrite(side)


@pytest.mark.parametrize(
    ("write", "error", "cause"),
    [
        (lambda path: None, FileNotFoundError, "No such file"),
        (lambda path: path.touch(), OSError, "empty"),
        (lambda path: path.write_text("MM notes"), OSError, "not an image"),
        (lambda path: Image.fromarray(INDICES).save(path, "PNG"), ValueError, "grey"),
        (lambda path: GREY.convert("RGB").save(path, "JPEG"), ValueError, "grey"),
        (lambda path: GREY.convert("P").save(path, "PNG"), ValueError, "grey"),
        (lambda path: Image.new("LA", (8, 8)).save(path, "PNG"), ValueError, "grey"),
        (lambda path: tifffile.imwrite(path, STACK[..., 0], photometric=1), ValueError, "grey"),
        (lambda path: Image.new("CMYK", (8, 8)).save(path, "TIFF"), ValueError, "CMYK"),
        (lambda path: png_claiming(path, 15_000), ValueError, "megapixels"),
        (lambda path: png_claiming(path, 50_000), ValueError, "megapixels"),
        (lambda path: tiff_claiming(path, 15_000), ValueError, "225 megapixels"),
    ],
)
def test_a_bad_file_is_named_with_the_cause(write, error, cause, tmp_path):
    write(tmp_path / "bad.png")
    with pytest.raises(error, match=rf"bad\.png: .*{cause}"):
        read_image(tmp_path / "bad.png")


def test_each_file_of_an_ome_set_gives_only_its_own_images(tmp_path):
    """Micro-Manager saves positions so: a file for each, and each describing all."""
    uuids = [f"urn:uuid:00000000-0000-4000-8000-00000000000{index}" for index in range(2)]
    images = "".join(
        f'<Image ID="Image:{index}"><Pixels ID="Pixels:{index}" DimensionOrder="XYCZT"'
        f' Type="uint8" SizeX="96" SizeY="64" SizeC="3" SizeZ="1" SizeT="1" PhysicalSizeX="0.1">'
        f'<Channel ID="Channel:{index}" SamplesPerPixel="3"/><TiffData IFD="0" PlaneCount="1">'
        f'<UUID FileName="{index}.ome.tif">{uuid}</UUID></TiffData></Pixels></Image>'
        for index, uuid in enumerate(uuids)
    )
    for index, uuid in enumerate(uuids):
        xml = f'<?xml version="1.0"?><OME UUID="{uuid}">{images}</OME>'
        path = tmp_path / f"{index}.ome.tif"
        tifffile.imwrite(path, STACK[index], description=xml, metadata=None, ome=False)
    frames = list(read_frames(tmp_path))
    np.testing.assert_array_equal([frame.rgb for frame in frames], STACK[:2])
    assert [frame.pixel_size_um for frame in frames] == [0.1, 0.1]


def test_a_folder_hides_neither_its_videos_nor_what_cannot_be_read(tmp_path):
    for name in ("1.avi", "2.avi", "photo.avi"):
        video = cv2.VideoWriter(str(tmp_path / name), cv2.VideoWriter.fourcc(*"MJPG"), 10, (96, 64))
        for rgb in STACK[:2]:
            video.write(rgb)
        video.release()
    Image.fromarray(FIELD).save(tmp_path / "photo.png")
    for name in ("photo.CR2", "other.CZI"):
        (tmp_path / name).write_bytes(b"II*\0")
    errors = []
    times_s = [frame.time_s for frame in read_frames(tmp_path, on_error=errors.append)]
    assert times_s == pytest.approx([None, 0, 0.1, 0.1, 0.2, 0.2, 0.3])
    assert [str(error) for error in errors] == [
        f"{tmp_path / 'other.CZI'}: CZI files cannot be read; save it as TIFF, PNG or JPEG."
    ]
    with pytest.raises(OSError, match="CZI files"):
        list(read_frames(tmp_path))


def test_a_folder_is_read_to_any_depth_but_not_through_a_link_to_above(tmp_path):
    names = [
        "slide/9.png",
        "slide/a2/1.png",
        "slide/a2/b/no ending",
        "slide/a10/1.png",
        "other.png",
    ]
    for name, rgb in zip(names, [*STACK, FIELD], strict=True):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        Image.fromarray(rgb).save(tmp_path / name, "PNG")
    if os.name != "nt":  # There, only an administrator may make a link.
        (tmp_path / "slide/a2/up").symlink_to(tmp_path)
        (tmp_path / "slide/same").symlink_to(tmp_path / "slide/a2")
    np.testing.assert_array_equal([frame.rgb for frame in read_frames(tmp_path / "slide")], STACK)


def test_a_thumbnail_that_is_not_marked_as_one_is_left_out(tmp_path):
    large = np.tile(FIELD, (7, 7, 1))
    with tifffile.TiffWriter(tmp_path / "a.tif") as tiff:
        for rgb in (large, FIELD):
            tiff.write(rgb, metadata=None)
    np.testing.assert_array_equal(read_image(tmp_path / "a.tif"), large)


def test_a_pixel_size_with_a_decimal_comma_is_read(tmp_path):
    tifffile.imwrite(path := tmp_path / "a.ome.tif", FIELD, metadata={"PhysicalSizeX": 0.15})
    path.write_bytes(path.read_bytes().replace(b'"0.15"', b'"0,15"'))
    assert next(read_frames(path)).pixel_size_um == 0.15
