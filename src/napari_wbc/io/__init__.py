"""Files in and out.

In: `reading` (images, stacks, videos, folders), `watched` (a camera's folder), `bccd` (samples).
Out: `exports` (a segmented field) and `report` (a count), by way of `tables` and `pages`.
Kept, in the user's `folders`: `record` (a count), `profiles`, `laboratory` and `setups`.
Under them all: `storage`.
"""

from napari_wbc.io.reading import image_files, read_frames, read_image
from napari_wbc.io.tables import cell_table

__all__ = ["cell_table", "image_files", "read_frames", "read_image"]
