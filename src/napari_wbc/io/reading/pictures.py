"""JPEG, PNG, HEIC, BMP and the like, through Pillow."""

from collections.abc import Iterator
from pathlib import Path

import imagecodecs
import numpy as np
from pi_heif import HeifImageFile
from PIL import Image, ImageFile, UnidentifiedImageError

from napari_wbc.io.reading.formats import HEIC
from napari_wbc.io.reading.orientation import exif_orientation, upright
from napari_wbc.pixels import MAX_PIXELS, UnfitImageError, check_shape, to_rgb8
from napari_wbc.types import Frame

# Pillow's own limit, which can only be set for the whole process, lies below ours.
if Image.MAX_IMAGE_PIXELS is not None:
    Image.MAX_IMAGE_PIXELS = max(Image.MAX_IMAGE_PIXELS, MAX_PIXELS)


def picture_frames(path: Path, format_name: str) -> Iterator[Frame]:
    """The file's image, or each image of an animation."""
    with _open(path, format_name) as image:
        is_grey = image.mode != "P" and Image.getmodebase(image.mode) == "L"
        check_shape((image.height, image.width, 1 if is_grey else 3))
        # A phone's JPEG (MPO) carries previews and depth maps as further images.
        for index in range(1 if image.format == "MPO" else getattr(image, "n_frames", 1)):
            image.seek(index)
            if image.format == "PNG" and ";16" in str(image.tile):
                pixels = imagecodecs.png_decode(path.read_bytes())  # Pillow drops the low byte.
            else:
                pixels = np.array(image if image.mode == "RGB" else image.convert("RGBA"))
            yield Frame(to_rgb8(upright(pixels, exif_orientation(image))))


def _open(path: Path, format_name: str) -> ImageFile.ImageFile:
    if format_name == HEIC:
        # Not through `register_heif_opener`, which would change Pillow for the whole process.
        image: ImageFile.ImageFile = HeifImageFile(path)
        return image
    try:
        return Image.open(path, formats=[format_name])
    except UnidentifiedImageError:
        raise OSError(f"its {format_name} header cannot be read") from None
    except (Image.DecompressionBombError, Image.DecompressionBombWarning):
        raise UnfitImageError(
            f"The image is too large; cut it into fields of under {MAX_PIXELS / 1e6:.0f}"
            " megapixels."
        ) from None
