"""The survey's doubts that the live network settles.

In leukaemia the commonest cells are white, and colour alone takes them for dark red cells.
"""

from dataclasses import replace

from napari_wbc.segmentation.channel_order import is_bgr
from napari_wbc.segmentation.network.crops import Crop
from napari_wbc.segmentation.network.reading import read_crop
from napari_wbc.segmentation.stains import purple
from napari_wbc.segmentation.survey.census import NUCLEAR_PURPLE
from napari_wbc.segmentation.survey.field import Field, survey
from napari_wbc.segmentation.survey.scale import WBC_DIAMETER, choose_scale
from napari_wbc.segmentation.survey.usability import UnusableFieldError
from napari_wbc.segmentation.threads import in_parallel
from napari_wbc.types import Frame, UnsureReason

# Blood has red cells, so where no paler cells can take their place it takes this share of votes.
_NEARLY_ALL = 0.8


def checked_survey(frame: Frame) -> Field:
    """Survey a frame, and check its red cells and the order of its colours."""
    field = _with_true_red_cells(frame, survey(frame.rgb, frame.pixel_size_um))
    if is_bgr(field):
        raise UnusableFieldError(
            "The nuclei are red, so red and blue seem to be exchanged; save the image as RGB, or"
            " set the camera's colour order."
        )
    return field


def _with_true_red_cells(frame: Frame, field: Field) -> Field:
    """Where cells as purple as nuclei may be the red cells, the network reads a few of them."""
    if (other := field.census.if_white_are_red) and (
        scale := choose_scale(other, frame.pixel_size_um)
    ):
        as_red = replace(field, census=other, scale=scale)
        return as_red if _nucleated_share(as_red) < 0.5 else field
    own_purple = float(purple(field.census.rbc_density))
    if own_purple <= 1.3 * NUCLEAR_PURPLE or (share := _nucleated_share(field)) <= 0.5:
        return field
    as_white = survey(frame.rgb, frame.pixel_size_um, max(NUCLEAR_PURPLE, own_purple / 2))
    return as_white if share >= _NEARLY_ALL or as_white.census.rbc_evidence >= 1 else field


def _nucleated_share(field: Field) -> float:
    """Of the census's typical red cells. Pale centres settle it without the network."""
    if field.census.is_lobed:
        # Shrunk to a red cell's size, a granulocyte is no cell to the network.
        field = field.rescaled(field.scale.rbc_diameter_px / WBC_DIAMETER)
    elif field.census.has_pallor:
        return 0.0
    crops = [Crop.around(field, place) for place in field.census.rbc_examples]
    # A white cell leaves the network in no doubt, even at this size. A solid, dark red cell may.
    votes = [
        UnsureReason.POSSIBLY_NO_CELL not in reading.prediction.unsure_reasons
        for reading in in_parallel(read_crop, crops)
    ]
    return sum(votes) / max(len(votes), 1)
