"""The colours that every field is moved to: built in, or those of a user's own field."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from napari_wbc.pixels import UnfitImageError, to_rgb8
from napari_wbc.segmentation.cells.white_cells import outline_white_cells
from napari_wbc.segmentation.shapes import as_mask
from napari_wbc.segmentation.survey.field import survey
from napari_wbc.segmentation.survey.usability import UnusableFieldError
from napari_wbc.segmentation.transfer import Palette, Part, part_image, to_lab
from napari_wbc.segmentation.windows import Window
from napari_wbc.types import Frame

# Enough pixels for a nucleus's statistics, whatever the size of the field.
_RBC_PX = 72
# Clusters nearer than this in CIELAB would run into each other in every field moved to them.
_MIN_CONTRAST = 8


@dataclass(frozen=True, eq=False)
class Template(Palette):
    """A palette with all three parts. Make it once, to use one field as the template of many."""

    @classmethod
    def from_field(cls, image: ArrayLike | Frame) -> Self:
        """The colours of a field that shows glass, red cells and a white cell; else ValueError."""
        try:
            field = survey(to_rgb8(image.rgb if isinstance(image, Frame) else image))
        except (UnfitImageError, UnusableFieldError) as error:
            reason = str(error)
            raise ValueError(f"The template is unfit: {reason[0].lower()}{reason[1:]}") from None
        rbc_density = field.census.rbc_density
        nuclear = as_mask(part_image(field.flat, rbc_density) == Part.NUCLEUS)
        if not any(outline_white_cells(field, nuclear)):
            raise ValueError("The template shows no white cell; choose a field with at least one.")
        if field.census.rbc_diameter_px is None:
            raise ValueError("The template shows no whole red cell; choose a wider field.")
        window = Window.whole(field.shape, min(1, _RBC_PX / field.scale.rbc_diameter_px))
        parts = part_image(field.glass.flatten(field.rgb, window), rbc_density)
        template = cls.of(to_lab(window.sample(field.rgb)), parts.ravel())
        contrasts = np.linalg.norm(template.means - np.roll(template.means, 1, axis=0), axis=1)
        if not contrasts.min() >= _MIN_CONTRAST:
            raise ValueError("The template is too faint; choose a well-lit, well-stained field.")
        return template


BUILT_IN = Template(
    means=np.array([[93, 1, 0], [73, 17, 3], [36, 42, -40]], np.float32),
    deviations=np.array([[2.2, 2, 1.5], [5, 4, 3], [9, 7, 7]], np.float32),
)
"""A well-stained May-Grünwald-Giemsa smear under a white lamp."""
