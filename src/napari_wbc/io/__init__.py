"""Files in and out."""

from napari_wbc.io.reading import image_files, read_frames, read_image
from napari_wbc.io.tables import cell_table

__all__ = ["cell_table", "image_files", "read_frames", "read_image"]
