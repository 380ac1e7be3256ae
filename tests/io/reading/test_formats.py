"""Files as phones, scanners and microscopes save them."""

import io
import struct

import av
import imagecodecs
import numpy as np
import pytest
import tifffile
from PIL import Image

from napari_wbc.io import read_frames, read_image
from napari_wbc.io.exports.jpeg import jpeg_strip
from napari_wbc.io.reading import UnsupportedFormatError

COLORS = np.array([[240, 232, 224], [208, 128, 144], [80, 32, 128]], np.uint8)
FIELD = COLORS[np.random.default_rng(0).integers(0, 3, (4, 6)).repeat(32, 0).repeat(32, 1)]
ROWS, COLS, _ = FIELD.shape


def difference(path, expected=FIELD):
    return np.abs(read_image(path).astype(int) - expected).mean()


def in_ycbcr(pixel_format):
    return av.VideoFrame.from_ndarray(FIELD).reformat(format=pixel_format, dst_color_range=2)


def heic(quarter_turns):
    """One HEVC picture in the boxes of ISO 23008-12, since pi-heif cannot write."""
    with av.open(movie := io.BytesIO(), "w", "mp4") as file:
        stream = file.add_stream("libx265", options={"x265-params": "log-level=none:range=full"})
        stream.codec_context.width, stream.codec_context.height = COLS, ROWS
        file.mux(stream.encode(in_ycbcr("yuv420p")) + stream.encode())
    with av.open(io.BytesIO(movie.getvalue())) as file:
        config, picture = file.streams[0].codec_context.extradata, bytes(next(file.demux()))

    def box(name, *parts):
        return struct.pack(">I4s", 8 + sum(map(len, parts)), name) + b"".join(parts)

    start = box(b"ftyp", b"heic", bytes(4), b"mif1heic")
    properties = (
        box(b"hvcC", config),
        box(b"ispe", struct.pack(">4xII", COLS, ROWS)),
        box(b"irot", bytes([quarter_turns])),
    )
    uses = box(b"ipma", struct.pack(">4xIH4B", 1, 1, 3, 0x81, 2, 0x83))

    def meta(offset):
        return box(
            b"meta",
            bytes(4),
            box(b"hdlr", bytes(8), b"pict", bytes(13)),
            box(b"pitm", struct.pack(">4xH", 1)),
            box(b"iloc", struct.pack(">4xBx4HII", 0x44, 1, 1, 0, 1, offset, len(picture))),
            box(b"iinf", struct.pack(">4xH", 1), box(b"infe", b"\2\0\0\0\0\1\0\0hvc1\0")),
            box(b"iprp", box(b"ipco", *properties), uses),
        )

    return start + meta(len(start + meta(0)) + 8) + box(b"mdat", picture)


@pytest.mark.parametrize(("name", "quarter_turns"), [("IMG_1.HEIC", 0), ("IMG_1.jpg", 3)])
def test_a_phones_heic_is_read_upright_whatever_it_is_called(name, quarter_turns, tmp_path):
    (tmp_path / name).write_bytes(content := heic(quarter_turns))
    assert difference(tmp_path / name, np.rot90(FIELD, quarter_turns)) < 5
    assert len(list(read_frames(tmp_path))) == 1
    (tmp_path / name).write_bytes(content[:-40])
    with pytest.raises(OSError, match="damaged"):
        read_image(tmp_path / name)


@pytest.mark.parametrize("block", [b"no tags are here", b"II*\0", b"MM\0*\0\0"])
def test_an_exif_block_that_cannot_be_read_spoils_no_jpeg(block, tmp_path):
    Image.fromarray(FIELD).save(path := tmp_path / "a.jpg", dpi=(72, 72), exif=b"Exif\0\0" + block)
    assert difference(path) < 4
    assert jpeg_strip(path) is not None


BLUE, GREEN, RED = 65535, 16711935, -16776961
RAMPS = [np.outer(np.eye(3)[primary], np.arange(256)).astype(np.uint8) for primary in range(3)]


@pytest.mark.parametrize(
    ("order", "kind", "metadata"),
    [
        ([2, 1, 0], "ome", {"Channel": {"Name": ["Blue", "Green", "Red"]}}),
        ([1, 2, 0], "ome", {"Channel": {"Name": ["G", "b", "R"]}}),
        ([2, 0, 1], "ome", {"Channel": {"Name": ["BF_blue", "BF_red", "BF_green"]}}),
        ([0, 2, 1, 0], "ome", {"Channel": {"Name": ["Infrared", "Blue", "Green", "Red"]}}),
        ([2, 1, 0], "ome", {"Channel": {"Color": [BLUE, GREEN, RED]}}),
        ([2, 1, 0], "ome", {"Channel": {"Name": list("BGR"), "Color": [RED, GREEN, BLUE]}}),
        ([0, 1, 2], "ome", {"Channel": {"Name": ["Channel 1", "Channel 2", "Channel 3"]}}),
        ([2, 1, 0], "imagej", {"Labels": ["Blue", "Green", "Red"]}),
        ([2, 1, 0], "imagej", {"LUTs": RAMPS[::-1]}),
    ],
)
def test_channels_are_taken_by_their_names_or_else_their_colors(order, kind, metadata, tmp_path):
    planes, path = np.moveaxis(FIELD, -1, 0)[order], tmp_path / "a.tif"
    options = {kind: True, "photometric": "minisblack", "metadata": {"axes": "CYX", **metadata}}
    tifffile.imwrite(path, planes, **options)
    np.testing.assert_array_equal(read_image(path), FIELD)


