"""In leukaemia the commonest cells are white, and colour alone takes them for dark red cells."""

from napari_wbc.segmentation.network.crops import Crop
from napari_wbc.segmentation.network.reading import read_crop
from napari_wbc.segmentation.stains import purple
from napari_wbc.segmentation.survey.census import NUCLEAR_PURPLE
from napari_wbc.segmentation.survey.field import Field, survey
from napari_wbc.segmentation.threads import in_parallel
from napari_wbc.types import Frame


def checked_survey(frame: Frame) -> Field:
    """Survey a frame. Where its red cells are as purple as nuclei, the network checks a few."""
    field = survey(frame.rgb, frame.pixel_size_um)
    own_purple = float(purple(field.census.rbc_density))
    if own_purple > 1.3 * NUCLEAR_PURPLE:
        crops = [Crop.around(field, place) for place in field.census.rbc_examples]
        if 2 * sum(read.call.nucleated for read in in_parallel(read_crop, crops)) > len(crops):
            return survey(frame.rgb, frame.pixel_size_um, max(NUCLEAR_PURPLE, own_purple / 2))
    return field
