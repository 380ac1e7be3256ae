"""A JPEG file's own compressed pixels, which a TIFF can hold as they are.

That loses nothing, takes no time, and needs a twentieth of the room of the decoded pixels.
"""

from dataclasses import dataclass
from pathlib import Path

from PIL import Image, JpegImagePlugin

from napari_wbc.io.reading.orientation import exif_orientation

START_OF_IMAGE, BASELINE_FRAME, START_OF_SCAN, END_OF_IMAGE = (
    bytes([0xFF, code]) for code in (0xD8, 0xC0, 0xDA, 0xD9)
)
COMMENTS_FROM = 0xE0
"""Segments with this code or a higher one hold notes, thumbnails and places, but no pixels."""

SUBSAMPLINGS = {0: (1, 1), 1: (2, 1), 2: (2, 2)}
"""By Pillow's number for them."""


@dataclass(frozen=True)
class JpegStrip:
    stream: bytes
    subsampling: tuple[int, int]


def jpeg_strip(path: Path) -> JpegStrip | None:
    """None unless the file is an upright baseline JPEG in YCbCr, as every TIFF reader expects."""
    with path.open("rb") as file:
        if file.read(2) != START_OF_IMAGE:
            return None
        with Image.open(file) as image:
            subsampling = SUBSAMPLINGS.get(JpegImagePlugin.get_sampling(image))
            is_upright = exif_orientation(image) not in range(2, 9)
            is_ycbcr = "jfif" in image.info or image.info.get("adobe_transform", 1) == 1
        file.seek(0)
        data = file.read()
    segments, at = [], len(START_OF_IMAGE)
    while (marker := data[at : at + 2]) != START_OF_SCAN:
        if len(marker) < 2 or marker[0] != 0xFF or marker[1] == 0xFF:
            return None
        start, at = at, at + 2 + int.from_bytes(data[at + 2 : at + 4])
        if marker[1] < COMMENTS_FROM:
            segments.append(data[start:at])
    frames = [segment for segment in segments if segment.startswith(BASELINE_FRAME)]
    end = data.find(END_OF_IMAGE, at)
    # With the notes gone, decoders tell YCbCr by the numbers of the three components.
    is_ycbcr &= [frame[10::3] for frame in frames] == [b"\1\2\3"]
    if not (subsampling and is_upright and is_ycbcr and end > 0):
        return None
    stream = b"".join([START_OF_IMAGE, *segments, data[at:end], END_OF_IMAGE])
    return JpegStrip(stream, subsampling)