def aperio(path, strip, compression, mpp="0.2498"):
    tifffile.imwrite(
        path,
        iter([strip]),
        shape=FIELD.shape,
        dtype=np.uint8,
        photometric="rgb",
        compression=compression,
        rowsperstrip=ROWS,
        description=f"Aperio Image Library v12.0.15\n{COLS}x{ROWS}|AppMag = 40|MPP = {mpp}",
        metadata=None,
    )
    return path


@pytest.mark.parametrize("pixel_format", ["yuv444p", "yuv422p"])
def test_aperios_jpeg_2000_in_ycbcr_is_turned_to_rgb_once(pixel_format, tmp_path):
    encoder = av.CodecContext.create("jpeg2000", "w")
    encoder.width, encoder.height, encoder.pix_fmt = COLS, ROWS, pixel_format
    encoder.options = {"format": "j2k"}
    (packet,) = encoder.encode(in_ycbcr(pixel_format)) + encoder.encode()
    assert difference(aperio(tmp_path / "a.svs", bytes(packet), 33003)) < 4


@pytest.mark.parametrize(("mpp", "expected"), [("0.2498", 0.2498), ("0,25", 0.25), ("?", None)])
def test_an_aperio_file_gives_its_pixel_size(mpp, expected, tmp_path):
    aperio(tmp_path / "a.svs", imagecodecs.jpeg2k_encode(FIELD, codecformat="j2k"), 33005, mpp)
    (frame,) = read_frames(tmp_path)
    np.testing.assert_array_equal(frame.rgb, FIELD)
    assert frame.pixel_size_um == expected


@pytest.mark.parametrize(("exponent", "size", "expected"), [(-9, 69, 0.069), (0, 1, None)])
def test_an_olympus_sis_tag_gives_the_pixel_size_if_calibrated(exponent, size, expected, tmp_path):
    def write(offset):
        header = struct.pack("<4s6x5h6x32sH", b"SIS0", 0, 12, 1, 0, 124, b"field", 1)
        general = struct.pack("<10xhdd8xd2x34s32s", exponent, size, size, 100, b"DP74", b"")
        block = header + struct.pack("<hhI", 1, 0, offset + len(header) + 8) + general
        tifffile.imwrite(path, FIELD, metadata=None, extratags=[(33560, "B", len(block), block)])
        return path.read_bytes().index(b"SIS0")

    path = tmp_path / "a.tif"
    write(write(0))
    assert next(read_frames(path)).pixel_size_um == pytest.approx(expected)


@pytest.mark.parametrize(
    ("name", "content", "format_name"),
    [
        ("a.jpg", imagecodecs.jpeg2k_encode(FIELD), "JPEG 2000"),
        ("a.jpg", imagecodecs.avif_encode(FIELD), "AVIF"),
        ("a.png", imagecodecs.jpegxl_encode(FIELD), "JPEG XL"),
        ("a.tif", b"ZISRAWFILE" + bytes(99), "CZI"),
        ("a.tif", b"II*\0\x10\0\0\0CR\2\0", "CR2"),
        ("a.NEF", b"MM\0*" + bytes(99), "NEF"),
        ("a.vsi", b"II*\0" + bytes(99), "VSI"),
        ("a.xyz", b"anything", "XYZ"),
        ("a", b"%PDF-1.7", "PDF"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_format_that_is_not_read_is_named_and_not_called_damaged(
    name, content, format_name, tmp_path
):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(UnsupportedFormatError) as raised:
        read_image(tmp_path / name)
    assert str(raised.value) == (
        f"{tmp_path / name}: {format_name} files cannot be read; save it as TIFF, PNG or JPEG."
    )


def test_a_tiff_compression_that_is_not_read_is_named(tmp_path):
    tifffile.imwrite(path := tmp_path / "a.tif", FIELD, metadata=None)
    with tifffile.TiffFile(path, mode="r+") as tiff:
        tiff.pages[0].tags["Compression"].overwrite(tifffile.COMPRESSION.THUNDERSCAN)
    with pytest.raises(UnsupportedFormatError, match="compression THUNDERSCAN cannot be read"):
        read_image(path)
